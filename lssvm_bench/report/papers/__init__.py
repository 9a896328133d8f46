"""Tables and figures that reproduce a specific paper, one module per paper."""
