from dataclasses import replace

import numpy as np
import pytest

from lssvm_bench.metrics import METRICS, ClassInfo, compute_metrics
from lssvm_bench.report.table import MeanStd
from tests.report.helpers import build_table, get_bold_texts, make_dataset_info

#: The minority class frequency differs between folds, and from that of the whole dataset.
LABELS = [np.repeat([0, 1], counts) for counts in ([9, 1], [6, 2], [17, 3])]


@pytest.mark.parametrize("positive", ["x", "y"])
@pytest.mark.parametrize("metric", METRICS)
def test_majority_class_predictor_is_marked_and_not_bold(make_run, metric, positive):
    classes = ClassInfo(2, "xy".index(positive), is_positive_explicit=True)

    def make_arrays(model, fold):
        y = LABELS[fold]
        one_error = np.r_[1, y[1:]] if fold == 2 else y
        y_pred = one_error if model == "good" else np.zeros_like(y)
        return {"labels": y, "predictions": y_pred}

    def get_fields(dataset, model, protocol, fold):
        y, y_pred = make_arrays(model, fold).values()
        return {"metrics": compute_metrics([metric], y, y_pred, y_pred.astype(float), classes)}

    info = make_dataset_info(
        "d", classes={"x": 32, "y": 6}, positive_class=positive, positive_named=True
    )
    run = make_run([info], ["constant", "good"], fold=get_fields, metrics=[metric])
    run = replace(run, arrays=lambda record: make_arrays(record.model, record.fold))
    _, constant, good = build_table(run, metric).rows[0]
    assert not (constant.bold or good.marks)
    if (metric, positive) == ("precision", "y"):
        # No row is predicted positive, so precision is 0 / 0. One comparable model is never bold.
        assert (constant.text, constant.symbols, good.bold) == ("undefined", "", False)
    else:
        assert isinstance(constant.content, MeanStd)
        assert (constant.symbols, good.bold) == ("↓", True)


def test_no_cell_is_bold_if_no_model_beats_the_baseline(make_run):
    run = make_run(
        "de",
        fold=lambda dataset, model, protocol, fold: {
            "metrics": {"accuracy": 0.6 if model == "a" else 0.5}
        },
    )
    table = build_table(run, "accuracy")
    assert not any(map(get_bold_texts, table.rows + table.footer))
