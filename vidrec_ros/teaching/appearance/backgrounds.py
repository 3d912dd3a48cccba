"""Made-up surroundings for the taught views, so that the room in which they were taught counts for nothing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array
from vidrec_ros.objects.views import VIEW_SIZE, View
from vidrec_ros.recognition.gallery import to_crop_size
from vidrec_ros.teaching.appearance.photographs import real_clutter, relit, through_a_camera


def dull_colour(rng: np.random.Generator, chroma: float) -> Array:
    return np.clip(rng.uniform(30, 220) + rng.normal(0, chroma, 3), 0, 255)


def plain(rng: np.random.Generator, side: int) -> Array:
    """A surface of one colour, with some grain."""
    grains = [rng.normal(0, rng.uniform(0, 7), rng.integers(3, side // 2, 2)).astype(np.float32) for _ in range(3)]
    grain = np.sum([cv2.resize(plane, (side, side), interpolation=cv2.INTER_CUBIC) for plane in grains], 0)
    return np.clip(grain[..., None] + dull_colour(rng, 15), 0, 255).astype(np.uint8)


def clutter(rng: np.random.Generator, side: int) -> Array:
    """Overlapping shapes of all sizes, which have the statistics of photographs."""
    image, count = plain(rng, side), 60
    for radius in np.sort(side / 2 * 25 ** -rng.random(count))[::-1]:
        box = (rng.uniform(0, side, 2), (2 * radius, 2 * radius * rng.uniform(0.1, 1)), rng.uniform(0, 180))
        colour = dull_colour(rng, rng.choice([8, 20, 50])).tolist()
        if rng.random() < 0.5:
            cv2.ellipse(image, box, colour, -1)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), colour)
    return cv2.GaussianBlur(cv2.addWeighted(image, 1, plain(rng, side), 0.3, -38), (0, 0), rng.uniform(0.5, 1.5))


def blend(image: Array, mask: Array, ground: Array) -> Array:
    return cv2.blendLinear(image, ground, mask, 1 - mask)


def _softened(mask: Array) -> Array:
    return cv2.GaussianBlur(mask.astype(np.float32), (3, 3), 0.6)


def photographed(rng: np.random.Generator, view: View) -> Array:
    return through_a_camera(rng, blend(relit(rng, view), _softened(view.mask), real_clutter(rng, VIEW_SIZE)))


def as_seen(view: View) -> Frame:
    """A new image of the object from this view's camera would be no better than this."""
    if not view.rendered:
        return view.as_frame()
    rng = np.random.default_rng(view.frame)
    return replace(view.as_frame(), image=photographed(rng, view))


def renderings(rng: np.random.Generator, view: View) -> list[Array]:
    """The view on its own background, on a plain one, and in clutter.

    Its own is smeared sideways, or it would vote for an azimuth when the object is turned in the same room.
    """
    if view.rendered:
        return [to_crop_size(photographed(rng, view)) for _ in range(3)]
    image, mask = view.image, view.mask
    beside = 1.0001 - cv2.dilate(mask, np.ones((3, 3)))[..., None].astype(np.float32)
    own = np.repeat((image * beside).sum(1, keepdims=True) / beside.sum(1, keepdims=True), VIEW_SIZE, 1).astype(
        np.uint8
    )
    wide = cv2.blur(cv2.dilate(mask, np.ones((17, 17))).astype(np.float32), (9, 9))
    soft = _softened(mask)
    layers = [(wide, own), (soft, plain(rng, VIEW_SIZE)), (soft, clutter(rng, VIEW_SIZE))]
    return [to_crop_size(blend(image, *layer)) for layer in layers]


def shuffled(rng: np.random.Generator, views: Sequence[View], ground: Array) -> tuple[Array, Array]:
    """Four views at any roll, size and brightness on a square background, and their mask."""
    side, covered = len(ground), np.zeros(ground.shape[:2], np.float32)
    for quadrant in np.ndindex(2, 2):
        view, size = views[int(rng.integers(len(views)))], round(side * rng.uniform(0.2, 0.6))
        image = through_a_camera(rng, relit(rng, view)) if view.rendered else view.image
        layers = np.dstack([cv2.convertScaleAbs(image, alpha=rng.uniform(0.55, 1.25)), view.mask * 255])
        layers = cv2.resize(layers, (size, size), interpolation=cv2.INTER_AREA)
        move = cv2.getRotationMatrix2D((size / 2, size / 2), rng.uniform(0, 360), 1)
        move[:, 2] += (np.array(quadrant) + rng.uniform(0.35, 0.65, 2)) * side / 2 - size / 2
        layers = cv2.warpAffine(layers, move, (side, side))
        mask = layers[..., 3] / np.float32(255)
        ground, covered = blend(layers[..., :3].copy(), mask, ground), np.maximum(covered, mask)
    return ground, covered
