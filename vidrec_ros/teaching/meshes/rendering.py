"""A z-buffer for triangles, in NumPy, so that it needs no display."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import Array, unit
from vidrec_ros.teaching.crops import PosedCrop

BARE = 170  # the grey of a surface without colours
SEAM = 1e-6  # pixels by which triangles overlap, so that rounding leaves no gap


class Part(NamedTuple):
    """Triangles of one material."""

    vertices: Array  # (N, 3)
    faces: Array  # (F, 3)
    colours: Array  # (F, 3, 3) BGR at each corner
    texture: Array | None = None  # BGR, which takes their place
    uvs: Array | None = None  # (F, 3, 2)

    def colours_at(self, faces: Array, weights: Array) -> Array:
        if self.texture is None or self.uvs is None:
            return np.einsum("nc,nck->nk", weights, self.colours[faces])
        across, up = np.einsum("nc,nck->kn", weights, self.uvs[faces])
        height, width = self.texture.shape[:2]
        return self.texture[np.floor(-up * height).astype(int) % height, np.floor(across * width).astype(int) % width]


class Rendering(NamedTuple):
    """Square images."""

    depth: Array  # infinite beside the object
    colours: Array  # BGR, unlit
    normals: Array  # in the crop's frame, on the side of the camera

    @property
    def mask(self) -> Array:
        return np.isfinite(self.depth)


@dataclass(frozen=True, eq=False)
class Triangles:
    """They need not close, nor face one way."""

    vertices: Array  # (N, 3)
    faces: Array  # (F, 3), part after part
    parts: Sequence[Part]

    @classmethod
    def of(cls, parts: Sequence[Part]) -> Triangles:
        starts = np.cumsum([0, *(len(part.vertices) for part in parts[:-1])])
        faces = np.vstack([part.faces + start for part, start in zip(parts, starts, strict=True)])
        used, faces = np.unique(faces.ravel(), return_inverse=True)  # a stray vertex must not move the origin
        return cls(np.vstack([part.vertices for part in parts])[used], faces.reshape(-1, 3), parts)

    @property
    def bounds(self) -> Array:
        return np.array([self.vertices.min(0), self.vertices.max(0)])

    @cached_property
    def is_bare(self) -> bool:
        """One grey all over is what an exporter writes where it has no colour."""
        grey = self.parts[0].colours.flat[0]
        return all(part.texture is None and (part.colours == grey).all() for part in self.parts)

    @cached_property
    def _normals(self) -> Array:
        first, second, third = self.vertices[self.faces].swapaxes(0, 1)
        return unit(np.cross(second - first, third - first) * 1e6).astype(np.float32)

    @cached_property
    def _corners(self) -> Array:
        return np.ascontiguousarray(self.faces.T)

    def render(self, crop: PosedCrop, size: int) -> Rendering:
        """All of them must lie in front of the camera."""
        places, depths = crop.project(self.vertices)
        columns, rows = (places.T + 1) * (size / 2) - 0.5
        pixels, faces, weights = _fragments(columns.take(self._corners), rows.take(self._corners), size)

        # Inverse depth is linear in the image.
        weights /= depths.take(self._corners.take(faces, 1))
        nearness, nearest = weights.sum(0), np.zeros(size * size)
        np.maximum.at(nearest, pixels, nearness)
        shown = np.flatnonzero(nearness == nearest[pixels])
        pixels, faces, weights = pixels[shown], faces[shown], (weights[:, shown] / nearness[shown]).T

        normals = self._normals[faces] @ crop.crop_from_fixed[:3, :3].T
        image = np.zeros((size * size, 7), np.float32)
        image[:, 0] = np.inf
        facing = normals * np.copysign(1, -normals[:, 2:])
        image[pixels] = np.column_stack([1 / nearest[pixels], self._colours(faces, weights), facing])
        planes = image.reshape(size, size, -1)
        return Rendering(planes[..., 0].copy(), planes[..., 1:4], planes[..., 4:])

    def _colours(self, faces: Array, weights: Array) -> Array:
        """At (N,) ascending faces, with the (N, 3) weights of their corners."""
        if self.is_bare:
            return np.full((len(faces), 3), BARE)
        starts = np.cumsum([0, *(len(part.faces) for part in self.parts)])
        cuts = np.searchsorted(faces, starts[1:-1])
        pieces = zip(self.parts, starts, np.split(faces, cuts), np.split(weights, cuts), strict=False)
        return np.vstack([part.colours_at(own - start, shares) for part, start, own, shares in pieces])


def _fragments(x: Array, y: Array, size: int) -> tuple[Array, Array, Array]:
    """From the (3, F) pixel coordinates of corners: each covered pixel, its face, and its (3, N) corners' weights."""
    top, bottom = np.ceil(y.min(0)), np.floor(y.max(0))
    faces = np.flatnonzero((top <= bottom) & (np.ceil(x.min(0)) <= x.max(0)))
    x, y = x.take(faces, 1).astype(float), y.take(faces, 1).astype(float)

    # A corner's weight is linear in the image, and zero on the edge that faces it.
    (next_x, next_y), (last_x, last_y) = ((x[order], y[order]) for order in ([1, 2, 0], [2, 0, 1]))
    at_origin = next_x * last_y - last_x * next_y
    areas = at_origin.sum(0)
    edge_on = np.abs(areas) < 1e-9
    per_column, per_row, at_origin = np.array([next_y - last_y, last_x - next_x, at_origin]) / (areas + edge_on)

    owners, rows = _between(top[faces], np.where(edge_on, -1, bottom[faces]), size)
    slopes = per_column.take(owners, 1)
    at_start = per_row.take(owners, 1) * rows + at_origin.take(owners, 1)
    zeros = -at_start / np.where(slopes, slopes, 1)
    left, right = np.where(slopes > 0, zeros, -1).max(0), np.where(slopes < 0, zeros, size).min(0)
    spans, columns = _between(np.ceil(left - SEAM), np.floor(right + SEAM), size)
    weights = slopes.take(spans, 1) * columns + at_start.take(spans, 1)
    return rows[spans] * size + columns, faces[owners[spans]], weights


def _between(first: Array, last: Array, size: int) -> tuple[Array, Array]:
    """The whole numbers in each of these closed ranges that lie in the image, each after the index of its range."""
    first = first.clip(0, size).astype(int)
    counts = np.maximum(last.clip(-1, size - 1).astype(int) - first + 1, 0)
    owners = np.repeat(np.arange(len(first)), counts)
    return owners, np.arange(len(owners)) + (first + counts - np.cumsum(counts))[owners]
