import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from phytostream.formats import open_events, read_events

TEN_SECONDS = {"BTIM": "10:00:00", "ETIM": "10:00:10"}


@pytest.mark.parametrize(
    ("ticks", "keywords", "seconds"),
    [
        pytest.param([5, 600, 1000, 10, 600, 4], {}, [0.05, 6, 10, 10.34, 16.24, 20.52], id="wraps"),
        pytest.param([10, 20, 18, 19, 30], {}, [0.1, 0.1, 0.18, 0.19, 0.3], id="jitters"),
        pytest.param([0, 700, 701, 0, 702], {}, [0, 7, 7.01, 7.01, 7.02], id="one stray reading"),
        pytest.param([0, 200, 300, 0, 100], {}, [0, 2, 3, 3, 4], id="restarts"),
        pytest.param([2500, 2600, 3400], {"top": 4096, **TEN_SECONDS}, [0, 1, 9], id="runs on"),
        pytest.param([900, 1000, 76], {}, [0, 1, 2], id="runs on, with no duration"),
        pytest.param([0, 200, 200, 200, 200], {"top": 200, **TEN_SECONDS}, [0, 2, 4, 6, 8], id="saturates"),
        pytest.param([0, 2, 4], {"TIMESTEP": None, **TEN_SECONDS}, [0, 4, 8], id="has no time step"),
    ],
)
def test_a_time_channel_gives_seconds_since_the_start(timed_fcs, ticks, keywords, seconds):
    assert read_events(timed_fcs(ticks, **{"TIMESTEP": 0.01, **keywords})).elapsed == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("ticks", "keywords"), [([1, 2, 3], {}), ([0, 0, 0], {"TIMESTEP": 1, **TEN_SECONDS})]
)
def test_time_with_no_scale_or_no_movement_is_unusable(timed_fcs, ticks, keywords):
    assert read_events(timed_fcs(ticks, **keywords)).elapsed is None


@given(ticks=st.lists(st.integers(0, 1023) | st.just(1023), min_size=1, max_size=40), size=st.integers(1, 9))
def test_time_never_decreases_and_does_not_depend_on_chunk_size(tmp_path_factory, fcs_bytes, ticks, size):
    keywords = {"$TIMESTEP": 0.01, "$BTIM": "10:00:00", "$ETIM": "10:01:00"}
    path = tmp_path_factory.getbasetemp() / "clock.fcs"
    path.write_bytes(fcs_bytes(np.array(ticks, "<u2").tobytes(), [("Time", 16, 1024)], keywords))
    whole = read_events(path).elapsed
    chunks = [chunk.elapsed for chunk in open_events(path).chunks(size, timed=True)]
    if whole is None:
        assert all(chunk is None for chunk in chunks)
    else:
        assert np.array_equal(np.concatenate(chunks), whole)
        assert (np.diff(whole, prepend=0) >= 0).all()


def test_a_large_counter_keeps_every_tick_in_float32_chunks(timed_fcs):
    path = timed_fcs([0, 2**30 + 1, 2**30 + 2], top=2**31, TIMESTEP=2**-20)
    assert next(open_events(path).chunks(timed=True)).elapsed.tolist() == [0, 1024 + 2**-20, 1024 + 2**-19]


@pytest.mark.parametrize(
    "name",
    ["accuri_c6plus", "cyan_bad_text_offset", "fortessa", "guava_easycyte_cyano_bi", "facscalibur_gain"],
)
def test_real_clocks_span_the_acquisition(data, name):
    events = read_events(data / "fcs" / f"{name}.fcs")
    assert events.elapsed[[0, -1]] == pytest.approx([0, events.acquisition.seconds], abs=0.6)
