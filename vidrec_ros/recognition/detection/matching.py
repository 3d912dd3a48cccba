"""Which taught view a crop shows, and the crop that shows it best."""

from __future__ import annotations

import cmath
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, unit
from vidrec_ros.recognition.gallery import COARSE_DIMENSIONS, GRID, Gallery, Templates, coarsened
from vidrec_ros.virtual_camera import VirtualCamera, cell_centres

# Places in a crop are complex numbers here, so that scale and roll are one factor.
CELLS = cell_centres(GRID) @ (1, 1j)
SHIFTS, SCALES = np.linspace(-0.4, 0.4, 5), (0.62, 0.78, 1.0, 1.28)
CLASSES = 3  # the likeliest by their words, whose views are compared
POOLED_VIEWS = 8
# How each cell moves, across and down, with a shift across, a shift down, scale and roll.
_MOVES = np.stack([CELLS * 0 + 1, CELLS * 0 + 1j, CELLS, 1j * CELLS], -1)
MOVES = np.stack([_MOVES.real, _MOVES.imag], 1).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Match:
    label: int
    templates: Templates
    virtual: VirtualCamera
    tokens: Array  # (GRID * GRID, D) in that virtual
    moved: float = 0.0  # how far, in its own coordinates, the virtual is from the crop that was described

    @cached_property
    def scores(self) -> Array:
        """Of each view of the class."""
        return self.templates.whole @ self.tokens.ravel()

    @cached_property
    def best(self) -> int:
        return int(self.scores.argmax())

    @cached_property
    def appearance(self) -> float:
        return self.templates.appearance(self.tokens, self.best)

    @property
    def blandness(self) -> float:
        """The appearance that the crop would have with its cells shuffled, as a mere texture has."""
        weights = self.templates.coverage[self.best] / self.templates.coverage[self.best].sum()
        return float((weights @ self.tokens) @ (weights @ self.templates.tokens[self.best]))


def in_place(gallery: Gallery, frame: Frame, virtual: VirtualCamera, label: int) -> Match:
    return Match(label, gallery.templates(label), virtual, gallery.look(frame, virtual))


def match(
    gallery: Gallery,
    frame: Frame,
    virtual: VirtualCamera,
    labels: Sequence[int] = (),
    turn: bool = False,
    hinted: bool = False,
) -> Match:
    """Look once, and move the crop onto the best view. Without `turn` it keeps its roll."""
    tokens = gallery.look(frame, virtual)
    factors, shifts, reading = coarse_warps()
    coarse = tokens[:, :COARSE_DIMENSIONS]
    if not hinted:  # then most of the crop may be background, which the mean token stands for
        coarse = coarse - coarse.mean(0)
    moved = (reading @ coarse).reshape(len(factors), -1)
    # An object's inside looks like many views, and a wider crop lacks its margin: both would favour zooming in.
    moved = unit(moved) * (factors.real[:, None] ** 0.2).astype(np.float32)
    by_warp = {label: (gallery.coarse(label) @ moved.T).max(0) for label in labels or likely(gallery, tokens)}
    label = max(by_warp, key=lambda label: by_warp[label].max())
    templates, warp = gallery.templates(label), by_warp[label].argmax()
    factor, shift = complex(factors[warp]), complex(shifts[warp])

    scores = templates.whole @ read(tokens, factor, shift).ravel()
    top = np.argsort(-scores)[:POOLED_VIEWS]
    shares = np.exp(10 * (scores[top] - scores[top[0]]) / max(scores[top[0]], 0.05))
    shares /= shares.sum()
    wanted, weights = np.tensordot(shares, templates.tokens[top], 1), shares @ templates.emphasis[top]
    factor, shift = fit_move(tokens, wanted, weights / weights.sum(), factor, shift, turn)
    virtual = virtual.moved(np.array([shift.real, shift.imag]), abs(factor), cmath.phase(factor))
    return Match(label, templates, virtual, read(tokens, factor, shift), abs(complex(abs(shift), abs(factor - 1))))


def likely(gallery: Gallery, tokens: Array) -> list[int]:
    alike = gallery.likeness(tokens)
    evidence = np.sort(alike[:-1] - alike[-1], 1)[:, -len(tokens) // 4 :].mean(1)
    return np.argsort(-evidence)[:CLASSES].tolist()


def interpolation(places: Array) -> Array:
    """(..., N, GRID * GRID) weights that read a crop's tokens at (..., N) places; nothing far outside it."""
    nodes = CELLS[:GRID].real
    across, down = (
        np.maximum(0, 1 - np.abs(np.clip(axis, nodes[0], nodes[-1])[..., None] - nodes) * GRID / 2)
        * np.clip((1.25 - np.abs(axis)) * 4, 0, 1)[..., None]
        for axis in (places.real, places.imag)
    )
    return (down[..., None] * across[..., None, :]).reshape(*places.shape, -1).astype(np.float32)


@cache
def coarse_warps() -> tuple[Array, Array, Array]:
    """Factors, shifts, and the matrices that give the coarse tokens of a crop so moved."""
    factors, shifts = np.array([(scale, x + 1j * y) for scale, x, y in product(SCALES, SHIFTS, SHIFTS)]).T
    reading = interpolation(factors[:, None] * CELLS + shifts[:, None])
    return factors, shifts, coarsened(reading).reshape(-1, GRID * GRID)


def read(tokens: Array, factor: complex, shift: complex) -> Array:
    """The tokens that a crop so moved would have."""
    reading = interpolation(factor * CELLS + shift)
    # Reading between tokens shortens them, which must not count against a move.
    return unit(reading @ tokens) * reading.sum(1, keepdims=True)


def read_through(tokens: Array, described: VirtualCamera, wanted: VirtualCamera) -> Array:
    """The tokens of one crop, from those of another nearby."""
    middle, right = described.project(wanted.rays(np.array([[0.0, 0.0], [1.0, 0.0]]))) @ (1, 1j)
    return read(tokens, right - middle, middle)


def fit_move(
    tokens: Array, wanted: Array, weights: Array, factor: complex, shift: complex, turn: bool
) -> tuple[complex, complex]:
    """The move after which a crop's tokens are most like the wanted ones, by Gauss-Newton steps."""
    down, across = (np.gradient(wanted.reshape(GRID, GRID, -1), 2 / GRID, axis=axis) for axis in (0, 1))
    gradients, moves = np.stack([across, down], 2).reshape(GRID * GRID, 2, -1), MOVES[..., : 3 + turn]
    flat = moves.reshape(-1, 3 + turn)
    normal = flat.T @ (weights[:, None, None] * (gradients @ gradients.swapaxes(1, 2)) @ moves).reshape(flat.shape)
    for _ in range(2):
        aligned = read(tokens, factor, shift)
        gain = max(0.25, float(weights @ np.sum(aligned * wanted, 1) / (weights @ np.sum(wanted**2, 1))))
        errors = weights[:, None] * (gradients @ (wanted - aligned / gain)[..., None])[..., 0]
        step = np.linalg.solve(normal + 0.03 * np.eye(3 + turn), errors.ravel() @ flat)
        x, y, scale, roll = np.clip(0.55 * np.append(step, 0)[:4], -0.15, 0.15)
        factor, shift = factor * cmath.exp(complex(scale, roll)), shift + factor * complex(x, y)
    return factor, shift
