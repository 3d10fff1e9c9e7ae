import polars as pl
import pytest

from phytostream.errors import InputError
from phytostream.formats.events import Instrument
from phytostream.labelling.reading import read_labelled
from tests.formats.seaflow.cruise import FIRST, SECOND, evt_bytes, toml_table

CHANNELS = ("D1", "D2", "fsc_small", "pe", "chl_small")


@pytest.fixture
def vct(data):
    return data / "seaflow-raw" / "2014" / "vct" / "2014-07-04T00-00-00+00-00.1H.vct.parquet"


def test_a_vct_table_gives_its_five_measured_channels_and_its_rows_in_focus(vct, caplog):
    labelled = read_labelled([vct], "pop_q50")
    expected = pl.read_parquet(vct).filter("q50")
    assert labelled.channels == CHANNELS
    assert labelled.classes == ("beads", "prochloro", "synecho", "taxon_unknown")
    assert (labelled.values == expected.select(CHANNELS).cast(pl.Float32).to_numpy()).all()
    names = [labelled.classes[label].removeprefix("taxon_") for label in labelled.labels]
    assert names == expected["pop_q50"].to_list()
    assert "left out" not in caplog.text


def test_a_row_out_of_focus_is_left_out_even_if_it_has_a_label(vct):
    assert len(read_labelled([vct], "pop_q2.5")) == pl.read_parquet(vct).filter("q50", "q2.5").height


def test_a_vct_table_with_no_label_column_is_refused_with_its_name(vct):
    with pytest.raises(InputError, match="add --label-column pop_q50"):
        read_labelled([vct])


def test_raw_files_of_cultures_need_the_instrument_file_and_give_their_events_in_focus(save, tmp_path):
    save(evt_bytes(), f"cultures/Pro/{FIRST}")
    save(evt_bytes(version=1), f"cultures/Syn/{SECOND}")
    manifest = save(f"file,label\ncultures/Pro/{FIRST},Pro\ncultures/Syn/{SECOND},Syn\n")
    toml = save("serial = 740\n" + toml_table(), "seaflow.toml")
    for given in (tmp_path / "cultures", manifest):
        labelled = read_labelled([given], instrument_file=toml)
        assert labelled.labels.tolist() == labelled.files.tolist() == [0, 0, 1, 1]
        assert labelled.instrument == Instrument("SeaFlow", "740")
        with pytest.raises(InputError, match="add --instrument"):
            read_labelled([given])
