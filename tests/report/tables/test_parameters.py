from tests.report.helpers import build_table, get_cell_texts, make_dataset_info


def test_most_frequently_selected_candidate_is_shown(make_run):
    def get_fields(dataset, model, protocol, fold):
        return {
            "params": {"C": [1.0, 16384.0, 16384.0][fold], "kernel": "rbf"},
            "grid": {"C": [1.0]},
        }

    rows = build_table(make_run(models="a", fold=get_fields), "parameters").rows
    assert get_cell_texts(rows) == [["d", "a", "C=2¹⁴", "2 of 3"]]


def test_detailed_cell_shows_time_and_hyperparameters(make_run):
    grid = {"C": [2**-8, 1.0], "gamma": [0.25 / 30, 1 / 30]}
    fields = {"grid": grid, "params": {"C": 2**-8, "gamma": 0.25 / 30}, "crowded": True}
    run = make_run([make_dataset_info("d", features=30)], "a", fold=lambda *_: fields)
    table = build_table(run, "accuracy-detailed", "detailed-scores")
    cell = table.rows[0][1]
    assert (cell.text, cell.symbols) == ("90.00 ± 0.00", "≈")
    assert cell.detail.splitlines() == ["0.500 s", "C=2⁻⁸, gamma=2⁻²/d"]
    assert "d is the number of features." in table.notes


def test_gamma_note_requires_a_grid_scaled_by_the_number_of_features(make_run):
    run = make_run([make_dataset_info("gamma=2/d")], "a")
    assert build_table(run, "parameters").notes == ()
