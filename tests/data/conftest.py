import pytest

from lssvm_bench.data.load import load_dataset
from lssvm_bench.data.spec import DatasetSpec


@pytest.fixture(autouse=True)
def isolated_openml(tmp_path, monkeypatch):
    """Hide the user's cache and settings. The server is not a URL, so no request can be sent."""
    monkeypatch.setenv("LSSVM_BENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("LSSVM_BENCH_OPENML_SERVER", "no-server")
    monkeypatch.delenv("OPENML_SKIP_PARQUET", raising=False)


@pytest.fixture
def load_file(tmp_path):
    """A function that writes text, a list of lines or bytes to a file and loads the dataset."""

    def write_file(name, content):
        if isinstance(content, list):
            content = "\n".join(content) + "\n"
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def load_content(content, name="data.csv", test=None, **options):
        if test is not None:
            options["test_path"] = write_file(f"test-{name}", test)
        spec = DatasetSpec(path=write_file(name, content), **options)
        return load_dataset(spec, base_dir=tmp_path)

    return load_content
