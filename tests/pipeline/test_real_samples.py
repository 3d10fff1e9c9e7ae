"""Concentrations on public data, against the figures that came with them."""

import io
import json

import polars as pl
import pytest

from phytostream import read_events
from phytostream.labelling.reading import read_labelled
from phytostream.model.training import train
from tests.store.water import samples

pytestmark = pytest.mark.usefixtures("adapting")


def test_the_wells_of_a_plate_are_samples_of_a_culture_that_grows(ship, data, cli):
    plates = data / "plates"
    sheet = pl.read_csv(plates / "sheet.csv")
    channels = ["FSC-HLin", "SSC-HLin", "RED-HLin"]
    wells = [read_events(plates / "wells" / name) for name in sheet["file"][::3]]
    culture = pl.concat(
        pl.DataFrame(well.values, schema=well.channels, orient="row")[channels] for well in wells
    )
    culture.write_parquet(ship.folder / "Synechococcus.parquet")
    (culture * 1000).write_parquet(ship.folder / "beads.parquet")  # made up, as a model needs two classes
    train(read_labelled(sorted(ship.folder.glob("*.parquet")))).save(ship.model)

    assert not ship.replay(plates, samples=plates / "sheet.csv", flow_ul_per_min=35.4).failed
    table = pl.read_csv(io.StringIO(cli("export", ship.store, "--by", "sample").stdout)).filter(role="taxon")
    assert table["sample"].n_unique() == len(table) == 24
    joined = table.join(pl.read_csv(plates / "reference.csv"), on="file")
    means = (
        joined.group_by("time_point")
        .agg(pl.col("cells_per_ml", "events_per_ml_undiluted").mean())
        .sort("time_point")
    )
    assert means["cells_per_ml"].to_list() == pytest.approx(
        means["events_per_ml_undiluted"].to_list(), rel=0.05
    )
    assert means["cells_per_ml"].is_sorted()

    options = ("--group", "time_point", "--methods", "knn", "-o", ship.folder / "analysis", "--json")
    result = json.loads(cli("analyze", "discriminate", ship.store, *options).stdout)
    assert (result["variables"], list(result["groups"].values())) == (["Synechococcus"], [8, 8, 8])
    assert "Each taxon is in cells per mL of undiluted water." in result["notes"]


def test_the_gates_of_a_sample_of_seawater_share_its_volume(ship, data):
    gates = data / "seawater" / "gates"
    train(read_labelled([gates])).save(ship.model)
    ship.replay(gates)
    found = samples(ship.store)
    assert found.per_ml.estimate[:, found.taxa.index("picoeukaryotes")] == pytest.approx([6780], rel=0.05)


def test_a_macsquant_s_water_lasts_as_long_as_its_time_channel(ship, data):
    path = data / "fcs" / "macsquant_fcs31_stext.fcs"
    events = pl.DataFrame(read_events(path).values[:, 4:6], schema=["FSC-A", "FSC-H"], orient="row")
    for name, part in (("small", events), ("large", events * 100)):
        part.write_parquet(ship.folder / f"{name}.parquet")
    train(read_labelled(sorted(ship.folder.glob("*.parquet")))).save(ship.model)
    ship.replay(path)
    found = samples(ship.store)
    assert (found.seconds[0], found.volume_ml[0]) == pytest.approx((25.7, 0.010666), rel=0.002)
