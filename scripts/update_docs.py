"""Fill the marked blocks of README.md and docs/*.md with tables of the reference results.

A block names a reference run and one of the tables in its tables.md:

    <!-- results: wang2018/wang-table-1 -->
    <!-- end results -->
"""

import re
from pathlib import Path

import click

from lssvm_bench.report.render.markdown import extract_tables

_START = re.compile(r"^<!-- results:", re.MULTILINE)
# A match cannot contain another start marker, so a missing end marker deletes no prose.
_BLOCK = re.compile(
    r"^(<!-- results: (\S+)/(\S+) -->\n)(?:(?!<!-- results:).)*?^(<!-- end results -->)",
    re.MULTILINE | re.DOTALL,
)


def fill_blocks(page: Path, references: Path) -> str:
    """Return the text of `page` with every block replaced by its table in `references`."""

    def render_block(match: re.Match[str]) -> str:
        start, run, name, end = match.groups()
        source = references / run / "tables.md"
        if not source.is_file():
            raise click.ClickException(f"{page} shows {run}/{name}, but {source} does not exist.")
        tables = extract_tables(source.read_text())
        if name not in tables:
            raise click.ClickException(
                f"{page} shows {run}/{name}, but {source} has only {', '.join(tables)}."
            )
        return f"{start}{tables[name]}\n\n{end}"

    text = page.read_text()
    result, count = _BLOCK.subn(render_block, text)
    if count != len(_START.findall(text)):
        raise click.ClickException(
            f"{page}: a block is not `<!-- results: RUN/TABLE -->` ... `<!-- end results -->`."
        )
    return result


@click.command(help=__doc__)
@click.option("--check", is_flag=True, help="Change nothing; exit 1 if a page is out of date.")
@click.option("--root", type=Path, default=Path(__file__).parents[1], help="The repository root.")
def main(check: bool, root: Path) -> None:
    pages = [*root.glob("README.md"), *sorted(root.glob("docs/*.md"))]
    texts = {page: fill_blocks(page, root / "results" / "reference") for page in pages}
    stale = [page for page, text in texts.items() if text != page.read_text()]
    if check and stale:
        names = ", ".join(str(page.relative_to(root)) for page in stale)
        raise click.ClickException(f"Out of date: {names}. Run scripts/update_docs.py.")
    for page in stale:
        page.write_text(texts[page])
        click.echo(f"Updated {page.relative_to(root)}")


if __name__ == "__main__":
    main()
