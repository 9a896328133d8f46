"""Options that several commands share."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

lazy from lssvm_bench.data.spec import DatasetSpec

INPUT_DIRECTORY = click.Path(exists=True, file_okay=False, path_type=Path)


def _store_debug_flag(context: click.Context, _: click.Parameter, value: bool) -> None:
    # `meta` is shared by nested contexts, so the flag works before or after the command's name.
    if value:
        context.meta["debug"] = True


def is_debug_enabled() -> bool:
    """Return whether the current command was invoked with --debug."""
    context = click.get_current_context(silent=True)
    return context is not None and "debug" in context.meta


debug_option = click.option(
    "--debug",
    is_flag=True,
    expose_value=False,
    callback=_store_debug_flag,
    help="Print the traceback of an error.",
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Number of parallel tasks.  [default: usable cores / threads per task]",
)
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Print the plan and its estimated time without training."
)
data_dir_option = click.option(
    "--data-dir",
    type=INPUT_DIRECTORY,
    metavar="DIR",
    help="Directory of the uci121 collection, or of local copies of catalog datasets.",
)


def make_output_option(help_text: str) -> Any:
    """Return the decorator of `--out DIR`."""
    path_type = click.Path(file_okay=False, path_type=Path)
    return click.option("--out", type=path_type, metavar="DIR", help=help_text)


def make_list_option(name: str, help_text: str) -> Any:
    """Return the decorator of a repeatable option whose values are comma-separated lists."""
    return click.option(name, multiple=True, metavar="A,B", help=help_text)


def make_repeatable_option(name: str, metavar: str, help_text: str) -> Any:
    """Return the decorator of an option that takes one value per occurrence."""
    return click.option(name, multiple=True, metavar=metavar, help=f"{help_text} Repeatable.")


_READER_OPTIONS = (
    click.option("--target", metavar="COLUMN", help="Label column: a name or a 0-based index."),
    make_repeatable_option("--positive", "LABEL", "Positive class; the others are negative."),
    make_repeatable_option("--drop", "COLUMN", "Column to exclude."),
    make_repeatable_option("--keep", "COLUMN", "Column to use as a feature, even if ID-like."),
    make_repeatable_option("--categorical", "COLUMN", "Column to read as categorical."),
    make_repeatable_option("--missing", "TEXT", "Value to read as missing."),
    click.option("--groups", metavar="COLUMN", help="Group column; a group stays in one fold."),
    click.option("--fold-column", metavar="COLUMN", help="Column with each row's test fold."),
    click.option("--test-path", metavar="FILE", help="Separate test file."),
    click.option("--header/--no-header", default=None, help="Whether the first row is a header."),
    click.option("--skip-rows", type=int, metavar="N", help="Number of leading rows to skip."),
    click.option("--separator", metavar="CHAR", help="Delimiter: a character, 'tab' or 'space'."),
    click.option("--decimal", type=click.Choice([".", ","]), help="Decimal separator."),
    click.option(
        "--match-case/--no-match-case", default=None, help="Whether values are case-sensitive."
    ),
    click.option("--sheet", metavar="NAME", help="Worksheet of an Excel file."),
    click.option("--variable", metavar="NAME", help="Matrix in a .mat or .npz file."),
)


def add_reader_options[F: Callable[..., Any]](function: F) -> F:
    """Add an option for each dataset key that controls how a file is read."""
    for option in reversed(_READER_OPTIONS):
        function = option(function)
    return function


def get_dataset_keys(reader_options: dict[str, Any]) -> dict[str, Any]:
    """Convert the reader options that were passed into the keys of a dataset entry."""
    return {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in reader_options.items()
        if value not in (None, ())
    }


def replace_keys_with_flags(message: str) -> str:
    """Replace each dataset `key` or `key: value` in `message` with the equivalent option."""

    def format_flag(match: re.Match[str]) -> str:
        key, value = match[1].replace("_", "-"), match[2] or ""
        if match[1] not in DatasetSpec.model_fields or key in ("path", "version"):
            return match[0]
        if value in ("true", "false"):
            return f"--{key}" if value == "true" else f"--no-{key}"
        values = value[1:-1].split(", ") if value.startswith("[") else [value]
        quoted = (text if not text or text[0] == "'" else shlex.quote(text) for text in values)
        return " ".join(f"--{key} {text}".rstrip() for text in quoted)

    message = message.replace(" under `", " with `")
    return re.sub(r"`([a-z_]+)(?:: ([^`]+))?`", format_flag, message)
