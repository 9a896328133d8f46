from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, roc_auc_score

from tests.report.factories import make_balanced_dataset_info, make_noisy_run
from tests.report.figures.helpers import build_spec, draw_figure, get_line_data


def make_run_with_predictions(classes, positive=None):
    """Return a run and its 3 folds, which have ties and different offsets; fold 2 has one class."""
    rng, k = np.random.default_rng(0), len(classes)
    folds = []
    for offset in range(3):
        labels = rng.integers(k if offset < 2 else 1, size=60)
        values = (rng.normal(size=(60, k)) + np.eye(k)[labels]).round(1)
        decisions = 10 * offset + (values[:, 1] - values[:, 0] if k == 2 else values)
        folds.append(
            {"labels": labels, "predictions": values.argmax(1), "decision_values": decisions}
        )
    info = make_balanced_dataset_info(classes=dict.fromkeys(classes, 50), positive_class=positive)
    return replace(make_noisy_run("A", [info], folds=3), arrays=lambda r: folds[r.fold]), folds


@pytest.mark.parametrize(("classes", "positive"), [("ab", "a"), ("ab", "b"), ("abc", None)])
def test_roc_area_equals_mean_of_fold_aucs(classes, positive):
    run, folds = make_run_with_predictions(classes, positive)
    targets = [
        (fold["labels"] if positive else np.eye(3)[fold["labels"]], fold["decision_values"])
        for fold in folds[:2]
    ]
    area = np.mean([roc_auc_score(*target) for target in targets])
    (ax,) = draw_figure(run, "roc").axes
    x, y = get_line_data(ax)[f"A ({area:.4f})"].T
    assert np.diff(x) @ (y[1:] + y[:-1]) / 2 == pytest.approx(area, abs=0.003)
    if positive:
        # At FPR = 0, the TPR is the fraction of positives ranked above every negative.
        sign, code = (1, 1) if positive == "b" else (-1, 0)
        tprs = [np.mean(sign * v[t == code] > max(sign * v[t != code])) for t, v in targets]
        assert y[1] == pytest.approx(np.mean(tprs))
        assert ax.get_title().endswith(f"Positive class: {positive}")


def test_model_without_decision_values_is_listed_in_roc_caption():
    run = make_noisy_run()
    arrays = run.arrays(run.records[0])
    run = replace(run, arrays=lambda r: arrays if r.model == "A" else {"labels": arrays["labels"]})
    assert "curve is omitted for B" in build_spec(run, "roc").caption
    assert len(draw_figure(run, "roc").axes[0].get_legend().texts) == 1


def test_confusion_matrix_matches_sklearn_with_true_classes_as_rows():
    run, folds = make_run_with_predictions("abc")
    pooled = [np.hstack([fold[name] for fold in folds]) for name in ("labels", "predictions")]
    (ax,) = draw_figure(run, "confusion").axes
    counts = {text.get_position()[::-1]: int(text.get_text()) for text in ax.texts}
    assert counts == dict(np.ndenumerate(confusion_matrix(*pooled)))
    assert ax.get_ylabel() == "True class"


def test_retained_rows_are_matched_by_row_index():
    run = make_noisy_run("A")
    arrays = run.arrays(run.records[0])
    arrays |= {"train_rows": np.arange(80) + 20, "support_rows": np.array([25, 21, 90])}
    (ax,) = draw_figure(replace(run, arrays=lambda record: arrays), "kept-rows").axes
    plotted = np.vstack([get_line_data(ax)["Class no"], get_line_data(ax)["Class yes"]])
    assert sorted(map(tuple, plotted)) == sorted(map(tuple, arrays["train_points"][[5, 1, 70]]))
