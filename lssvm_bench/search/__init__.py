"""Hyperparameter search. It imports no estimator: they implement `held_out_outputs`."""
