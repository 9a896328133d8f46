"""File readers, each of which parses bytes into a `RawTable`. `read_table` selects one."""

import hashlib
import io
import zipfile
from compression import bz2, gzip, lzma, zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PurePath

from lssvm_bench.data.limits import check_file_size, get_max_file_bytes
from lssvm_bench.data.raw_table import RawTable, format_values
from lssvm_bench.data.readers.arff import is_arff, read_arff
from lssvm_bench.data.readers.dataframes import read_parquet
from lssvm_bench.data.readers.delimited import read_delimited
from lssvm_bench.data.readers.excel import read_excel
from lssvm_bench.data.readers.libsvm import is_libsvm, read_libsvm
from lssvm_bench.data.readers.matrices import read_matlab, read_numpy
from lssvm_bench.data.spec import COMPRESSED_SUFFIXES, DatasetSpec
from lssvm_bench.errors import UserError

_BINARY_READERS = {
    ".xlsx": read_excel,
    ".xlsm": read_excel,
    ".mat": read_matlab,
    ".npy": read_numpy,
    ".npz": read_numpy,
    ".parquet": read_parquet,
    ".pq": read_parquet,
}
_UNSUPPORTED = (".xls", ".ods", ".json", ".jsonl", ".pkl", ".pickle", ".sav", ".rds", ".h5")
_ARCHIVE_ERRORS = (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile)
_CHUNK_BYTES = 1 << 24


def read_bytes(path: Path) -> bytes:
    """Return the content of `path`; raise UserError if it is unreadable or too large."""
    try:
        check_file_size(str(path), path.stat().st_size, get_max_file_bytes())
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


def read_and_hash(path: Path, spec: DatasetSpec) -> tuple[RawTable, str]:
    content = read_bytes(path)
    with ThreadPoolExecutor(1) as pool:  # overlaps with the single-threaded layout detection
        checksum = pool.submit(hashlib.sha256, content)
        return read_table(path, content, spec), checksum.result().hexdigest()


def read_table(path: Path, content: bytes, spec: DatasetSpec) -> RawTable:
    """Parse `content`. Binary formats are identified by suffix, text formats by content."""
    source, suffix = str(path), path.suffix.lower()
    if suffix in COMPRESSED_SUFFIXES:
        try:
            suffix, content = _decompress_file(path, content)
        except _ARCHIVE_ERRORS as error:
            raise UserError(f"Cannot decompress {source}: {error}. It may be truncated.") from error
    if not content or content.isspace():
        raise UserError(f"{source} is empty.")
    if suffix in _UNSUPPORTED:
        raise UserError(f"{source}: {suffix} files are not supported. Save it as CSV or xlsx.")
    if suffix in _BINARY_READERS:
        try:
            return _BINARY_READERS[suffix](source, content, spec)
        except UserError, MemoryError:
            raise
        except Exception as error:  # the libraries raise many exception types on corrupt files
            raise UserError(f"Cannot read {source} as a {suffix} file: {error}") from error
    if is_arff(source, content):
        return read_arff(source, content)
    if spec.separator is None and is_libsvm(source, content):
        return read_libsvm(source, content)
    return read_delimited(source, content, spec)


def _decompress_file(path: Path, content: bytes) -> tuple[str, bytes]:
    """Return the suffix and content of the single file in an archive."""
    compressed, name, suffix = io.BytesIO(content), path.stem, path.suffix.lower()
    if suffix == ".zip":
        archive = zipfile.ZipFile(compressed)
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            found = format_values(names) or "none"
            raise UserError(f"{path} must contain one file; found {found}. Extract the data file.")
        name, stream = names[0], archive.open(names[0])
    else:
        stream = {".gz": gzip, ".bz2": bz2, ".xz": lzma}[suffix].open(compressed)
    output, max_bytes = io.BytesIO(), get_max_file_bytes()
    with stream:
        while output.write(stream.read(_CHUNK_BYTES)):
            check_file_size(str(path), output.tell(), max_bytes)
    return PurePath(name).suffix.lower(), output.getvalue()
