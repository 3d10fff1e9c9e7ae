"""From SeaFlow's files to cells per mL, by the routes that users take."""

import shutil

import polars as pl
import pytest

from phytostream.labelling.reading import read_labelled
from phytostream.model.training import train
from tests.pipeline.ship import until

FILE = "2014-07-04T00-03-02+00-00"


@pytest.fixture
def cruise(data):
    return data / "seaflow-raw" / "2014"


@pytest.fixture
def seaflow(ship, cruise):
    """A ship with a model of the second hour, which has none of the events of `FILE`."""
    train(read_labelled(cruise.glob("vct/*T01-*"), "pop_q50")).save(ship.model)
    return ship


def prochlorococcus(cli, ship):
    cli("export", ship.store, "--by", "sample", "-o", ship.folder / "counts.csv")
    return pl.read_csv(ship.folder / "counts.csv").filter(sample=FILE, taxon="prochloro").row(0, named=True)


def reference(cruise):
    return (
        pl.read_csv(cruise / "reference.csv")
        .filter(file=f"2014_185/{FILE}", pop="prochloro")
        .row(0, named=True)
    )


@pytest.mark.parametrize("folder", ["evt", "evt_v2"])
def test_a_replay_gives_the_authors_prochlorococcus_and_names_the_broken_files(cli, seaflow, cruise, folder):
    options = ["--model", seaflow.model, "--store", seaflow.store, "--http", "off"]
    done = cli(
        "run", *options, "--replay", cruise / folder, "--instrument", cruise / "testcruise.db", status=1
    )
    for time in ("00-06-02", "00-09-02", "00-12-02", "01-15-02", "01-21-02", "01-27-02"):
        assert time in done.stderr
    found = prochlorococcus(cli, seaflow)
    assert found["cells_per_ml"] == pytest.approx(reference(cruise)["cells_per_ml"], rel=0.1)
    assert (found["latitude"], found["longitude"]) == (33.002695, -117.98897)


def test_a_watched_file_is_counted_once_its_row_is_in_the_log(cli, seaflow, cruise, toml, tmp_path):
    day = cruise / "evt" / "2014_185"
    lines = next(day.glob("*.sfl")).read_text().splitlines()
    watched = tmp_path / "watched"
    watched.mkdir()
    (watched / "day.sfl").write_text("\n".join(lines[:2]))
    shutil.copyfile(day / f"{FILE}.gz", watched / f"{FILE}.gz")
    seaflow.start("--watch", watched, "--instrument", toml)
    until(lambda: "has no row" in seaflow.log)
    assert not seaflow.stored()

    (watched / "day.sfl").write_text("\n".join(lines[:3]))
    until(lambda: seaflow.stored() and not seaflow.alarms())
    assert prochlorococcus(cli, seaflow)["volume_ml"] > 0


def test_raw_files_with_no_instrument_file_are_refused_with_the_remedy(cli, seaflow, cruise):
    done = cli("classify", seaflow.model, cruise / "evt" / "2014_185" / f"{FILE}.gz", status=1)
    assert "add --instrument" in done.stderr
