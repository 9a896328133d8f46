"""Twin SVMs, which fit a plane or a projection to each class."""
