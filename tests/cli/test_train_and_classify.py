import json

import numpy as np
import polars as pl
import pytest

from phytostream import Events, Model, read_events, simulation
from phytostream.formats.events import Acquisition, Instrument
from phytostream.formats.fcs.writer import write_fcs

CULTURES = simulation.cultures(species=4, events=200)
NAMES = ("=1+1", "[red]b", "c", "d")


@pytest.fixture(scope="module")
def folder(cli, tmp_path_factory):
    """A file for each of four species, a model of three of them, and a mixture with an invalid event."""
    folder, acquisition = (
        tmp_path_factory.mktemp("lab"),
        Acquisition(Instrument("EurOPA", gains={"FLS": 500})),
    )
    for label, name in enumerate(NAMES):
        events = Events(CULTURES.values[CULTURES.labels == label], CULTURES.channels, acquisition)
        write_fcs(folder / f"{name}.fcs", events)
    mixed = simulation.mixture(70_000, [6, 3, 1], novel=0.1).values
    mixed[40_000, 2] = np.nan
    write_fcs(folder / "mixed.fcs", Events(mixed, CULTURES.channels, acquisition))
    cli("train", *(f"{name}.fcs" for name in NAMES[:3]), "-o", "m.model", cwd=folder)
    return folder


def test_classify_counts_every_event_and_estimates_the_mixture(cli, folder):
    mixed, pure = json.loads(cli("classify", "m.model", "mixed.fcs", "c.fcs", "--json", cwd=folder).stdout)
    assert mixed["events"] == 70_000 == sum(mixed["counts"].values()) + mixed["unknown"] + mixed["invalid"]
    assert (mixed["file"], mixed["invalid"], pure["events"]) == ("mixed.fcs", 1, 200)
    for name, share in zip(NAMES, (0.6, 0.3, 0.1), strict=False):
        assert mixed["proportions"][name]["estimate"] == pytest.approx(share, abs=0.03)
    assert mixed["unknown_share"] == pytest.approx(0.145, abs=0.03)


@pytest.mark.parametrize("ending", ["csv", "parquet", "fcs"])
def test_labels_are_written_for_each_event(cli, folder, ending):
    shown = cli(
        "classify", "m.model", "c.fcs", "mixed.fcs", "--theta", 0.3, "-o", f"l.{ending}", cwd=folder
    ).stdout
    assert "[red]b" in shown
    model = Model.load(folder / "m.model").with_theta(0.3)
    labels = np.concatenate(
        [model.classify(read_events(folder / name)).labels for name in ("c.fcs", "mixed.fcs")]
    )
    if ending == "fcs":
        written = read_events(folder / "l.fcs")
        np.testing.assert_array_equal(written.values[:, written.channels.index("Taxon ID")], labels)
        return
    table = pl.read_csv(folder / "l.csv") if ending == "csv" else pl.read_parquet(folder / "l.parquet")
    names = np.array(["'=1+1" if ending == "csv" else "=1+1", *NAMES[1:3], "invalid", "unknown"])
    assert table["taxon"].to_list() == names[labels].tolist()
    assert table.select("file", "event").row(-1) == ("mixed.fcs", 69_999)


def test_a_model_does_without_failed_channels(cli, folder):
    report = json.loads(
        cli("drop-channels", "m.model", "red630,TOF", "-o", "less.model", "--json", cwd=folder).stdout
    )
    assert set(report["before"]["channels"]) - set(report["channels"]) == {"Red630", "TOF"}
    drawn = simulation.mixture(6000, [1, 1, 1])
    drawn.values[:, [drawn.channels.index("Red630"), drawn.channels.index("TOF")]] = np.nan
    labels = (
        Model.load(folder / "less.model").with_theta(0).classify(Events(drawn.values, drawn.channels)).labels
    )
    assert np.mean(labels == drawn.labels) == pytest.approx(report["balanced_accuracy"], abs=0.03)


def test_a_class_is_added_without_the_old_files(cli, folder):
    assert "new" in cli("add-class", "m.model", "d.fcs", "-o", "more.model", cwd=folder).stdout
    model, drawn = Model.load(folder / "more.model"), simulation.mixture(4000, [1, 1, 1, 1])
    assert model.classes == NAMES
    labels = model.classify(drawn.values).labels
    assert min(np.mean(labels[drawn.labels == label] == label) for label in range(4)) > 0.75


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("classify c.fcs mixed.fcs", "c.fcs: is no model"),
        ("classify none.model mixed.fcs", "none.model: No such file"),
        ("classify m.model few.csv", "few.csv: has no channel PLS"),
        ("classify m.model cut.fcs", "cut.fcs"),
        ("classify m.model gain.fcs", "FLS 600, not 500"),
        ("classify m.model c.fcs -o c.fcs", "c.fcs"),
        ("classify m.model c.fcs --theta 40", "from 0 to 1"),
        ("drop-channels m.model Red663 -o x.model", "has no channel Red663; choose from TOF"),
        ("add-class m.model c.fcs -o x.model", "trained on these events already"),
        ("train c.fcs d.fcs -o mixed.fcs", "mixed.fcs: exists and is no model"),
        ("train c.fcs d.fcs -o x.model --false-reject 5", "such as 0.05"),
    ],
)
def test_a_mistake_gives_one_line_and_costs_no_file(cli, folder, arguments, message):
    (folder / "few.csv").write_text("TOF,FLS\n1,2\n")
    (folder / "cut.fcs").write_bytes((folder / "c.fcs").read_bytes()[:-500])
    other = Acquisition(Instrument("EurOPA", gains={"FLS": 600}))
    write_fcs(folder / "gain.fcs", Events(CULTURES.values, CULTURES.channels, other))
    before = {path: path.read_bytes() for path in folder.iterdir()}
    (line,) = cli(*arguments.split(), status=1, cwd=folder).stderr.splitlines()
    assert message in line
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
