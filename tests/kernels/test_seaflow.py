import numpy as np
import pytest

from phytostream.kernels.seaflow import count_particles, mark_in_focus

NOTCHES = np.array([[0.5, 0.75], [1.5, 2.0]])
OFFSETS = np.array([[1.0, 0.0], [-6.0, -9.0]])
WIDTH = 3.0


@pytest.mark.parametrize("events", [1, 7, 5001])
@pytest.mark.parametrize("scale", [1, 5000])
def test_the_focus_filter_follows_its_definition(events, scale):
    # With so few levels, many events lie exactly on a limit.
    raw = (scale * np.random.default_rng(events).integers(0, 13, (5, events))).astype(np.uint16)
    d1, d2, scatter = raw[:3].astype(float)
    offsets = scale * OFFSETS
    noise = (raw[:3] <= 1).all(axis=0)
    saturated = (d1 == d1.max()) | (d2 == d2.max())
    small, large = (
        (d1 <= scatter * notch[0] + offset[0]) & (d2 <= scatter * notch[1] + offset[1])
        for notch, offset in zip(NOTCHES, offsets, strict=True)
    )
    expected = ~noise & ~saturated & (abs(d1 - d2) < scale * WIDTH) & (small | large)
    assert np.array_equal(mark_in_focus(raw, scale * WIDTH, NOTCHES, offsets), expected)
    assert count_particles(raw) == (~noise).sum()
