import io
import socket
import sqlite3
import subprocess
import threading
from contextlib import closing, contextmanager, suppress

import numpy as np
import pytest

from phytostream import Sender
from phytostream.errors import InputError
from phytostream.ingest.rules import FileRules
from phytostream.transport.send_files import send_files
from phytostream.transport.stdin import read_feed
from tests.store.water import CHANNELS, T0, counts, events, sample, totals, until, windows


def spooled(folder):
    """The events on a sender's disk."""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{folder}/1.sqlite?mode=ro", uri=True)) as spool,
    ):
        return (spool.execute("SELECT sum(length(events)) FROM batches").fetchone()[0] or 0) // 44
    return 0


def test_batches_wait_on_the_disk_while_the_pipeline_is_away(ship):
    values, spool = events(9000), ship.folder / "spool"
    parts = iter(np.split(values, 90))

    def acquire(sender):
        for _ in range(30):
            sender.send(next(parts), time=T0)

    with closing(Sender(ship.endpoint, CHANNELS, spool=spool)) as sender:
        with ship.running():
            acquire(sender)
            assert sender.flush(60)
        acquire(sender)
        until(lambda: spooled(spool) == 3000)
        acquire(sender)
        with ship.running():
            assert sender.flush(60)
    assert totals(ship.store) == counts(values)
    assert not list(spool.glob("*.sqlite"))


def test_a_killed_sender_s_spool_is_delivered_by_the_next(ship):
    values, spool = events(5000), ship.folder / "spool"
    command = ("send", ship.endpoint, "-", "--raw", "--channels", ",".join(CHANNELS), "--spool", spool)
    first = ship.spawn(*command, stdin=subprocess.PIPE)
    with ship.running():
        first.stdin.write(values[:1000].tobytes())
        first.stdin.flush()
        until(lambda: ship.stored() == 1000)
    first.stdin.write(values[1000:3000].tobytes())
    first.stdin.flush()
    until(lambda: spooled(spool) == 2000)
    first.kill()
    first.wait()
    with ship.running():
        second = ship.spawn(*command, "--flow-ul-per-min", 10, stdin=subprocess.PIPE)
        second.communicate(values[3000:].tobytes())
    assert (second.returncode, totals(ship.store)) == (0, counts(values))


def test_a_refused_sender_keeps_its_events_and_does_not_stop_the_next(ship, caplog):
    spool = ship.folder / "spool"
    with ship.running():
        with (
            pytest.raises(InputError, match="TOF"),
            Sender(ship.endpoint, ["X", *CHANNELS[1:]], spool=spool) as wrong,
        ):
            wrong.send(events(5))
        with Sender(ship.endpoint, CHANNELS, spool=spool) as right:
            right.send(events(7))
    assert (ship.stored(), spooled(spool)) == (7, 5)
    assert "an earlier sender's events" in caplog.text


@contextmanager
def failing_cable(endpoint, cuts):
    """A relay to `endpoint` that drops its connection after each of these numbers of bytes."""

    def relay(source, target, limit):
        with suppress(OSError):
            while limit > 0 and (data := source.recv(min(limit, 65_536))):
                target.sendall(data)
                limit -= len(data)
        for end in (source, target):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def serve():
        with suppress(OSError):
            while True:
                near, _ = server.accept()
                with near, socket.create_connection(("127.0.0.1", int(endpoint.rpartition(":")[2]))) as far:
                    threading.Thread(target=relay, args=(far, near, 2**40), daemon=True).start()
                    relay(near, far, cuts.pop() if cuts else 2**40)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}"
        server.shutdown(socket.SHUT_RDWR)


def test_dropped_connections_lose_nothing_and_repeat_nothing(ship):
    values, cuts = events(60_000), [300_001, 50_003, 700_007]
    with ship.running(), failing_cable(ship.endpoint, cuts) as cable, Sender(cable, CHANNELS) as sender:
        for n, part in enumerate(np.split(values, 600)):
            sender.send(part, time=T0 + n / 10, seconds=0.1)
    assert (cuts, totals(ship.store)) == ([], counts(values))
    assert not windows(ship.store).lost_batches.any()


