import numpy as np
import polars as pl

from phytostream.analysis.options import Discriminate
from phytostream.formats.tables.reading import read_table


def test_table_2_finds_the_one_element_that_differs(analyse, biofilms):
    result = analyse(Discriminate(), biofilms)
    assert all(row["better_than_chance"] for row in result["cross_validation"].values())
    for split in result["splits"].values():
        cart = split["methods"]["cart"]
        assert (len(split["model_rows"]), len(split["test_rows"])) == (42, 22)
        assert (cart["correct"], cart["sensitivity"], cart["selectivity"], cart["selected"]) == (
            1,
            1,
            1,
            ["Mg"],
        )
        assert 33 < cart["tree"][0]["splits"][0]["threshold"] < 41
        assert "Mg" in split["methods"]["uve-dpls"]["selected"]
        assert all(0.3 < row["chance_balanced"] < 0.7 for row in split["methods"].values())


def test_shuffled_labels_are_no_better_than_chance(analyse, data, rng):
    rivers = read_table(data / "hydrochem" / "Hydrochem.txt").filter(
        pl.col("River").is_in(["Anoia", "Cardener"])
    )
    result = analyse(
        Discriminate(group="river"), rivers.with_columns(River=rng.permutation(rivers["River"].to_list()))
    )
    assert not result["better_than_chance"]
    assert "no better than chance" in result["findings"][0]


def test_replicates_of_noise_look_like_a_difference_only_when_they_are_parted(analyse, rng):
    donor = np.arange(24).repeat(3)
    X = rng.standard_normal((24, 10))[donor] + 0.05 * rng.standard_normal((72, 10))
    frame = pl.DataFrame(X).with_columns(carrier=donor % 2, donor=donor)
    options = {"group": "carrier", "methods": ("knn",), "ignore": ("donor",)}
    assert analyse(Discriminate(**options), frame)["better_than_chance"]
    assert not analyse(Discriminate(**options, replicate="donor"), frame)["better_than_chance"]


def test_more_groups_get_the_pairwise_and_one_against_all_table(analyse, rng):
    colony = np.repeat(["E", "Q", "R"], 30)
    frame = pl.DataFrame(rng.standard_normal((90, 5)) + 4 * (colony == "E")[:, None]).with_columns(
        colony=colony
    )
    rows = analyse(Discriminate(methods=("dpls",)), frame)["two_way"]
    table = {(row["group"], row["against"]): row for row in rows}
    assert list(table) == [("E", "Q"), ("E", "R"), ("Q", "R"), ("E", None), ("Q", None), ("R", None)]
    assert table["E", "Q"]["correct"] == table["E", None]["correct"] == 1
    assert table["Q", "R"]["balanced"] < table["Q", "R"]["chance_limit"]
