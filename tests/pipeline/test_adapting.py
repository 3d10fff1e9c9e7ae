"""Each sample is counted by the model as adapted to it, by every route and through kills."""

import json
import random
import time

import numpy as np
import pytest

from phytostream import Sender
from phytostream.ingest.rules import FileRules
from phytostream.pipeline.recount import recount
from phytostream.store.export import long_table
from phytostream.transport.send_files import send_files
from tests.store.water import CHANNELS, T0, events, exported, model, sample, samples, until, windows

pytestmark = pytest.mark.usefixtures("adapting")

FADES = (1.0, 0.8, 0.6, 0.45)  # of one channel, minute by minute
FADING = CHANNELS[3]


def minute(number, size=6000):
    values = events(size, number)
    values[:, CHANNELS.index(FADING)] *= FADES[number]
    return values


def adapted_counts(values, opening=None):
    labels = model().adapt(values[:opening]).classify(values).labels
    return model().count(labels)[:-2].tolist()


@pytest.fixture
def files(ship):
    return [sample(ship.folder / f"files/{n}.fcs", minute(n), 60 * n) for n in range(len(FADES))]


def stream(sender, sizes, pause=0.0):
    for number, size in enumerate(sizes):
        for second, values in enumerate(np.split(minute(number, size), 20)):
            sender.send(values, time=T0 + 60 * number + 3 * second, seconds=3, volume_ml=0.015)
            time.sleep(pause)


def test_a_fading_channel_is_followed_and_its_gain_exported(ship, files, cli):
    ship.replay(*files)
    found = samples(ship.store)
    assert found.counts.tolist() == [adapted_counts(minute(n)) for n in range(len(FADES))]
    assert not found.flags["drift"].any()
    gains = long_table(found).filter(taxon="unknown")[f"gain_{FADING}"]
    assert gains.to_list() == pytest.approx(FADES, rel=0.06)
    reports = json.loads(cli("classify", ship.model, *files, "--json").stdout)
    assert [list(report["counts"].values()) for report in reports] == found.counts.tolist()

    sent = ship.sister("sent")
    with sent.running():
        send_files(sent.endpoint, files, FileRules())
        assert sent.metric("gain", source=found.source[0], channel=FADING) == gains[-1]
    assert exported(sent.store) == exported(ship.store)


def test_a_fixed_model_does_not_move_and_names_what_has(ship, files, cli):
    ship.replay(*files, fixed=True)
    found = samples(ship.store)
    assert found.counts[-1].tolist() == model().count(model().classify(minute(3)).labels)[:-2].tolist()
    assert found.flags["drift"][[0, -1]].tolist() == [False, True]
    assert set(long_table(found)["drift_channel"].drop_nulls()) == {FADING}
    assert f"SD in {FADING}" in cli("samples", ship.store).stdout
    assert ship.replay(*files).failed[0].endswith("--adapt`")
    cli("recount", ship.store, "--adapt")
    assert samples(ship.store).counts[-1].tolist() == adapted_counts(minute(3))


def test_live_windows_are_stored_as_a_replay_counts_them(ship, monkeypatch):
    monkeypatch.setattr("phytostream.counting.adapting.MOST_EVENTS", 5000)
    sizes = (2000, 8000, 5000, 3000)
    with ship.running(), Sender(ship.endpoint, CHANNELS, "bow") as sender:
        stream(sender, sizes, pause=0.01)
        expected = [adapted_counts(minute(number, size), 5000) for number, size in enumerate(sizes)]
        until(lambda: windows(ship.store).counts.tolist() == expected)
    ashore = ship.sister("ashore")
    ashore.replay(ship.store / "recordings")
    assert windows(ashore.store).counts.tolist() == expected
    before = exported(ship.store)
    for fixed in (True, False):
        assert recount(ship.store, None, {"fixed": fixed}, 1).recounted == len(sizes)
    assert exported(ship.store) == before


def test_kills_do_not_change_what_live_windows_are_adapted_to(ship):
    rng = random.Random(0)
    with Sender(ship.endpoint, CHANNELS, "bow") as sender:
        for number in range(len(FADES)):
            process = ship.start("--listen", ship.endpoint)
            killed_at = rng.randrange(5, 15)
            for second, values in enumerate(np.split(minute(number), 20)):
                sender.send(values, time=T0 + 60 * number + 3 * second, seconds=3, volume_ml=0.015)
                if second == killed_at:
                    sender.flush()
                    process.kill()
                    process.wait()
        with ship.running():
            sender.flush()
    expected = [adapted_counts(minute(number)) for number in range(len(FADES))]
    assert windows(ship.store).counts.tolist() == expected
    ashore = ship.sister("ashore")
    ashore.replay(ship.store / "recordings")
    assert windows(ashore.store).counts.tolist() == expected
