import numpy as np
import pytest

from phytostream.errors import InputError
from phytostream.formats.channels import is_feature
from phytostream.formats.events import Acquisition, Events, Instrument
from phytostream.formats.fcs.writer import write_fcs
from phytostream.labelling.reading import read_labelled
from phytostream.names import find_channels


@pytest.fixture
def culture(tmp_path):
    def write(name, value, channels=("FSC", "Red", "Time"), gain=400):
        values = np.array([[{"fsc": value, "red": -value}.get(name.lower(), 0) for name in channels]] * 2)
        write_fcs(
            tmp_path / name, Events(values, channels, Acquisition(Instrument("A", gains={"FSC": gain})))
        )
        return tmp_path / name

    return write


def test_all_four_kinds_of_input_give_the_same_events(culture, save, tmp_path):
    files = [culture("flat/Syn.fcs", 1), culture("flat/Ehux.fcs", 2, ("red", "Time", "fsc"))]
    culture("tree/Syn/day 1/a.fcs", 1), culture("tree/Ehux/a.FCS", 2), save("junk", "tree/Ehux/._a.fcs")
    manifest = save("Cultures, March\n\nFile;Label\nflat\\Syn.fcs;Syn\nflat/Ehux.fcs; Ehux\n", "manifest.csv")
    table = save(
        ",file,Species,FSC,Red\n0,a.fcs,Syn,1,-1\n1,a.fcs,Syn,1,-1\n2,b.fcs,Ehux,2,-2\n3,b.fcs,Ehux,2,-2\n"
    )
    for arguments in ([files], [[tmp_path / "tree"]], [[manifest]], [[table], "species"]):
        labelled = read_labelled(*arguments)
        assert (labelled.channels, labelled.classes) == (("FSC", "Red"), ("Ehux", "Syn"))
        rows = sorted(zip(labelled.labels.tolist(), labelled.values.tolist(), strict=True))
        assert rows == [(0, [2, -2])] * 2 + [(1, [1, -1])] * 2
    picked = read_labelled(files).take(np.array([3, 0])).select(["red"])
    assert (picked.values.tolist(), picked.files.tolist(), picked.channels) == (
        [[-2], [-1]],
        [1, 0],
        ("Red",),
    )


def test_missing_labels_and_unused_columns_are_reported_and_invalid_events_kept(save, caplog):
    caplog.set_level("INFO")
    labelled = read_labelled([save("id,code,note,FSC\n1,7,a,1\n2,,b,2\n3,08,c,\n")], "code")
    assert (labelled.classes, str(labelled.values.tolist())) == (("08", "7"), "[[1.0], [nan]]")
    assert "1 of 3 events have no code" in caplog.text
    assert "id, code, note" in caplog.text


def test_files_with_other_gains_are_refused_unless_allowed_or_unused(culture):
    files = [culture("a.fcs", 1), culture("b.fcs", 2, gain=450)]
    with pytest.raises(
        InputError, match=r"b.fcs: has other detector gains \(FSC 450, not 400\) as in .*a.fcs"
    ):
        read_labelled(files)
    assert read_labelled(files, mixed=True).instrument == Instrument()
    assert read_labelled(files, channels=["Red"]).instrument.name == "A"


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("file,label\na.fcs,\n", {}, "row 1 gives no label for a.fcs"),
        ("file,label\nc.fcs,Syn\n", {}, "row 1 lists c.fcs, which is not at"),
        ("file,label\na.fcs,Syn\n./a.fcs,Ehux\n", {}, "given twice"),
        ("file,label\na.fcs,Syn sp\nb.fcs,syn_sp\n", {}, "also spelt"),
        ("file,label\na.fcs,Syn\nnarrow.fcs,Ehux\n", {}, "narrow.fcs: has no channel Red; found FSC"),
        ("file,label\nnarrow.fcs,Ehux\na.fcs,Syn\n", {}, "narrow.fcs: has no channel Red; found FSC"),
        ("file,label\na.fcs,Syn\n", {"channels": ["FSC", "time"]}, "time is a time or a particle number"),
        ("species,FSC\nSyn,1\n", {}, "add --label-column species"),
        ("species,FSC\nSyn,1\n", {"label_column": "taxon"}, "no column taxon; found species, FSC"),
    ],
)
def test_a_mistake_in_the_inputs_is_named(culture, save, content, options, cause):
    culture("a.fcs", 1), culture("b.fcs", 2), culture("narrow.fcs", 2, ("FSC",))
    with pytest.raises(InputError, match=cause):
        read_labelled([save(content)], **options)


def test_times_and_numbering_are_never_features():
    barred = (
        "Time|Time MSW|Event Count|HDR-T|Arrival Time|SWS.Time.of.Arrival|Particle ID|id|file_id|Unnamed: 0"
    )
    assert not any(map(is_feature, [*barred.split("|"), "Event #", "Time (s)", "Elapsed 2"]))
    assert all(map(is_feature, ["Time of flight", "Sample Length", "Width", "Lipid", "FWS Number of cells"]))


def test_channels_match_by_exact_name_first_and_never_by_a_guess():
    assert find_channels(["FL1-A", "fsc a"], ["FSC.A", "FL1 A", "FL1-A"], "f").tolist() == [2, 0]
    with pytest.raises(InputError, match="could be FL1 A or FL1-A"):
        find_channels(["fl1a"], ["FL1 A", "FL1-A"], "f")
    with pytest.raises(InputError, match="no channel CD4-; found CD4\\+"):
        find_channels(["CD4-", "CD4+"], ["CD4+"], "f")


def test_folders_that_could_be_species_or_days_are_refused(culture, tmp_path):
    for name in ("Syn/rep1.fcs", "Syn/rep2.fcs", "Ehux/rep1.fcs", "Ehux/rep2.fcs"):
        culture(name, 1)
    with pytest.raises(InputError, match="either the folders or their files"):
        read_labelled([tmp_path / "Syn", tmp_path / "Ehux"])
    assert read_labelled([tmp_path]).classes == ("Ehux", "Syn")


def test_a_column_that_gives_the_species_away_is_no_feature(tmp_path):
    rows = [f"{n},{n * n},7,{10 + n % 2},{('a', 'unknown')[n % 2]}" for n in range(20)]
    (path := tmp_path / "cultures.csv").write_text("\n".join(["FL Red,FL Orange,flat,length,species", *rows]))
    labelled = read_labelled([path], "species")
    assert (labelled.channels, labelled.classes) == (("FL Red", "FL Orange", "flat"), ("a", "taxon_unknown"))
    assert read_labelled([path], "species", ["length", "fl*e*"]).channels == ("length", "FL Red", "FL Orange")


def test_a_listmode_is_named_for_its_taxon_or_labelled_by_a_column(save):
    listmode = save("Particle ID,FWS Total,set\n1,5.5,Syn\n2,6.5,Ehux\n", "Pond_Listmode.csv")
    assert read_labelled([listmode]).classes == ("Pond",)
    assert read_labelled([listmode], "set").classes == ("Ehux", "Syn")
