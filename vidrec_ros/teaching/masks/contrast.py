"""Which pixels are the object. All images of a recording are judged together, so each helps the others."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from vidrec_ros.features.colours import FINE, SHADOWS
from vidrec_ros.features.learned import PATCH, Network
from vidrec_ros.geometry import Array, unit
from vidrec_ros.teaching.morphology import grown, main_region, shrink

BORDER = 0.12  # the share of an image, from each edge, that is taken to be mostly background
OVERVIEW_PATCHES = 22
STILL = 12  # levels by which a pixel may change


def describe_patches(image: Array, network: Network | None) -> Array:
    """(rows, columns, D) unit vectors: tokens, or without a network a coarse colour histogram."""
    if network:
        return network.tokens(image)
    levels = np.maximum(0, 1 - np.abs(shrink(image, *np.array(image.shape[1::-1]) // 2)[..., None] / 51 - np.arange(6)))
    rows, columns, side = image.shape[0] // PATCH, image.shape[1] // PATCH, PATCH // 2
    blue, green, red = levels.astype(np.float32).reshape(rows, side, columns, side, 3, 6).transpose(4, 0, 2, 5, 1, 3)
    pairs = (blue[:, :, :, None] * green[:, :, None]).reshape(rows, columns, 36, -1)
    return unit(np.sqrt(pairs @ red.reshape(rows, columns, 6, -1).swapaxes(2, 3)).reshape(rows, columns, -1))


def turning_region(images: Sequence[Array]) -> Array | None:
    """Where the camera stands still, a small mask round all that moves. The rest is then known to be background."""
    change = np.ptp([shrink(image, 64, 48) for image in images], axis=0).max(-1)
    moving = main_region(grown(change > STILL, 2))
    if np.median(change) > STILL or not 0.01 < moving.mean() < 0.6:
        return None
    outline = cv2.convexHull(cv2.findNonZero(moving.view(np.uint8)))
    region = cv2.fillConvexPoly(np.zeros(moving.shape, np.uint8), outline, 1) > 0
    return region if region.mean() < 0.7 else None


def novelty(images: Sequence[Array], network: Network | None) -> Array:
    """(N, rows, columns): how unlike each patch is to anything near the images' edges, from 0 to about 1."""
    size = np.array(images[0].shape[1::-1])
    columns, rows = np.maximum(4, np.round(size * OVERVIEW_PATCHES / size.max())).astype(int)
    patches = np.array([describe_patches(shrink(image, columns * PATCH, rows * PATCH), network) for image in images])
    border = np.ones((rows, columns), bool)
    top, left = max(1, round(rows * BORDER)), max(1, round(columns * BORDER))
    border[top:-top, left:-left] = False
    if (turning := turning_region(images)) is not None:
        border = shrink(turning.astype(np.float32), columns, rows) == 0
    background = patches[:, border].reshape(-1, patches.shape[-1])
    # Several neighbours, because the object itself reaches the edge now and then.
    rank = max(1, len(background) // 150) + (0 if turning is None else len(images))
    nearest = np.array([np.partition(image @ background.T, -rank)[..., -rank] for image in patches])
    return 1 - nearest


def split(values: Array) -> float:
    """The value that best parts low from high (Otsu)."""
    top = max(float(values.max()), 1e-6)
    levels = np.clip(values * 255 / top, 0, 255).astype(np.uint8).reshape(-1, 1)
    return (cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] + 0.5) * top / 255


def log_odds(images: Array, patches: Array, inside: Array, outside: Array, purges: int = 0) -> Array:
    """(N, H, W) log odds of being the object, learnt from masks of pixels that probably are, and are not.

    The patches say what a region is and the colours say exactly where it ends.
    Each purge discounts the background's colours among the object's, for `inside` masks that are too wide.
    """
    count, rows, columns, _ = patches.shape
    height, width = images.shape[1:3]
    positive, negative = (
        np.array([shrink(mask.astype(np.float32), columns, rows) for mask in masks]).ravel()
        for masks in (inside, outside)
    )
    positive, negative = positive / max(positive.sum(), 1), negative / max(negative.sum(), 1)
    features = np.column_stack([patches.reshape(len(positive), -1), np.ones(len(positive), np.float32)])
    normal = (features.T * (positive + negative)) @ features + 2e-3 * np.eye(features.shape[1])
    coarse = features @ np.linalg.solve(normal, features.T @ (positive - negative)).astype(np.float32)
    regions = np.array([cv2.resize(plane, (width, height)) for plane in coarse.reshape(count, rows, columns)])

    bins = FINE.bins(images)
    object_colours = histogram(bins[inside & (regions > 0)])
    other_colours = histogram(bins[outside & (regions < 0.8)])
    for light in SHADOWS:
        shaded = FINE.bins((images[:, ::3, ::3] * np.float32(light)).astype(np.uint8))
        other_colours += 2 * (histogram(shaded[outside[:, ::3, ::3]]) - 3)
    for _ in range(purges):
        own, other = object_colours / object_colours.sum(), other_colours / other_colours.sum()
        object_colours = object_colours * own / (own + other) + 12
    colours = np.clip(np.log(object_colours / other_colours), -4 - purges / 2, 4)[bins]
    return 4 * (np.maximum(regions, -0.7) - 0.1) + np.array([cv2.GaussianBlur(plane, (0, 0), 0.8) for plane in colours])


def histogram(bins: Array) -> Array:
    from scipy.ndimage import gaussian_filter

    counts = gaussian_filter(FINE.counts(bins).reshape((FINE.side,) * 3).astype(np.float32), 0.5)
    return counts.ravel() + 3
