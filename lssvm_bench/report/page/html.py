"""HTML output: the self-contained report.html with its figure files, and the notebook display."""

import base64
import json
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

lazy import jinja2
lazy from markupsafe import Markup

from lssvm_bench.experiment.protocols.registry import PROTOCOLS
from lssvm_bench.experiment.store.provenance import render_run_json
from lssvm_bench.experiment.store.run import Run
from lssvm_bench.formatting import format_count, format_list, sanitize_text
from lssvm_bench.report.figures.registry import render_figures
from lssvm_bench.report.page.diagnostics import collect_findings, summarize_findings
from lssvm_bench.report.page.methods import build_methods_paragraph
from lssvm_bench.report.render.html import render_html
from lssvm_bench.report.render.layout import split_table
from lssvm_bench.report.table import Table
from lssvm_bench.report.tables.registry import build_headline_tables
from lssvm_bench.report.view import RunView

#: In characters. A wider table is split by columns, to fit a laptop screen and a printed page.
_MAX_TABLE_WIDTH = 140


def render_page_files(run: Run, tables: list[Table]) -> dict[str, bytes]:
    """Return report.html and figures/* by path relative to the output directory."""
    view = RunView(run)
    figures, skip_messages = render_figures(view)
    page = _load_template("report.html").render(
        run=run,
        view=view,
        optimistic_protocols=[name for name in run.protocols if PROTOCOLS[name].optimistic],
        n_incomplete=sum(cell.has_missing_folds for cell in view.cells.values()),
        findings=collect_findings(view),
        main_tables=[*_split_wide_table(table) for table in tables[:1]],
        other_tables=[*_split_wide_table(table) for table in tables[1:]],
        figures=figures,
        skip_messages=skip_messages,
        methods=build_methods_paragraph(view),
        sources=[_build_provenance(part) for part in run.parts or [run]],
    )
    files = {"report.html": page.encode()}
    for figure in figures:
        files[f"figures/{figure.name}.png"] = figure.png
        files[f"figures/{figure.name}.pdf"] = figure.pdf
    return files


def render_notebook_html(run: Run) -> str:
    """Return the main tables and the diagnostics as a self-contained HTML fragment."""
    notes = map(sanitize_text, summarize_findings(run))
    return _load_template("notebook.html").render(tables=build_headline_tables(run), notes=notes)


@cache
def _load_template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("lssvm_bench.report.page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "encode_base64": lambda content: base64.b64encode(content).decode(),
        "format_count": format_count,
        "format_list": format_list,
        "render_table": lambda table: Markup(render_html(table)),
    }
    return environment.get_template(name)


def _split_wide_table(table: Table) -> list[Table]:
    if not table.rows or len(parts := split_table(table, _MAX_TABLE_WIDTH)) == 1:
        return [table]
    return [
        replace(
            part.table,
            name=table.name if number == 1 else f"{table.name}-part-{number}",
            title=f"{table.title}, part {number} of {len(parts)}",
            notes=table.notes if number == len(parts) else (),
            hints=table.hints if number == len(parts) else (),
        )
        for number, part in enumerate(parts, start=1)
    ]


def _build_provenance(run: Run) -> dict[str, Any]:
    """Return the content of run.json, plus the config as written and as resolved."""
    provenance = json.loads(render_run_json(run))
    resolved_config = json.dumps(provenance["config"], indent=2, ensure_ascii=False)
    config_text = _redact_config_text(run)
    return provenance | {"config_text": config_text, "resolved_config": resolved_config}


def _redact_config_text(run: Run) -> str:
    """Remove the directories of absolute data paths, which often contain the user's name."""
    entries = [*run.config["datasets"], *run.config.get("models", [])]
    keys = ("path", "test_path", "predictions")
    paths = [Path(entry[key]) for entry in entries for key in keys if entry.get(key)]
    directories = {str(path.parent) for path in paths if path.is_absolute() and path.parent.name}
    text = run.config_text
    for directory in sorted(directories, key=len, reverse=True):
        text = text.replace(f"{directory}/", ".../")
    return text
