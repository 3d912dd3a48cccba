"""Carry a mask from one view into others, so that it becomes a place in space."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vidrec_ros.features.colours import COARSE
from vidrec_ros.geometry import Array, Box, unit
from vidrec_ros.teaching.crops import Silhouette, box_of, places_of
from vidrec_ros.teaching.masks.segmenter import Prompter
from vidrec_ros.teaching.morphology import grown, shrink

RAYS, DEPTHS = 250, 48
REACH = 2.5  # of its radius in the first view, by which a thing may reach toward the camera or away
MIN_COHERENCE = 0.5
ALIKE = 0.4  # how alike the colours of two sides of one thing are at least
BLENDING, COMMON = 0.75, 0.1  # the share of its pixels whose colours are at least this frequent outside it as in it
UNSETTLED = 0.55  # what a mask counts for that needs its box
MAX_EDGE = 0.25  # the share of a mask's outline that may lie on the image's edge


@dataclass(frozen=True, eq=False)
class Candidate:
    """Something that several views agree on."""

    silhouettes: list[Silhouette]  # the first is the one that it grew from
    points: Array  # (N, 3), roughly filling it
    coherence: float  # from 0 to 1: how well the other views' masks fit the first, on average

    @cached_property
    def bounds(self) -> Array:
        return np.quantile(self.points, [0.002, 0.998], axis=0)

    def joined(self, part: Candidate) -> Candidate:
        return Candidate(self.silhouettes + part.silhouettes, np.vstack([self.points, part.points]), self.coherence)

    @property
    def diameter(self) -> float:
        return float(np.linalg.norm(np.ptp(self.bounds, axis=0)))

    @cached_property
    def blends_in(self) -> bool:
        """Whether its colours are common round about, as those of a mere patch of the table are."""
        return bool(np.median([_common_share(one) for one in self.silhouettes]) > BLENDING)

    @property
    def is_slab(self) -> bool:
        """Much wider than high, as a table is."""
        size = np.ptp(self.bounds, axis=0)
        return bool(size[2] < 0.55 * size[:2].min())


def ball_of(seed: Silhouette, distance: float) -> tuple[Array, float]:
    """The centre and the radius of what a mask shows, if it is this far away."""
    rays = seed.crop.rays(places_of(seed.mask))
    middle = seed.crop.rays(box_of(seed.mask).centre)
    return seed.crop.keyframe.eye + distance * middle, distance * float(np.linalg.norm(rays - middle, axis=1).max())


def grow(seed: Silhouette, distance: float, views: Sequence[Prompter], given: Sequence[Silhouette] = ()) -> Candidate:
    """Fill the seed's rays with points. Each view, the nearest first, keeps those within the mask that fits best."""
    (centre, radius), eye = ball_of(seed, distance), seed.crop.keyframe.eye
    places = np.random.default_rng(0).permutation(places_of(seed.mask))[:RAYS]
    offsets = np.linspace(-min(REACH * radius, 0.6 * distance), REACH * radius, DEPTHS)
    points = eye + (distance + offsets)[:, None, None] * seed.crop.rays(places)
    alive, radii = np.ones(points.shape[:2], bool), np.linalg.norm(points - centre, axis=2) / radius
    likely, plausible = radii < 1.1, radii < 1.6  # it may have been seen end on
    colours, silhouettes, coherences = _colours(seed), [seed], []

    def within(one: Silhouette) -> Array:
        places = points.reshape(-1, 3)
        shown = one.crop.read(np.pad(grown(one.mask, 1)[1:-1, 1:-1], 1), places).reshape(alive.shape)
        unseen = one.crop.read(np.pad(one.hidden[1:-1, 1:-1], 1, constant_values=True), places).reshape(alive.shape)
        return alive & (shown | (unseen & likely))

    def coherence(one: Silhouette) -> float:
        """Each of the two masks must account for the other."""
        left = within(one)
        explained = grown(one.crop.covered(points[left], len(one.mask)), len(one.mask) // 32) & one.mask
        return left.any(0).sum() / alive.any(0).sum() * explained.sum() / max(1, one.mask.sum())

    def promise(one: Silhouette) -> float:
        """A part fits as well as the whole, so size counts too."""
        if one.at_edge > max(MAX_EDGE, 2 * seed.at_edge):
            return 0.0
        return coherence(one) ** 2 * (0.2 + _colours(one) @ colours) ** 2 * one.mask.mean() ** 0.7

    def take(one: Silhouette, weight: float = 1.0) -> None:
        coherences.append(weight * (fit := coherence(one)) * min(1, _colours(one) @ colours / ALIKE))
        if fit > MIN_COHERENCE:
            alive[:] = within(one)
            silhouettes.append(one)

    for one in given:
        take(one)
    for view in sorted(views, key=lambda view: -unit(view.crop.keyframe.eye - centre) @ unit(eye - centre)):
        if not (alive & likely).any():
            break
        few = len(silhouettes) < 3
        expected = view.crop.project(points[alive & likely if few else alive])[0]
        middle = expected[np.linalg.norm(expected - np.median(expected, 0), axis=1).argmin()]
        box = Box.around(expected)
        readings = view.readings(box) + view.readings(points=middle[None])[1:]
        readings += view.readings(Box.around(view.crop.project(points[alive & plausible])[0]), middle[None])
        options = {Silhouette(view.crop, one.mask, view.unseen): one.merit for one in readings}
        best = max(options, key=lambda one: options[one] * promise(one))
        # A box drawn round anything gives a mask that fits it, so only one that outlasts the box is evidence.
        reading = view.settled(best.mask)
        settled = reading and Silhouette(view.crop, reading.mask, view.unseen)
        if settled and promise(settled) > 0.7 * promise(best):
            take(settled)
        else:
            take(best, UNSETTLED)
    solid = points[alive if len(silhouettes) > 2 or not (alive & likely).any() else alive & likely]
    return Candidate(silhouettes, solid, float(np.mean(coherences or [0])))


def _colours(silhouette: Silhouette) -> Array:
    """A unit vector, whose product with another says how alike their colours are."""
    size = len(silhouette.mask)
    return unit(np.sqrt(COARSE.counts(COARSE.bins(shrink(silhouette.crop.image, size, size))[silhouette.mask])))


def _common_share(silhouette: Silhouette) -> float:
    size = len(silhouette.mask)
    bins = COARSE.bins(shrink(silhouette.crop.image, size, size))
    own, other = COARSE.density(bins[silhouette.mask]), COARSE.density(bins[~silhouette.mask & ~silhouette.hidden])
    return float((other > COMMON * own)[bins[silhouette.mask]].sum() / max(1, silhouette.mask.sum()))
