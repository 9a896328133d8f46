"""The full, sparse and reduced LS-SVM estimators."""
