"""Descriptors of an object's box, scaled to a square so that its shape tells nothing."""

from __future__ import annotations

from typing import TYPE_CHECKING

import cv2
import numpy as np

from vidrec_ros.features.colours import PLAIN
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box, unit

if TYPE_CHECKING:
    from vidrec_ros.features.learned import Network

SIDE = 96  # pixels across the square
CELLS = 8  # SIFT cells across it
PIXELS = 32  # across it, where the pixels are the descriptor
MARGIN = 0.08  # around the box, so that the object's outline is an edge


def describe_box(name: str, frame: Frame, box: Box, network: Network | None = None) -> Array:
    """One unit vector, by a name among `TeachSettings.representation`'s choices."""
    if name == "learned":
        assert network is not None
        return unit(network.describe_box(frame.image, box))
    square = crop(frame.grey, box, SIDE)
    if name in ("edges", "edge-sift"):
        square = _edges(square)
    if name in ("sift", "edge-sift"):
        return unit(dense_sift(square)[::2, ::2].ravel())
    pixels = cv2.resize(square, (PIXELS, PIXELS), interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    return unit(pixels - pixels.mean())


def crop(image: Array, box: Box, side: int) -> Array:
    """The box and its margin as a square. What lies outside the image repeats its border."""
    size = np.array([box.width, box.height]) * (1 + 2 * MARGIN)
    # Sample finely, then average: warping alone would alias a large box.
    fine = side * int(np.clip(np.ceil(size.max() / side / 1.5), 1, 4))
    step = size / fine
    to_source = np.c_[np.diag(step), box.centre - size / 2 + step / 2 - 0.5]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    square = cv2.warpAffine(image, to_source, (fine, fine), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(square, (side, side), interpolation=cv2.INTER_AREA)


def unlike_surroundings(image: Array, box: Box, positions: Array) -> Array:
    """For (N, 2) pixels in the box, 0 to 1: how much commoner the colours there are in the box than around it."""
    side, rim = 48, 8  # samples across the box with its surroundings, and across the latter
    step = np.array(box[2:]) / (side - 2 * rim)
    first = box[:2] - (rim - 0.5) * step - 0.5
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    square = cv2.warpAffine(image, np.c_[np.diag(step), first], (side, side), None, flags, cv2.BORDER_REPLICATE)
    colours, within = PLAIN.bins(square), np.pad(np.ones((side - 2 * rim,) * 2, bool), rim)
    inner, outer = (PLAIN.counts(colours[part]) / part.sum() for part in (within, ~within))
    shares = cv2.blur((inner / (inner + outer + 1e-9))[colours], (3, 3))
    columns, rows = np.clip(np.rint((positions - first) / step), 0, side - 1).astype(int).T
    return shares[rows, columns]


def orientation_channels(grey: Array, bins: int, *, signed: bool) -> Array:
    """(H, W, bins): each pixel's gradient magnitude, shared between the two nearest of `bins` directions."""
    magnitude, angle = cv2.cartToPolar(cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1))
    magnitude = magnitude.ravel()
    position = angle.ravel() * np.float32(bins / np.pi / (2 if signed else 1))
    below = np.floor(position)
    upper = magnitude * (position - below)
    wrapped, first, below = np.arange(2 * bins + 2) % bins, np.arange(grey.size) * bins, below.astype(np.intp)
    channels = np.zeros(grey.size * bins, np.float32)
    channels[first + wrapped[below]] = magnitude - upper
    channels[first + wrapped[below + 1]] = upper
    return channels.reshape(*grey.shape, bins)


def dense_sift(square: Array, cells: int = CELLS) -> Array:
    """(cells - 3, cells - 3, 128): upright SIFT at every position of a grid. Neighbours share their cells' sums."""
    side = len(square)
    share = np.maximum(1 - np.abs((np.arange(side) + 0.5) * cells / side - 0.5 - np.arange(cells)[:, None]), 0)
    share = share.astype(np.float32)
    rows = share @ orientation_channels(square, 8, signed=True).reshape(side, -1)
    sums = share @ rows.reshape(cells, side, 8)
    blocks = np.lib.stride_tricks.sliding_window_view(sums, (4, 4), (0, 1)).reshape(cells - 3, cells - 3, 128)
    return unit(np.minimum(unit(blocks), 0.2))


def _edges(square: Array) -> Array:
    stretched = cv2.normalize(cv2.GaussianBlur(square, (0, 0), 0.8), None, 0, 255, cv2.NORM_MINMAX)
    return cv2.GaussianBlur(cv2.Canny(stretched, 30, 80, L2gradient=True), (0, 0), 1.0)
