"""Layout of panels on pages of a printable size, and rendering to PNG and PDF."""

import io
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure
lazy from matplotlib.layout_engine import TightLayoutEngine

from lssvm_bench.report.figures.style import format_label

#: The text block of an A4 page, less the height of a legend and a caption.
_PAGE_WIDTH_INCHES, _PAGE_HEIGHT_INCHES = 7.0, 8.6
_DPI = 180
_LINE_HEIGHT_INCHES, _CHARACTER_WIDTH_INCHES = 0.14, 0.072
_COLORBAR_HEIGHT_INCHES = 0.72

# `dataclass` evaluates annotations, but not the value of an alias, so `Axes` stays unimported.
type DrawFunction = Callable[[Axes], None]


@dataclass(frozen=True)
class Panel:
    """One subplot. Each item of `title` starts a new line."""

    title: tuple[str, ...]
    draw: DrawFunction


@dataclass(frozen=True)
class FigureSpec:
    """A figure before rendering. The labeled lines of all panels share one legend."""

    title: str
    caption: str
    panels: Sequence[Panel]
    #: Completes "it requires ..." in the message for a figure with no panels.
    requirement: str
    n_columns: int = 3
    panel_height_inches: float = 2.0
    x_label: str = ""
    y_label: str = ""
    #: Drawn above the panels, because a figure may be reused without its caption.
    warning: str = ""
    #: Draws a shared colorbar, which replaces the legend.
    draw_colorbar: DrawFunction | None = None
    #: The `projection` argument of `Figure.add_subplot`.
    projection: str | None = None


@dataclass(frozen=True)
class RenderedFigure:
    """One page of a figure. `name` is the file stem and never contains user input."""

    name: str
    title: str
    caption: str
    png: bytes
    pdf: bytes


def choose_column_count(n_panels: int, max_columns: int = 3) -> int:
    """Return the fewest columns that need no more rows than `max_columns`; 2 for one panel."""
    return 2 if n_panels < 2 else math.ceil(n_panels / math.ceil(n_panels / max_columns))


def render_pages(name: str, spec: FigureSpec, warning: str) -> Iterator[RenderedFigure]:
    """Render `spec` on as many pages as it needs, named `name`, `name-2` and so on."""
    n_rows = math.ceil(len(spec.panels) / spec.n_columns)
    n_pages = math.ceil(n_rows / max(1, int(_PAGE_HEIGHT_INCHES / spec.panel_height_inches)))
    page_size = math.ceil(n_rows / n_pages) * spec.n_columns
    for page, panels in enumerate(itertools.batched(spec.panels, page_size, strict=False), 1):
        figure, png, pdf = create_figure(spec, panels, warning), io.BytesIO(), io.BytesIO()
        # Omit the date and the matplotlib version, so that equal results give identical files.
        figure.savefig(png, format="png", metadata={"Software": None})
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None, "Creator": None})
        stem = name if page == 1 else f"{name}-{page}"
        title = spec.title if n_pages == 1 else f"{spec.title} ({page} of {n_pages})"
        yield RenderedFigure(stem, title, spec.caption, png.getvalue(), pdf.getvalue())


def create_figure(spec: FigureSpec, panels: Sequence[Panel], warning: str = "") -> Figure:
    """Draw `panels`, a subset of `spec.panels`, on one page."""
    n_columns = min(spec.n_columns, len(spec.panels))
    n_rows = math.ceil(len(panels) / n_columns)
    # A single panel gets the width of one column of a two-column journal page.
    width = _PAGE_WIDTH_INCHES if n_columns > 1 or spec.n_columns == 1 else _PAGE_WIDTH_INCHES / 2
    figure = Figure(dpi=_DPI)
    grid = figure.add_gridspec(n_rows, n_columns)
    for index, panel in enumerate(panels):
        ax = figure.add_subplot(grid[index], projection=spec.projection)
        ax.locator_params(nbins=4)
        panel.draw(ax)
        ax.set_title("\n".join(format_label(t, int(11.5 * width / n_columns)) for t in panel.title))
        if spec.x_label and index + n_columns >= len(panels):
            ax.set_xlabel(format_label(spec.x_label, int(14 * width / n_columns)))
        if spec.y_label and index % n_columns == 0:
            ax.set_ylabel(format_label(spec.y_label, max(16, int(13 * spec.panel_height_inches))))
    extra_title_height = _LINE_HEIGHT_INCHES * max(ax.get_title().count("\n") for ax in figure.axes)
    grid_height = n_rows * (spec.panel_height_inches + extra_title_height) + 0.3
    figure.set_size_inches(width, grid_height)
    # This measures each panel once for both formats; a constrained layout takes two passes.
    TightLayoutEngine(pad=0.8).execute(figure)

    warnings = [text for text in (warning, spec.warning) if text]
    footer_height = _COLORBAR_HEIGHT_INCHES if spec.draw_colorbar else _add_legend(figure, width)
    height = footer_height + grid_height + _LINE_HEIGHT_INCHES * len(warnings)
    figure.set_figheight(height)
    figure.subplots_adjust(
        bottom=(footer_height + figure.subplotpars.bottom * grid_height) / height,
        top=(footer_height + figure.subplotpars.top * grid_height) / height,
        # The tight layout ignores the width of titles, so keep a right margin.
        right=min(figure.subplotpars.right, 0.975),
    )
    if warnings:
        text = "\n".join(warnings)
        figure.text(0.5, 1 - 0.04 / height, text, ha="center", va="top", weight="bold")
    if spec.draw_colorbar:
        bounds = 0.5 - 1.4 / width, 0.56 / height, 2.8 / width, 0.1 / height
        spec.draw_colorbar(figure.add_axes(bounds))
    return figure


def _add_legend(figure: Figure, width: float) -> float:
    """Add one legend below the panels, sorted by z-order, and return its height in inches."""
    lines = {
        (str(line.get_label()), line.get_zorder()): line
        for ax in figure.axes
        if ax.get_legend() is None
        for line in ax.lines
        if not str(line.get_label()).startswith("_")
    }
    if not lines:
        return 0.0
    handles = sorted(lines.values(), key=lambda line: line.get_zorder())
    max_length = max(len(text) for label, _ in lines for text in label.split("\n"))
    n_columns = max(1, min(len(lines), int(width / (0.6 + _CHARACTER_WIDTH_INCHES * max_length))))
    legend = figure.legend(handles=handles, loc="lower center", ncols=n_columns, handlelength=2.6)
    return legend.get_window_extent().height / _DPI + 0.06
