import pytest

from phytostream.formats.channels import is_feature
from phytostream.names import find_channels, find_column


@pytest.mark.parametrize(
    "names",
    [
        "HDR-TM|TLSW|TIME0|Time 3|Time (102.40 sec.)|Source Time|AcqTime|Run time [s]|DeltaTime0|Clock ticks",
        "Sort Result Bits|Sort Enable Bits|ROI Bits 17-32|Classifier Bits|Tray X (kw)|Drop Phase|SORT|XLoc",
        "Time :: Time|FL9-H :: Time|P7 :: Sort Classifier|Event # :: |Well|EventNumber0",
    ],
)
def test_times_and_a_sorters_records_are_no_features(names):
    assert list(filter(is_feature, names.split("|"))) == []


@pytest.mark.parametrize(
    "name",
    [
        "Trigger Pulse Width",
        "Rise Time",
        "Lifetime",
        "Timer-A",
        "FL3-H :: Chl",
        "FL1 :: Cell",
        "FL2 :: PE time 0",
    ],
)
def test_a_measurement_of_the_particle_is_a_feature_whatever_its_label(name):
    assert is_feature(name)


def test_flowjos_names_match_the_instruments_in_both_directions():
    exported = ["Time :: Time", "FL3-H :: Chl", "FL 530_30 :: "]
    assert find_channels(["FL 530/30", "FL3-H"], exported, "a.csv").tolist() == [2, 1]
    assert find_channels(exported, ["FL3-H", "FL 530/30", "Time"], "a.fcs").tolist() == [2, 0, 1]
    assert find_column(exported, "time") == "Time :: Time"
