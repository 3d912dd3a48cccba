"""Lay one recording of an object on another, by their outlines and their prints, from every turn that may fit."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import (
    UP,
    Array,
    Pose,
    about_z,
    invert,
    retract,
    rigid,
    rotation_between,
    sphere_points,
    transform,
    turn_between,
)
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.views import VIEW_SIZE, View
from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.morphology import grown
from vidrec_ros.teaching.poses.tangents import Cones, tangent_gaps, usable_pairs
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.sides.prints import Print, but_for_light

UPS, HEADINGS = 150, 24  # of the turns that are screened: about 15° apart
STARTS, APART = 24, math.radians(25)  # by each of two measures
NUDGE, STILL = 1e-3, math.radians(0.05)  # for the Jacobian; a step after which no other is taken
DAMPING = 10.0  # along what neither outlines nor print fix, it stays where it is
MIN_SHARED = 0.1  # of the new surface, for its print to count
SLACK = 3  # pixels of a view, by which an outline may stand out for no reason
OTHER_COLOUR = 0.2  # a difference of log colours


class Level(NamedTuple):
    """How closely two recordings are compared. Lengths are shares of the diameter."""

    views: int
    blur: float
    gap: float  # between tangents, that counts as much as
    colour: float  # this difference of log colours
    steps: int


ROUGH, FINE = Level(10, 0.03, 0.015, 0.1, 12), Level(24, 0.012, 0.004, 0.08, 20)


@dataclass(frozen=True, eq=False)
class Placement:
    old_from_new: Pose  # once the new lengths are scaled
    scale: float = 1.0

    def of(self, points: Array) -> Array:
        return transform(self.old_from_new, self.scale * points)

    def changed(self, change: Array) -> Placement:
        """By a position, a rotation and, if there is a seventh number, a scale."""
        return Placement(retract(self.old_from_new, change[:6]), self.scale * math.exp(change[6:].sum()))


class Misses(NamedTuple):
    """What speaks against a placement."""

    tangents: float  # their median gap, as a share of the diameter
    outlines: float  # the share of the masks that lies beyond the other recording's shape
    shared: float = 0.0  # the share of the new surface that both show
    print: float = 0.0  # the share of that on which their colours differ
    chance: float = 0.0  # the same, between unrelated places
    hue: float = 0.0  # the difference of log colours that is common to all of it

    @property
    def cost(self) -> float:
        return self.tangents / FINE.gap + self.print / OTHER_COLOUR


class Pair:
    """Two scans with whole shapes, at one level of detail."""

    def __init__(self, old: Scan, new: Scan, level: Level, scale: float = 1.0) -> None:
        assert old.shape and new.shape
        self._old, self._new, self._level, self._scale = old, new, level, scale
        self._meshes = old.shape.mesh, new.shape.mesh
        self._radius = float(np.linalg.norm(old.shape.mesh.vertices, axis=1).max())
        self._cones = Cones.of(old.views, level.views), Cones.of(new.views, level.views)
        blur = level.blur * 2 * self._radius
        self._print = Print(old.shape.mesh, old.up, blur)
        self._probes = Print(new.shape.mesh, new.up, blur / scale).probes

    def starts(self) -> list[Placement]:
        """The turns that suit the shape best, and those that suit shape and print."""
        placements = list(_centred(*self._meshes, self._scale))
        by_shape = _reach_gaps(*self._meshes, placements) / (2 * self._radius * self._level.gap)
        plausible = np.argsort(by_shape)[: len(placements) // 4]
        by_print = np.array([self._colour_gap(placements[number]) for number in plausible]) / self._level.colour
        by_both = plausible[np.argsort(by_shape[plausible] + 2 * by_print)]
        chosen: list[Placement] = []
        for ranking, count in ((by_both, STARTS), (plausible, 2 * STARTS)):
            for one in (placements[number] for number in ranking):
                if len(chosen) < count and is_new(one, chosen, APART):
                    chosen.append(one)
        return chosen

    def fitted(self, placement: Placement) -> Placement:
        """By Gauss-Newton steps, each of which compares what the last has brought together."""
        for _ in range(self._level.steps):
            placement, before = self._stepped(placement), placement
            if turn_between(placement.old_from_new, before.old_from_new) < STILL:
                break
        return placement

    def _stepped(self, start: Placement) -> Placement:
        pairs, shared = self._usable(start), self._shared(start)
        units = np.array([self._radius] * 3 + [1.0] * (3 + self._new.has_guessed_scale))

        def residuals(change: Array) -> Array:
            placement = start.changed(change * units)
            colours = self._colour_gaps(placement, shared).ravel() / self._level.colour
            return np.concatenate([self._gaps(placement)[pairs].ravel() / self._level.gap, colours])

        misses, nudges = residuals(0 * units), NUDGE * np.eye(len(units))
        jacobian = np.array([residuals(nudge) - misses for nudge in nudges]) / NUDGE
        weighted = jacobian / (1 + misses**2)  # Cauchy's loss
        change = np.linalg.solve(weighted @ jacobian.T + DAMPING * np.eye(len(units)), -weighted @ misses)
        return start.changed(change * units)

    def tangent_miss(self, placement: Placement) -> float:
        gaps = self._gaps(placement)[self._usable(placement)]
        return float(np.median(np.abs(gaps))) if len(gaps) else math.inf

    def misses(self, placement: Placement) -> Misses:
        old, new = self._meshes
        tangents = self.tangent_miss(placement)
        into_new = transform(invert(placement.old_from_new), old.vertices) / placement.scale
        outlines = max(_beyond(self._old.views, placement.of(new.vertices)), _beyond(self._new.views, into_new))
        if not (shared := self._shared(placement)).any():
            return Misses(tangents, outlines)
        seen, own = self._print.logs_at(placement.of(self._probes.points[shared])), self._probes.logs[shared]

        def unlike(differences: Array) -> float:
            gaps = but_for_light(differences, self._probes.normals[shared])
            return float(np.mean(np.abs(gaps).max(1) > OTHER_COLOUR))

        hue = float(np.ptp(np.median(seen - own, 0)))
        chance = unlike(np.roll(seen, 1, axis=0) - own)  # the probes are in no order
        return Misses(tangents, outlines, float(shared.mean()), unlike(seen - own), chance, hue)

    def _usable(self, placement: Placement) -> Array:
        return usable_pairs(*self._placed_cones(placement), self._radius)

    def _placed_cones(self, placement: Placement) -> tuple[Cones, Cones]:
        return self._cones[0], self._cones[1].moved(placement.old_from_new, placement.scale)

    def _gaps(self, placement: Placement) -> Array:
        return tangent_gaps(*self._placed_cones(placement)) / (2 * self._radius)

    def _shared(self, placement: Placement) -> Array:
        shared = self._print.shows(placement.of(self._probes.points))
        return shared & (shared.mean() > MIN_SHARED)

    def _colour_gaps(self, placement: Placement, shared: Array) -> Array:
        if not shared.any():
            return np.zeros((0, 3))
        seen = self._print.logs_at(placement.of(self._probes.points[shared]))
        return but_for_light(seen - self._probes.logs[shared], self._probes.normals[shared])

    def _colour_gap(self, placement: Placement) -> float:
        gaps = self._colour_gaps(placement, self._shared(placement))
        return float(np.abs(gaps).mean()) if len(gaps) else OTHER_COLOUR


def is_new(one: Placement, known: list[Placement], apart: float) -> bool:
    return all(turn_between(one.old_from_new, other.old_from_new) > apart for other in known)


def _centred(old: Mesh, new: Mesh, scale: float) -> Iterator[Placement]:
    """Turns of every kind, each with the centroids on each other."""
    target, source = old.centroid, scale * new.centroid
    headings = [about_z(math.tau * step / HEADINGS)[:3, :3] for step in range(HEADINGS)]
    for tilt in (rotation_between(UP, up) for up in sphere_points(UPS)):
        yield from (Placement(rigid(tilt @ heading, target - tilt @ heading @ source), scale) for heading in headings)


def _reach_gaps(old: Mesh, new: Mesh, placements: list[Placement]) -> Array:
    """For each placement, the mean difference in how far the two shapes reach in all directions."""
    directions = sphere_points(60)
    reach = (old.vertices @ directions.T).max(0)
    corners = new.outermost(sphere_points(200))
    return np.array([np.abs((one.of(corners) @ directions.T).max(0) - reach).mean() for one in placements])


def _beyond(views: list[View], vertices: Array) -> float:
    """The share of some views' masks that lies outside the outline of a surface."""
    shares = []
    for one in map(Silhouette.in_view, views[:: 1 + len(views) // FINE.views]):
        outline = grown(one.crop.covered(vertices, VIEW_SIZE), SLACK)
        shares.append((one.mask & ~outline).sum() / one.mask.sum())
    return float(np.mean(shares))
