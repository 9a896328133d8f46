import pytest

from lssvm_bench.formatting import format_count, format_list, format_parameter_value, format_range


@pytest.mark.parametrize(
    ("items", "options", "expected"),
    [
        ([], {}, ""),
        ([0], {}, "0"),
        ("abc", {}, "a, b and c"),
        ("abc", {"conjunction": "or"}, "a, b or c"),
        ("abc", {"limit": 2}, "a, b and c"),
        (range(1202), {"limit": 2}, "0, 1 and 1,200 more"),
    ],
)
def test_format_list(items, options, expected):
    assert format_list(items, **options) == expected


def test_format_count_pluralizes_the_noun():
    assert [format_count(n, "row") for n in (0, 1, 1200)] == ["0 rows", "1 row", "1,200 rows"]


def test_format_range_ignores_none_and_duplicates():
    assert format_range([40, None, 40]) == "40"
    assert format_range([1200, 40, 50]) == "40 to 1,200"


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (2**-8, "2⁻⁸"),
        (1e-5, "10⁻⁵"),
        (1.0, "1"),
        (2.0, "2"),
        (0.0039, "0.0039"),
        (0.0, "0"),
        (4, "4"),
    ],
)
def test_only_exact_powers_are_shown_as_powers(value, text):
    assert format_parameter_value(value) == text
