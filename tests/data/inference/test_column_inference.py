"""Inference of IDs, the target, labels, column types and the header."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from lssvm_bench.errors import UserError

N_ROWS = 60
rng = np.random.default_rng(0)
A, B = rng.normal(size=(2, N_ROWS)).round(2).tolist()
LABELS = ["no"] * (N_ROWS // 2) + ["yes"] * (N_ROWS // 2)
SCORES = rng.integers(1, 11, N_ROWS).tolist()
BITS = rng.integers(2, size=N_ROWS).tolist()


def make_lines(header, *columns):
    rows = [",".join(map(str, row)) for row in zip(*columns, strict=True)]
    return [header, *rows] if header else rows


def cycle_values(*values):
    return [values[i % len(values)] for i in range(N_ROWS)]


def replace_cell(column, row, value):
    return [*column[:row], value, *column[row + 1 :]]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("ID", range(N_ROWS)),
        ("", range(N_ROWS)),
        ("Unnamed: 0", range(N_ROWS)),
        ("PassengerId", [7 * i % 1000 for i in range(N_ROWS)]),
        ("patient_id", [i // 6 for i in range(N_ROWS)]),
        ("n", rng.permutation(N_ROWS)),
        ("n", [*range(30), *range(30)]),
        ("n", np.sort(rng.choice(5000, N_ROWS, replace=False))),
        ("who", [f"P{i:03}" for i in range(N_ROWS)]),
    ],
)
def test_id_column_is_dropped_with_a_note(load_file, name, values):
    content = make_lines(f"{name},a,class", values, A, LABELS)
    dataset = load_file(content)
    assert dataset.feature_names == ("a",)
    assert any(note.startswith("Dropped column") for note in dataset.notes)
    assert load_file(content, keep=0).X.shape == (N_ROWS, 2)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("lipid", SCORES),
        ("Id", B),
        ("index", B),
        ("age", sorted(rng.integers(20, 70, N_ROWS))),
        ("income", rng.integers(15_000, 140_000, N_ROWS)),
        ("grid", cycle_values(*range(10))),
    ],
)
def test_measurement_is_not_dropped_as_an_id(load_file, name, values):
    assert load_file(make_lines(f"{name},a,class", values, A, LABELS)).feature_names == (name, "a")


def test_unnamed_numeric_id_is_never_a_feature(load_file):
    ids = np.sort(rng.integers(1_000_000, 1_400_000, N_ROWS))
    ids[[5, 20, 40]] = ids[[4, 2, 39]]
    assert load_file(make_lines(None, ids, SCORES, A, LABELS), target=-1).X.shape == (N_ROWS, 2)
    with pytest.raises(UserError, match=r"column 0 .* may be an ID"):
        load_file(make_lines(None, rng.permutation(ids), SCORES, A, LABELS), target=-1)


@pytest.mark.parametrize(
    ("header", "columns", "target"),
    [
        ("a,b,group", (A, B, LABELS), "group"),
        ("Class,a,flag", (LABELS, A, BITS), "Class"),
        ("id,diagnosis,a,flag", (range(N_ROWS), LABELS, A, BITS), "diagnosis"),
        ("a,class,b", (A, LABELS, B), "class"),
        ("a,class_id,b", (A, BITS, B), "class_id"),
        ("x,y,kind", (A, B, BITS), "kind"),
        (None, (BITS, A, B), "column 0"),
        (None, (SCORES, A, LABELS), "column 2"),
    ],
)
def test_unambiguous_target_is_inferred(load_file, header, columns, target):
    assert load_file(make_lines(header, *columns)).provenance["target"] == target


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        (None, (LABELS, cycle_values("y", "n", "?"), cycle_values("n", "y"))),
        (None, (BITS, A, SCORES)),
        ("sex,a,price", (BITS, A, B)),
        ("a,ill,sex", (A, BITS, cycle_values("m", "f"))),
        ("a,class,alive", (A, cycle_values(1, 2, 3), LABELS)),
    ],
)
def test_ambiguous_target_error_lists_the_candidates(load_file, header, columns):
    with pytest.raises(UserError, match=r"Candidates: column .*`target`"):
        load_file(make_lines(header, *columns))


@pytest.mark.parametrize("target", ["g", "G", 1, -2, "1", "-2"])
def test_target_accepts_a_name_or_an_index(load_file, target):
    assert load_file(make_lines("a,g,b", A, LABELS, BITS), target=target).classes == ("no", "yes")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "gruop"}, "Did you mean group"),
        ({"target": 2}, "indices are 0 to 1"),
        ({"target": 1, "drop": -1}, "is the target, but"),
        ({"drop": "a"}, "no feature columns remain"),
        ({"positive": "yess"}, "Did you mean yes"),
        ({"positive": ["no", "yes"]}, "every class"),
    ],
)
def test_invalid_column_options_raise(load_file, options, message):
    with pytest.raises(UserError, match=message):
        load_file(make_lines("a,group", A, LABELS), **options)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (B, "continuous"),
        (rng.integers(20, 70, N_ROWS), "continuous"),
        (["x"] * N_ROWS, "single class"),
        ([f"w{i}" for i in range(N_ROWS)], "names or IDs"),
        ([""] * N_ROWS, "no labels"),
    ],
)
def test_non_categorical_target_raises(load_file, labels, message):
    with pytest.raises(UserError, match=message):
        load_file(make_lines("a,target", A, labels))


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ((0, 1, 2), ("0", "1", "2")),
        (("no", "on", "01"), ("01", "no", "on")),
        (("01", "02", "10"), ("01", "02", "10")),
        (("+1", "1.0", "-1", 10, 2), ("-1", "1", "2", "10")),
        (("None", "mild"), ("None", "mild")),
    ],
)
def test_labels_keep_their_spelling(load_file, labels, classes):
    dataset = load_file(make_lines("a,class", A, cycle_values(*labels)))
    assert dataset.classes == classes


def test_positive_matches_the_exact_label_and_binarizes(load_file):
    dataset = load_file(make_lines("a,class", A, cycle_values("no", "on", "01")), positive="01")
    assert dataset.classes[dataset.positive] == "01"
    assert_array_equal(dataset.y, cycle_values(0, 0, 1))


def test_label_spellings_are_merged_across_training_and_test_files(load_file):
    test = ["|1x3 Cross validator", *make_lines(None, B, cycle_values("yes.", "no.", "Yes "))]
    dataset = load_file(make_lines(None, A, LABELS), test=test)
    assert dataset.classes == ("no", "yes")
    assert_array_equal(dataset.y[N_ROWS:], cycle_values(1, 0, 1))
    assert any("'yes', 'Yes' and 'yes.'" in note for note in dataset.notes)


def test_case_only_differences_require_match_case(load_file):
    content = make_lines("x,class", A, cycle_values("a", "A", "b"))
    with pytest.raises(UserError, match=r"'A' and 'a'.*match_case"):
        load_file(content)
    assert len(load_file(content, match_case=True).classes) == 3
    assert len(load_file(content, match_case=False).classes) == 2


def test_unlabeled_rows_are_dropped_and_counted(load_file):
    dataset = load_file(make_lines("a,class", A, ["", "?", "NA", *LABELS[3:]]))
    assert_array_equal(dataset.X[:, 0], A[3:])
    assert "Dropped 3 rows without a label (first: line 2)." in dataset.notes


@pytest.mark.parametrize("column", [A, SCORES, BITS])
@pytest.mark.parametrize("word", ["oops", "inf", "-Infinity", "1e999", "12 kg"])
def test_invalid_cell_error_names_the_line_and_column(load_file, column, word):
    content = make_lines("a,b,class", B, replace_cell(column, 7, word), replace_cell(LABELS, 2, ""))
    content.insert(3, "")
    with pytest.raises(UserError, match="line 10: column 'b'"):
        load_file(content)


@pytest.mark.parametrize("unit", ["{} kg", "<{}"])
def test_numbers_with_units_are_not_categories(load_file, unit):
    with pytest.raises(UserError, match="line 2: column 'b' is numeric"):
        load_file(make_lines("a,b,class", A, [unit.format(abs(b)) for b in B], LABELS))


def test_missing_option_replaces_the_default_markers(load_file):
    content = make_lines(
        "a,b,class", ["?", " ", "NA", "nd", -999, *A[5:]], cycle_values("EU", "NA"), LABELS
    )
    dataset = load_file(content, missing=["nd", -999])
    assert_array_equal(dataset.X[:, 0], [np.nan] * 5 + A[5:])
    assert dataset.categories == {1: ("EU", "NA")}


def test_text_and_declared_columns_are_categorical(load_file):
    content = make_lines(
        "doors,zone,class", cycle_values(2, 4, "5more"), cycle_values(30, 4), LABELS
    )
    dataset = load_file(content, categorical="zone")
    assert dataset.categories == {0: ("2", "4", "5more"), 1: ("4", "30")}
    assert_array_equal(dataset.X.T, [cycle_values(0, 1, 2), cycle_values(1, 0)])


TEXT_COLUMNS = (cycle_values("red", "blue"), cycle_values("big", "small", "tiny"), LABELS)


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("400,410,class", (A, B, LABELS)),
        ("400,410,420,kind", (A, B, A, LABELS)),
        ("0,1,2", (A, B, LABELS)),
        ("0,1,2", (A, B, BITS)),
        ("color,size,sold", TEXT_COLUMNS),
        (None, TEXT_COLUMNS),
        (None, (replace_cell(A, 0, "?"), replace_cell(B, 0, ""), LABELS)),
        (None, (replace_cell(A, 0, ""), replace_cell(B, 0, ""), BITS)),
    ],
)
def test_header_inference_preserves_the_row_count(load_file, header, columns):
    assert len(load_file(make_lines(header, *columns), target=-1).X) == N_ROWS


@pytest.mark.parametrize("first", ["2001,2002,2003", "907,411,7", "1,2,3"])
def test_ambiguous_first_row_requires_header(load_file, first):
    content = make_lines(first, A, B, BITS)
    with pytest.raises(UserError, match="`header: true`"):
        load_file(content, target=-1)
    assert len(load_file(content, target=-1, header=True).X) == N_ROWS
    assert len(load_file(content, target=-1, header=False).X) == N_ROWS + 1


def test_row_numbers_are_detected_despite_a_footer(load_file):
    dataset = load_file(
        [*make_lines("n,a,class", range(N_ROWS), A, LABELS), "Source: our clinic,,"]
    )
    assert dataset.X.shape == (N_ROWS, 1)


def test_different_test_label_encoding_raises(load_file):
    train = make_lines("a,class", A, cycle_values(0, 1))
    with pytest.raises(UserError, match=r"are '0' and '1', but .* are '-1' and '1'"):
        load_file(train, test=make_lines("a,class", B, cycle_values(-1, 1)))
    extra = load_file(train, test=make_lines("a,class", B, cycle_values(0, 1, 2)))
    assert "Labels that occur only in the test file: '2'." in extra.notes
