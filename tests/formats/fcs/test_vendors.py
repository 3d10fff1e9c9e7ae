import numpy as np
import pytest

from phytostream.formats import open_events


@pytest.fixture
def acquisition_of(fcs_bytes, save):
    def read(keywords):
        data = np.arange(1, 5, dtype="<u2").tobytes()
        return open_events(save(fcs_bytes(data, [("FSC-H", 16, 1024)], keywords), "a.fcs")).acquisition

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
