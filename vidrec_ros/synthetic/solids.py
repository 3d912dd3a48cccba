"""Convex solids, each with an optional convex hole, and where rays meet them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import Array, Pose, unit
from vidrec_ros.synthetic.textures import hues_turned, softened

TILE = 128  # texels along each side of a solid's six pictures
# The directions of a picture's columns and rows, as seen from outside, for the sides +x, -x, +y, -y, +z and -z.
SIDE_AXES = np.array(
    [
        [(0, 1, 0), (0, 0, -1)],
        [(0, -1, 0), (0, 0, -1)],
        [(-1, 0, 0), (0, 0, -1)],
        [(1, 0, 0), (0, 0, -1)],
        [(0, 1, 0), (1, 0, 0)],
        [(0, -1, 0), (1, 0, 0)],
    ]
)


class Hull(NamedTuple):
    corners: Array  # (N, 3)
    planes: Array  # (F, 4): the inside is where plane @ (x, y, z, 1) is negative

    @classmethod
    def between(cls, first: Array, second: Array) -> Hull:
        """What joins two parallel convex outlines of (K, 3) corners."""
        corners = np.concatenate([first, second])
        sides = np.cross(np.roll(first, 1, 0) - first, second - first)
        end = np.cross(first[1] - first[0], first[2] - first[0])
        normals, on_plane = unit(np.vstack([sides, end, end])), corners[[*range(len(first)), 0, -1]]
        normals *= np.sign(np.sum(normals * (on_plane - corners.mean(0)), 1, keepdims=True))
        return cls(corners, np.column_stack([normals, -np.sum(normals * on_plane, 1)]))

    def shifted(self, by: Array) -> Hull:
        return Hull(
            self.corners + by, np.column_stack([self.planes[:, :3], self.planes[:, 3] - self.planes[:, :3] @ by])
        )


def prism(outline: Array, axis: int, start: float, end: float, taper: float = 1.0) -> Hull:
    """A convex outline of (K, 2) corners, drawn out along an axis and scaled by `taper` at the end."""
    middle = outline.mean(0)
    return Hull.between(
        np.insert(outline, axis, start, 1), np.insert(middle + (outline - middle) * taper, axis, end, 1)
    )


@dataclass(frozen=True, eq=False)
class Solid:
    hull: Hull
    pictures: Sequence[Array]  # one per side of its bounding box, in the order of SIDE_AXES
    hole: Hull | None = None

    def shifted(self, by: Array) -> Solid:
        return replace(self, hull=self.hull.shifted(by), hole=self.hole.shifted(by) if self.hole else None)

    @cached_property
    def atlas(self) -> Array:
        return np.vstack([softened(picture) for picture in self.pictures])

    @cached_property
    def normals(self) -> Array:
        """Of the hull's faces, then of the hole's."""
        return np.vstack([self.hull.planes[:, :3], *([-self.hole.planes[:, :3]] if self.hole else [])])

    @cached_property
    def texel_maps(self) -> Array:
        """(F, 2, 4): for each face, from a point to its place in the atlas. A hole shows the underside's picture."""
        low, high = self.hull.corners.min(0), self.hull.corners.max(0)
        sides = np.stack([self.normals, -self.normals], 2).reshape(-1, 6).argmax(1)
        linear = SIDE_AXES[sides] * (TILE - 1) / (high - low)
        offset = (TILE - 1) / 2 - linear @ ((low + high) / 2)
        sides[len(self.hull.planes) :] = 5
        offset[:, 1] += sides * TILE
        return np.dstack([linear, offset])

    def meet(self, solid_from_camera: Pose, rays: Array) -> tuple[Array, Array]:
        """The inverse depth (0 for a miss) and the face at which each of (3, N) rays first meets the solid."""
        enter, leave = _crossings(self.hull.planes @ solid_from_camera, rays)
        nearness, face = enter
        if self.hole:
            opening, (floor, floor_face) = _crossings(self.hole.planes @ solid_from_camera, rays)
            in_hole = (opening[0] > nearness) & (nearness > floor)
            nearness = np.where(in_hole, floor, nearness)
            face = np.where(in_hole, floor_face + len(self.hull.planes), face)
        return nearness * (nearness > np.maximum(leave[0], 0)), face


def _crossings(planes: Array, rays: Array) -> list[tuple[Array, Array]]:
    """Inverse depth and face where rays enter a hull, then where they leave it. Inverse depth is linear in a ray."""
    crossings = []
    for facing, extreme, none in ((planes[:, 3] > 0, np.min, np.inf), (planes[:, 3] < 0, np.max, 0)):
        nearness = (planes[facing, :3] / -planes[facing, 3:]).astype(np.float32) @ rays
        best = extreme(nearness, axis=0, initial=none)
        # Many times quicker than argmax along this axis.
        faces = (nearness == best) * np.flatnonzero(facing).astype(np.uint8)[:, None]
        crossings.append((np.minimum(best, 1e6), faces.max(0, initial=0)))
    return crossings


@dataclass(frozen=True, eq=False)
class Shape:
    """An object in its own frame: the origin at the centre of its bounding box, z up and x its front."""

    name: str
    solids: tuple[Solid, ...]
    size: Array  # (3,) metres

    @classmethod
    def centred(cls, name: str, *solids: Solid) -> Shape:
        corners = np.vstack([solid.hull.corners for solid in solids])
        low, high = corners.min(0), corners.max(0)
        return cls(name, tuple(solid.shifted(-(low + high) / 2) for solid in solids), high - low)

    @property
    def corners(self) -> Array:
        return np.vstack([solid.hull.corners for solid in self.solids])

    def recoloured(self, share: float) -> Shape:
        """The same shape and print, with its hues turned by this share of the colour wheel."""
        solids = (replace(one, pictures=[hues_turned(side, share) for side in one.pictures]) for one in self.solids)
        return replace(self, solids=tuple(solids))
