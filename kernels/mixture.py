"""Sharing events out among the Gaussian components of known classes: the expectation step.

An event is at u = asinh(x / (gain × cofactor)). Densities are kept as costs, which are −log₂ of them.

Real water holds debris and taxa that no class stands for. So a class counts only the events within its
**edge**, which holds most of its training events. Those just outside are its **halo**. The halo pushes the
class away a little, which keeps it on its own peak when a larger population lies next to it.
"""

from typing import NamedTuple

import numpy as np

from .elementary import LN2, exp_asinh, half_to_the, signed_log
from .jit import inline, kernel
from .lanes import LANES, Lanes, fma, item, load, magnitude, maximum, minimum, splat, sqrt, store, total

EDGE_WIDTH = 2.0  # in cost, over which an event fades from inside to outside
HALO_WIDTH = 3.0  # in standard deviations of a component's χ²
HALO_PUSH = 0.3  # of an event in the halo, against the pull of one inside
SHARP = 1  # the widest blur at which edges are sharp enough for a halo to mean something
TINY = 1e-9

# The rows that are summed for each class. The offsets take a row for each channel.
EVENTS, SQUARED_WEIGHTS, HALO, OFFSETS = range(4)


class Components(NamedTuple):
    """Gaussians for each class. A blur widens them all, to reach events that have moved far."""

    owners: np.ndarray  # the class of each
    centres: np.ndarray  # components × channels
    whitening: np.ndarray  # blurs × components × a lower triangle by rows: W, with the cost |W (u − centre)|²
    peak_costs: np.ndarray  # blurs × components: what is added to that for the component's volume and share
    edges: np.ndarray  # blurs × components: the |W (u − centre)|² of its class's edge
    stray_costs: np.ndarray  # for each blur: the cost of belonging to no class
    biases: np.ndarray  # classes × channels: the offsets that the training events themselves give


class Alignment(NamedTuple):
    """Gains and shifts, and what each class is given with them."""

    log_gains: np.ndarray  # for each channel
    shifts: np.ndarray  # classes × channels
    offsets: np.ndarray  # classes × channels: where its events lie after the gains, without its shift
    events: np.ndarray  # for each class: the sum of its events' weights
    evidence: np.ndarray  # for each class: how many events of equal weight those are worth
    halos: np.ndarray  # for each class: the events in its halo, over those within its edge
    score: float  # the log-likelihood of all the events


@kernel
def expect(
    components: Components,
    blur: int,
    values: np.ndarray,
    weights: np.ndarray,
    log_gains: np.ndarray,
    shifts: np.ndarray,
    proportions: np.ndarray,
) -> Alignment:
    """Share out the events, and sum them for each class.

    Args:
        components: the classes as they were trained.
        blur: which of their blurs to use.
        values: x / cofactor in float32, as tiles × channels × `LANES`.
        weights: float32, one for each lane of each tile; 0 where there is no event.
        log_gains: for each channel.
        shifts: classes × channels, added to the centres.
        proportions: each class's share of the events.
    """
    count, channels = components.centres.shape
    centres = np.empty((count, channels), np.float32)
    peak_costs = np.empty(count, np.float32)
    for component, owner in enumerate(components.owners):
        peak_costs[component] = components.peak_costs[blur, component] - np.log2(proportions[owner])
        for channel in range(channels):
            centres[component, channel] = components.centres[component, channel] + shifts[owner, channel]
    halo_width = HALO_WIDTH * np.sqrt(2 * channels) / (2 * LN2)
    push = HALO_PUSH if blur <= SHARP else 0.0

    u = np.empty(channels * LANES, np.float32)
    offset = np.empty(channels * LANES, np.float32)
    distances = np.empty(count * LANES, np.float32)
    densities = np.empty(count * LANES, np.float32)
    sums = np.zeros((len(shifts), (OFFSETS + channels) * LANES), np.float32)
    scores = splat(0.0)
    for tile in range(len(values)):
        log_squeeze = _place(values[tile], log_gains, u)

        cheapest = splat(np.inf)
        for component in range(count):
            for channel in range(channels):
                store(offset, channel, load(u, channel) - centres[component, channel])
            distance = _squared_length(components.whitening[blur, component], offset, channels)
            store(distances, component, distance)
            cheapest = minimum(distance + peak_costs[component], cheapest)

        density = splat(0.0)
        for component in range(count):
            own = half_to_the(load(distances, component) + peak_costs[component] - cheapest)
            store(densities, component, own)
            density = density + own
        weight = load(weights, tile)
        as_member = signed_log(density) - cheapest * LN2 - log_squeeze
        as_stray = -components.stray_costs[blur] * LN2 - _unmoved_log_squeeze(values[tile])
        scores = fma(weight, maximum(as_member, as_stray), scores)

        weight_per_density = weight / density
        for component, owner in enumerate(components.owners):
            given = load(densities, component) * weight_per_density
            depth = components.edges[blur, component] - load(distances, component)
            inside = given * _fade(depth)
            halo = given * _fade(depth + halo_width) - inside
            pull = inside - halo * push
            _add(sums[owner], EVENTS, inside)
            _add(sums[owner], SQUARED_WEIGHTS, inside * weight)
            _add(sums[owner], HALO, halo)
            for channel in range(channels):
                _add(sums[owner], OFFSETS + channel, pull * (load(u, channel) - centres[component, channel]))
    return _totals(sums, components.biases, log_gains, shifts, total(scores))


