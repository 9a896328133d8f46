from hypothesis import given
from hypothesis import strategies as st

from lssvm_bench import LSTSVM
from lssvm_bench.search.candidates import build_valid_candidates

CANDIDATES = st.fixed_dictionaries(
    {
        "c1": st.sampled_from([-1.0, 0.5, 2.0]),
        "kernel": st.sampled_from(["linear", "rbf"]),
        "n_centers": st.sampled_from([1, 1.0, None]),
    },
    optional={"unknown": st.none()},
)


@given(st.lists(CANDIDATES, max_size=20))
def test_groups_partition_the_valid_candidates_and_keep_their_indices(candidates):
    expected = {}
    for index, params in enumerate(candidates):
        if params["c1"] > 0 and "unknown" not in params:
            # `repr` distinguishes the count 1 from the fraction 1.0.
            expected.setdefault((params["kernel"], repr(params["n_centers"])), []).append(index)
    groups = build_valid_candidates(LSTSVM(), candidates).group_by_all_except("c1")
    assert [group.indices.tolist() for group in groups] == list(expected.values())
    for group in groups:
        assert group.get_values("c1").tolist() == [candidates[i]["c1"] for i in group.indices]
