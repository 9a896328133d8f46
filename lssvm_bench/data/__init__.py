"""Dataset loading (files, DataFrames, the catalog, OpenML, generators) and feature encoding."""
