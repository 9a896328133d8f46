import pytest
from hypothesis import HealthCheck, settings


@pytest.fixture(autouse=True)
def disable_contention_detection(monkeypatch):
    """Tests run in parallel, so tasks would otherwise be marked as contended and timed again."""
    monkeypatch.setattr(
        "lssvm_bench.experiment.execution.workers.read_cpu_wait_seconds", lambda pid: 0.0
    )


# Property tests are reproducible, quick and independent of the machine's speed.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")