def test_a_large_array_is_split_and_keeps_its_volume(ship):
    values = np.tile(events(10_000), (12, 1))
    with ship.running(), Sender(ship.endpoint, CHANNELS) as sender:
        sender.send(values, time=T0, seconds=120, volume_ml=2)
    assert totals(ship.store) == counts(values)
    assert windows(ship.store).volume_ml == pytest.approx([1, 1])


def test_sending_a_file_gives_up_when_told_to(ship):
    with pytest.raises(TimeoutError, match="no answer"):
        send_files(ship.endpoint, [sample(ship.folder / "a.fcs", events(5))], FileRules(), timeout=0.2)


class Trickle(io.BytesIO):
    def read1(self, _):
        return self.read(5)


@pytest.mark.parametrize("stream", [io.BytesIO, Trickle])
@pytest.mark.parametrize(
    ("text", "channels"),
    [
        ("A,B\n1.5,2\n3,x\n4\n5,6\n", None),
        ('\ufeff"A";"B"\r\n1,5;2\r\n\r\n3;\r\n4\r\n5;6', None),
        (",A,B\n0,1.5,2\n1,3,x\n4\n3,5,6\n", None),
        ("1,5e0;2\n3;x\n4\n5;6\n", ["A", "B"]),
        ('A,B\n1.5,2\n3,"15,000"\n4\n5,6\n', None),
        ("1.5\t2\n3\tNA\n4\t4\t4\n5\t6\n", ["A", "B"]),
        ("1.5 2\r3 x\r4\r5 6\r", ["A", "B"]),
    ],
)
def test_a_feed_of_lines_reads_as_people_write_it_and_garbled_events_are_invalid(text, channels, stream):
    names, blocks = read_feed(stream(text.encode()), channels, raw=False)
    assert list(names[-2:]) == ["A", "B"]
    assert all(names)
    np.testing.assert_equal(
        np.concatenate(list(blocks))[:, -2:], [[1.5, 2], [3, np.nan], [np.nan] * 2, [5, 6]]
    )


def test_a_feed_that_starts_within_a_line_loses_only_that_event():
    _, blocks = read_feed(io.BytesIO(b'25\n1,2\n"3,4\n5,6\n'), ["A", "B"], raw=False)
    np.testing.assert_equal(np.concatenate(list(blocks)), [[np.nan] * 2, [1, 2], [np.nan] * 2, [5, 6]])


def test_raw_records_survive_any_cut_and_a_partial_one_is_reported():
    values = events(20)
    _, blocks = read_feed(Trickle(values.tobytes() + b"xy"), CHANNELS, raw=True)
    assert np.array_equal(np.concatenate([next(blocks) for _ in values]), values)
    with pytest.raises(InputError, match="2 bytes into a record"):
        next(blocks)


def test_a_feed_without_channel_names_is_refused():
    with pytest.raises(InputError, match="--channels"):
        read_feed(io.BytesIO(b"1,2\n3,4\n"), None, raw=False)


def test_a_file_on_standard_input_is_not_taken_for_a_live_feed(ship):
    fcs = sample(ship.folder / "a.fcs", events(5)).read_bytes()
    with pytest.raises(InputError, match="FCS or Parquet file"):
        next(read_feed(io.BytesIO(fcs), CHANNELS, raw=True)[1])
    (ship.folder / "a.csv").write_text("A,B\n1,2\n")
    with (ship.folder / "a.csv").open() as file:
        assert (
            ship.spawn("send", ship.endpoint, "-", "--flow-rate", 10, "--timeout", 1, stdin=file).wait() == 1
        )
    assert "time taken to read it" in ship.log