@inline
def _place(values: np.ndarray, log_gains: np.ndarray, u: np.ndarray) -> Lanes:
    """Fill `u`, and return log |dx / du| up to a constant.

    Without that term, a huge gain would look best: it squeezes all events onto a dim class.
    """
    log_squeeze = splat(0.0)
    for channel in range(len(log_gains)):
        exp_u = exp_asinh(load(values[channel], 0) * np.exp(-log_gains[channel]))
        store(u, channel, signed_log(exp_u))
        twice_cosh = magnitude(exp_u) + 1.0 / magnitude(exp_u)
        log_squeeze = log_squeeze + signed_log(twice_cosh) + log_gains[channel]
    return log_squeeze


@inline
def _unmoved_log_squeeze(values: np.ndarray) -> Lanes:
    """What `_place` returns for gains of 1. An event that belongs to no class must favour no gain."""
    log_squeeze = splat(0.0)
    for channel in range(len(values)):
        x = load(values[channel], 0)
        log_squeeze = log_squeeze + signed_log(sqrt(fma(x, x, 1.0)) * 2.0)
    return log_squeeze


@inline
def _squared_length(triangle: np.ndarray, offset: np.ndarray, channels: int) -> Lanes:
    """|W offset|², for the lower triangle W."""
    squares = splat(0.0)
    at = 0
    for row in range(channels):
        white = splat(0.0)
        for column in range(row + 1):
            white = fma(item(triangle, at + column), load(offset, column), white)
        squares = fma(white, white, squares)
        at += row + 1
    return squares


@inline
def _fade(depth: Lanes) -> Lanes:
    """1 well inside an edge, ½ on it, and 0 well outside."""
    return minimum(maximum(fma(depth, 1 / EDGE_WIDTH, 0.5), 0.0), 1.0)


@inline
def _add(sums: np.ndarray, row: int, term: Lanes) -> None:
    store(sums, row, load(sums, row) + term)


@kernel
def _totals(
    sums: np.ndarray, biases: np.ndarray, log_gains: np.ndarray, shifts: np.ndarray, score: float
) -> Alignment:
    """From each lane's sums to each class's means."""
    classes, channels = shifts.shape
    offsets = np.empty((classes, channels))
    events = np.empty(classes)
    evidence = np.empty(classes)
    halos = np.empty(classes)
    for label in range(classes):
        events[label] = total(load(sums[label], EVENTS))
        evidence[label] = events[label] ** 2 / (total(load(sums[label], SQUARED_WEIGHTS)) + TINY)
        halo = total(load(sums[label], HALO))
        halos[label] = halo / (events[label] + TINY)
        for channel in range(channels):
            pulled = total(load(sums[label], OFFSETS + channel)) / (events[label] + HALO_PUSH * halo + TINY)
            offsets[label, channel] = shifts[label, channel] + pulled - biases[label, channel]
    return Alignment(log_gains, shifts, offsets, events, evidence, halos, float(score))
