"""Take the table out of the masks.

A shadow lies still, so all views agree on it, and carving leaves it as a low mound. Unlike a thin part of the object,
it has the table's colour and grain.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy import ndimage

from vidrec_ros.features.colours import COARSE
from vidrec_ros.geometry import Array, unit
from vidrec_ros.teaching.crops import SIZE, PosedCrop, Silhouette
from vidrec_ros.teaching.masks.plan import Plan
from vidrec_ros.teaching.morphology import depth_inside, grown, opened
from vidrec_ros.teaching.shape.hull import Grid, Hull, carve
from vidrec_ros.teaching.shape.table import grain_agreement
from vidrec_ros.teaching.work import Work
from vidrec_ros.virtual_camera import MAP_STEP, cell_centres

PLAN = 160  # pixels along the side of the view from above
STEEPEST, HIGHEST = 2.5, 0.35  # of a mound: its slope, and its share of the whole height
SAME_GRAIN = 0.15
SAME_COLOUR = 16  # levels
RARE = 0.02  # a share of the object


def without_table(silhouettes: list[Silhouette], grid: Grid, table: float | None, work: Work) -> list[Silhouette]:
    # With much dissent, since only some of the masks may have the shadow.
    if table is None or (hull := carve(silhouettes, grid, len(silhouettes) // 5)) is None:
        return silhouettes
    ground = Ground.beneath(hull, table, silhouettes)
    if not (shadow := ground.bare & ground.footprint).any():
        return silhouettes
    shade = np.median(ground.picture[shadow], 0)
    telling = _share_coloured(shade, hull, silhouettes) < RARE
    return work.map(lambda one: ground.cleared(one, shade if telling else None), silhouettes)


def may_be_shadow(beside: Array) -> Array:
    """For each coarse bin, whether a shadow may turn these (N, 3) colours into it. It often lacks the light's tint."""
    greyed = (beside / 2 + beside.mean(1, keepdims=True) / 2).astype(np.uint8)
    density = COARSE.shaded_density(np.vstack([beside, greyed]))
    return density > 1 / len(density)


def _coloured(colour: Array, crop: PosedCrop) -> Array:
    return np.abs(cv2.blur(crop.image, (3, 3)) - colour.astype(np.float32)).max(2) < SAME_COLOUR


def _share_coloured(colour: Array, hull: Hull, silhouettes: Sequence[Silhouette]) -> float:
    """Of the hull's top, which is surely the object."""
    upper = hull.sparse[hull.sparse[:, 2] > hull.bounds[:, 2] @ (0.3, 0.7)]
    shares = [one.crop.read(_coloured(colour, one.crop) & grown(one.mask, -3), upper).mean() for one in silhouettes]
    return float(np.median(shares))


@dataclass(frozen=True, eq=False)
class Ground:
    """The table beneath a hull, from above."""

    plan: Plan
    picture: Array  # (PLAN, PLAN, 3)
    footprint: Array  # of the hull
    bare: Array  # the part of the footprint that is nothing but table
    standing: Array  # (N, 3) points of the hull, above what is plainly not the table

    @classmethod
    def beneath(cls, hull: Hull, height: float, silhouettes: Sequence[Silhouette]) -> Ground:
        keyframes = [one.crop.keyframe for one in silhouettes]
        centre, reach = np.append(hull.bounds.mean(0)[:2], height), 0.7 * float(np.ptp(hull.bounds, axis=0)[:2].max())
        plan, pixel = Plan(centre, reach, PLAN), 2 * reach / PLAN
        rises = np.sort(unit(np.array([keyframe.eye for keyframe in keyframes]) - centre)[:, 2])
        # Steep views, since in the others the object hides much of the table.
        steep = sorted(keyframes, key=lambda keyframe: -unit(keyframe.eye - centre)[2])[:12]
        picture = plan.picture(steep).astype(np.uint8)

        tops = np.full((PLAN, PLAN), -1, np.float32)
        column, row = ((hull.points - centre)[:, :2] / pixel + PLAN / 2).astype(int).clip(0, PLAN - 1).T
        np.maximum.at(tops, (row, column), hull.points[:, 2] - np.float32(height))
        patch = np.ones((1 + 2 * math.ceil(0.6 * hull.grid.step / pixel),) * 2)
        tops = cv2.morphologyEx(tops, cv2.MORPH_CLOSE, patch)
        footprint = tops > -1
        # The mound's slope is that of the lowest views.
        slope = math.tan(math.asin(np.clip(rises[len(rises) // 4], 0.1, 0.8)))
        shallow = footprint & (tops < HIGHEST * tops.max())  # or all of a flat object would pass for a mound
        low = shallow & (tops < 1.5 * hull.grid.step + slope * pixel * depth_inside(footprint))

        beside, bins = picture[~grown(footprint, 2)], COARSE.bins(picture)
        table = COARSE.density(COARSE.bins(beside[None])[0]) + COARSE.shaded_density(beside)
        like_table = table > 0.3 * COARSE.density(bins[footprint & ~low])
        like_table &= table > 20 / max(1, len(beside))
        # A flat metal part has a grain too, but the views agree on it a little higher up.
        level, *raised = (
            cv2.blur(grain_agreement(keyframes, plan.points[:, :2], height + voxels * hull.grid.step, PLAN), (5, 5))
            for voxels in (0, 1.5, 3)
        )
        on_table = level > np.max(raised, 0)
        grain = on_table & (level > SAME_GRAIN)
        bare = opened(low & like_table[bins] & grain, 1)
        own = ~like_table[bins] & ~on_table
        if bare.any():  # against the object's side, the mound is steeper
            alike = np.abs(picture - np.median(picture[bare], 0)).max(2) < SAME_COLOUR
            sloping = tops < 1.5 * hull.grid.step + STEEPEST * pixel * depth_inside(footprint)
            bare = ndimage.binary_propagation(bare, mask=bare | (footprint & alike & sloping & on_table))
            bare = grown(bare, 2) & ~own
        above_own = opened(own, 2)[row, column]
        return cls(plan, picture, footprint, bare, hull.points[above_own])

    @property
    def bare_share(self) -> float:
        return float(np.sum(self.bare & self.footprint) / max(1, self.footprint.sum()))

    def cleared(self, silhouette: Silhouette, shade: Array | None) -> Silhouette:
        """Without the pixels that show the bare table. A `shade` that the object lacks is followed in beneath it."""
        crop, cells = silhouette.crop, SIZE // MAP_STEP
        landing = self.plan.landing(crop.keyframe.eye, crop.rays(cell_centres(cells)))
        places = cv2.resize(self.plan.pixels(landing).reshape(cells, cells, 2), (SIZE, SIZE))
        bare = cv2.remap(self.bare.view(np.uint8), places, None, cv2.INTER_NEAREST) > 0
        expected = cv2.remap(self.picture, places, None, cv2.INTER_LINEAR)
        same = cv2.absdiff(cv2.blur(expected, (3, 3)), cv2.blur(crop.image, (3, 3))).max(2) < SAME_COLOUR
        # A part of the object may hide the table, and have its colour by chance.
        in_front = grown(grown(crop.covered(self.standing, SIZE), 3), -3)
        shown = bare & same & ~in_front
        if shade is not None:
            shaded = _coloured(shade, crop)
            shown |= ndimage.binary_propagation(bare & shaded, mask=shaded)
            bare |= grown(shown, 3)
        return replace(silhouette, mask=silhouette.mask & ~shown & (opened(silhouette.mask & ~shown, 2) | ~bare))
