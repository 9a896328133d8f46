"""`lssvm-bench describe`: how a dataset is read."""

from pathlib import Path
from typing import Any
lazy import json

import click
lazy from pydantic import ValidationError

from lssvm_bench.cli import options
from lssvm_bench.errors import UserError
lazy from lssvm_bench.data.dataset import summarize_dataset
lazy from lssvm_bench.data.load import load_dataset
lazy from lssvm_bench.data.sources.uci121 import is_collection_name
lazy from lssvm_bench.data.spec import DatasetSpec
lazy from lssvm_bench.formatting import format_list

_MAX_PRINTED_COLUMNS = 40


def _parse_source(source: str, data_dir: Path | None, keys: dict[str, Any]) -> DatasetSpec:
    """Interpret `source` as an OpenML reference, a path or a dataset name."""
    path = Path(source)
    # uci121/iris is a name, unless that directory exists and --data-dir is not set.
    is_name = is_collection_name(source) and (data_dir or not path.exists())
    # A directory that merely shares a dataset's name has no .dat files.
    is_path = path.is_file() or path.suffix or "/" in source or any(path.glob("*.dat"))
    entry: dict[str, Any]
    if source.startswith("openml:"):
        key, _, version = source.removeprefix("openml:").partition("@")
        entry = {"openml": key, "version": version or None}
    else:
        entry = {"path" if is_path and not is_name else "name": source}
    try:
        return DatasetSpec(**entry, **keys)
    except ValidationError as error:
        details = error.errors()[0]
        option = "".join(f"{key}: " for key in details["loc"][:1])
        reason = details["msg"].removeprefix("Value error, ")
        raise UserError(f"{source}: {option}{reason}") from error


def _escape_control_characters(text: str) -> str:
    """Prevent text from a data file from being interpreted as terminal escape codes."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def _format_summary(summary: dict[str, Any]) -> list[str]:
    provenance, columns = summary["provenance"], summary["columns"]
    test_rows = f" ({summary['test_rows']:,} in the test set)" if summary["test_rows"] else ""
    tuning_split = ", plus a tuning split" if summary["tuning_split"] else ""
    classes = (f"{label} ({count:,})" for label, count in summary["classes"].items())
    fields = {
        "Format": provenance.get("format", provenance["source"]),
        "Credit": provenance.get("credit"),
        "Rows": f"{summary['rows']:,}{test_rows}",
        "Features": f"{summary['features']:,} ({summary['categorical_features']:,} categorical)",
        "Target": provenance.get("target"),
        "Classes": format_list(classes, 30),
        "Positive": summary["positive"],
        "Groups": summary["grouping"],
        "Splits": summary["given_splits"] and f"{summary['given_splits']} predefined{tuning_split}",
        "Missing": f"{summary['missing']:,} values",
    }
    lines = [summary["name"], *(f"  {key:<9} {text}" for key, text in fields.items() if text), ""]
    printed = columns[:_MAX_PRINTED_COLUMNS]
    width = min(30, max(len("Feature"), *(len(column["name"]) for column in printed)))
    lines.append(f"  {'Feature':<{width}}  Missing  Values")
    for column in printed:
        if "categories" in column:
            values = format_list(column["categories"], 5)
        else:
            values = f"{column['min']:g} to {column['max']:g}"
        lines.append(f"  {column['name']:<{width}}  {column['missing']:>7,}  {values}")
    if len(columns) > len(printed):
        lines.append(f"  and {len(columns) - len(printed):,} more; --json lists all columns")
    return [*lines, "", *summary["notes"]] if summary["notes"] else lines


@click.command("describe")
@click.argument("source", metavar="NAME_OR_FILE")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@options.data_dir_option
@options.add_reader_options
def command(source: str, as_json: bool, data_dir: Path | None, **reader_options: Any) -> None:
    """Show a dataset's rows, features, classes and missing values.

    NAME_OR_FILE is a file, a directory of predefined splits, a catalog or generator name,
    openml:ID or openml:NAME@VERSION.
    """
    spec = _parse_source(source, data_dir, options.get_dataset_keys(reader_options))
    try:
        dataset = load_dataset(spec, data_dir=data_dir)
    except UserError as error:
        raise UserError(options.replace_keys_with_flags(str(error))) from error
    summary = {"name": spec.display_label, **summarize_dataset(dataset)}
    summary["notes"] = list(map(options.replace_keys_with_flags, summary["notes"]))
    if as_json:
        click.echo(json.dumps(summary, indent=2))
    else:
        click.echo("\n".join(map(_escape_control_characters, _format_summary(summary))))
