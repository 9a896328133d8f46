"""The components of a twin model: feature space, loss, and planes or projections."""
