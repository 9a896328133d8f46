"""The figures of a run. Each figure type is a function from a `FigureContext` to a `FigureSpec`."""
