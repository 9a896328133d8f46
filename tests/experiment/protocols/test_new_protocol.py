"""A new protocol requires only a subclass and a registry entry."""

import importlib
from pathlib import Path

import pandas as pd

from lssvm_bench.cli.run import run_config
from lssvm_bench.experiment.protocols.registry import PROTOCOLS

SOURCE = """
    import numpy as np

    from lssvm_bench.experiment.protocols.base import EvaluationProtocol, SplitConfig


    class Alternate(EvaluationProtocol):
        name = "alternate"
        summary = "even rows, then odd rows"
        unit = "partition"
        optimistic = True

        def configure_splits(self, request):
            return SplitConfig(n_splits=2)

        def make_split(self, dataset, config, seed, repeat, fold):
            rows = np.arange(len(dataset.y))
            return rows[1 - fold :: 2], rows[fold::2]

        def describe_method(self, usage):
            return "scored on alternate rows"
"""


def test_registered_protocol_appears_in_every_output(workspace, monkeypatch, capsys):
    workspace.write_file("alternate_rows.py", SOURCE)
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setitem(
        PROTOCOLS, "alternate", importlib.import_module("alternate_rows").Alternate()
    )
    config = workspace.load_config("""
        datasets: [wine]
        models: [{model: lssvm, grid: {C: [1, 2]}}]
        evaluation: {protocol: alternate}
    """)
    run_config(config, dry_run=True)
    assert "alternate (optimistic): 1 × 2 partitions" in capsys.readouterr().out

    assert run_config(config, jobs=1) == 0
    assert "even rows" in capsys.readouterr().out
    output_directory = Path("results/study")
    folds, summary, splits = (
        pd.read_csv(output_directory / f"{name}.csv") for name in ("folds", "summary", "splits")
    )
    assert folds[["protocol", "status"]].to_numpy().tolist() == [["alternate", "ok"]] * 2
    assert summary["optimistic"].all()
    assert splits.query("protocol == 'alternate' and fold == 1")["row"].tolist() == [
        *range(1, 178, 2)
    ]
    for name in ("tables.md", "tables.tex", "report.html"):
        text = " ".join((output_directory / name).read_text().split())
        assert "even rows, then odd rows" in text
        assert "over 2 partitions" in text
        assert "Optimistic" in text
    assert "Models were scored on alternate rows." in (output_directory / "report.html").read_text()
