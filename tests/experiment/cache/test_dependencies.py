"""Module hashes and import closures."""

import sys
from functools import cache
from importlib.util import spec_from_file_location
from textwrap import dedent
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lssvm_bench.experiment.cache import dependencies
from lssvm_bench.experiment.cache.dependencies import ImportGraph, analyze_source
from lssvm_bench.experiment.cache.modules import get_installed_version

#: Each way to import `solve`, which `helper.py` and `library/inner.py` define.
IMPORT_STYLES = {
    "from": "from helper import solve",
    "alias": "from helper import solve as renamed",
    "module": "import helper",
    "dotted": "import library.inner",
    "submodule": "from library import inner",
    "re-export": "from library import solve",
    "star": "from helper import *",
    "lazy": "lazy import helper",
    "lazy from": "lazy from library.inner import solve",
    "in a method": "class Model:\n  def fit(self):\n    import helper",
    "in try": "try:\n  import helper\nexcept ImportError:\n  raise",
    "in else": "if TYPE_CHECKING:\n  pass\nelse:\n  import helper",
}
HELPER_SOURCE = '''
    """A docstring."""
    LIMIT = 1

    def solve():
        """Another docstring."""
        return LIMIT + 2

    def unused():
        return 3

    if __name__ == "__main__":
        print(4)
'''


@pytest.fixture
def compute_closure(tmp_path, monkeypatch):
    """Returns the closure of `custom.py` with the given source, after one edit of the helpers."""
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("custom", "helper", "library", "library.inner"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    (tmp_path / "library").mkdir()
    (tmp_path / "library/__init__.py").write_text("from .inner import solve")

    def compute_closure(source, old="", new=""):
        (tmp_path / "custom.py").write_text(source)
        for name in ("helper.py", "library/inner.py"):
            (tmp_path / name).write_text(dedent(HELPER_SOURCE).replace(old, new))
        return ImportGraph().compute_closure(["custom.Model"])

    return compute_closure


@pytest.mark.parametrize("style", IMPORT_STYLES)
def test_digest_depends_on_imported_code_but_not_on_comments(compute_closure, style):
    source = IMPORT_STYLES[style]
    before = compute_closure(source).digest
    for old, new in [("2", "5"), ("1", "1.0"), ("3", "5"), ("LIMIT = 1", "LIMIT = 1\nset_up()")]:
        assert compute_closure(source, old, new).digest != before
    for old, new in [("docstring", "text"), ("return 3", "# Text.\n    return (3)"), ("4", "5")]:
        assert compute_closure(source, old, new).digest == before


@pytest.mark.parametrize(
    "source",
    [
        "",
        "if TYPE_CHECKING:\n  import helper",
        "if __name__ == '__main__':\n  import helper",
        "lazy import missing_package",
        "from .. import helper",
    ],
)
def test_module_that_a_worker_cannot_import_is_not_in_the_closure(compute_closure, source):
    assert [module.location.name for module in compute_closure(source).modules] == ["custom"]


@pytest.mark.parametrize(
    ("source", "includes_all_models"),
    [
        ("from lssvm_bench import LSTSVM, run", False),
        ("lazy from lssvm_bench import LSTSVM", False),
        ("import lssvm_bench as lb\nlb.LSTSVM, lb.open_run", False),
        ("import lssvm_bench.errors\nlssvm_bench.LSTSVM.fit", False),
        ("import lssvm_bench\nlssvm_bench.models.twin.twsvm.LSTSVM", False),
        ("from lssvm_bench import *", True),
        ("import lssvm_bench\ngetattr(lssvm_bench, name)", True),
    ],
)
def test_top_level_package_adds_only_the_names_in_use(compute_closure, source, includes_all_models):
    names = {module.location.name for module in compute_closure(source).modules}
    assert "lssvm_bench.models.twin.twsvm" in names
    assert ("lssvm_bench.models.lssvm.full" in names) == includes_all_models
    assert not any(name.startswith("lssvm_bench.report") for name in names)


def test_installed_package_is_hashed_by_its_version(compute_closure, monkeypatch):
    sources = "import yaml", "import helper"
    before = [compute_closure(source).digest for source in sources]
    get_version = cache(lambda name: "0.1" if name == "yaml" else get_installed_version(name))
    monkeypatch.setattr(dependencies, "get_installed_version", get_version)
    after = [compute_closure(source).digest for source in sources]
    assert (after[0] == before[0], after[1] == before[1]) == (False, True)


def test_editable_install_is_hashed_by_its_source(compute_closure, tmp_path, monkeypatch):
    def find_spec(name, path=None, target=None):  # Like the finder of an editable install.
        return spec_from_file_location(name, tmp_path / "helper.py") if name == "editable" else None

    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, SimpleNamespace(find_spec=find_spec)])
    source = "from editable import solve"
    before = compute_closure(source).digest
    assert compute_closure(source, "docstring", "text").digest == before
    assert compute_closure(source, "2", "5").digest != before


