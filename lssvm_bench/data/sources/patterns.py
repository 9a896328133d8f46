"""Expand a glob pattern or a collection name into one config entry per dataset."""

import glob
import os
import re
from pathlib import Path

from lssvm_bench.data.sources import uci121
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError


def expand_pattern[Spec: DatasetSpec](spec: Spec, base_dir: Path) -> list[Spec]:
    """Return a copy of `spec` per match, in natural order, with `spec.label` as a label prefix."""
    prefix = "" if spec.label is None else f"{spec.label} "
    if uci121.is_collection_name(spec.name):
        names = [member.directory_name for member in uci121.select_members(str(spec.name))]
        if len(names) == 1:
            return [spec.model_copy(update={"label": spec.label or names[0]})]
        updates = ({"name": uci121.PREFIX + name, "label": prefix + name} for name in names)
        return [spec.model_copy(update=update) for update in updates]
    if spec.path is None:
        return [spec]
    pattern = Path(spec.path).expanduser()
    if (base_dir / pattern).exists() or not re.search(r"[*?[]", spec.path):
        return [_set_directory_label(spec, base_dir / pattern)]
    matches = glob.glob(str(pattern), root_dir=base_dir, recursive=True)
    if not matches:
        raise UserError(f"No file or directory matches {spec.path}.")
    if spec.test_path is not None and len(matches) > 1:
        raise UserError(f"{spec.path} matches several files, which cannot share one `test_path`.")
    entries = []
    for match in sorted(matches, key=_make_natural_sort_key):
        entry = spec.model_copy(update={"path": match, "label": None})
        entry = _set_directory_label(entry, base_dir / match)
        if prefix:
            entry = entry.model_copy(update={"label": prefix + entry.display_label})
        entries.append(entry)
    return entries


def _set_directory_label[Spec: DatasetSpec](spec: Spec, path: Path) -> Spec:
    """Label a directory with its full name; `display_label` would strip text after a dot."""
    name = Path(os.path.abspath(path)).name
    if spec.label is None and name != spec.display_label and path.is_dir():
        return spec.model_copy(update={"label": name})
    return spec


def _make_natural_sort_key(path: str) -> str:
    """Pad numbers with zeros, so that yeast4 sorts before yeast10."""
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), path)
