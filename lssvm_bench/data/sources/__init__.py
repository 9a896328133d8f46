"""Data sources other than single files: the catalog, directories, OpenML and generators."""
