"""Compile the LaTeX output in journal document classes, and check the log for overflows."""

import os
import re
import shutil
import string
import subprocess
from functools import cache
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lssvm_bench.report.render.latex import make_label_scope, render_latex, render_latex_document
from lssvm_bench.report.render.latex_text import escape_latex, measure_points, transliterate_text
from lssvm_bench.report.table import (
    NOT_CONVERGED,
    OPTIMISTIC,
    Cell,
    Interval,
    MeanStd,
    Number,
    Table,
)
from lssvm_bench.report.tables.registry import build_tables

MODELS = ["LS-SVM", "SVM", "TWSVM", "LSTSVM", "NLSPTSVM", "RFLSTSVM-CIL", "Pin-GTSVM", "WLTSVM"]
MODELS += ["IFLSTSVM", "RELS-TSVM", "Mean-shift LS-SVM", "GEPSVM", "MVSVM", "sklearn.svm.NuSVC"]
#: Springer Nature's class opens a threeparttable in each table.
THREEPARTTABLE_PREAMBLE = r"\usepackage{threeparttable}" + "".join(
    rf"\expandafter\let\expandafter\old{name}\csname {environment}\endcsname"
    rf"\expandafter\let\expandafter\oldend{name}\csname end{environment}\endcsname"
    rf"\renewenvironment{{{environment}}}[1][]"
    rf"{{\old{name}[#1]\begin{{center}}\begin{{threeparttable}}}}"
    rf"{{\end{{threeparttable}}\end{{center}}\oldend{name}}}"
    for name, environment in (("narrow", "table"), ("wide", "table*"))
)
PREAMBLES = {
    "article": r"\documentclass{article}",
    "elsarticle": r"\documentclass[review,12pt]{elsarticle}",
    "elsarticle-3p": r"\documentclass[3p,twocolumn]{elsarticle}",
    "elsarticle-5p": r"\documentclass[5p,twocolumn]{elsarticle}",
    "IEEEtran": r"\documentclass[journal]{IEEEtran}",
    "threeparttable": r"\documentclass{article}" + THREEPARTTABLE_PREAMBLE,
    "threeparttable-two-columns": r"\documentclass[twocolumn]{article}" + THREEPARTTABLE_PREAMBLE,
}


@cache
def has_latex():
    files = ["booktabs.sty", "threeparttable.sty", "elsarticle.cls", "IEEEtran.cls", "ptmr7t.tfm"]
    command = ["kpsewhich", *files]
    return shutil.which("pdflatex") and not subprocess.run(command, capture_output=True).returncode


def compile_latex(source, directory, passes=1):
    """Assert that `source` compiles without overflows or missing glyphs; return the log."""
    if not has_latex():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("See .ci/run for the TeX packages.")
    (directory / "paper.tex").write_text(source, encoding="ascii")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    for _ in range(passes):
        result = subprocess.run(command, cwd=directory, capture_output=True, errors="replace")
        assert result.returncode == 0, result.stdout[-2000:]
    log = (directory / "paper.log").read_text(errors="replace")
    assert re.findall(r".*(?:Overfull|Float too large|Missing character).*\n.*", log) == []
    return log


def make_manuscript(body, preamble=PREAMBLES["article"]):
    return (
        f"{preamble}\\usepackage{{booktabs,graphicx}}\n"
        f"\\begin{{document}}\nText.\n{body}\n\\end{{document}}\n"
    )


def make_mean_std(mean, std):
    return MeanStd(Number(float(mean), mean), Number(float(std), std))


def make_score_table(models, datasets=4, detail="", name="Data"):
    """Return a table in which every score is bold, the widest possible case."""
    marks = [(), (OPTIMISTIC, NOT_CONVERGED), ()]
    rows = [
        [
            f"{name} {d}",
            *(
                Cell(make_mean_std("96.67", "10.23"), True, marks[m % 3], detail)
                for m in range(models)
            ),
        ]
        for d in range(datasets)
    ]
    footer = [[title, *["96.67"] * models] for title in ("Mean", "Average rank")]
    notes = ["Mean ± standard deviation over the folds. " * 5]
    return Table("accuracy", "Accuracy (%)", ["Dataset", *MODELS[:models]], rows, notes, footer)


