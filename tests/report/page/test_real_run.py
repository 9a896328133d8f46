"""A report of a real run, in case the synthetic runs diverge from what the workers store."""

from lssvm_bench.cli.run import run_config
from lssvm_bench.experiment.config.loading import parse_config
from lssvm_bench.report.figures.registry import FIGURES

CONFIG = f"""
name: real
datasets:
  - {{generator: moons, rows: 60, test_rows: 20, label: few}}
  - {{generator: moons, rows: 120, test_rows: 20, label: more, label_noise: [0, 0.1]}}
models:
  - {{model: svm, grid: {{C: [1, 10], gamma: [0.5, 2]}}, datasets: [few]}}
  - {{model: nlsptsvm, params: {{n_axes: 1, n_centers: 10}}, grid: {{}}}}
report: {{surface: [C, gamma], figures: [{", ".join(FIGURES)}]}}
"""


def test_real_run_stores_the_data_for_every_figure_and_the_methods_paragraph(tmp_path):
    config = parse_config(CONFIG, file=None, base_dir=tmp_path)
    assert run_config(config, out=tmp_path / "out", jobs=1) == 0
    figure_names = {path.stem for path in (tmp_path / "out" / "figures").glob("*.pdf")}
    assert figure_names == set(FIGURES) - {"spread", "critical-difference"}
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "trained on 60 to 120 rows and evaluated on 20 held-out rows." in page
    assert "NLSPTSVM used 10 kernel centers" in page
