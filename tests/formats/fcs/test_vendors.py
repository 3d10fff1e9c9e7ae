import csv
from dataclasses import replace

import numpy as np
import pytest

from phytostream.formats import open_events, read_events
from phytostream.formats.fcs.writer import write_fcs


@pytest.fixture
def acquisition_of(fcs_bytes, save):
    def read(keywords, channel="FSC-H"):
        data = np.arange(1, 5, dtype="<u2").tobytes()
        return open_events(save(fcs_bytes(data, [(channel, 16, 1024)], keywords), "a.fcs")).acquisition

    return read


@pytest.mark.parametrize(
    ("file", "name", "trigger", "diluted"),
    [
        ("plates/wells/Wells_Plate1-109.fcs", "A09 A-14", "RED-HLin 2", True),
        ("fcs/guava_easycyte_cyano_bi.fcs", "F01 BI_18_1_Dil200", "FSC-HLin 50", True),
        ("fcs/cytoflex_s.fcs", "01-Well-E9", "VSSC 61617", False),
        ("seawater/gates/picoeukaryotes.fcs", "01-Las Teresitas-A1", "Chl-Blue 1500", False),
        ("seawater/gates/synechococcus.fcs", "01-Las Teresitas-A1", "Chl-Blue 1500", False),
        ("fcs/accuri_c6plus.fcs", "B01 KC-A-W---91-US", "FSC-H 12000", False),
        ("fcs/attune_nxt.fcs", "G11 Plate 1", "OR_FSC 25000", False),
        ("fcs/cytek_nl2000.fcs", "input", "FSC 50000", False),
        ("fcs/fortessa.fcs", "A01 A1", "SSC 200", False),
        ("fcs/macsquant_fcs31_stext.fcs", "A1 PBS_FCS_3.1", "SSC 1.5", False),
        ("fcs/fc500_2sets.lmd", "00002019 life-dead-comp", "FS 30", False),
        ("fcs/partec_pas.fcs", None, None, False),
    ],
)
def test_name_trigger_and_dilution_come_from_each_vendors_keywords(data, file, name, trigger, diluted):
    acquisition = open_events(data / file).acquisition
    assert (acquisition.name, acquisition.trigger, acquisition.diluted) == (name, trigger, diluted)


@pytest.mark.parametrize(
    ("keywords", "lost"),
    [
        ({}, 100),
        ({"$ORIGINALITY": "Original"}, 100),
        ({"$ORIGINALITY": "NonDataModified"}, 100),
        ({"$ORIGINALITY": "DataModified"}, 0),
        ({"flowCore_$P1Rmax": 1024}, 0),
        ({"FJ_FCS_VERSION": 3}, 0),
    ],
)
def test_an_export_does_not_bear_the_losses_of_its_whole_sample(acquisition_of, keywords, lost):
    assert acquisition_of({"$ABRT": 100, **keywords}).lost == lost


def test_guava_wells_have_the_volumes_that_the_instrument_reports(data):
    with (data / "plates" / "reference.csv").open() as file:
        reference = {row["file"]: float(row["volume_ml"]) for row in csv.DictReader(file)}
    volumes = {path.name: open_events(path).acquisition.volume_ml for path in data.glob("plates/wells/*")}
    assert len(volumes) == 24
    assert volumes == pytest.approx(reference, rel=0.001)


def test_a_partec_volume_gives_the_concentration_that_the_instrument_reports(data):
    file = open_events(data / "fcs" / "partec_pas.fcs")
    assert file.count / file.acquisition.volume_ml == pytest.approx(float(file.keywords["P$CELLCONC"]))


GUAVA = {"GTI$FLOWRATECAL": 0.1, "GTI$PUMPSAMPLESPEED": 5, "$TIMESTEP": 2}