@cache
def render_score_tables():
    detail = "0.00123 s\nc1=2⁻¹⁰, c3=10⁻⁵, gamma=0.03333"
    tables = [
        *(make_score_table(count) for count in range(2, 15)),
        *(make_score_table(count, detail=detail) for count in (2, 4, 6, 14)),
        *(
            make_score_table(count, name="breast-cancer-wisconsin-diagnostic " * 2)
            for count in (2, 6)
        ),
        make_score_table(2, 79),
        make_score_table(7, 79, detail, "conn-bench-sonar-mines-rocks"),
    ]
    return "\\clearpage\n".join(render_latex(table, f"run{i}") for i, table in enumerate(tables))


@pytest.mark.parametrize("name", PREAMBLES)
def test_score_tables_fit_each_class(name, tmp_path):
    compile_latex(make_manuscript(render_score_tables(), PREAMBLES[name]), tmp_path)


def test_compile_latex_detects_an_overfull_table(tmp_path):
    narrow = PREAMBLES["threeparttable"] + r"\textwidth=150pt"
    with pytest.raises(AssertionError, match="Overfull"):
        compile_latex(make_manuscript(render_latex(make_score_table(6)), narrow), tmp_path)


@pytest.mark.parametrize("name", ["article", "threeparttable-two-columns"])
def test_font_size_is_at_least_seven_points_without_scaling(name, tmp_path):
    source = "".join(render_latex(make_score_table(count, 1)) for count in (2, 6, 14))
    # TeX logs each character of a page with its font.
    tracing = r"\tracingoutput=1 \showboxdepth=99 \showboxbreadth=9999"
    log = compile_latex(make_manuscript(tracing + source, PREAMBLES[name]), tmp_path)
    assert min(map(float, re.findall(r"\.\\O\w+/\w+/\w+/\w+/([\d.]+) ", log))) == 7
    assert "pdfsetmatrix" not in log


def test_six_models_fit_one_tabular_and_two_fit_one_column():
    wide, narrow = render_latex(make_score_table(6)).split("\\else")
    assert wide.count("\\toprule") == narrow.count("\\toprule") == 1
    assert r"96.67$\pm$10.23" in wide
    assert render_latex(make_score_table(2)).startswith("\\begin{table}")


def test_every_value_appears_once_in_each_layout():
    rows = [
        [f"d{d}", *(make_mean_std(f"{d}.{m:02}", f"{m}.{d:02}") for m in range(14))]
        for d in range(79)
    ]
    layouts = render_latex(Table("t", "T", ["Dataset", *MODELS], rows)).split("\\else")
    expected = sorted(number.text for _, *row in rows for c in row for number in (c.mean, c.std))
    assert len(layouts) > 1
    for layout in layouts:
        assert sorted(re.findall(r"\d+\.\d\d", layout)) == expected


@pytest.fixture
def edge_case_tables(make_run, wide_run, special_names):
    characters = [chr(code) for code in [*range(0x500), *range(0x2000, 0x2300)]]
    alphabet = Table("all", "All", ["text"], [["".join(characters[i::40])] for i in range(40)])
    tables = [
        *build_tables(wide_run),
        *build_tables(make_run(special_names, special_names)),
        alphabet,
        Table("notes", "Many notes", ["a"], [["b"]], notes=special_names * 20),
    ]
    return [table for table in tables if table.rows and table.in_manuscript]


def test_all_table_kinds_and_special_characters_fit_the_page(edge_case_tables, tmp_path):
    compile_latex(render_latex_document(edge_case_tables), tmp_path)
    body = "".join(render_latex(table, f"run{i}") for i, table in enumerate(edge_case_tables))
    for name in ("threeparttable", "elsarticle-3p"):
        compile_latex(make_manuscript(body, PREAMBLES[name]), tmp_path)


def test_measure_points_is_an_upper_bound(tmp_path):
    chars = [c for code in [*range(33, 0x400), *range(0x2000, 0x2700)] if (c := chr(code))]
    chars = [c for c in chars if c.isprintable() and transliterate_text(c) == c]
    body = r"\fontsize{7}{9}\selectfont" + "\n".join(
        rf"\sbox0{{{font} {escape_latex(c * 10)}}}\typeout{{width \the\wd0}}\par"
        for font in ("", r"\bfseries")
        for c in chars
    )
    widths = re.findall(r"width ([\d.]+)pt", compile_latex(make_manuscript(body), tmp_path))
    bounds = [(c, measure_points(c * 10, bold)) for bold in (False, True) for c in chars]
    # Kerning widens some character pairs; each table reserves a margin for it.
    assert [c for (c, bound), w in zip(bounds, widths, strict=True) if float(w) > bound + 3] == []


