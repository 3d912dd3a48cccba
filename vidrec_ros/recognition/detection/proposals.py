"""Where in a whole image a taught object may be: squares whose tokens are of one class, laid out like its views."""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.features.learned import PATCH
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box
from vidrec_ros.recognition.gallery import COARSE_DIMENSIONS, GRID, Gallery
from vidrec_ros.virtual_camera import MARGIN

TOKENS = 588  # over the image
SIZES = tuple(2.6 * 1.27 ** np.arange(10))  # of a square's side, in tokens
CELLS = GRID // 2
SQUARES = 60  # of each size, whose layout is compared
CLASSES = 10


class Proposal(NamedTuple):
    score: float
    label: int
    box: Box  # the square crop


@cache
def pooling(length: int, size: float) -> tuple[Array, Array, Array, Array]:
    """Along one axis: the squares' centres, and matrices that average their cells, middles and surroundings."""
    inset = min(size / 4, length / 2)
    centres = np.linspace(inset, length - inset, 1 + round((length - 2 * inset) / max(1, size / 6)))
    edges = centres[:, None] + size * np.linspace(-0.75, 0.75, CELLS + 3)
    cells = np.diff(np.clip(edges[..., None] - np.arange(length), 0, 1), axis=1).astype(np.float32) * CELLS / size
    return centres, cells[:, 1:-1], cells[:, 2:-2].sum(1), cells.sum(1)


def class_map(gallery: Gallery, tokens: Array) -> Array:
    """(classes, rows, columns): by how much a token is more like a class than like the others and the background."""
    alike = gallery.likeness(tokens.reshape(-1, tokens.shape[2]))
    second, first = np.partition(alike, -2, 0)[-2:]
    rival = np.where(alike == first, second, first)
    return np.maximum(alike - (rival + alike[-1]) / 2 + 0.03, 0)[:-1].reshape(-1, *tokens.shape[:2])


def extent(heat: Array, x: float, y: float, size: float) -> Box | None:
    """The box of the class's tokens that adjoin a square's middle. The best square on a long object is a part of it."""
    smooth, column, row = cv2.blur(heat, (3, 3)) + heat, min(int(x), heat.shape[1] - 1), min(int(y), len(heat) - 1)
    middle = cv2.getRectSubPix(smooth, (round(size / 2),) * 2, (x - 0.5, y - 0.5))
    _, regions, stats, _ = cv2.connectedComponentsWithStats(
        (smooth > 0.4 * middle.max()).view(np.uint8), connectivity=4
    )
    return Box(*stats[regions[row, column], :4].tolist()) if regions[row, column] else None


def propose(gallery: Gallery, frame: Frame, taken: Array, count: int) -> list[Proposal]:
    """The best first. `taken` is a small mask of the image's parts that other objects already explain."""
    height, width = frame.image.shape[:2]
    columns = max(4, min(round(math.sqrt(TOKENS * width / height)), TOKENS // 4))
    rows = max(4, round(TOKENS / columns))
    tokens = gallery.describe(cv2.resize(frame.image, (columns * PATCH, rows * PATCH), interpolation=cv2.INTER_AREA))
    tokens *= 1 - cv2.resize(taken, (columns, rows), interpolation=cv2.INTER_AREA)[..., None]
    heat = class_map(gallery, tokens) * tokens.any(2)
    labels = np.argsort(-(heat**3).sum((1, 2)))[:CLASSES]
    heat, prototypes = heat[labels], gallery.prototypes[labels]
    # What the whole image has in common, such as a table, says nothing about a layout.
    coarse = tokens[..., :COARSE_DIMENSIONS]
    coarse = coarse - coarse.mean((0, 1)) * tokens.any(2, keepdims=True)

    found = []
    for size in SIZES:
        (ys, down, *tall), (xs, across, *wide) = pooling(rows, size), pooling(columns, size)
        square = down.sum(1) @ heat @ across.sum(1).T
        middle, surrounded = (vertical @ heat @ horizontal.T for vertical, horizontal in zip(tall, wide, strict=True))
        contrast = ((square + middle - 1.5 * (surrounded - square)) / 20).reshape(len(labels), -1)
        best = np.argsort(-contrast.max(0))[:SQUARES]
        row, column = np.divmod(best, len(xs))
        bands = (down.reshape(-1, rows) @ coarse.reshape(rows, -1)).reshape(len(ys), CELLS, columns, -1)
        layouts = (across[column, None] @ bands[row]).reshape(len(best), -1)
        alike = (prototypes.reshape(-1, layouts.shape[1]) @ layouts.T).reshape(len(labels), -1, len(best)).max(1)
        scores = (alike / CELLS + contrast[:, best]) * math.sqrt(size)
        found.append(np.c_[scores.max(0), labels[scores.argmax(0)], xs[column], ys[row], np.full(len(best), size)])

    proposals, left, scale = list[Proposal](), np.vstack(found), np.array([width / columns, height / rows])
    while len(left) and len(proposals) < count:
        score, label, x, y, size = left[left[:, 0].argmax()]
        proposals.append(Proposal(score, int(label), Box(*(np.array([x, y]) - size / 2) * scale, *size * scale)))
        if (
            len(proposals) < 6
            and (whole := extent(heat[labels == label][0], x, y, size))
            and max(whole[2:]) > 1.1 * size
        ):
            side = MARGIN * max(whole[2:])
            proposals.append(Proposal(0.95 * score, int(label), Box(*(whole.centre - side / 2) * scale, *side * scale)))
        near = np.hypot(left[:, 2] - x, left[:, 3] - y) < 0.35 * np.maximum(size, left[:, 4])
        left = left[~(near & (np.abs(np.log(left[:, 4] / size)) < 0.6))]
    return proposals
