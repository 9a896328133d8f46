import csv
import io
import re
import string
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from rich.cells import cell_len

from lssvm_bench.formatting import sanitize_text
from lssvm_bench.report.render.csv import render_csv
from lssvm_bench.report.render.html import render_html
from lssvm_bench.report.render.latex import render_latex, render_latex_document
from lssvm_bench.report.render.markdown import (
    extract_tables,
    render_markdown,
    render_markdown_document,
)
from lssvm_bench.report.render.terminal import print_tables, render_terminal
from lssvm_bench.report.table import OPTIMISTIC, Cell, Column, Number, Table
from lssvm_bench.report.tables.registry import build_tables

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
#: Any Unicode, markup and formula characters, and labels that look like numbers.
USER_TEXT = (
    st.text() | st.text(string.punctuation + " \t\r\na1") | st.floats().map("{:+.2f}".format)
)


class ParsedHtml(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = set(), []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data)


def make_table_with_text(name):
    """Return a table with `name` as its title, headings, key, bold cell and note."""
    return Table("t", name, [name, name], [[name, Cell(name, bold=True)]], [name])


def test_html_escapes_special_characters(special_names):
    for name in special_names:
        parsed = ParsedHtml(render_html(make_table_with_text(name)))
        assert parsed.texts == [sanitize_text(name)] * 6
        assert "b" not in parsed.tags


def test_markdown_escapes_special_characters(special_names):
    for name in [*special_names, "1. x", "# x", "_x_ __y__", "+ x", "a\\", "&amp;", "> x", "~~x~~"]:
        parsed = ParsedHtml(MARKDOWN.render(render_markdown(make_table_with_text(name))))
        assert parsed.texts == [sanitize_text(name)] * 6
        assert parsed.tags == {
            "p",
            "strong",
            "table",
            "thead",
            "tbody",
            "tr",
            "th",
            "td",
            "ul",
            "li",
        }


def test_extract_tables_inverts_render_markdown_document(special_names):
    tables = [Table(f"t{i}", name, notes=[name]) for i, name in enumerate(special_names)]
    expected = {table.name: render_markdown(table) for table in tables}
    assert extract_tables(render_markdown_document("run", tables)) == expected


def test_csv_escapes_text_but_not_numbers():
    texts = ["=1+1", "+1", "@SUM(A1)", "-1+1", " =1", "\tx", "-0.25", "+1.5", 'a,"b"\nc', "x|y"]
    rows = list(csv.reader(io.StringIO(render_csv(Table("t", "", texts, [texts])))))
    expected = ["'=1+1", "'+1", "'@SUM(A1)", "'-1+1", "' =1", "'\tx", "'-0.25", "'+1.5", *texts[8:]]
    assert rows == [expected, expected]
    numbers = [Number(-0.25, "-0.25"), Number(1.5, "+1.5")]
    assert render_csv(Table("t", "", ["a", "b"], [numbers])).splitlines()[1] == "-0.25,+1.5"


def unescape_field(field):
    value = field.lstrip("'")
    is_escaped = value.startswith(("\t", "\r")) or value.lstrip().startswith(("=", "+", "-", "@"))
    assert field.startswith("'") or not is_escaped
    return field[1:] if is_escaped else field


@given(st.lists(st.tuples(USER_TEXT, st.floats(allow_nan=False)), min_size=1), USER_TEXT)
def test_csv_table_round_trips(entries, heading):
    rows = [[text, Number.from_value(value, "+")] for text, value in entries]
    source = render_csv(Table("t", "", [heading, "value"], rows))
    header, *fields = csv.reader(io.StringIO(source, newline=""))
    assert list(map(unescape_field, header)) == [heading, "value"]
    assert [(unescape_field(text), float(value)) for text, value in fields] == entries


def test_csv_header_overrides_the_heading_only_in_csv():
    table = Table("t", "T", [Column("Solver", csv_header="Route")], [["a"]])
    assert render_csv(table).splitlines()[0] == "Route"
    assert "Solver" in render_markdown(table) and "Route" not in render_markdown(table)


