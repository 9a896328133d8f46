"""Evaluation protocols: how rows are split for training, tuning and testing."""
