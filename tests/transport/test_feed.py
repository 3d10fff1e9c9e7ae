"""The time and the water of standard input."""

import io
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from phytostream import Sender
from phytostream.transport import feed_clock
from phytostream.transport.feed_clock import FeedClock
from phytostream.transport.stdin import read_feed
from tests.store.water import CHANNELS, T0, counts, events, table, totals, windows


@pytest.fixture
def play(monkeypatch):
    """Run a feed of (seconds waited, events) on a made-up clock, at 1 mL a second. Returns what was sent."""

    def run(blocks, step_at=None):
        state = SimpleNamespace(now=0.0, idle=0.0, step=0.0, due=None, timer=None)
        sent = []

        def timer(seconds, function):
            state.due = state.now + seconds
            state.timer = SimpleNamespace(start=lambda: None, cancel=lambda: None, function=function)
            return state.timer

        def wait(seconds):
            state.now += seconds
            state.idle += seconds

        clocks = SimpleNamespace(monotonic=lambda: state.now, time=lambda: T0 + state.now + state.step)
        threads = SimpleNamespace(
            RLock=feed_clock.threading.RLock, Timer=timer, current_thread=lambda: state.timer
        )
        monkeypatch.setattr(feed_clock, "time", clocks)
        monkeypatch.setattr(feed_clock, "threading", threads)
        stream = SimpleNamespace(idle_seconds=lambda: state.idle)
        with closing(
            FeedClock(lambda values, **more: sent.append((len(values), more)), stream, 60_000)
        ) as clock:
            for number, (seconds, size) in enumerate(blocks):
                if state.due is not None and state.due <= state.now + seconds:
                    seconds -= state.due - state.now
                    wait(state.due - state.now)
                    state.due = None
                    state.timer.function()
                wait(seconds)
                state.step -= 3600 * (number == step_at)
                clock.forward(np.zeros((size, 1)))
        return sum(more.get("volume_ml", 0) for _, more in sent), sum(
            n for n, more in sent if "seconds" not in more
        )

    return run


STEADY = [(0.1, 10)] * 100


def test_a_clock_that_is_set_back_loses_no_water(play):
    assert play(STEADY, step_at=30) == (pytest.approx(10), 0)


def test_a_pause_is_no_water(play):
    assert play([*STEADY, (600, 10), *STEADY]) == (pytest.approx(20.1), 0)


def test_the_silence_between_regular_dumps_is_water(play):
    assert play([(10, 1000)] * 7) == (pytest.approx(60), 1000)


def test_a_backlog_before_a_live_feed_stands_for_no_water(play):
    assert play([(0, 5000), *STEADY]) == (pytest.approx(10), 5000)


@pytest.mark.parametrize("size", [20, 200_000])
def test_a_saved_file_in_a_pipe_is_counted_with_no_concentration(ship, cli, size):
    values = events(size)
    text = table(ship.folder / "saved.csv", values).read_text()
    with ship.running(flow_ul_per_min=100):
        assert "all at once" in cli("send", ship.endpoint, "-", input=text).stderr
    assert totals(ship.store) == counts(values)
    assert np.isnan(windows(ship.store).volume_ml).all()


def test_a_header_that_comes_again_says_where_the_columns_now_are():
    text = "A,B,C\n1,2,3\nA,B,C\n1,2,3\nsignal lost\nc;x;a;b\n3;9;1;2\nB,A\n2,1\n"
    _, blocks = read_feed(io.BytesIO(text.encode()), None, raw=False)
    np.testing.assert_equal(
        np.concatenate(list(blocks)), [[1, 2, 3]] * 2 + [[np.nan] * 3, [1, 2, 3], [1, 2, np.nan]]
    )


def test_the_next_sender_delivers_what_two_at_once_left_in_their_spools(ship):
    senders = [Sender(ship.endpoint, CHANNELS, "bow") for _ in range(2)]
    for number, sender in enumerate(senders):
        sender.send(events(50, number))
    for sender in senders:
        sender.close()
    with ship.running(), Sender(ship.endpoint, CHANNELS, "bow"):
        pass
    assert ship.stored() == 100
