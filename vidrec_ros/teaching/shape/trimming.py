"""Cut the hull's bulges off.

Silhouettes leave a roof over every flat face, and a keel under the table. But the ray through each point of an outline
touches the object somewhere within the hull. So a plane may move inward until it would take all of such a stretch.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from vidrec_ros.geometry import UP, Array, sphere_points, unit
from vidrec_ros.teaching.crops import Silhouette, places_of
from vidrec_ros.teaching.morphology import grown
from vidrec_ros.teaching.shape.hull import BAND, Hull

RAYS, SAMPLES = 160, 128  # round each outline, and along each ray
SLACK = 0.7  # pixels of the frame, by which noise may make a ray miss the hull
# The share of the views that must need a plane to stop. A few may be wrong, and more at the base, among shadows.
WITNESSES, NEAR_WITNESSES, BASE_WITNESSES = 0.1, 0.2, 0.3
DIRECTIONS, MAX_CUTS = 300, 14
WORTH_CUTTING = 0.005  # of the diameter
UPRIGHT = 0.7  # the z of a normal, below which its face is a side
UNDERSIDE = 0.8  # the -z of a normal, above which its face lies on the table
GRAZING = math.sin(math.radians(35))  # a view measures an extent if it looks across it within this
LEVEL_GRAZING = math.sin(math.radians(20))  # and within this, well enough to say that a level one is known
_AZIMUTHS = np.radians(np.arange(0, 360, 2))
_LEVEL = np.column_stack([np.cos(_AZIMUTHS), np.sin(_AZIMUTHS), 0 * _AZIMUTHS])


@dataclass(frozen=True, eq=False)
class Touches:
    """For each ray of each view, the stretch within which it touches the object."""

    ends: Array  # (2, views, RAYS, 3)
    valid: Array  # (views, RAYS)
    near: Array  # (views, RAYS): also those that just miss the hull, with the stretch in which they come nearest

    def reach(self, normals: Array, witnesses: float = WITNESSES) -> Array:
        """How far the object must reach along each of (N, 3) unit vectors."""
        return self._ranked(normals, self.valid)[self._last_witness(witnesses)]

    def likely_reach(self, normals: Array) -> Array:
        """How far it probably does.

        All views agree on the corners of a flat side. A round one is touched at another place by each, so their reaches
        fall off from the truth, rank by rank. That fall is undone, as far as a second view bears it out. Bad masks
        make a fall too, but it does not go on.
        """
        ranked, last = self._ranked(normals, self.valid), self._last_witness(WITNESSES)
        stairs = ranked[np.minimum((last + 1) * np.arange(1, 4) - 1, len(ranked) - 1)]
        on_a_side = (np.abs(normals[:, 2]) < UPRIGHT) & np.isfinite(stairs[-1])
        falls = -np.diff(np.where(on_a_side, stairs, 0), axis=0)
        likely = np.minimum(stairs[0] + falls.min(0), ranked[min(1, last)])
        # A few short masks take a little off a corner. The rays that then miss it must still keep a cut from it.
        return np.maximum(likely, self._ranked(normals, self.near)[self._last_witness(NEAR_WITNESSES)])

    def _ranked(self, normals: Array, counted: Array) -> Array:
        """(views, N): the reach that each view needs, the furthest first."""
        along = (self.ends.reshape(-1, 3) @ normals.T.astype(np.float32)).reshape(*self.ends.shape[:3], -1)
        by_ray = np.where(counted[..., None], np.minimum(*along), -np.inf)
        by_view = np.partition(by_ray, -2, 1)[:, -2]  # a lone ray may pass through a speck
        return np.sort(by_view, 0)[::-1]

    def _last_witness(self, share: float) -> int:
        return math.ceil(share * len(self.valid)) - 1

    def cut(self, normal: Array, offset: float) -> Touches:
        beyond = self.ends @ normal - offset
        share = np.maximum(beyond, 0) / np.maximum(beyond - beyond[::-1], 1e-9)
        ends = self.ends + np.minimum(share, 1)[..., None] * (self.ends[::-1] - self.ends)
        is_left = beyond.min(0) < 0
        return Touches(ends.astype(np.float32), self.valid & is_left, self.near & is_left)


def trim(
    hull: Hull, silhouettes: Sequence[Silhouette], table: float | None, cuts: int = MAX_CUTS
) -> tuple[Hull, Array]:
    """The trimmed hull, and (N, 3) vectors along the extents that the views leave open, as long as the doubt."""
    touches, points, planes = _touches(hull, silhouettes), hull.sparse, []
    if not np.isfinite(touches.reach(UP[None], BASE_WITNESSES)).all():
        return hull, np.diag(np.ptp(hull.bounds, axis=0))
    sights = unit(np.array([one.crop.keyframe.eye for one in silhouettes]) - hull.bounds.mean(0))
    open_extents = _open_extents(points, touches, sights)

    def gaps(normals: Array) -> Array:
        """None at the base: no view grazes a round underside, so it would seem to end too soon."""
        return np.where(normals[:, 2] < -UNDERSIDE, 0, (points @ normals.T).max(0) - touches.likely_reach(normals))

    def cut(normal: Array, offset: float) -> None:
        nonlocal touches, points
        planes.append([*normal, offset])
        touches = touches.cut(normal, offset)
        points = points - np.maximum(points @ normal - offset, 0)[:, None] * normal

    # An object on a stand is nowhere near the table.
    stands = table is not None and table > hull.bounds[0, 2] - WORTH_CUTTING * hull.diameter
    base = float(touches.reach(-UP[None], BASE_WITNESSES)[0])
    if table is not None and stands:
        # The grain may be that of a mat beside it. If most views need the object to reach lower, it does.
        base = max(-table, float(touches.reach(-UP[None], 0.5)[0]))
    cut(-UP, base)
    for number in range(cuts):
        normal = _widest_gap(gaps) if number else UP
        gap, reach = float(gaps(normal[None])[0]), float(touches.likely_reach(normal[None])[0])
        if WORTH_CUTTING * hull.diameter < gap < np.inf:
            # On a side that no view looks along, the object may end anywhere between the two.
            cut(normal, reach if _is_measured(normal, sights) else reach + gap / 2)
        elif number:
            break
    trimmed = hull.cut(np.reshape(planes, (-1, 4)))
    return trimmed if (trimmed.field > 0.01).any() else hull, open_extents


def _open_extents(points: Array, touches: Touches, sights: Array) -> Array:
    """The level direction that is the least known, and the height: if no view looks across them."""
    extents = []
    for directions, grazing in ((_LEVEL[: len(_LEVEL) // 2], LEVEL_GRAZING), (UP[None], GRAZING)):
        slack = np.ptp(points @ directions.T, axis=0) - touches.reach(directions) - touches.reach(-directions)
        slack *= [not _is_measured(direction, sights, grazing) for direction in directions]
        extents.append(directions[slack.argmax()] * max(0, slack.max()))
    return np.array(extents)


def _is_measured(normal: Array, sights: Array, grazing: float = GRAZING) -> bool:
    """Whether some view looks across this direction. Looking down on a level one does not count."""
    if abs(normal[2]) < UPRIGHT:
        normal, sights = unit(normal * (1, 1, 0)), unit(sights * (1, 1, 0))
    return bool(np.abs(sights @ normal).min() < grazing)


def _widest_gap(gaps: Callable[[Array], Array]) -> Array:
    """The normal of a flat face is where the hull overshoots the most."""
    normals = np.vstack(
        [sphere_points(DIRECTIONS), _LEVEL]
    )  # most flat faces stand upright, and their peaks are narrow
    for radius in (0.08, 0.03, 0.01):
        best = normals[gaps(normals).argmax()]
        normals = np.vstack([best, unit(best + radius * sphere_points(24))])
    return normals[gaps(normals).argmax()]


def _touches(hull: Hull, silhouettes: Sequence[Silhouette]) -> Touches:
    ends = np.zeros((2, len(silhouettes), RAYS, 3), np.float32)
    valid, near = np.zeros((2, len(silhouettes), RAYS), bool)
    middle = hull.bounds.mean(0)
    for number, one in enumerate(silhouettes):
        rim = one.mask & (one.clearance < 1.1) & ~grown(one.hidden, 3)
        if not len(places := places_of(rim)):
            continue
        # The corners of the outline reach the furthest, so they must be among the rays.
        corners = cv2.convexHull(places.astype(np.float32))[:, 0]
        corners = corners[:: 1 + 2 * len(corners) // RAYS]
        others = places[np.random.default_rng(0).integers(len(places), size=RAYS - len(corners))]
        rays, eye = one.crop.rays(np.vstack([corners, others])), one.crop.keyframe.eye
        away = np.linalg.norm(hull.sparse - eye, axis=1)
        slack = SLACK * max(one.crop.pixel_at(middle, len(one.mask)), away.mean() / one.crop.keyframe.frame.lens.focal)
        distances = np.linspace(away.min() - slack, away.max() + slack, SAMPLES)
        depths = hull.at(eye + distances[:, None, None] * rays)
        deepest, least = depths.max(0), -min(slack, 1.5 * hull.grid.step)
        valid[number], near[number] = deepest > least, deepest > -0.95 * BAND * hull.grid.step
        inside = depths > np.where(valid[number], least, deepest - slack / 4)
        first, last = inside.argmax(0), SAMPLES - 1 - inside[::-1].argmax(0)
        ends[:, number] = eye + distances[[first, last], None] * rays
    return Touches(ends, valid, near)
