"""The figure types by name, and the rendering of a run's figures.

Config validation imports this module, so every figure module imports matplotlib lazily.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

lazy import matplotlib.style

from lssvm_bench.report.figures import comparison, curves, predictions, tuning
from lssvm_bench.report.figures.context import FigureContext
from lssvm_bench.report.figures.layout import FigureSpec, RenderedFigure, render_pages
from lssvm_bench.report.figures.style import RC_PARAMS
from lssvm_bench.report.papers import ding2014, wang2018
from lssvm_bench.report.view import RunView

#: A panel takes up to 0.1 s to render, so a figure that was not requested has a lower limit.
MAX_DEFAULT_PANELS, MAX_REQUESTED_PANELS = 24, 240


@dataclass(frozen=True)
class FigureType:
    """A figure builder and the conditions under which it runs."""

    build: Callable[[FigureContext], FigureSpec]
    #: Whether the figure is drawn for every run, with at most `MAX_DEFAULT_PANELS` panels.
    is_default: bool = False
    #: Whether a config key other than `report.figures` requests the figure.
    is_implied: Callable[[FigureContext], bool] = lambda context: False


#: Keys are the values of `report.figures` and the stems of the output files. Figures that
#: `report.figures` does not list appear in this order.
FIGURES: dict[str, FigureType] = {
    "noise": FigureType(curves.build_noise_figure, is_implied=lambda c: bool(c.view.sweeps)),
    "critical-difference": FigureType(comparison.build_rank_figure, is_default=True),
    "spread": FigureType(comparison.build_spread_figure, is_default=True),
    "accuracy-time": FigureType(comparison.build_score_time_figure, is_default=True),
    "tuning": FigureType(tuning.build_heatmap_figure, is_default=True),
    "surface": FigureType(
        tuning.build_surface_figure, is_implied=lambda c: bool(c.options.surface)
    ),
    "roc": FigureType(predictions.build_roc_figure),
    "confusion": FigureType(predictions.build_confusion_figure),
    "boundaries": FigureType(predictions.build_decision_region_figure),
    "sparsity": FigureType(curves.build_sparsity_figure),
    "scaling": FigureType(curves.build_scaling_figure),
    "support-values": FigureType(wang2018.build_support_values_chart),
    "kept-rows": FigureType(wang2018.build_kept_rows_chart),
    "axes": FigureType(ding2014.build_axes_chart),
}


def render_figures(view: RunView) -> tuple[list[RenderedFigure], list[str]]:
    """Render the requested figures, then the default ones.

    Also return a message for each figure whose requirement the run does not meet.
    """
    context = FigureContext(view)
    implied = [name for name in FIGURES if FIGURES[name].is_implied(context)]
    requested = [*context.options.figures, *implied]
    defaults = [name for name in FIGURES if FIGURES[name].is_default]
    figures: list[RenderedFigure] = []
    skip_messages = []
    with matplotlib.style.context(["default", RC_PARAMS]):
        for name in dict.fromkeys(requested + defaults):
            spec = _limit_panels(FIGURES[name].build(context), name in requested)
            if spec.panels:
                figures += render_pages(name, spec, context.warning)
            else:
                skip_messages.append(f"{spec.title}: not drawn; it requires {spec.requirement}.")
    return figures, skip_messages


def _limit_panels(spec: FigureSpec, is_requested: bool) -> FigureSpec:
    limit = MAX_REQUESTED_PANELS if is_requested else MAX_DEFAULT_PANELS
    if len(spec.panels) <= limit:
        return spec
    hint = "" if is_requested else "; list the figure under report.figures to raise the limit"
    note = f"Only the first {limit} of {len(spec.panels):,} panels are shown{hint}."
    return replace(spec, panels=spec.panels[:limit], caption=f"{spec.caption} {note}")
