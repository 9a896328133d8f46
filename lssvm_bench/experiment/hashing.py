"""Content hashes."""

import hashlib
from pathlib import Path

#: 128 bits of SHA-256, in hexadecimal digits.
_DIGEST_LENGTH = 32


def compute_digest(content: bytes | bytearray) -> str:
    return hashlib.sha256(content).hexdigest()[:_DIGEST_LENGTH]


def compute_file_digest(path: Path) -> str | None:
    """Hash the content of `path`, or return None if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:_DIGEST_LENGTH]
    except OSError:
        return None
