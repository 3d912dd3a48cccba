"""Find where a mask lacks a part of the object, be it hidden there or missed.

A mask may carve away what no other needs. Where it would leave other masks showing something that is not there, and
these outnumber it, it is the one that is wrong.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from vidrec_ros.features.colours import COARSE
from vidrec_ros.geometry import Array
from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.morphology import grown, opened
from vidrec_ros.teaching.shape.hull import Grid

VOXELS = 48**3
MOST_DISSENT, LITTLE_DISSENT = 0.5, 0.2  # shares of the views
MIN_LEAD = 2  # views
SLACK = 0.7  # voxels by which masks may differ, through noise alone
MIN_NEEDED = 0.2  # the share of a gap in a mask that others must need, for all of it to count as hidden


def with_hidden_parts(silhouettes: Sequence[Silhouette], bounds: Array) -> list[Silhouette]:
    grid = Grid.over(bounds, VOXELS)
    points, dissent = grid.points, np.zeros(len(grid.points), np.int16)
    for one in silhouettes:
        slack = SLACK * grid.step / one.crop.pixel_at(grid.middle, len(one.mask))
        dissent += one.crop.read(one.clearance < -slack, points)
        if len(keep := np.flatnonzero(dissent <= MOST_DISSENT * len(silhouettes))) < 0.8 * len(points):
            points, dissent = points[keep], dissent[keep]

    # Along each ray of its mask, a view demands the voxels that the fewest others object to.
    demand = np.zeros(len(points), np.int16)
    for one in silhouettes:
        size = _cells_across(one, grid)
        cells = one.crop.cells(points, size)[0]
        least = np.full((size + 2) ** 2, len(silhouettes), np.int16)
        np.minimum.at(least, cells, dissent)
        demand += (dissent == least[cells]) & one.crop.read(one.mask, points)
    needed = points[(dissent > 0) & (demand >= MIN_LEAD + 1.5 * dissent)]
    likely = points[dissent <= LITTLE_DISSENT * len(silhouettes)]
    return [replace(one, hidden=one.hidden | _lacking(one, grid, needed, likely)) for one in silhouettes]


def in_front(image: Array, outline: Array, colours: Array) -> Array:
    """Where something stands in front: colours that the object lacks, and that go on beside it."""
    bins = COARSE.bins(image)
    other = COARSE.density(bins[~grown(outline, 2)])
    foreign = cv2.blur((other / (other + 4 * colours))[bins], (3, 3)) > 0.6
    return opened(foreign & outline, 2)


def _cells_across(silhouette: Silhouette, grid: Grid) -> int:
    """Of the finest grid over the crop that voxels fill without gaps."""
    return max(4, int(silhouette.crop.pixel_at(grid.middle, 1) / (1.1 * grid.step)))


def _lacking(silhouette: Silhouette, grid: Grid, needed: Array, likely: Array) -> Array:
    size, cells = len(silhouette.mask), _cells_across(silhouette, grid)
    cell = max(1, round(size / cells))

    def beyond_mask(points: Array) -> Array:
        covered = silhouette.crop.covered(points, cells).astype(np.float32)
        return (cv2.resize(covered, (size, size)) > 0.4) & (silhouette.clearance < -cell)

    missed = beyond_mask(needed)
    count, gaps = cv2.connectedComponents(opened(beyond_mask(likely), cell).view(np.uint8))
    shares = np.bincount(gaps[missed], minlength=count) / np.maximum(1, np.bincount(gaps.ravel()))
    lacking = missed | ((shares > MIN_NEEDED)[gaps] & (gaps > 0))
    return grown(lacking, cell) & ~silhouette.mask
