"""Train/test splits as arrays of row indices."""

import numpy as np

#: (training row indices, test row indices).
type Split = tuple[np.ndarray, np.ndarray]
