"""Where in a crop each of several views lies, from which of its cells look like which of the crop's.

Places in a crop are complex numbers here, so that scale and roll are one factor. Hidden cells find no partner and so
count for nothing. The crop's row and column come first in each array, since NumPy is slow along a short last axis.
"""

from __future__ import annotations

import numpy as np

from vidrec_ros.geometry import Array, unit
from vidrec_ros.recognition.gallery import GRID
from vidrec_ros.virtual_camera import cell_centres

CELLS = (cell_centres(GRID) @ (1, 1j)).astype(np.complex64)
NODES = CELLS[:GRID].real
REACHES = (1.0, 0.5, 0.3, 0.22)  # in each round, how far from its expected place a partner may lie
SHARPNESS, UNMATCHED = 30.0, 0.33  # of the choice among partners; the cosine that is as good as none
SHRINKAGE = 1.04  # averaging over partners draws them toward the middle
_NODES = NODES[:, None, None]


def fit_moves(cosines: Array, weights: Array, turn: bool) -> tuple[Array, Array]:
    """(V, 1) factors and shifts, from (GRID, GRID, V, view's cells) cosines and (V, view's cells) weights."""
    likeness = np.exp(SHARPNESS * (np.clip(cosines, -0.3, 1.2) - UNMATCHED))
    factors, shifts = np.ones((len(weights), 1), np.complex64), np.zeros((len(weights), 1), np.complex64)
    for reach in REACHES:
        expected = factors * CELLS + shifts
        across, down = (_bell(axis - _NODES, reach) for axis in (expected.real, expected.imag))
        by_row = np.einsum("yxvc,xvc->yvc", likeness, across) * down
        by_column = np.einsum("yxvc,yvc->xvc", likeness, down) * across
        mass, x, y = by_row.sum(0), (by_column * _NODES).sum(0), (by_row * _NODES).sum(0)
        partners = (x + 1j * y) / (mass + 1e-20)
        trust = weights * mass / (mass + 1) / (1 + (np.abs(partners - expected) / reach) ** 2)
        factors, shifts = _similarity(partners, trust, turn, SHRINKAGE ** (reach == REACHES[-1]))
    return factors, shifts


def _bell(distances: Array, reach: float) -> Array:
    return np.exp(-np.minimum((distances / reach) ** 2 / 2, 20))


def _similarity(partners: Array, weights: Array, turn: bool, growth: float) -> tuple[Array, Array]:
    """What takes the cells to their partners. The ratio of their spreads is the scale that noise biases least."""
    weights = weights + 1e-12
    weights /= weights.sum(1, keepdims=True)

    def mean(values: Array) -> Array:
        return (weights * values).sum(1, keepdims=True)

    start, end = mean(CELLS), mean(partners)
    cells, partners = CELLS - start, partners - end
    scales = np.sqrt((mean(np.abs(partners) ** 2) + 0.005) / (mean(np.abs(cells) ** 2) + 0.005))
    rolls = np.angle(mean(partners * cells.conj())) * turn
    factors = np.clip(growth * scales, 0.4, 2.2) * np.exp(1j * rolls)
    return factors, end - factors * start


def cosines_at(cosines: Array, places: Array) -> Array:
    """Each view's cells' cosines with the crop at their (V, view's cells) places."""
    return np.sum(np.einsum("yxvc,xvc->yvc", cosines, _reading(places.real)) * _reading(places.imag), 0)


def read(tokens: Array, factor: complex, shift: complex) -> Array:
    """The tokens that a crop so moved would have."""
    places = factor * CELLS + shift
    reading = (_reading(places.imag)[:, None] * _reading(places.real)).reshape(len(tokens), -1).T
    # Reading between tokens shortens them, which must not count against a move.
    return unit(reading @ tokens) * reading.sum(1, keepdims=True)


def _reading(places: Array) -> Array:
    """(GRID, ...) weights that interpolate along one axis of a crop; none far outside it."""
    apart = np.abs(np.subtract.outer(NODES, places.clip(NODES[0], NODES[-1])))
    return np.maximum(0, 1 - apart * GRID / 2) * ((1.25 - np.abs(places)) * 4).clip(0, 1)