@pytest.mark.parametrize(
    ("keywords", "channel", "volume_ml"),
    [
        ({"$CYT": "BD FACSVerse", "VOL": 50_000}, "FSC-H", 0.05),
        ({"$CYT": "Another", "VOL": 50_000}, "FSC-H", None),
        ({"$CYT": "MACSQuant"}, "HDR-V", 0.004),
        ({"$CYT": "MACSQuant", "FJ_FCS_VERSION": 3}, "HDR-V", None),
        (GUAVA, "TIME", 0.004),
        ({**GUAVA, "GTI$TOTALNUMREADINGS": 10}, "TIME", 0.01),
        (GUAVA, "FSC-H", None),
        ({"P$COUNTVOLUME": 0.2}, "FSC-H", 0.2),
        ({"P$COUNTVOLUME": 0.2, "P$CELLCONC": 0}, "FSC-H", None),
    ],
)
def test_a_vendors_volume_is_used_only_where_it_is_sure(acquisition_of, keywords, channel, volume_ml):
    assert acquisition_of(keywords, channel).volume_ml == pytest.approx(volume_ml)


@pytest.mark.parametrize(
    ("file", "gains"),
    [
        ("fcs/cytoflex_s.fcs", {"FSC-H": 2595, "FSC-Width": 2595, "FL2-A": 316, "FL4-H": 549}),
        ("seawater/gates/picoeukaryotes.fcs", {"SSC-H": 50, "SSC_1-H": 1}),
        ("fcs/facscalibur_gain.fcs", {"FSC-H": 3.67, "FL1-H": 501, "FL3-H": 586}),
        ("plates/wells/Wells_Plate1-109.fcs", {"SSC-HLin": 471, "SSC-HLin amplifier": 42}),
    ],
)
def test_gains_come_from_each_vendors_keywords_and_survive_a_copy(data, tmp_path, file, gains):
    events = read_events(data / file)
    assert gains.items() <= events.acquisition.instrument.gains.items()
    write_fcs(tmp_path / "copy.fcs", events, open_events(data / file).keywords)
    assert open_events(tmp_path / "copy.fcs").acquisition == events.acquisition


def test_training_refuses_cytoflex_files_whose_gains_differ(data, save, cli, tmp_path):
    content = (data / "fcs" / "cytoflex_s.fcs").read_bytes()
    delimiter = content[int(content[10:18]) :][:1]
    changed = content.replace(b"CH1GAIN" + delimiter + b"2595", b"CH1GAIN" + delimiter + b"1000")
    done = cli("train", save(content, "a.fcs"), save(changed, "b.fcs"), "-o", tmp_path / "m", status=1)
    assert "FSC-H 1000, not 2595" in done.stderr


def test_an_accuris_duration_is_the_time_that_it_acquired_for(acquisition_of):
    keywords = {"$BTIM": "10:00:00", "$ETIM": "10:00:03", "#ACQUISITIONTIMEMILLI": 41_000}
    assert acquisition_of(keywords).seconds == 41


def test_a_macsquant_counts_seconds_even_where_it_gives_no_time_step(data):
    assert read_events(data / "fcs" / "macsquant_fcs20_float.fcs").elapsed[-1] == pytest.approx(
        20.62, abs=0.01
    )


@pytest.mark.parametrize(
    ("value", "trigger"),
    [("FSC,200.000", "FSC 200"), ("(FSC,5000)And(SSC,0,5)", "FSC 5000, SSC 0.5"), (",0.0", None)],
)
def test_a_trigger_has_one_spelling(acquisition_of, value, trigger):
    assert acquisition_of({"THRESHOLD": value}).trigger == trigger


@pytest.mark.parametrize(
    ("factor", "diluted"), [("1.0", False), ("NA", False), ("0.025", True), ("1:40", True)]
)
def test_any_dilution_but_one_is_a_hint(acquisition_of, factor, diluted):
    assert acquisition_of({"GTI$DILUTIONFACTOR": factor}).diluted == diluted


def test_a_cytoflex_model_of_the_first_release_still_accepts_its_files(data):
    found = open_events(data / "fcs" / "cytoflex_s.fcs").acquisition.instrument
    stored = replace(found, gains=dict.fromkeys(found.gains, 1.0))
    assert stored.difference(found) is None
    assert "serial number" in replace(stored, serial="7").difference(found)


def test_a_guavas_amplifier_counts_as_a_gain_though_its_voltage_is_the_same(acquisition_of):
    one, other = (acquisition_of({**GUAVA, "$P1V": 471, "$P1G": code}).instrument for code in (42, 58))
    assert "FSC-H amplifier 58, not 42" in one.difference(other, ["FSC-H"])
    assert one.difference(other, ["SSC-H"]) is None
