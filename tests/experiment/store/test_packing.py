"""The stored form of records."""

from copy import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_array_equal

from lssvm_bench.experiment.record import Record
from lssvm_bench.experiment.store.packing import (
    compute_content_key,
    pack_records,
    replace_fields,
    unpack_arrays,
    unpack_fields,
)

JSON_VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text()
ARRAYS = hnp.arrays(
    st.sampled_from([np.uint8, np.int32, np.float32, np.float64]),
    hnp.array_shapes(max_dims=2, min_side=0, max_side=4),
)
RECORDS = st.builds(
    Record,
    dataset=st.just("data"),
    model=st.just("model"),
    protocol=st.sampled_from(["nested", "holdout"]),
    repeat=st.integers(0, 9),
    fold=st.integers(0, 9),
    status=st.sampled_from(["ok", "failed", "timeout", "skipped"]),
    error=st.text(),
    metrics=st.dictionaries(st.sampled_from(["accuracy", "roc_auc"]), st.floats()),
    params=st.dictionaries(st.text(), JSON_VALUES | st.lists(JSON_VALUES), max_size=3),
    fit_seconds=st.none() | st.floats(min_value=0),
    arrays=st.dictionaries(st.sampled_from(["labels", "predictions", "centers"]), ARRAYS),
)
# More than ten records, so that the array prefixes `1.` and `10.` both occur.
RECORD_LISTS = st.lists(RECORDS, min_size=1, max_size=4).map(lambda records: records * 3)


def assert_unpacks_to(packed, records):
    for index, (fields, expected) in enumerate(zip(unpack_fields(packed), records, strict=True)):
        # `repr` treats NaN as equal to itself, and distinguishes 1 from 1.0.
        assert repr(Record("data", "model", **fields)) == repr(replace(expected, arrays={}))
        arrays = unpack_arrays(packed, index)
        assert arrays.keys() == expected.arrays.keys()
        for name, array in arrays.items():
            assert_array_equal(array, expected.arrays[name], strict=True)


@given(RECORD_LISTS)
def test_records_unpack_equal(records):
    assert_unpacks_to(pack_records(records), records)


@given(RECORD_LISTS)
def test_replace_fields_changes_nothing_else(records):
    packed = replace_fields(pack_records(records), crowded=True)
    assert_unpacks_to(packed, [replace(record, crowded=True) for record in records])


@given(RECORDS)
def test_content_key_depends_on_arrays_but_not_on_labels(record):
    key = compute_content_key([record])
    assert compute_content_key([replace(record, dataset="other", model="other")]) == key
    arrays = {**record.arrays, "test_rows": np.arange(2)}
    assert compute_content_key([replace(record, arrays=arrays)]) != key


def test_object_arrays_are_rejected():
    record = Record("data", "model", "nested", 0, 0, "ok", arrays={"centers": np.array([{}])})
    with pytest.raises(TypeError, match="centers"):
        pack_records([record])
