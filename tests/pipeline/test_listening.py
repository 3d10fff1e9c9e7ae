import json
import random
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import zmq

from phytostream import Sender
from phytostream.errors import InputError
from phytostream.ingest.rules import FileRules
from phytostream.transport.send_files import send_files
from phytostream.transport.sockets import check_exposure, make_keys
from phytostream.transport.wire import MAX_FRAME_BYTES, MAX_SOURCES, MAX_STREAMS
from tests.pipeline.ship import ask, free_endpoint, message
from tests.store.water import CHANNELS, T0, counts, events, exported, model, sample, totals, until, windows


def test_the_sender_in_the_manual_works(ship):
    page = (Path(__file__).parents[2] / "docs" / "wire-protocol.md").read_text(encoding="utf-8")
    code = re.search(r"## A complete sender\s+```python\n(.*?)```", page, re.DOTALL)[1]
    assert "phytostream" not in code
    exec(code, defined := {})
    values = events(24_000)
    batches = [(T0 + n / 2, 0.5, 0.001, part) for n, part in enumerate(np.split(values, 240))]
    with ship.running():
        defined["send"](ship.endpoint, CHANNELS, batches)
        assert totals(ship.store, "bow") == counts(values)
    assert windows(ship.store).volume_ml == pytest.approx([0.12, 0.12])


def test_duplicates_are_dropped_and_gaps_are_asked_for_or_counted_as_lost(ship):
    values = events(10)
    with ship.running() as summary, ship.dealer() as dealer:
        assert ask(dealer, message(values, 0)) == {"type": "ack", "stream": "s", "next": 1}
        assert ask(dealer, message(values, 0)) == {"type": "ack", "stream": "s", "next": 1}
        assert ask(dealer, message(values, 2)) == {"type": "resend", "stream": "s", "next": 1}
        assert ask(dealer, message(values, 70, oldest=70))["next"] == 71
        assert "new `stream`" in ask(dealer, message(values, 0, time=T0 + 900))["reason"]
        assert ship.metric("lost_batches_total", source="s") == 69
    found = windows(ship.store)
    assert (found.events.tolist(), found.flags["lost"].tolist()) == ([10, 10], [False, True])
    assert summary.result().lost_batches == 69


def test_a_late_batch_updates_its_window_and_is_published_again(ship):
    values, publish = events(300), free_endpoint()
    with (
        ship.running(publish=publish),
        ship.dealer() as dealer,
        zmq.Context.instance().socket(zmq.SUB) as results,
    ):

        def receive(topic):
            return until(lambda: (frames := results.recv_multipart())[0] == topic and frames)

        results.rcvtimeo = 60_000
        results.subscribe(b"")
        results.connect(publish)
        assert json.loads(receive(b"model")[1])["classes"] == list(model().classes)
        for seq, (time, stored) in enumerate([(T0, None), (T0 + 60, 300), (T0 + 5, 600)]):
            dealer.send_multipart(message(values, seq, time=time, volume_ml=0.1))
            _, header, labels = receive(b"labels")
            assert json.loads(header)["first"] == 300 * seq
            assert np.array_equal(np.frombuffer(labels, "<i2"), model().classify(values).labels)
            if stored:
                window = json.loads(receive(b"window")[1])
                assert (window["start"], sum(window["counts"].values()) + window["unknown"]) == (T0, stored)
    assert windows(ship.store).events.tolist() == [600, 300]


def test_instruments_that_send_at_once_are_kept_apart_and_measured(ship):
    bow, aft = events(5000, 1), events(5000, 2, novel=0.5)
    aft[:7] = np.nan
    taxon = model().classes[0]
    with ship.running(bloom_cells_per_ml={taxon: 10}, flow_ul_per_min=60):
        with (
            Sender(ship.endpoint, CHANNELS, "bow") as one,
            Sender(ship.endpoint, CHANNELS[::-1], "aft") as other,
        ):
            for n in range(100):
                one.send(bow[50 * n :][:50], time=T0 + n, seconds=1)
                other.send(aft[50 * n :][:50, ::-1], time=T0 + n, seconds=1)
        assert (totals(ship.store, "bow"), totals(ship.store, "aft")) == (counts(bow), counts(aft))
        assert ship.metric("events_total", source="aft", outcome="invalid") == 7
        assert ship.metric("taxon_events_total", source="bow", taxon=taxon) == counts(bow)[0]
        assert [ship.metric("window_flag", source=name, flag="unknown") for name in ("bow", "aft")] == [0, 1]
        expected = model().abundance(np.array(counts(bow[:3000]))).estimate[0] / 0.06
        assert ship.metric("cells_per_ml", source="bow", taxon=taxon) == pytest.approx(expected, rel=1e-3)
        assert ship.metric("bloom_threshold_cells_per_ml", taxon=taxon) == 10
        assert ship.metric("latency_seconds_count") >= 2


