"""The colour of each point of a hull."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from vidrec_ros.geometry import Array, unit
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.morphology import grown
from vidrec_ros.teaching.shape.hull import Hull

DEPTH_SIZE = 96
FACING = 0.3  # the cosine from which a view counts
BLEED = 2.5  # pixels of the frame, over which the background tints an edge
UNSEEN = 128  # the grey of what no view shows


@dataclass(frozen=True, eq=False)
class Painted:
    mesh: Mesh
    seen: Array  # (N,) whether several views show the vertex
    flicker: Array  # (N,) how much its log brightness differs between them, as it does over a hollow


def paint(hull: Hull, silhouettes: Sequence[Silhouette]) -> Painted:
    vertices, faces = hull.surface
    bare = Mesh(vertices, faces.astype(np.min_scalar_type(len(vertices))), np.zeros((0, 3), np.uint8))
    normals, count = bare.normals, len(vertices)
    sums, squares, weights, views = np.zeros((count, 3)), np.zeros(count), np.zeros(count), np.zeros(count, int)
    for one in silhouettes:
        crop = one.crop
        facing = np.sum(normals * unit(crop.keyframe.eye - vertices), 1)
        tolerance = 2 * hull.grid.step + 5 * crop.pixel_at(hull.grid.middle, DEPTH_SIZE)
        in_front = crop.project(vertices)[1] < crop.read(hull.depth(crop, DEPTH_SIZE), vertices) + tolerance
        inner = grown(one.mask, -math.ceil(BLEED * max(1, crop.magnification)))
        shown = np.flatnonzero(in_front & (facing > FACING) & crop.read(inner, vertices))
        logs = np.log(np.column_stack([crop.read(plane, vertices[shown]) for plane in cv2.split(crop.image)]) + 1.0)
        weight = facing[shown] ** 4
        sums[shown] += weight[:, None] * logs
        squares[shown] += weight * logs.mean(1) ** 2
        weights[shown] += weight
        views[shown] += 1
    means = sums / (weights[:, None] + 1e-9)
    flicker = np.sqrt(np.maximum(squares / (weights + 1e-9) - means.mean(1) ** 2, 0))
    colours = np.where(views[:, None] > 0, np.exp(means) - 1, UNSEEN).round().clip(0, 255).astype(np.uint8)
    return Painted(replace(bare, colours=colours), views >= 2, flicker)