@given(USER_TEXT.filter(sanitize_text))
def test_any_text_is_preserved_in_html_markdown_and_terminal(text):
    table, expected = make_table_with_text(text), sanitize_text(text)
    assert ParsedHtml(render_html(table)).texts == [expected] * 6
    assert ParsedHtml(MARKDOWN.render(render_markdown(table))).texts == [expected] * 6
    title, *_, row, _, note = render_terminal(table, width=10_000).plain.split("\n")
    assert title == note == expected
    assert row.split() == expected.split() * 2


def test_csv_spells_out_marks():
    cell = Cell("9.0", marks=(OPTIMISTIC,), detail="5 retained")
    table = Table("t", "", ["d", Column("x", group="Ours")], [["a", cell]])
    assert render_csv(table).splitlines() == ["d,Ours: x", "a,9.0 (optimistic; 5 retained)"]


def test_terminal_prints_markup_literally_and_strips_escape_codes(capsys):
    print_tables([make_table_with_text("[red]x[/red] :smile: \x1b[2J")])
    out = capsys.readouterr().out
    assert "[red]x[/red] :smile:" in out
    assert "\x1b" not in out


@pytest.mark.parametrize("width", [60, 80, 132])
def test_wide_tables_fit_the_terminal_without_losing_values(wide_run, width):
    for table in build_tables(wide_run):
        text = render_terminal(table, width).plain
        assert max(map(cell_len, text.splitlines())) <= width
        if table.name == "accuracy":
            cells = [cell.text for row in table.rows for cell in row if "±" in cell.text]
            rendered = re.findall(r"([\d.]+) ?± ?([\d.]+)", text)
            assert sorted(f"{mean} ± {std}" for mean, std in rendered) == sorted(cells)


def test_long_and_wide_names_fit_the_terminal(make_run, special_names):
    for table in build_tables(make_run(special_names, special_names, ("nested", "overlap"))):
        assert max(map(cell_len, render_terminal(table).plain.splitlines())) <= 80


def test_row_of_wrong_length_raises_value_error():
    with pytest.raises(ValueError, match="2 cells"):
        Table("t", "", ["a", "b"], [["x"]])


def test_cell_detail_keeps_lines_and_superscripts_in_every_format():
    table = Table("t", "T", ["d", "m"], [["a", Cell("9.0", detail="0.5 s\nC=2⁻⁸, gamma=2³")]])
    assert "9.0 (0.5 s; C=2⁻⁸, gamma=2³)" in render_csv(table)
    assert "9.0 (0.5 s; C=2⁻⁸, gamma=2³)" in render_markdown(table)
    assert ParsedHtml(render_html(table)).texts[-3:] == ["9.0", "0.5 s", "C=2⁻⁸, gamma=2³"]
    lines = [line.strip() for line in render_terminal(table).plain.splitlines()]
    assert lines[-3:-1] == ["0.5 s", "C=2⁻⁸, gamma=2³"]


def test_terminal_uses_carets_if_encoding_lacks_superscripts(monkeypatch):
    out = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    monkeypatch.setattr("sys.stdout", out)
    print_tables([Table("t", "T", ["d", "m"], [["2⁻²", Cell("9.0", detail="C=2¹⁰")]])])
    assert re.findall(rb"2\^\S+", out.buffer.getvalue()) == [b"2^-2", b"2^10"]


def test_hints_are_omitted_only_from_latex():
    table = Table("t", "T", ["d"], [["a"]], hints=["Set report.control."])
    for rendered in (render_terminal(table).plain, render_html(table), render_markdown(table)):
        assert "report.control" in rendered
    omitted_tables = [
        Table("p", "report.control", ["d"], [["a"]], in_manuscript=False),
        Table("s", "report.control", notes=["It has no rows."]),
    ]
    assert "report.control" not in render_latex(table) + render_latex_document(
        [table, *omitted_tables]
    )
