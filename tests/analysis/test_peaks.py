import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

from phytostream.analysis import match_peaks
from phytostream.analysis.options import Pca, Peaks
from phytostream.analysis.peak_lists import read_peak_lists
from phytostream.errors import InputError

LISTS = """Sample Name,RT [min],Area (counts)
007,1.00,10
007,2.00,20
007,3.00,10
008,1.02,30
008,2.03,60
008,2.60,10
008,3.04,100
blank,3.01,5
008,,4
"""


@pytest.mark.parametrize("markers", [False, True])
def test_compounds_are_matched_through_a_drift_larger_than_their_spacing(rng, markers):
    times, areas = 5 + rng.uniform(0.1, 0.4, 120).cumsum(), rng.uniform(1, 3, 120)
    areas[::10] = areas[-1] = 30
    sample, compound = np.nonzero((rng.random((30, 120)) < 0.8) | (areas == 30))
    shift, bend = rng.normal(0, 0.12, (2, 30))
    time = (
        times[compound]
        + shift[sample]
        + bend[sample] * np.sin(times[compound] / 8)
        + rng.normal(0, 0.005, len(sample))
    )
    matching = match_peaks(sample, time, areas[compound], times[areas == 30] if markers else ())
    assert adjusted_rand_score(compound, matching.window) > 0.99
    assert len(set(zip(sample, matching.window, strict=True))) == len(sample)


def test_areas_are_shares_of_the_total_before_the_occurrence_filter(analyse, tmp_path):
    (tmp_path / "lists.csv").write_text(LISTS)
    (tmp_path / "about.csv").write_text("ID,colony\n008,north\n009,south\n")
    options = Peaks(blanks=("Blank",), samples=str(tmp_path / "about.csv"))
    notes = " ".join(analyse(options, tmp_path / "lists.csv")["notes"])
    table = pl.read_csv(tmp_path / "out" / "peaks.csv", schema_overrides={"sample": pl.String})
    assert table[:, :2].rows() == [("007", None), ("008", "north")]
    np.testing.assert_allclose(table[:, 2:], [[1 / 3, 2 / 3], [0.3, 0.6]])
    assert "no positive area (row 9)" in notes
    assert "no row for 007" in notes


@pytest.mark.parametrize(("separator", "decimal"), [("\t", "."), (",", "."), (";", ",")])
def test_samples_side_by_side_are_read_in_any_locale(tmp_path, separator, decimal):
    text = 'A|B\ntime|area\n"1.5"|10|1.6|30\n2.5|20.5|NA|NA\n0|0\n'
    (tmp_path / "lists.txt").write_text(text.replace(".", decimal).replace("|", separator))
    assert read_peak_lists(tmp_path / "lists.txt").rows() == [
        ("A", "1.5", "10"),
        ("A", "2.5", "20.5"),
        ("B", "1.6", "30"),
    ]


def test_a_table_that_is_no_peak_list_is_refused(analyse, tmp_path):
    (tmp_path / "lists.csv").write_text(LISTS.replace("RT [min]", "mass"))
    with pytest.raises(InputError, match="no column for the time"):
        analyse(Peaks(), tmp_path / "lists.csv")


def test_the_result_does_not_overwrite_the_lists(analyse, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "peaks.csv").write_text(LISTS)
    with pytest.raises(InputError, match=r"peaks\.csv"):
        analyse(Peaks(occurrence=0), tmp_path / "out" / "peaks.csv")
    assert (tmp_path / "out" / "peaks.csv").read_text() == LISTS


def test_fur_seal_peaks_mostly_agree_with_gcalignr_and_feed_the_other_analyses(analyse, data, tmp_path):
    folder = data / "furseal"
    options = Peaks(blanks=("C2", "C3"), occurrence=0.25, samples=str(folder / "samples.csv"))
    analyse(options, folder / "peak_data.txt")
    theirs = pl.read_csv(folder / "gcalignr_times.csv").unpivot(
        index="mean_RT", variable_name="sample", value_name="time"
    )
    both = pl.read_csv(tmp_path / "out" / "matches.csv").join(theirs, ["sample", "time"])
    assert len(both) >= (theirs["time"] > 0).sum()
    assert adjusted_rand_score(both["mean_RT"].cast(str), both["window"]) > 0.83
    result = analyse(Pca(group="colony", ignore=("age",)), tmp_path / "out" / "peaks.csv")
    assert (result["samples"], all(name.startswith("rt") for name in result["variables"])) == (82, True)
