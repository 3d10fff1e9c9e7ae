import json

import numpy as np
import polars as pl
import pytest

from phytostream.errors import InputError
from phytostream.model.recipe import Recipe
from phytostream.model.training import train
from phytostream.studies.channels import parse_groups, study_channels
from phytostream.studies.novelty import study_novelty
from phytostream.studies.scores import balanced_error
from phytostream.studies.splits import split
from phytostream.studies.sweep import sweep

QUICK = Recipe(nodes=2, descent="none")


@pytest.mark.parametrize(("files", "by_file"), [(1, False), (3, True)])
def test_a_split_shares_no_event_and_keeps_files_whole_where_it_can(cultures, files, by_file):
    halves = split(cultures(files=files), events=40, seed=0)
    assert np.bincount(halves.train.labels).tolist() == np.bincount(halves.test.labels).tolist() == [40] * 4
    assert not {*map(tuple, halves.train.values)} & {*map(tuple, halves.test.values)}
    assert halves.by_file == by_file == (not {*halves.train.files} & {*halves.test.files})


def test_the_error_of_a_balanced_share_is_binomial():
    labels = np.repeat([0, 1], [101, 11])
    values = np.concatenate([np.arange(101) < 50, np.arange(11) < 2])
    variance = 50 * 51 / 101**2 / 100 + 2 * 9 / 11**2 / 10
    assert balanced_error(values, labels) == pytest.approx(np.sqrt(variance) / 2)


def test_the_sweep_tries_every_setting_and_finds_narrow_nodes_wanting(cultures):
    result = sweep(split(cultures(), 400, 0))
    accuracy = {(t.shape, t.centres, t.nodes, t.width): t.balanced_accuracy for t in result.trials}
    assert len(accuracy) == 2 * 3 * 4 * 9
    assert accuracy["euclidean", "random", 1, 0.5] < 0.97 < accuracy["mahalanobis", "lvq", 2, 2.0]
    assert result.table().rows[0][:4] == (
        "Euclidean",
        "random",
        1,
        f"{accuracy['euclidean', 'random', 1, 0.5]:.1%}",
    )


def test_leaving_out_a_channel_costs_only_what_it_tells_apart(cultures):
    halves = split(cultures(("Crypto", "Ehux", "Syn"), events=300), 400, 0)
    groups = parse_groups(["colour=red, o*"], halves.train.channels)
    cases = {case.name: case for case in study_channels(halves, QUICK, groups).cases}
    assert cases["without colour"].balanced_accuracy == pytest.approx(1 / 3, abs=0.08)
    assert (cases["without Noise"].change, cases["only colour"].change) == pytest.approx((0, 0), abs=0.02)
    assert cases["without Red"].change == pytest.approx(-1 / 3, abs=2 * cases["without Red"].margin)
    assert cases["without Red"].success["Crypto"] > 0.98
    with pytest.raises(InputError, match="no channel Blue"):
        parse_groups(["Blue"], halves.train.channels)


@pytest.mark.parametrize("criterion", ["max", "sum"])
def test_novelty_agrees_with_a_model_that_uses_the_criterion(cultures, criterion):
    halves = split(cultures(events=200), 400, 0)
    recipe = Recipe(nodes=2, descent="none", width=4, criterion=criterion, false_reject=0.1)
    result = study_novelty(halves, recipe, ["diatom"]).criteria[criterion]
    model = train(halves.train.only(halves.train.labels != 1), recipe).with_theta(result.theta)
    rejected, novel = model.classify(halves.test.values).labels == -1, halves.test.labels == 1
    assert (result.known_rejected, rejected[~novel].mean()) == pytest.approx((0.1, 0.1), abs=0.01)
    assert result.novel_rejected == pytest.approx(rejected[novel].mean(), abs=0.011)
    assert np.isnan([result.species["Diatom"].identified, result.species["Syn"].novel_rejected]).all()


def test_each_species_is_novel_in_some_round_and_known_in_another(cultures):
    species = study_novelty(split(cultures(), 400, 0), QUICK).criteria["max"].species
    assert all(score.novel_rejected > 0.9 and score.identified > 0.8 for score in species.values())


@pytest.mark.parametrize("study", ["sweep", "channels", "novelty"])
def test_each_study_prints_a_table_and_writes_its_plots(cultures, cli, tmp_path, study):
    events = cultures(("Ehux", "Syn"), events=40)
    pl.DataFrame(events.values, events.channels).with_columns(kind=events.labels).write_csv(
        tmp_path / "a.csv"
    )
    done = cli("study", study, tmp_path / "a.csv", "--label-column", "kind", "-o", tmp_path)
    assert "trained on 40 events and tested on 40 from the same files" in done.stdout
    assert json.loads((tmp_path / "result.json").read_text())["data"] in done.stdout
    assert 'class="chart"' in (tmp_path / "report.html").read_text()
