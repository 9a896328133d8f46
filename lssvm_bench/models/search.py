"""Migration of a `PathSearchCV` that version 0.2 saved.

Its pickle names the modules `path_search`, `scoring` and `metrics` in this package. This module
stands in for all three, and is imported only by the unpickler.
"""

import sys
from types import SimpleNamespace
from typing import Any

from lssvm_bench.metrics import METRICS, ClassInfo
from lssvm_bench.search import scoring
from lssvm_bench.search.path_search import PathSearchCV as PathSearchCV


class MetricScorer:
    """Becomes today's scorer of the same metric when it is unpickled."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        metric = next(item for item in METRICS.values() if item.title == state["metric"].title)
        classes = ClassInfo(*vars(state["classes"]).values())
        vars(self).update(state, metric=metric, classes=classes)
        self.__class__ = scoring.MetricScorer  # type: ignore[assignment]


def __getattr__(name: str) -> type:
    """Return a placeholder for the other classes and functions that a scorer held."""
    if name in ("Metric", "Classes") or (name.startswith("_") and not name.endswith("__")):
        return SimpleNamespace
    raise AttributeError(name)


for _name in ("path_search", "scoring", "metrics"):
    sys.modules[f"{__name__}.{_name}"] = sys.modules[__name__]