def test_ten_thousand_bad_messages_among_good_ones_change_nothing(ship):
    rng, values = random.Random(0), events(10_000)
    oversized = bytes(MAX_FRAME_BYTES + 44)
    bad = [
        lambda good: [rng.randbytes(40)],
        lambda good: [rng.randbytes(40), good[1]],
        lambda good: [good[0], good[1][:-3]],
        lambda good: [*good, b"", b""],
        lambda good: [good[0].replace(b"FLS", b"XXX"), good[1]],
        lambda good: [good[0].replace(b'"s"', b'"%d"' % rng.getrandbits(40)).replace(b"TOF", b"X"), good[1]],
        lambda good: [b" " * 70_000 + good[0], good[1]],
    ]
    process = ship.start("--listen", ship.endpoint, "--json", stdout=-1)
    memory = Path(f"/proc/{process.pid}/status")

    def peak_megabytes():
        return int(re.search(r"VmHWM:\s+(\d+)", memory.read_text())[1]) / 1e3 if memory.exists() else 0

    before = peak_megabytes()
    with ship.dealer() as dealer:
        for seq, part in enumerate(np.split(values, 100)):
            good = message(part, seq, oldest=seq)
            dealer.send_multipart([good[0], oversized], copy=False)
            for _ in range(99):
                dealer.send_multipart(rng.choice(bad)(good))
            dealer.send_multipart(good)
        until(lambda: ship.stored() >= len(values))
    with ship.dealer() as dealer, dealer.get_monitor_socket(zmq.EVENT_DISCONNECTED) as dropped:
        dealer.send_multipart([good[0], bytes(3 * MAX_FRAME_BYTES)])
        assert dropped.poll(60_000)
        dealer.disable_monitor()
    assert peak_megabytes() - before < 100
    process.terminate()
    assert json.loads(process.communicate()[0])["refused_messages"] == 10_000
    assert (process.returncode, totals(ship.store)) == (0, counts(values))
    assert len(ship.log.splitlines()) < 10


def test_streams_and_sources_have_limits(ship):
    values = events(1)
    with ship.running(record=False), ship.dealer() as dealer:
        for n in range(MAX_STREAMS):
            dealer.send_multipart(message(values, stream=f"s{n}", source=f"{n % MAX_SOURCES}"))
        dealer.send_multipart(message(values, source="0"))
        dealer.send_multipart(message(values, source="one more"))
        replies = [dealer.recv_json() for _ in range(MAX_STREAMS + 2)]
        streams, sources = [reply["reason"] for reply in replies if reply["type"] == "refused"]
        assert f"{MAX_STREAMS} streams" in streams
        assert f"{MAX_SOURCES} sources" in sources
        assert ask(dealer, message(values, 1, stream="s0", source="0", last=True))["type"] == "ack"
        assert ask(dealer, message(values, source="0"))["type"] == "ack"


def test_recordings_replay_to_the_same_windows(ship):
    rng, values = np.random.default_rng(0), events(30_000)
    with ship.running(window=10), Sender(ship.endpoint, CHANNELS, "../bow") as sender:
        for n, part in enumerate(np.split(values, 300)):
            late, flow = 500 * (n == 200), 1 + (n >= 120)
            sender.send(part, time=T0 + 3 * n - late + rng.uniform(0, 0.2), seconds=3, volume_ml=0.01 * flow)
    recordings = list((ship.store / "recordings").iterdir())
    assert 2 <= len(recordings) < 100
    ashore = ship.sister("ashore")
    ashore.replay(*recordings, window=10)
    live, replayed = windows(ship.store), windows(ashore.store)
    assert (replayed.source.tolist(), replayed.counts.tolist()) == (
        live.source.tolist(),
        live.counts.tolist(),
    )
    assert replayed.volume_ml.sum() == pytest.approx(live.volume_ml.sum())
    assert replayed.volume_ml[:-1] == pytest.approx(live.volume_ml[:-1], rel=0.05)
    assert ship.replay(*recordings).events == 0


