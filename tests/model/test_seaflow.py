"""A model of one hour of a SeaFlow cruise, against the authors' gates on other days."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

from phytostream.labelling.reading import read_labelled
from phytostream.model.training import train

CHANNELS = ["fsc_small", "pe", "chl_small"]
NEXT_HOUR = "seaflow/2016-08-08T20-*.parquet"


@pytest.fixture(scope="module")
def model(data):
    return train(read_labelled([data / "tasks/seaflow-train.parquet"], "species", CHANNELS))


def samples(data, pattern):
    tables = (pl.read_parquet(path).filter("q50") for path in sorted(data.glob(pattern)))
    return [sample for table in tables for sample in table.partition_by("file_id")]


@pytest.mark.parametrize(
    ("pattern", "groups", "least"),
    [
        (NEXT_HOUR, ["prochloro", "synecho", "picoeuk", "beads"], 0.95),
        ("seaflow-raw/2014/vct/*.parquet", ["prochloro", "synecho", "beads"], 0.9),
    ],
)
def test_the_model_holds_on_the_next_hour_and_on_another_cruise(data, model, pattern, groups, least):
    names = np.array([*model.classes, "invalid", "rejected"])
    files = samples(data, pattern)
    found = np.concatenate([names[model.adapt(one).classify(one).labels] for one in files])
    truth = np.concatenate([one["pop_q50"].cast(str) for one in files])
    assert f1_score(truth, found, labels=groups, average="macro") >= least


def test_a_changed_gain_changes_no_count_and_clean_files_show_no_drift(data, model):
    files = [one.select(CHANNELS).to_numpy() for one in samples(data, NEXT_HOUR)[-10:]]

    def counts(gains):
        adapted = [model.adapt(values * gains) for values in files]
        assert [one.adaptation.off for one in adapted] == [()] * 10
        labels = [one.classify(values * gains).labels for one, values in zip(adapted, files, strict=True)]
        return model.count(np.concatenate(labels))[:5]

    steady = counts(np.ones(3))
    for gains in 1 + np.vstack([-0.6 * np.eye(3), 1.5 * np.eye(3)]):
        np.testing.assert_allclose(counts(gains), steady, rtol=0.05)
