"""The Python interface to the commands."""
