"""Download one OpenML dataset. This is a script so that its caller can enforce a timeout.

Reads {"key", "version"} as JSON from stdin and prints the dataset's metadata as JSON. On failure,
the last line of stderr is the error message.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import openml
from openml import exceptions

_MAX_ATTEMPTS = 2
_OVERLOADED_ERROR_CODE = 107


def download_dataset(key: str, version: int | None) -> dict[str, Any]:
    """Download the Parquet file or, if the `openml` package cannot get one, the ARFF file."""
    openml.config.server = os.environ.get("LSSVM_BENCH_OPENML_SERVER") or openml.config.server
    openml.config.set_retry_policy("human", _MAX_ATTEMPTS)
    dataset = openml.datasets.get_dataset(key, download_data=True, version=version)
    path = Path(dataset.parquet_file or dataset.data_file or "")
    # OpenMLDataset omits the status, so read it from the cached description.
    status = ElementTree.parse(path.with_name("description.xml")).findtext("{*}status")
    return {
        "id": int(dataset.dataset_id or key),
        "name": dataset.name,
        "version": dataset.version,
        "md5": dataset.md5_checksum,
        "target": dataset.default_target_attribute,
        "ignore": [dataset.row_id_attribute, *(dataset.ignore_attribute or [])],
        "status": status,
        "suffix": path.suffix,
        "file": str(path),
    }


def describe_error(error: Exception) -> str:
    match error:
        case exceptions.OpenMLHashException():
            return "checksum mismatch: the ARFF file is corrupt or not UTF-8. Try again later."
        case exceptions.OpenMLServerException() if error.code == _OVERLOADED_ERROR_CODE:
            return "OpenML is overloaded. Try again later."
        case exceptions.OpenMLServerException(message=message):
            return f"OpenML returned {message.removesuffix(' - None')!r}. Check the ID or name."
        case KeyError() | ExpatError() | exceptions.OpenMLServerError():
            return "the server returned an error page instead of data. Try again later."
        case OSError(errno=None):  # the exceptions of `requests` have no errno
            return "the server is unreachable. Check the network connection."
    return " ".join(str(error).split())


if __name__ == "__main__":
    try:
        print(json.dumps(download_dataset(**json.load(sys.stdin))))
    except Exception as error:
        sys.exit(describe_error(error))
