"""Helpers that build report inputs and read tables and CSV files."""

import csv
import io
from dataclasses import replace

from lssvm_bench.experiment.record import DatasetInfo
from lssvm_bench.report.tables.registry import build_tables


def build_table(run, name, *kinds):
    """Return the table called `name`, with `report.tables` set to `kinds`."""
    report = (run.config.get("report") or {}) | {"tables": list(kinds)}
    run = replace(run, config=run.config | {"report": report})
    return next(table for table in build_tables(run) if table.name == name)


def get_cell_texts(rows):
    return [[cell.text + cell.symbols for cell in row] for row in rows]


def parse_csv(text):
    return list(csv.DictReader(io.StringIO(text)))


def make_published_value(**changes):
    defaults = {"dataset": "d", "model": "lstsvm", "params": "", "quantity": "accuracy"}
    return defaults | {"value": "91.0", "std": "", "source": "S", "protocol": "P"} | changes


def get_bold_texts(row):
    return [cell.text for cell in row if cell.bold]


def make_dataset_info(label, **changes):
    defaults = DatasetInfo(label, None, 100, 4, {"x": 60, "y": 40}, label, positive_class="y")
    return replace(defaults, **changes)
