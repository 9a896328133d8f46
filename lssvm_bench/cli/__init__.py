"""The `lssvm-bench` command. Subcommands import lazily, which keeps `--help` fast."""

from typing import Any
lazy import traceback

import click

from lssvm_bench.api.interrupts import propagate_interrupts
from lssvm_bench.cli import check, compare, describe, init, list_names, report, run
from lssvm_bench.cli.options import debug_option, is_debug_enabled
from lssvm_bench.errors import UserError

#: 128 + SIGINT, the shell's exit code after Ctrl-C.
EXIT_INTERRUPTED = 130


class _InvalidInputError(click.ClickException):
    exit_code = 2


class _CommandGroup(click.Group):
    """Lists commands in registration order, and prints a `UserError` without its traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with propagate_interrupts():
                return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(EXIT_INTERRUPTED)
        except UserError as error:
            if is_debug_enabled():
                traceback.print_exc()
            raise _InvalidInputError(str(error)) from error


@click.group(
    "lssvm-bench",
    cls=_CommandGroup,
    commands=[
        debug_option(module.command)
        for module in (run, compare, report, check, list_names, describe, init)
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="lssvm-bench", prog_name="lssvm-bench")
@debug_option
def main() -> None:
    """Cross-validated comparisons of LS-SVMs and twin SVMs, from a config to a paper's tables.

    Start with `lssvm-bench run quick`, or `lssvm-bench compare FILE` for your own data.
    """
