"""Config parsing and validation."""
