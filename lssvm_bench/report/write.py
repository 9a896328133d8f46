"""Output of a run's report to files and to the terminal."""

import sys
from pathlib import Path

from lssvm_bench.experiment.store.outputs import OutputDirectory
from lssvm_bench.experiment.store.run import Run
from lssvm_bench.formatting import sanitize_text
from lssvm_bench.report.page import html
from lssvm_bench.report.page.diagnostics import summarize_findings
from lssvm_bench.report.render.csv import render_csv
from lssvm_bench.report.render.latex import make_label_scope, render_latex, render_latex_document
from lssvm_bench.report.render.markdown import render_markdown_document
from lssvm_bench.report.render.terminal import print_tables
from lssvm_bench.report.result_files import build_folds_file, build_splits_file, build_summary_file
from lssvm_bench.report.table import Table
from lssvm_bench.report.tables.registry import build_headline_tables, build_tables


def write_report(run: Run, directory: Path) -> None:
    """Write every output file except run.json."""
    outputs, tables = OutputDirectory(directory), build_tables(run)
    # Write the text files first, so that a slow or failing figure does not affect them.
    for name, text in render_text_files(run, tables, make_label_scope(run.name, directory)).items():
        outputs.write(name, text)
    for name, content in html.render_page_files(run, tables).items():
        outputs.write(name, content)


def render_text_files(run: Run, tables: list[Table], label_scope: str = "") -> dict[str, str]:
    """Return the CSV, Markdown and LaTeX files by path. `label_scope` prefixes LaTeX labels."""
    files = {
        "folds.csv": build_folds_file(run).to_csv(),
        "summary.csv": build_summary_file(run).to_csv(),
        "splits.csv": build_splits_file(run).to_csv(),
        "tables.md": render_markdown_document(run.name, tables),
        "tables.tex": render_latex_document(tables),
    }
    for table in tables:
        if table.rows:
            # Excel needs the byte order mark to decode ± as UTF-8.
            files[f"tables/{table.name}.csv"] = "\ufeff" + render_csv(table)
        if table.rows and table.in_manuscript:
            files[f"tables/{table.name}.tex"] = render_latex(table, label_scope)
    return files


def print_report(run: Run) -> None:
    """Print the main tables to standard output and the diagnostics to standard error."""
    print_tables(build_headline_tables(run))
    for line in summarize_findings(run):
        print(f"Note: {sanitize_text(line)}", file=sys.stderr)
