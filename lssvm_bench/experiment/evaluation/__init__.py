"""Task evaluation: prepare a fold, tune, fit, predict and score.

Every cache key hashes the modules that this package imports. It therefore must not import the
config, the planning, the model registry or the data readers.
"""
