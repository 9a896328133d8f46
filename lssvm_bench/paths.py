"""Locations of the bundled configs and datasets, in a wheel or in a checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

CONFIG_DIRECTORY = _ROOT / "configs"
DATASET_DIRECTORY = _ROOT / "datasets"
