"""One small dataset in every supported format, and errors for malformed files."""

import bz2
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from lssvm_bench.errors import UserError

rng = np.random.default_rng(0)
X = np.column_stack([rng.normal(0, 9, (30, 2)).round(3), rng.integers(1000, 9000, 30)])
Y = rng.permutation(30) % 2
FRAME = pd.DataFrame(X, columns=list("abc")).astype({"c": int}).assign(label=Y)
CSV = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CSV.splitlines()
BODY = "\n".join(ROWS) + "\n"
EUROPEAN = FRAME.to_csv(index=False, sep=";", decimal=",")
ARFF = "@relation r\n@attribute a real\n@attribute 'b 2' REAL\n@attribute c integer\n"
ARFF += "@attribute class {0, 1}\n@data\n"
KEEL = "@relation r\n@attribute a real [-9, 9]\n@attribute b integer[0,1]\n@attribute c integer\n"
KEEL += "@attribute kind{0,1}\n@inputs a, b, c\n@outputs kind\n@data\n"


def write_to_bytes(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def write_zip(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("inner.csv", CSV)


def group_thousands(mark):
    return FRAME.assign(c=[f"{value:,}".replace(",", mark) for value in FRAME.c])


def serialize_matlab(**variables):
    return write_to_bytes(lambda buffer: scipy.io.savemat(buffer, variables))


TEXTS = {
    "plain": CSV,
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "whitespace": "  " + CSV.replace(",", " \t ").replace("\n", " \n  "),
    "padded and quoted": FRAME.to_csv(index=False, quoting=1).replace(",", ", "),
    "decimal commas": EUROPEAN,
    "decimal commas without a header": EUROPEAN.split("\n", 1)[1],
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands commas": group_thousands(",").to_csv(index=False),
    "thousands points": group_thousands(".").to_csv(index=False, sep=";", decimal=","),
    "thousands spaces": group_thousands("\u00a0").to_csv(index=False, sep=";", decimal=","),
    "currency and minus signs": FRAME.assign(c="$" + FRAME.c.astype(str))
    .to_csv(index=False)
    .replace("-", "−"),
    "no header": BODY,
    "title": "My study, 2024\n\n" + CSV,
    "padded title": "My study,,,\n,,,\n" + CSV,
    "title without a header": "My study\n" + BODY,
    "comments": "# one, two\n" + CSV + "# the end\n",
    "sep line": "sep=;\n" + EUROPEAN,
    "empty rows": CSV.replace("\n", "\n\n , ,,\n  \n", 3) + ",,,\n",
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "joined files": "\n".join([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "totals": CSV + "Total,1,2,15\n",
    "pandas index": FRAME.to_csv(),
    "pandas default header": FRAME.set_axis(range(4), axis=1).to_csv(index=False),
    "R row names": FRAME.to_csv(sep=" ", index_label=False),
    "savetxt": write_to_bytes(lambda f: np.savetxt(f, FRAME, header="a b c label")).decode(),
    "arff": "% note\n" + ARFF + BODY,
    "sparse arff": ARFF
    + "".join(f"{{0 {a},1 {b},2 {c}{',3 1' * y}}}\n" for (a, b, c), y in zip(X, Y, strict=True)),
    "keel": KEEL + BODY.replace(",", ", "),
    "libsvm": "".join(f"+{y} 1:{a} 2:{b} 3:{c}\n" for (a, b, c), y in zip(X, Y, strict=True)),
}

FILES = {
    "a.csv.gz": lambda: gzip.compress(CSV.encode()),
    "a.csv.bz2": lambda: bz2.compress(CSV.encode()),
    "a.arff.xz": lambda: lzma.compress((ARFF + BODY).encode()),
    "a.zip": lambda: write_to_bytes(write_zip),
    "a.XLSX": lambda: write_to_bytes(
        lambda f: FRAME.to_excel(f, index=False, startrow=2, startcol=1)
    ),
    "text.xlsx": lambda: write_to_bytes(
        group_thousands(".")
        .assign(a=FRAME.a.map(use_decimal_comma), b=FRAME.b.map(use_decimal_comma))
        .to_excel
    ),
    "a.parquet": lambda: write_to_bytes(FRAME.set_index(Y * 7.5).to_parquet),
    "a.npy": lambda: write_to_bytes(lambda f: np.save(f, FRAME.to_numpy())),
    "records.npy": lambda: write_to_bytes(lambda f: np.save(f, FRAME.to_records(index=False))),
    "a.npz": lambda: write_to_bytes(lambda f: np.savez(f, X=X, y=Y.astype(str))),
    "two.mat": lambda: serialize_matlab(A=X, d=Y[:, None]),
    "transposed.mat": lambda: serialize_matlab(A=X.T, d=Y),
    "sparse.mat": lambda: serialize_matlab(A=scipy.sparse.csc_array(X), d=Y),
    "struct.mat": lambda: serialize_matlab(data={"X": X, "y": Y.astype(str).astype(object)}),
    "label-first.mat": lambda: serialize_matlab(A=np.column_stack([Y, X])),
}


def use_decimal_comma(value):
    return str(value).replace(".", ",")


def assert_expected_dataset(dataset):
    assert_array_equal(dataset.X, X)
    assert_array_equal(dataset.y, Y)
    assert dataset.classes == ("0", "1") and not dataset.categories


@pytest.mark.parametrize("bom", ["", "\ufeff"], ids=["no bom", "bom"])
@pytest.mark.parametrize("variant", TEXTS)
def test_text_variants_load_equal(load_file, variant, bom):
    assert_expected_dataset(load_file(bom + TEXTS[variant], "data"))


@pytest.mark.parametrize("name", FILES)
def test_binary_formats_load_equal(load_file, name):
    assert_expected_dataset(load_file(FILES[name](), name))


@pytest.mark.parametrize("name", FILES)
def test_truncated_file_error_names_the_file(load_file, name):
    content = FILES[name]()
    with pytest.raises(UserError, match=name):
        load_file(content[: len(content) // 2], name)


def test_large_file_is_read_exactly(load_file):
    values = np.random.default_rng(1).normal(size=(70_000, 4))
    lines = [f"{a},{b},{c},{d},{int(a > 0)}" for a, b, c, d in values.tolist()]
    assert_array_equal(load_file(lines).X, values)
    with pytest.raises(UserError, match=r"line 70001: column 1 .* 'oops'"):
        load_file([*lines, "1,oops,2,3,1"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no data rows"),
        ("a\n1\n2\n3\n", "only one column"),
        (CSV.encode("utf-16"), "invalid UTF-8"),
        ((CSV + "1,2,3,é").encode("cp1252"), "line 32: invalid UTF-8"),
        (CSV + "1.5,2\n", r"line 32: expected 4 fields, got 2"),
        (CSV + "1,5,2,3,1\n", r"line 32: expected 4 fields, got 5"),
        ("1.5,2,0\n" + BODY, r"line 1: expected 4 fields, got 3"),
        (CSV + '1,2,3,"1\n' + BODY, "line 32: unclosed quotation mark"),
        (
            ARFF + BODY + "1,2,3,7\n",
            "line 37: 'class' is 7, which is not a declared value",
        ),
        (ARFF + "1,x,3,1\n" + BODY, "line 7: 'b 2' is x, which is not a number"),
        (ARFF, "no data rows"),
        ("1 1:2\n0 1:1\n1 3:1 2:1\n", "line 3: .*ascending indices"),
        ("1 1:2\n0 2000000000:1\n", "the limit is 100,000"),
    ],
    ids=range(14),
)
def test_malformed_file_error_names_the_cause(load_file, content, message):
    with pytest.raises(UserError, match=message):
        load_file(content)


def test_ambiguous_comma_requires_decimal(load_file):
    lines = ["x;label", "1,234;a", "2,500;b", "7;a", "9;b"]
    with pytest.raises(UserError, match=r"line 2: the comma in '1,234'"):
        load_file(lines)
    assert load_file(lines, decimal=",").X[0, 0] == 1.234
    assert load_file(lines, decimal=".").X[0, 0] == 1234


def test_skip_rows_and_custom_separator(load_file):
    assert_expected_dataset(
        load_file("w:x:y:z\n" + CSV.replace(",", ":"), skip_rows=1, separator=":")
    )


def test_several_sheets_require_sheet(load_file):
    def write_workbook(buffer):
        with pd.ExcelWriter(buffer, engine="openpyxl") as workbook:
            FRAME[:9].to_excel(workbook, sheet_name="old", index=False)
            FRAME.to_excel(workbook, sheet_name="new", index=False)

    with pytest.raises(UserError, match="'old' and 'new'"):
        load_file(write_to_bytes(write_workbook), "a.xlsx")
    assert_expected_dataset(load_file(write_to_bytes(write_workbook), "a.xlsx", sheet="new"))


def test_several_matrices_require_variable_and_target(load_file):
    content = serialize_matlab(A=X, B=X[:5], d=Y, w=X[:, 0])
    with pytest.raises(UserError, match=r"A \(30, 3\), B \(5, 3\)"):
        load_file(content, "a.mat")
    with pytest.raises(UserError, match="'d' and 'w' can each be the labels"):
        load_file(content, "a.mat", variable="A")
    assert_expected_dataset(load_file(content, "a.mat", variable="A", target="d"))


def test_pickled_arrays_are_rejected(load_file):
    with pytest.raises(UserError, match="allow_pickle"):
        load_file(write_to_bytes(lambda f: np.save(f, X.astype(object))), "a.npy")


def test_columns_of_the_test_file_are_matched_by_name(load_file):
    dataset = load_file([HEADER, *ROWS[:20]], test=FRAME[20:].iloc[:, ::-1].to_csv(index=False))
    assert_expected_dataset(dataset)
    assert dataset.n_test == 10


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (CSV.replace("b,", "z,", 1), "only one of the two files has 'b' and 'z'"),
        (FRAME[["a", "b", "c"]].to_csv(index=False, header=False), "the test file has 3 columns"),
        (CSV + "1,x,3,1\n", r"line 32 of .*test-data\.csv"),
        (CSV, "identical to the training file"),
    ],
    ids=range(4),
)
def test_incompatible_test_file_raises(load_file, test, message):
    with pytest.raises(UserError, match=message):
        load_file(CSV, test=test)


@pytest.mark.parametrize("swap", [False, True])
def test_libsvm_files_are_padded_to_the_same_width(load_file, swap):
    files = [["1 1:5 2:6", "-1 2:7"], ["+1 0:1 4:8", "-1 1:9"]]
    rows = [[[0, 5, 6, 0, 0], [0, 0, 7, 0, 0]], [[1, 0, 0, 0, 8], [0, 9, 0, 0, 0]]]
    dataset = load_file(files[swap], test=files[not swap])
    assert_array_equal(dataset.X, rows[swap] + rows[not swap])
    assert dataset.classes == ("-1", "1")
