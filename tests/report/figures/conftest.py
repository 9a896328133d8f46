import matplotlib.style
import pytest

from lssvm_bench.report.figures.style import RC_PARAMS


@pytest.fixture(autouse=True)
def apply_report_style():
    with matplotlib.style.context(["default", RC_PARAMS]):
        yield
