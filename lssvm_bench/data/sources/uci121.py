"""The 79 small datasets of Fernández-Delgado's collection, with names such as `uci121/iris`.

The collection has no license, so only the checksums of its files are bundled.
"""

import csv
import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from lssvm_bench.errors import UserError, format_suggestion
from lssvm_bench.paths import DATASET_DIRECTORY
lazy from lssvm_bench.data.readers import read_bytes

PREFIX = "uci121/"
ALL, TWO_CLASS = f"{PREFIX}*", f"{PREFIX}two-class"
METADATA_DIRECTORY = DATASET_DIRECTORY / "uci121"
CREDIT = "Fernández-Delgado, Cernadas, Barro and Amorim (2014), JMLR 15, 3133–3181"

_DOWNLOAD_ADVICE = (
    "Download the collection from commit dec0fe3 of "
    "https://github.com/CameronDiao/GLVQ-For-Classification-In-Randomized-NN-And-HDC, and pass "
    "the directory with one subdirectory per dataset: --data-dir DIR, or make survey DATA=DIR."
)


@dataclass(frozen=True)
class Member:
    """One dataset of the collection."""

    directory_name: str
    n_classes: int
    sha256: str
    #: Whether the published accuracies were measured on the same rows with the same scaling.
    as_published: bool


@cache
def load_members() -> dict[str, Member]:
    """Return the members by lowercase dataset name."""
    _, *rows = csv.reader((METADATA_DIRECTORY / "sets.csv").read_text().splitlines())
    return {
        PREFIX + name.lower(): Member(name, int(n_classes), sha256, as_published == "yes")
        for name, n_classes, as_published, sha256 in rows
    }


def is_collection_name(name: str | None) -> bool:
    return name is not None and name.lower().startswith(PREFIX)


def select_members(name: str) -> list[Member]:
    """Return the members that `name` selects: one dataset, `TWO_CLASS` or `ALL`."""
    key, members = name.lower(), load_members()
    if key in (ALL, TWO_CLASS):
        return [member for member in members.values() if key == ALL or member.n_classes == 2]
    if key not in members:
        hint = format_suggestion(key, [ALL, TWO_CLASS, *members])
        raise UserError(f"{name} is not one of the {len(members)} named uci121 datasets. {hint}")
    return [members[key]]


def compute_checksum(directory: Path) -> str:
    """Return the SHA-256 of a dataset's tables and splits, independent of line endings."""
    digest = hashlib.sha256()
    for path in sorted([*directory.glob("[!.]*_R.dat"), *directory.glob("conxuntos*.dat")]):
        digest.update(b"\n".join([path.name.encode(), *read_bytes(path).splitlines(), b""]))
    return digest.hexdigest()


def find_verified_directory(name: str, data_dir: Path | None) -> Path:
    """Return the directory of the dataset `name`; raise UserError unless its checksum matches."""
    member, *others = select_members(name)
    if others:
        raise UserError(f"{name} selects several datasets. Specify one, such as {PREFIX}iris.")
    if data_dir is None:
        raise UserError(f"Fernández-Delgado's collection is not bundled. {_DOWNLOAD_ADVICE}")
    directory = data_dir / member.directory_name
    if not directory.is_dir():
        raise UserError(f"{data_dir} has no directory {directory.name}. {_DOWNLOAD_ADVICE}")
    if compute_checksum(directory) != member.sha256:
        raise UserError(
            f"{directory} does not match its checksum: a .dat file is missing or modified. "
            f"{_DOWNLOAD_ADVICE} To skip this check, write {{path: {directory}}} in a config."
        )
    return directory
