"""A mesh's rendered view as a camera might show it: in other light, glossy, blurred and noisy.

What is fitted to these depends less on the renderer, and what is measured on them is no more than a photograph reaches.
"""

from __future__ import annotations

from functools import cache

import cv2
import numpy as np

from vidrec_ros.features.colours import resaturated
from vidrec_ros.geometry import Array, unit
from vidrec_ros.objects.views import DEPTH_SIZE, VIEW_SIZE, View

TOWARD_CAMERA, ABOVE = np.array([0.0, 0, -1]), np.array([0.0, -1, 0])
COARSEST = 45  # pixels across the crop


@cache
def _photographs() -> list[Array]:
    from skimage import data  # they are installed with it

    return [data.astronaut(), data.coffee(), *data.stereo_motorcycle()[:2]]


def real_clutter(rng: np.random.Generator, side: int) -> Array:
    """A piece of a photograph, turned and in other colours. Rendered views have nothing else that is real."""
    photograph = _photographs()[rng.integers(len(_photographs()))]
    length = min(*photograph.shape[:2], round(side * rng.uniform(0.6, 2.5)))
    top, left = (rng.integers(whole - length + 1) for whole in photograph.shape[:2])
    piece = np.rot90(photograph[top : top + length, left : left + length], int(rng.integers(4)))
    return cv2.resize(piece.take(rng.permutation(3), 2), (side, side), interpolation=cv2.INTER_AREA)


def relit(rng: np.random.Generator, view: View) -> Array:
    slopes = np.gradient(view.depth, 2 * view.radius / DEPTH_SIZE)[::-1]
    normals = unit(cv2.resize(np.dstack([*slopes, -np.ones_like(view.depth)]), (VIEW_SIZE, VIEW_SIZE)))
    lamp = unit(rng.normal(0, 0.7, 3) + 0.5 * (TOWARD_CAMERA + ABOVE))
    light = rng.lognormal(0, 0.3) * (1 + rng.uniform(0.2, 0.7) * (normals @ lamp - 0.3))
    highlight = rng.uniform(0, 150) * np.maximum(normals @ unit(lamp + TOWARD_CAMERA), 0) ** rng.uniform(30, 150)
    image = resaturated(view.image, rng.lognormal(0, 0.25)) * light[..., None] + highlight[..., None]
    return image.clip(0, 255).astype(np.uint8)


def through_a_camera(rng: np.random.Generator, image: Array) -> Array:
    side = int(rng.integers(COARSEST, VIEW_SIZE))
    small = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
    noisy = small + rng.normal(0, rng.uniform(1, 5), small.shape)
    return cv2.resize(noisy.clip(0, 255).astype(np.uint8), image.shape[1::-1])
