"""From masks to a shape."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from vidrec_ros.geometry import Array, Pose, transform
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.depth.hollows import hollowed
from vidrec_ros.teaching.masks.outcome import Masks
from vidrec_ros.teaching.morphology import grown, resized
from vidrec_ros.teaching.shape.hull import Grid, Hull, carve, widened
from vidrec_ros.teaching.shape.painting import paint
from vidrec_ros.teaching.shape.symmetries import detect_symmetry
from vidrec_ros.teaching.shape.thin_parts import with_thin_parts, with_tips
from vidrec_ros.teaching.shape.trimming import trim

VOXELS = 70**3
MANY_VIEWS = (8, 20)  # from which on one, and two, may be outvoted
OPEN = 0.08  # of its diameter: by how much an extent may be in doubt, and still count as known


@dataclass(frozen=True, eq=False)
class Shape:
    mesh: Mesh
    symmetry: Symmetry
    open_extents: Array  # (N, 3): for each extent that is not known, a vector as long as the doubt
    filled_centroid: Array | None = None  # before depth carved it

    @property
    def centre(self) -> Array:
        """The point that its axes of symmetry pass through."""
        return self.mesh.centroid if self.filled_centroid is None else self.filled_centroid

    def reframed(self, new_from_old: Pose) -> Shape:
        extents = self.open_extents @ new_from_old[:3, :3].T
        centroid = None if self.filled_centroid is None else transform(new_from_old, self.filled_centroid)
        return Shape(self.mesh.reframed(new_from_old), self.symmetry.reframed(new_from_old), extents, centroid)


def hull_of(masks: Masks, grid: Grid) -> Hull | None:
    dissent = sum(len(masks.silhouettes) >= count for count in MANY_VIEWS)
    hull = carve(masks.silhouettes, grid, dissent, masks.fences)
    return hull and with_thin_parts(hull, masks.silhouettes)


def shape_of(masks: Masks) -> tuple[Hull, Shape] | None:
    """In the fixed frame. None if the masks have nothing in common."""
    if (rough := hull_of(masks, Grid.over(widened(masks.bounds, 0.06), VOXELS))) is None:
        return None
    trimmed, doubts = trim(rough, masks.silhouettes, masks.table)
    hull = with_tips(trimmed, rough, masks.silhouettes)
    open_extents = doubts[np.linalg.norm(doubts, axis=1) > OPEN * hull.diameter]
    painted = paint(hull, masks.silhouettes)
    symmetry = Symmetry() if len(open_extents) else detect_symmetry(painted, hull.grid.step)
    # Only now, since a hollow is carved unevenly: as far as the views happen to see into it.
    if (carved := hollowed(hull, masks.silhouettes)) is hull:
        return hull, Shape(painted.mesh, symmetry, open_extents)
    return carved, Shape(paint(carved, masks.silhouettes).mesh, symmetry, open_extents, painted.mesh.centroid)


def agreement(hull: Hull, silhouette: Silhouette, size: int = 128) -> float:
    """From 0 to 1: how well its outline fits a mask, but for the last two pixels and for what is hidden."""
    mask, hidden = resized(silhouette.mask, size), resized(silhouette.hidden, size)
    outline = hull.outline(silhouette.crop, size) & ~hidden
    apart = (mask & ~grown(outline, 2)) | (outline & ~grown(mask, 2))
    return float(1 - apart.sum() / (mask | outline).sum()) if mask.any() else 0.0


def share_beyond(hull: Hull, silhouette: Silhouette, size: int = 128) -> float:
    """The share of a mask that lies just outside its outline, but for the first two pixels. Further out is the room."""
    mask = resized(silhouette.mask, size)
    outline = hull.outline(silhouette.crop, size)
    beyond = mask & grown(outline, 8) & ~grown(outline, 2)
    return float(beyond.sum() / max(1, mask.sum()))