def test_package_installed_from_a_directory_is_hashed_by_its_files(tmp_path, monkeypatch):
    dist_info = tmp_path / "solver-0.1.dist-info"
    dist_info.mkdir()
    (dist_info / "METADATA").write_text("Name: solver\nVersion: 0.1\n")
    (dist_info / "direct_url.json").write_text('{"dir_info": {}, "url": "file:///solver"}')
    monkeypatch.syspath_prepend(tmp_path)
    versions = set()
    for file_hash in "ab":
        (dist_info / "RECORD").write_text(f"solver.py,sha256={file_hash},1\n")
        versions.add(get_installed_version.__wrapped__("solver"))
    assert len(versions) == 2


BLOCK_HEADERS = ["def f(x):", "async def f(x):", "class A:", "if x:", "for x in y:", "with x:"]
STATEMENTS = st.sampled_from(["import a", "lazy import a", "f(x)", "f(y)", "del x"]) | st.one_of(
    st.integers(0, 3), st.floats(0, 3), st.booleans(), st.text(max_size=3), st.binary(max_size=3)
).map(lambda value: f"x = {value!r}")
#: A program is a list of statements and of blocks, each a header with a nested program.
PROGRAMS = st.recursive(
    st.lists(STATEMENTS, min_size=1, max_size=3),
    lambda programs: st.lists(
        STATEMENTS | st.tuples(st.sampled_from(BLOCK_HEADERS), programs), min_size=1, max_size=3
    ),
    max_leaves=5,
)


def render_lines(program):
    lines = []
    for item in program:
        if isinstance(item, str):
            lines.append(item)
        else:
            lines += [item[0], *(f"    {line}" for line in render_lines(item[1]))]
    return lines


def hash_lines(lines):
    return analyze_source("\n".join(lines).encode())[0]


@given(PROGRAMS, st.data())
def test_comments_and_docstrings_never_change_a_module_hash(program, data):
    lines, documented = render_lines(program), []
    for line in lines:
        indent = line[: len(line) - len(line.lstrip())]
        text = repr(data.draw(st.text(max_size=10)))
        documented += data.draw(st.lists(st.sampled_from(["", f"# {text}", indent + text])))
        documented.append(line + data.draw(st.sampled_from(["", f"  # {text}"])))
    assert hash_lines(documented) == hash_lines(lines)


@given(PROGRAMS, st.data())
def test_replacing_or_adding_a_statement_always_changes_a_module_hash(program, data):
    lines = render_lines(program)
    indices = [index for index, line in enumerate(lines) if line.strip() not in BLOCK_HEADERS]
    index = data.draw(st.sampled_from(indices))
    old = lines[index].lstrip()
    new_line = lines[index].removesuffix(old) + data.draw(STATEMENTS.filter(lambda new: new != old))
    replaced = [*lines[:index], new_line, *lines[index + 1 :]]
    extended = [*lines[:index], new_line, *lines[index:]]
    assert len({hash_lines(lines), hash_lines(replaced), hash_lines(extended)}) == 3
