from sklearn.dummy import DummyClassifier

from lssvm_bench.experiment.evaluation import timing


def test_reported_times_exclude_the_first_call_overhead(workspace, monkeypatch):
    clock, called = [0.0], set()

    def advance_clock(method):
        clock[0] += 0.25 if method in called else 2.0
        called.add(method)

    class SlowFirstCallClassifier(DummyClassifier):
        def fit(self, X, y):
            advance_clock("fit")
            return super().fit(X, y)

        def predict(self, X):
            advance_clock("predict")
            return super().predict(X)

    monkeypatch.setattr(timing, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(timing, "_warm_models", set())
    config = {"datasets": ["wine"], "models": [SlowFirstCallClassifier], "evaluation": {"folds": 2}}
    assert [(r.fit_seconds, r.predict_seconds) for r in workspace.compute_records(config)] == [
        (0.25, 0.25)
    ] * 2
