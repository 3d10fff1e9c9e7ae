from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from phytostream.simulation.cruise import BLOOM, Cruise

CRUISE = Cruise(samples=20, seconds=30)


def test_the_bloom_comes_and_goes_and_then_the_novel_taxon_arrives():
    counts = np.array([CRUISE.sample(index).counts for index in range(20)])
    bloom, novel = counts[:, CRUISE.names.index(BLOOM)], counts[:, -1]
    assert bloom[12:14].min() > 5 * max(bloom[0], bloom[-1])
    assert not novel[:16].any()
    assert novel[-1] > 0.15 * counts[-1].sum()


def test_samples_follow_each_other_in_time_and_hold_what_the_truth_says():
    sample = CRUISE.sample(3)
    events = sample.events
    assert len(events) == sample.counts.sum()
    assert events.acquisition.start == CRUISE.start + timedelta(seconds=90)
    assert (np.diff(events.elapsed, prepend=0, append=30) >= 0).all()
    assert np.array_equal(events.values, CRUISE.sample(3).events.values)


def test_the_ship_makes_about_ten_knots_into_warmer_water_and_turns_back():
    port, far, home = (CRUISE.underway(index) for index in (0, 20, 40))
    east = (far["longitude"] - port["longitude"]) * np.cos(np.radians(port["latitude"]))
    miles = 60 * np.hypot(far["latitude"] - port["latitude"], east)
    assert 9.5 < miles / (20 * 30 / 3600) < 10.5
    assert far["temperature"] > port["temperature"] + 2
    assert (home["latitude"], home["longitude"]) == (port["latitude"], port["longitude"])


def test_a_fading_laser_dims_the_light_and_cells_are_largest_at_dusk():
    steady = Cruise(samples=24, seconds=3600, rate=1, species=6)

    def ratios(cruise, index):
        return np.median(cruise.sample(index).events.values / steady.sample(index).events.values, axis=0)

    time_of_flight, scatter = ratios(replace(steady, fade=0.5), 23)[:2]
    assert (time_of_flight, scatter) == pytest.approx((1, 0.5), abs=0.02)
    swelling = replace(steady, swelling=0.1)
    assert ratios(swelling, 0)[1] < 0.9 < 1.1 < ratios(swelling, 12)[1]
