"""What becomes of the columns, gaps and slips in users' tables."""

import numpy as np
import polars as pl
import pytest

from phytostream.analysis.groups import read_grouped
from phytostream.analysis.observations import ObservationTable
from phytostream.analysis.options import Discriminate, Pca
from phytostream.errors import InputError


def grouped(frame, **options):
    data = read_grouped(ObservationTable(frame, "table.csv"), Discriminate(**options))
    return data, " ".join(data.samples.notes)


def changed(frame, column, row, value):
    values = frame[column].to_list()
    values[row] = value
    return frame.with_columns(pl.Series(column, values, strict=False))


def test_names_match_whatever_their_case_and_spacing(biofilms):
    data, _ = grouped(biofilms, group="water_type", only=("STANDING", "flowing"), variables=(" mg", "*a"))
    assert (data.groups, data.variables) == (["standing", "flowing"], ["Mg", "Ca", "Na"])


def test_an_exact_name_wins_and_an_ambiguous_one_is_refused(biofilms):
    frame = biofilms.rename({"Al": "CO", "Ca": "Co"})
    assert grouped(frame, variables=("Co",))[0].variables == ["Co"]
    with pytest.raises(InputError, match="could be CO, Co"):
        grouped(frame, variables=("co",))


def test_an_unknown_name_is_refused_with_the_closest_first(biofilms):
    with pytest.raises(
        InputError, match=r"table.csv: there is no column 'Watr Type'; choose from Water Type"
    ):
        grouped(biofilms, group="Watr Type")


def test_numbers_that_only_name_samples_are_not_variables(biofilms):
    data, notes = grouped(biofilms.with_row_index("Sample ID").with_columns(lipid=pl.col("K").cast(int)))
    assert ("Sample ID" in data.variables, "lipid" in data.variables) == (False, True)
    assert "Taken for labels, not variables: Sample ID" in notes


def test_gaps_constants_and_a_group_of_one_are_handled_and_reported(biofilms):
    frame = biofilms.with_columns(pH=7.0, Se=pl.lit(None, float))
    for change in (("Fe", 3, None), ("K", 4, np.inf), ("Water Type", 5, None), ("Water Type", 9, "sea")):
        frame = changed(frame, *change)
    data, notes = grouped(changed(frame, "Water Type", 11, " Flowing "))
    assert data.summary()["groups"] == {"flowing": 34, "standing": 28}
    assert (data.variables, np.isnan(data.values).sum()) == (biofilms.columns[1:], 2)
    for expected in (
        "1 row with no Water Type (row 6).",
        "1 row of sea, for want of 3 independent samples in the group (row 10).",
        "constant: pH",
        "missing from most rows: Se",
        "2 missing values in 2 rows",
        "read 'Flowing' as 'flowing'",
    ):
        assert expected in notes


def test_a_row_of_totals_is_not_a_sample(analyse, biofilms):
    result = analyse(Pca(), pl.concat([biofilms, changed(biofilms.head(1), "Water Type", 0, "Total")]))
    assert (result["samples"], result["notes"][0]) == (64, "Left out 1 row of totals (row 65).")


def test_too_few_groups_are_refused_by_name(biofilms):
    with pytest.raises(InputError, match="flowing has 36, standing has 1"):
        grouped(biofilms.head(37))


@pytest.mark.parametrize("text", ["<0.01", "n.d."])
def test_text_among_numbers_is_refused_by_row_and_column(biofilms, text):
    with pytest.raises(InputError, match=f"row 8 of 'Fe' is '{text}'"):
        grouped(changed(biofilms.cast({"Fe": str}), "Fe", 7, text))


def test_the_logarithm_takes_zeros_and_refuses_negatives(analyse, biofilms):
    assert "zeros (1 in all)" in analyse(Pca(log=True), changed(biofilms, "K", 0, 0.0))["notes"][1]
    with pytest.raises(InputError, match="K has negative values"):
        analyse(Pca(log=True), changed(biofilms, "K", 0, -1.0))


def test_a_column_that_repeats_inside_groups_is_taken_for_replicates(biofilms):
    frame = biofilms.with_columns(site=np.arange(64) // 4, batch=np.arange(64) % 4)
    assert grouped(frame)[0].summary()["replicate"] == "site"
    assert grouped(frame)[0].independent == 16
    assert grouped(frame, replicate="none")[0].independent == 64


def test_a_quantity_as_the_group_is_cut_at_its_median(biofilms):
    data, _ = grouped(biofilms, group="Fe")
    assert np.bincount(data.labels).tolist() == [32, 32]
    assert "Fe" not in data.variables


def test_the_subset_of_a_long_table_keeps_a_rare_group(rng):
    frame = pl.DataFrame({"kind": np.repeat(["common", "rare"], [5000, 6]), "x": rng.random(5006)})
    data, notes = grouped(frame, max_rows=100)
    assert data.summary()["groups"] == {"common": 94, "rare": 6}
    assert "a random 100 of the 5,006 rows" in notes


def test_a_quantity_is_cut_in_two_even_where_most_rows_are_at_its_ceiling(biofilms):
    data, notes = grouped(biofilms.with_columns(cover=np.minimum(np.arange(64) * 5, 100)), group="cover")
    assert data.summary()["groups"] == {"above 95": 44, "up to 95": 20}
    assert "cover is a quantity, so it is cut in two at 95" in notes


def test_a_fill_value_gives_the_result_of_an_empty_cell(analyse, biofilms, tmp_path):
    biofilms = changed(biofilms.with_columns(floor=-np.arange(64) * 30), "floor", 9, -999)
    results = []
    for gap in (None, -999, -999.9):
        changed(biofilms, "Mg", 3, gap).write_csv(tmp_path / "table.csv")
        results.append(analyse(Pca(), tmp_path / "table.csv"))
    assert results[0]["findings"] == results[1]["findings"] == results[2]["findings"]
    assert results[1]["notes"] == ["In Mg, -999 is taken for a gap (1 of 64 rows).", *results[0]["notes"]]


def test_numbered_tanks_are_replicates_and_the_month_is_no_measurement(biofilms):
    rows = np.arange(64)
    data, notes = grouped(
        biofilms.with_columns(**{"Tank": rows // 4, "Month": rows // 36, "Cells per well": rows})
    )
    assert (data.replicate, data.independent) == ("Tank", 16)
    assert data.variables == [*biofilms.columns[1:], "Cells per well"]
    assert "Taken for variables: Al, Ca" in notes
