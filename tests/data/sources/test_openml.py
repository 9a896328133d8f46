"""The real `openml` package against a mock server on the loopback interface."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from lssvm_bench.data.load import load_dataset
from lssvm_bench.data.sources.openml_cache import get_cache_directory
from lssvm_bench.data.spec import DatasetSpec
from lssvm_bench.errors import UserError

ARFF = (
    b"@relation toy\n@attribute tag real\n@attribute kind {a,b}\n@attribute x real\n"
    b"@attribute flag {NA,y}\n@data\n0.5,a,1.5,NA\n1.5,a,2.5,y\n2.5,b,?,NA\n3.5,b,4.5,y\n"
)
#: The same table as `ARFF`.
PARQUET = pd.DataFrame(
    {
        "tag": [0.5, 1.5, 2.5, 3.5],
        "kind": pd.Categorical(list("aabb")),
        "x": [1.5, 2.5, np.nan, 4.5],
        "flag": pd.Categorical(["NA", "y", "NA", "y"]),
    }
).to_parquet()
NAMESPACE = 'xmlns:oml="http://openml.org/openml"'


def format_elements(**values):
    return "".join(f"<oml:{key}>{value}</oml:{key}>" for key, value in values.items())


def format_document(root, content):
    return f"<oml:{root} {NAMESPACE}>{content}</oml:{root}>"


class Handler(BaseHTTPRequestHandler):
    """Serves versions 1 and 2 of the dataset "toy" under the IDs 11 and 12."""

    def do_GET(self):
        self.server.paths.append(self.path)
        if self.server.mode == "hang":
            self.server.released.wait()
            return
        status, body = self.build_response()
        body = body if isinstance(body, bytes) else body.encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", "1")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET

    def build_response(self):
        server = self.server
        end = -9 if server.mode == "truncate" else None
        if server.mode == "html":
            return 503, "<html><body>Down for maintenance</body></html>"
        if server.mode == "overloaded":
            error = format_elements(code=107, message="Database connection error")
            return 412, format_document("error", error)
        if self.path == "/toy.arff":
            return 200, ARFF[:end]
        if "location" in self.path:  # the MinIO client first requests the bucket's region
            return 200, "<LocationConstraint/>"
        if self.path == "/bucket/toy.pq":
            return (404, "") if server.mode == "missing parquet" else (200, PARQUET[:end])
        if "/data/list/" in self.path:
            versions = [2] if "data_version/2" in self.path else [2, 1]
            items = [
                format_elements(did=10 + version, name="toy", version=version, status="active")
                for version in versions
            ]
            return 200, format_document("data", "".join(format_elements(dataset=i) for i in items))
        dataset_id = int(self.path.rpartition("/")[2])
        if dataset_id not in (11, 12):
            error = format_elements(code=111, message="Unknown dataset")
            return 412, format_document("error", error)
        description = format_elements(
            id=dataset_id,
            name="toy",
            version=dataset_id - 10,
            description="A toy",
            format="ARFF",
            licence="Public",
            url=f"{server.url}/toy.arff",
            default_target_attribute=server.target,
            status=server.status,
            row_id_attribute="tag",
            md5_checksum=hashlib.md5(ARFF).hexdigest(),
            **({"parquet_url": f"{server.url}/bucket/toy.pq"} if server.has_parquet else {}),
        )
        return 200, format_document("data_set_description", description)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.mode, server.paths, server.released = "ok", [], threading.Event()
        server.target, server.status, server.has_parquet = "kind", "active", True
        monkeypatch.setenv("LSSVM_BENCH_OPENML_SERVER", f"{server.url}/api/v1/xml")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.released.set()
        server.shutdown()


def load_openml(key, **options):
    return load_dataset(DatasetSpec(openml=key, **options))


def test_name_resolves_to_a_recorded_version_and_is_then_cached(server):
    first, second = load_openml("toy"), load_openml("toy", version=2)
    assert first.feature_names == ("x", "flag") and first.classes == ("a", "b")
    assert "Loaded OpenML 11 (toy, version 1)." in first.notes
    assert (second.provenance["openml_id"], second.provenance["openml_version"]) == (12, 2)
    assert second.provenance["sha256"] == hashlib.sha256(PARQUET).hexdigest()

    server.paths.clear()
    assert load_openml("toy").provenance == first.provenance
    assert load_openml("toy", version=1).provenance == first.provenance
    assert load_openml(12).provenance == second.provenance
    with pytest.raises(UserError, match="Did you mean flag"):
        load_openml(12, target="flog")
    assert not server.paths


def test_parquet_is_preferred_and_arff_gives_the_same_dataset(server):
    from_parquet = load_openml(11)
    assert from_parquet.provenance["format"] == "Parquet" and "/toy.arff" not in server.paths
    assert from_parquet.categories == {1: ("NA", "y")}

    server.mode = "missing parquet"
    from_arff = load_openml(12)
    assert from_arff.provenance["format"] == "ARFF" and from_arff.digest == from_parquet.digest
    server.paths.clear()
    assert load_openml(12).provenance == from_arff.provenance and not server.paths


def test_corrupt_cache_file_is_downloaded_again_or_reported(server):
    digest, path = load_openml(11).digest, get_cache_directory() / "11.pq"
    path.write_bytes(PARQUET[:-12])
    assert load_openml(11).digest == digest and path.read_bytes() == PARQUET

    path.write_bytes(PARQUET[:-12])
    server.mode = "html"
    with pytest.raises(UserError, match=r"11\.pq is corrupt.*error page"):
        load_openml(11)


def test_timeout_leaves_the_cache_unchanged(server, monkeypatch):
    digest, cached_paths = load_openml(11).digest, sorted(get_cache_directory().iterdir())
    server.mode = "hang"
    monkeypatch.setenv("LSSVM_BENCH_OPENML_TIMEOUT", "3")
    with pytest.raises(UserError, match="timed out after 3 s"):
        load_openml(12)
    assert sorted(get_cache_directory().iterdir()) == cached_paths
    assert load_openml(11).digest == digest


@pytest.mark.parametrize(
    ("has_parquet", "message"), [(True, "Parquet file is corrupt"), (False, "checksum mismatch")]
)
def test_truncated_download_is_not_cached(server, has_parquet, message):
    server.mode, server.has_parquet = "truncate", has_parquet
    with pytest.raises(UserError, match=message):
        load_openml(11)
    assert not list(get_cache_directory().iterdir())


def test_failed_catalog_download_suggests_data_dir(server):
    with pytest.raises(UserError, match=r"37 .*'Unknown dataset'.*pima\.csv.*--data-dir"):
        load_dataset(DatasetSpec(name="pima"))


def test_other_targets_are_dropped_and_deactivation_is_reported(server):
    server.target, server.status = "kind,flag", "deactivated"
    with pytest.raises(UserError, match="several targets: 'kind' and 'flag'"):
        load_openml(11)
    dataset = load_openml(11, target="flag")
    assert dataset.feature_names == ("x",) and dataset.classes == ("NA", "y")
    assert any("deactivated dataset 11" in note for note in dataset.notes)


def test_overloaded_server_is_not_reported_as_an_invalid_id(server):
    server.mode = "overloaded"
    with pytest.raises(UserError, match="OpenML is overloaded"):
        load_openml(11)
