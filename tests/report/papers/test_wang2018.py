from lssvm_bench.experiment.config.report_options import ReportOptions, load_published
from lssvm_bench.experiment.record import DatasetInfo, ModelInfo
from tests.report.helpers import build_table, get_cell_texts


def test_tables_show_published_values_and_run_results(make_run, tmp_path):
    def get_fields(dataset, model, protocol, fold):
        sparse = {"n_support": 4500, "select_seconds": 0.2, "n_clusters": [70, 30]}
        return {
            "metrics": {"accuracy": 0.92 if protocol == "overlap" else 0.87},
            "train_metrics": {"accuracy": 0.99} if protocol == "overlap" else {},
            **{"n_train": 10000, "n_test": 5000, "n_support": 10000, "n_features": 10},
            **(sparse if model != "Full" else {}),
        }

    names = {"K": "kmeans-lssvm", "M": "meanshift-lssvm", "Full": "lssvm"}
    run = make_run(
        [DatasetInfo("MGT", "magic", 19020, 10, {"g": 12332, "h": 6688}, ""), "toy"],
        [ModelInfo(*entry) for entry in names.items()],
        ["holdout", "overlap"],
        folds=1,
        fold=get_fields,
        published=load_published(ReportOptions(published="wang2018"), tmp_path),
    )

    def get_rows(name):
        return get_cell_texts(build_table(run, f"wang-table-{name}", "wang2018").rows)

    assert get_rows("1") == [["MGT", "2", "10000", "10", "2", "10,000", "10", "19,020"]]
    assert get_rows("2")[1] == ["MGT", "10,000", "M", "4790", "4,500", "52.10", "55.0", "70 / 30"]
    assert [row[1:5] for row in get_rows("3-accuracy")] == [
        ["published", "5000", "–", "94.2"],
        ["training rows†", "10,000", "99.00†", "99.00†"],
        ["overlap†", "5,000", "92.00†", "92.00†"],
        ["holdout", "5,000", "87.00", "87.00"],
    ]
    assert [row[2:] for row in get_rows("3-time")] == [
        ["published", "–", "1.045", "–"],
        ["without clustering", "0.300", "0.300", "0.500"],
        ["with clustering", "0.500", "0.500", "0.500"],
    ]
