"""The HTML report, with its diagnostics and its methods paragraph."""
