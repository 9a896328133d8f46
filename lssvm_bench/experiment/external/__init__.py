"""External predictions: results that other software produced on the exported splits."""