def test_a_low_disk_stops_recording_with_an_alarm_and_counting_goes_on(ship):
    with ship.running(min_free_gb=1e9), ship.dealer() as dealer:
        assert ask(dealer, message(events(10)))["type"] == "ack"
        assert "recording has stopped" in ship.alarms()
        assert (ship.metric("recording"), ship.stored()) == (0, 10)
    assert not list(ship.store.rglob("*.fcs"))


def test_a_file_is_counted_once_whether_it_is_sent_or_replayed(ship):
    files = [sample(ship.folder / f"{n}.fcs", events(40_000, n), 7.7 + 9000 * n, 5000) for n in range(2)]
    ship.replay(files[0])
    for _ in range(2):
        with ship.running():
            assert send_files(ship.endpoint, files * 2, FileRules()).events == 80_000
    assert ship.replay(*files).duplicates == 2
    ashore = ship.sister("ashore")
    ashore.replay(*files)
    assert exported(ship.store) == exported(ashore.store)


def test_a_refused_file_is_named_and_the_others_are_sent(ship):
    other = replace(model().instrument, name="Another")
    files = [
        sample(ship.folder / "bad.fcs", events(99), instrument=other),
        sample(ship.folder / "ok.fcs", events(50)),
    ]
    with ship.running():
        delivery = send_files(ship.endpoint, files, FileRules())
    assert (delivery.events, ship.stored(), len(delivery.failed)) == (50, 50, 1)
    assert re.search(r"bad\.fcs.*Another", delivery.failed[0])


def test_a_new_model_is_taken_without_losing_an_event(ship):
    values, stricter, sent = events(100), model().with_theta(0.9), 0
    with ship.running(), Sender(ship.endpoint, CHANNELS) as sender:

        def send_until(condition):
            nonlocal sent
            while not sent or not condition():
                sender.send(values, time=T0 + 60 * sent)
                sender.flush()
                sent += 1

        send_until(lambda: True)
        replace(model(), channels=("Absent", *CHANNELS[1:])).save(ship.model)
        send_until(lambda: "Absent" in ship.alarms())
        stricter.save(ship.model)
        send_until(lambda: windows(ship.store).model[-1] == stricter.fingerprint)
    found = windows(ship.store)
    assert found.events.tolist() == [100] * sent
    assert found.model.tolist() == [model().fingerprint] * (sent - 1) + [stricter.fingerprint]
    assert found.unknown[-1] == (stricter.classify(values).labels == -1).sum() > found.unknown[0]


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]", "192.0.2.1", "eth0", "127.0.0.1.example"])
def test_an_address_off_loopback_needs_keys(host):
    with pytest.raises(InputError, match="needs CURVE"):
        check_exposure(f"tcp://{host}:5555", None)
    check_exposure(f"tcp://{host}:5555", Path("keys"))


def test_with_keys_only_listed_clients_are_heard(ship):
    (listed,) = make_keys(ship.folder / "keys", ["bow"])
    secret = (listed / "client.key_secret").read_bytes()
    _, unlisted = make_keys(ship.folder / "keys", ["bow", "aft"])
    unlisted = unlisted.rename(ship.folder / "revoked")
    assert (listed / "client.key_secret").read_bytes() == secret
    assert (listed / "client.key_secret").stat().st_mode & 0o077 == 0
    with ship.running(keys=ship.folder / "keys"):
        strangers = [Sender(ship.endpoint, CHANNELS, "stranger", keys=keys) for keys in (None, unlisted)]
        for sender in strangers:
            sender.send(events(5))
        with Sender(ship.endpoint, CHANNELS, "bow", keys=listed) as sender:
            sender.send(events(7))
        for sender in strangers:
            assert not sender.flush(0.5)
            sender.close()
    assert ship.stored() == 7
