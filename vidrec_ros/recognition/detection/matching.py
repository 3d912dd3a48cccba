"""Which taught view a crop shows, and the crop that shows it best."""

from __future__ import annotations

import cmath
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, unit
from vidrec_ros.recognition.detection.correspondences import CELLS, cosines_at, fit_moves, read
from vidrec_ros.recognition.gallery import GRID, Gallery, Templates
from vidrec_ros.virtual_camera import VirtualCamera

CLASSES = 3  # the likeliest by their words, whose views are compared
CENTRING = 0.6  # the share of a crop's mean token that is taken off
PLACED = 24  # views that are fitted to a crop, if it has one class
# Shares of the best view's score: above which another is tried in any case, and while the pose is in doubt.
CLOSE, POSSIBLE = 0.88, 0.6
FAR_ASIDE = 0.6  # the distance from a look, beyond which its tokens say little of another crop


class Placement(NamedTuple):
    """A view, and the crop that would look most like it."""

    view: int
    factor: complex  # from the crop that was described
    shift: complex
    score: float


class Look(NamedTuple):
    """A crop that the network has described."""

    virtual: VirtualCamera
    tokens: Array  # (GRID * GRID, D)

    @classmethod
    def at(cls, gallery: Gallery, frame: Frame, virtual: VirtualCamera) -> Look:
        return cls(virtual, gallery.look(frame, virtual))

    def moved(self, factor: complex, shift: complex) -> VirtualCamera:
        return self.virtual.moved(np.array([shift.real, shift.imag]), abs(factor), cmath.phase(factor))

    def move_to(self, other: VirtualCamera) -> tuple[complex, complex]:
        """The factor and the shift."""
        middle, right = self.virtual.project(other.rays(np.array([[0.0, 0.0], [1.0, 0.0]]))) @ (1, 1j)
        return right - middle, middle

    def distance_to(self, other: VirtualCamera) -> float:
        factor, shift = self.move_to(other)
        return math.hypot(abs(shift), abs(factor - 1))

    def through(self, other: VirtualCamera) -> Array:
        """The tokens of another crop nearby."""
        return read(self.tokens, *self.move_to(other))


@dataclass(frozen=True, eq=False)
class Match:
    label: int
    templates: Templates
    virtual: VirtualCamera
    look: Look  # of that crop, or of one nearby
    placements: tuple[Placement, ...] = ()  # the best first

    @cached_property
    def tokens(self) -> Array:
        return self.look.through(self.virtual)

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


def in_place(gallery: Gallery, frame: Frame, virtual: VirtualCamera, label: int) -> Match:
    return Match(label, gallery.templates(label), virtual, Look.at(gallery, frame, virtual))


def match(
    gallery: Gallery, frame: Frame, virtual: VirtualCamera, labels: Sequence[int] = (), turn: bool = False
) -> Match:
    """Look once, and move the crop onto the best view. Without `turn`, only a class with a shape may roll it."""
    return match_look(gallery, Look.at(gallery, frame, virtual), labels, turn)


def match_look(gallery: Gallery, look: Look, labels: Sequence[int] = (), turn: bool = False) -> Match:
    tokens = look.tokens
    # What the whole crop has in common, such as its light, says nothing about where a view lies.
    centred = unit(tokens - CENTRING * tokens.mean(0))
    labels = labels or likely(gallery, tokens)
    count = PLACED if len(labels) == 1 else PLACED // 2
    fits = {n: _fit_views(gallery.templates(n), centred, count, turn or gallery.is_exact(n)) for n in labels}
    label = max(fits, key=lambda label: fits[label].scores[0])
    _, factors, shifts, scores = fits[label]
    placements = tuple(map(Placement, *(column.tolist() for column in fits[label])))

    # The mean move of the views that agree with the best is steadier than its own.
    agreeing = np.abs(factors - factors[0]) + np.abs(shifts - shifts[0]) < 0.25
    shares = agreeing * np.exp(20 * (scores - scores[0]) / max(scores[0], 0.05))
    factor, shift = (complex(shares @ values / shares.sum()) for values in (factors, shifts))
    return Match(label, gallery.templates(label), look.moved(factor, shift), look, placements)


class Fits(NamedTuple):
    """Of several views, the best first."""

    views: Array
    factors: Array
    shifts: Array
    scores: Array


def _fit_views(templates: Templates, tokens: Array, count: int, turn: bool) -> Fits:
    weights = templates.cell_weights
    views = np.argsort(-templates.promise(tokens))[:count]

    cells = templates.tokens[views].reshape(-1, tokens.shape[1])
    cosines = (tokens @ cells.T).reshape(GRID, GRID, len(views), -1)
    cosines /= templates.steadiness[views, None]
    factors, shifts = fit_moves(cosines, weights[views], turn)
    in_place = cosines_at(cosines, factors * CELLS + shifts)
    scores = np.sum(np.maximum(in_place, 0) * weights[views], 1)
    order = np.argsort(-scores)
    return Fits(views[order], factors[order, 0], shifts[order, 0], scores[order])


def likely(gallery: Gallery, tokens: Array) -> list[int]:
    alike = gallery.likeness(tokens)
    evidence = np.sort(alike[:-1] - alike[-1], 1)[:, -len(tokens) // 4 :].mean(1)
    return np.argsort(-evidence)[:CLASSES].tolist()
