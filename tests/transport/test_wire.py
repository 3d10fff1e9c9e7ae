import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phytostream.errors import InputError
from phytostream.transport.wire import MAX_FRAME_BYTES, Header, encode, event_times, parse, refusal
from tests.pipeline.ship import message
from tests.store.water import T0, events

GOOD = message(events(3), volume_ml=0.1, instrument={"gains": {"FLS": 2}})
SCALAR = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
JSON = SCALAR | st.lists(SCALAR, max_size=2) | st.dictionaries(st.sampled_from(["gains", "x"]), SCALAR)


def parses_or_is_refused(frames):
    try:
        parsed = parse(frames)
    except InputError as error:
        encode(refusal(frames, str(error)))
    else:
        times = event_times([parsed])
        assert len(times) * 4 * len(parsed.header.channels) == len(frames[1])
        assert ((parsed.span.start <= times) & (times <= parsed.span.end)).all()


@given(st.lists(st.binary(max_size=60), max_size=4))
def test_any_bytes_give_only_our_own_error(frames):
    parses_or_is_refused(frames)


@given(
    st.integers(0, len(GOOD[0])),
    st.integers(0, 5),
    st.binary(max_size=5),
    st.binary(min_size=24, max_size=24),
)
def test_a_damaged_header_or_times_give_only_our_own_error(at, cut, inserted, times):
    parses_or_is_refused([GOOD[0][:at] + inserted + GOOD[0][at + cut :], GOOD[1]])
    parses_or_is_refused([*GOOD, times])


@given(st.sampled_from(Header.__struct_fields__), JSON)
def test_any_value_of_any_key_gives_only_our_own_error(key, value):
    parses_or_is_refused([json.dumps(json.loads(GOOD[0]) | {key: value}).encode(), GOOD[1]])


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        (message(events(1), version=3), "version"),
        (message(events(1), volume=1), "unknown field `volume`"),
        (message(events(1), source="a\nb"), "printable"),
        (message(events(1), time=T0 * 1000), "time"),
        (message(events(1), channels=[str(n) for n in range(513)]), "channels"),
        ([GOOD[0], GOOD[1][:-1]], "not whole events"),
        ([GOOD[0], bytes(MAX_FRAME_BYTES + 44)], "smaller batches"),
        ([b"[" * 60_000, b""], "bad header"),
        ([*GOOD, (T0 * 10**6 + np.array([2, 1, 3])).tobytes()], "ascend"),
    ],
)
def test_a_refusal_names_its_cause(frames, reason):
    with pytest.raises(InputError, match=reason):
        parse(frames)
    parses_or_is_refused(frames)


@given(st.lists(st.tuples(st.integers(0, 9), st.floats(0, 5)), min_size=2, max_size=6))
def test_joining_messages_leaves_each_event_its_time(shapes):
    values = np.zeros((9, 11), np.float32)
    messages = [parse(message(values[:n], seq, seconds=s)) for seq, (n, s) in enumerate(shapes)]
    assert event_times(messages).tolist() == [time for one in messages for time in event_times([one])]
