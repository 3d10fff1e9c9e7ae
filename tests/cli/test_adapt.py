import json
from dataclasses import replace

import numpy as np
import pytest

from phytostream import Events, InputError, Model, simulation
from phytostream.cli import app
from phytostream.formats.events import Acquisition, Instrument
from phytostream.formats.fcs.writer import write_fcs
from phytostream.model.training import train

GAINS = np.array([1, 0.3, 3, 0.5, 1, 2, 0.7, 1, 1.5, 0.6, 1], np.float32)
OTHER = Instrument(name="Another cytometer")


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "old.model"
    train(simulation.cultures(species=8, events=200)).save(path)
    return path


def write_water(path, proportions, seed=0):
    water = simulation.mixture(2000, proportions, seed=seed)
    write_fcs(path, Events(water.values * GAINS, water.channels, Acquisition(OTHER)))
    return replace(water, values=water.values * GAINS)


def run(*arguments):
    app(list(map(str, arguments)), standalone_mode=False)


def test_adapt_is_the_remedy_for_another_instrument(old, tmp_path, capsys):
    (folder := tmp_path / "cruise").mkdir()
    waters = [write_water(folder / f"{seed}.fcs", np.ones(8), seed) for seed in range(2)]
    with pytest.raises(InputError, match="phytostream adapt"):
        Model.load(old).check_instrument(OTHER, folder)

    run("adapt", old, folder, "-o", tmp_path / "new.model", "--json")
    result = json.loads(capsys.readouterr().out)
    for gain, truth in zip(result["gains"].values(), GAINS, strict=True):
        assert gain["low"] <= gain["gain"] <= gain["high"]
        assert gain["gain"] == pytest.approx(truth, rel=0.07)
    assert result["unknown_after"] < 0.08 < result["unknown_before"]
    assert (tmp_path / "new-report/report.html").exists()

    new = Model.load(tmp_path / "new.model")
    new.check_instrument(OTHER, folder)
    assert np.mean(new.classify(waters[0].values).labels == waters[0].labels) > 0.85


def test_adapt_refuses_a_pure_culture_and_writes_no_model(old, tmp_path):
    write_water(tmp_path / "culture.fcs", np.eye(8)[6])
    with pytest.raises(InputError, match=r"culture\.fcs: too few separate populations"):
        run("adapt", old, tmp_path / "culture.fcs", "-o", tmp_path / "new.model")
    assert not (tmp_path / "new.model").exists()
