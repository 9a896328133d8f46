"""Fonts, line styles, log axes and label formatting for all figures."""

import re
import textwrap
from functools import cache
from typing import Any, Literal

import numpy as np
lazy from matplotlib import font_manager, ticker
lazy from matplotlib.axes import Axes

from lssvm_bench.formatting import sanitize_text
from lssvm_bench.report.summary import MIN_RELIABLE_SECONDS

_FONT = "DejaVu Sans"  # bundled with matplotlib, so figures are the same on every system

#: Applied on top of matplotlib's defaults; the user's matplotlibrc is ignored.
RC_PARAMS: dict[Any, Any] = {
    "font.family": _FONT,
    "font.size": 8,
    "text.parse_math": False,
    "axes.titlesize": 8,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "figure.labelsize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 5.5,
    "lines.markeredgewidth": 0.8,
    "hatch.linewidth": 0.5,
    "pdf.fonttype": 42,  # TrueType; many journals reject the default Type 3 fonts
}

# The Okabe-Ito colorblind-safe palette, without yellow, which has low contrast on white.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#E69F00", "#56B4E9")
_MARKERS = "o^sDvPX*"
_FILL_STYLES = ("full", "none", "left", "bottom")
_LINE_STYLES = ("-", "--", "-.", ":")
_MAX_LABEL_LINES = 3


def get_line_style(index: int, **overrides: Any) -> dict[str, Any]:
    """Return the `Axes.plot` arguments of line `index`. 32 markers are distinct in grayscale."""
    fill_index, marker_index = divmod(index, len(_MARKERS))
    return {
        "color": _COLORS[index % len(_COLORS)],
        "marker": _MARKERS[marker_index],
        "fillstyle": _FILL_STYLES[fill_index % len(_FILL_STYLES)],
        "linestyle": _LINE_STYLES[index % len(_LINE_STYLES)],
        "zorder": 2 + index / 10_000,  # also determines the order of the legend
        **overrides,
    }


class _LabelWrapper(textwrap.TextWrapper):
    """Also breaks an import path after a dot, and a CamelCase name between its words."""

    wordsep_re = re.compile(r"( )|(?<=\D\D[-._\]])(?=\D)|(?<=\d\])|(?<=[a-z]{3})(?=[A-Z][a-z])")


@cache
def _load_font_code_points() -> frozenset[int]:
    path = font_manager.findfont(font_manager.FontProperties(family=[_FONT]))
    return frozenset(font_manager.get_font(path).get_charmap())


def format_label(text: str, width: int = 26) -> str:
    """Wrap `text` to at most 3 lines, and write characters that the font lacks as `[U+XXXX]`."""
    code_points = _load_font_code_points()
    text = "".join(c if ord(c) in code_points else f"[U+{ord(c):04X}]" for c in sanitize_text(text))
    lines = _LabelWrapper(width).wrap(text)
    if len(lines) > _MAX_LABEL_LINES:
        # Keep the suffix, which usually distinguishes names with a common prefix.
        lines[_MAX_LABEL_LINES - 1 :] = ["…" + text[1 - width :]]
    # A legend omits labels that start with an underscore, so prepend a zero-width space.
    return ("\u200b" if text.startswith("_") else "") + "\n".join(lines)


def _format_tick(value: float, position: float) -> str:
    for scale, suffix in ((1e6, "M"), (1e3, "k")):
        if value >= scale:
            return f"{value / scale:g}{suffix}"
    return np.format_float_positional(value, precision=4, fractional=False, trim="-")


def set_log_scale(ax: Axes, axis_name: Literal["x", "y"]) -> None:
    """Use a log scale with a few decimal tick labels, whatever the range. Call after plotting."""
    axis = ax.xaxis if axis_name == "x" else ax.yaxis
    low, high = axis.get_data_interval()
    # With a single point, autoscaling can give a range as narrow as the rounding error.
    margin = max(1.15, (high / low) ** 0.07)
    low, high = low / margin, high * margin
    ax.set(**{f"{axis_name}lim": (low, high), f"{axis_name}scale": "log"})
    if high / low < 6:
        axis.set_major_locator(ticker.MaxNLocator(3))
    else:
        multiples = (1, 2, 5) if high / low < 20 else (1, 3) if high / low < 100 else (1,)
        axis.set_major_locator(ticker.LogLocator(subs=multiples))
    axis.set_major_formatter(_format_tick)
    axis.set_minor_locator(ticker.NullLocator())


def set_time_scale(ax: Axes, axis_name: Literal["x", "y"]) -> None:
    """Use a log scale of seconds, and shade the times below `MIN_RELIABLE_SECONDS`."""
    set_log_scale(ax, axis_name)
    axis, draw_band = (ax.xaxis, ax.axvspan) if axis_name == "x" else (ax.yaxis, ax.axhspan)
    if min(axis.get_data_interval()) < MIN_RELIABLE_SECONDS:
        low, high = axis.get_view_interval()
        draw_band(low, min(high, MIN_RELIABLE_SECONDS), color="0.93", linewidth=0, zorder=0)
