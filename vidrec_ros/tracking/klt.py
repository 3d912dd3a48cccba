"""FAST corners, followed by pyramidal KLT and replenished evenly."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.features.points import WorkingImage, describe_points, find_corners
from vidrec_ros.frame import Frame, Tracks
from vidrec_ros.geometry import Array
from vidrec_ros.settings import TrackerSettings

# Lengths are pixels of the working image.
KLT_WINDOW = 8  # OpenCV's vector code takes eight columns at once
KLT_LEVELS = 3
MAX_ROUND_TRIP = 0.5
MAX_RESIDUAL = 25  # grey levels between a point's old and new surroundings
SPACING = 5  # one point per cell of this size
REGION = 30  # regions of this size take turns to get a point
REPLENISH_EVERY = 4  # frames, or sooner once a fifth of the points is lost


class Tracker:
    def __init__(self, settings: TrackerSettings = TrackerSettings()) -> None:
        self.settings = settings
        self._next_id = 0
        self.reset()

    def reset(self) -> None:
        """End all trajectories. Their ids are not used again."""
        self._shape: tuple[int, ...] = ()
        self._previous = np.zeros((0, 0), np.uint8)
        self._ids, self._ages = np.zeros(0, np.int64), np.zeros(0, np.int32)
        self._points = np.zeros((0, 2), np.float32)
        self._since_replenished = self._replenished_to = 0

    def update(self, frame: Frame) -> Tracks:
        if frame.image.shape != self._shape:
            self.reset()
        working = WorkingImage(frame)
        image = working.grey
        if len(self._points):
            self._follow(image)
        self._since_replenished += 1
        if self._since_replenished >= REPLENISH_EVERY or len(self._points) <= 0.8 * self._replenished_to:
            self._replenish(image)
        self._shape, self._previous = frame.image.shape, image

        positions = working.to_source(self._points)
        name = self.settings.track_descriptor
        if name == "none":
            return Tracks(self._ids, positions, self._ages)
        return Tracks(self._ids, positions, self._ages, describe_points(name, frame, positions), name)

    def _follow(self, image: Array) -> None:
        moved, found, residual = _flow(self._previous, image, self._points)
        back, found_back, _ = _flow(image, self._previous, moved)
        returned = np.linalg.norm(back - self._points, axis=1) < MAX_ROUND_TRIP
        inside = ((moved >= 0) & (moved <= np.array(image.shape[::-1]) - 1)).all(1)
        self._points, self._ages = moved, self._ages + 1
        self._keep(found & found_back & returned & inside & (residual < MAX_RESIDUAL))

    def _replenish(self, image: Array) -> None:
        alive = len(self._points)
        points = np.vstack([self._points, find_corners(image)])

        # Older points come first, so they win their cell, and every tie for a place.
        spaced = np.flatnonzero(_turn_in_cell(points, SPACING) == 0)
        turns = _turn_in_cell(points[spaced], REGION) - 2 * (spaced < alive)
        chosen = np.sort(spaced[np.argsort(turns, kind="stable")[: self.settings.max_points]])

        self._keep(chosen[chosen < alive])
        added = len(chosen) - len(self._ids)
        self._points = points[chosen]
        self._ids = np.append(self._ids, self._next_id + np.arange(added))
        self._ages = np.append(self._ages, np.zeros(added, np.int32))
        self._next_id += added
        self._since_replenished, self._replenished_to = 0, len(chosen)

    def _keep(self, which: Array) -> None:
        self._ids, self._points, self._ages = self._ids[which], self._points[which], self._ages[which]


def _flow(source: Array, target: Array, points: Array) -> tuple[Array, Array, Array]:
    moved, found, residual = cv2.calcOpticalFlowPyrLK(
        source,
        target,
        points,
        None,
        winSize=(KLT_WINDOW, KLT_WINDOW),
        maxLevel=KLT_LEVELS,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03),
    )
    return moved, found.ravel() == 1, residual.ravel()


def _turn_in_cell(points: Array, size: int) -> Array:
    """For each point, how many earlier ones share its cell of a square grid."""
    cells = (points // size).astype(np.int64) @ (1, 1 << 20)
    order = np.argsort(cells, kind="stable")
    turns = np.empty(len(points), np.int64)
    turns[order] = np.arange(len(points)) - np.searchsorted(cells[order], cells[order])
    return turns