@pytest.mark.parametrize("name", ["article", "threeparttable"])
def test_labels_are_unique_per_run_and_short_label_refers_to_first(name, tmp_path):
    runs = [("uci", "results/uci"), ("uci", "results/again"), ("my run #2", "other/again")]
    scopes = [make_label_scope(run, Path(directory)) for run, directory in runs]
    assert scopes == ["uci", "uci:again", "my-run-2:again"]
    body = "".join(render_latex(make_score_table(6, 40), scope) for scope in scopes)
    log = compile_latex(make_manuscript(body, PREAMBLES[name]), tmp_path, passes=2)
    assert "multiply" not in log
    labels = re.findall(r"newlabel\{tab:(.*?)\}\{\{(\d+)\}", (tmp_path / "paper.aux").read_text())
    numbers = [(f"{scope}:accuracy", str(i)) for i, scope in enumerate(scopes, start=1)]
    assert sorted(labels) == sorted([*numbers, ("accuracy", "1")])


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("a_b & 50% <b>", r"a\_b \& 50\% $<$b$>$"),
        ("x|y", "x$|$y"),
        ("Mu\u0308ller γ", r"M\"{u}ller $\gamma$"),
        ("Данные", "Dannye"),
        ("％", r"\%"),
        ("a--b", "a-{}-b"),
        ("C=2⁻⁸, 10¹²", "C=2$^{-8}$, 10$^{12}$"),
    ],
)
def test_escape_latex(text, source):
    assert escape_latex(text) == source


def test_numbers_are_typeset_as_numbers_and_similar_labels_as_text():
    low, high = Number(-2.0, "-2.0"), Number(-1.0, "-1.0")
    rows = [["a", low], ["b", Interval(low, high)], ["c", "-2.0"]]
    source = render_latex(Table("t", "T", ["key", "value"], rows))
    for line in ("a & $-$2.0", "b & $-$2.0 to $-$1.0", "c & -2.0"):
        assert rf"{line} \\" in source


def test_standard_deviations_are_compacted_but_similar_labels_are_not():
    rows = [["1 ± 2", *[make_mean_std("96.67", "10.23")] * 6]]
    source = render_latex(Table("t", "T", ["Dataset", *MODELS[:6]], rows))
    assert r"1 $\pm$ 2 & 96.67$\pm$10.23" in source


#: LaTeX source to the ASCII text that it typesets.
TYPESET_TEXT = {
    **{f"\\{char}": char for char in "&%#_"},
    **{f"${char}$": char for char in "<>|"},
    **{f"{{{char}}}": char for char in "[]*"},
    **{r"$\{$": "{", r"$\}$": "}", r"$\backslash$": "\\", r"$\mathdollar$": "$", r"\`{}": "`"},
    **{r"\texttt{\char34}": '"', r"\texttt{\char126}": "~", r"\texttt{\char94}": "^", "{}": ""},
}
COMMAND = re.compile("|".join(map(re.escape, TYPESET_TEXT)))


@given(st.text(string.punctuation + "ab1", min_size=1, max_size=6))
def test_ascii_text_is_typeset_literally_in_caption_heading_cell_and_note(text):
    source = render_latex(Table("t", text, ["key", text], [["row", text]], [text]))
    patterns = [r"\\caption\{(.*)\}\\label", r"key & (.*) \\\\\n", r"row & (.*) \\\\\n"]
    for pattern in [*patterns, r"\\raggedright (.*)\\par\}"]:
        (escaped,) = re.findall(pattern, source)
        assert COMMAND.sub(lambda match: TYPESET_TEXT[match[0]], escaped) == text
        assert not set(COMMAND.sub("", escaped)) & set("\\{}$&%#_^~")


@given(st.text())
def test_escaped_unicode_is_ascii_with_balanced_groups(text):
    source = escape_latex(text)
    unescaped = re.sub(r"\\.", "", source)
    assert source.isascii()
    assert unescaped.count("{") == unescaped.count("}") and unescaped.count("$") % 2 == 0
    assert not set(unescaped) & set("&%#_~")
