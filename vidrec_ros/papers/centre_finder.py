"""The paper preset's finder: the object is in a hinted box, or else near the image's centre.

Both papers take the box as given. Here it is the one whose coarse gradients best match a taught view's.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, product
from typing import NamedTuple

import numpy as np

from vidrec_ros.features.outlines import Outlines
from vidrec_ros.frame import Frame, ObjectPose, Tracks
from vidrec_ros.geometry import Array, Box, unit
from vidrec_ros.objects.model import Model
from vidrec_ros.settings import RecognizerSettings

SEARCH_PARTS = 6  # In a video each frame tries one part of the boxes, so that no frame is slow.
FORGET_AFTER = 15  # frames without evidence, after which an object gets a new track_id
ASPECT_PENALTY = 0.3  # score lost per squared log of the ratio between a box's and a view's shape
HINT_PENALTY = 1.0  # score lost per squared share of its size by which a hint's sides are moved
SEARCH_STARTS = 4
# Centres and sizes as shares of the image's shorter side, and log aspect ratios.
OFFSETS, SIZES, ASPECTS = np.linspace(-0.2, 0.2, 7), np.geomspace(0.16, 0.85, 8), np.linspace(-0.9, 0.9, 4)
GRID = np.array(list(product(OFFSETS, OFFSETS, SIZES, ASPECTS))).T
# Moves of a box's left, top, right and bottom: none, each alone, and opposite sides together.
_SIDES = np.vstack([np.eye(4), [[1, 0, 1, 0], [0, 1, 0, 1], [-1, -1, 1, 1]]])
MOVES = np.vstack([np.zeros(4), _SIDES, -_SIDES])


class CentreMatch(NamedTuple):
    score: float
    box: Box
    label: int


@dataclass(frozen=True, eq=False)
class CentreTemplates:
    """Every class's views, in a space in which arbitrary boxes scatter evenly about zero."""

    mean: Array  # (D,)
    whitening: Array  # (D, d)
    views: Array  # (N, d) unit vectors
    aspects: Array  # (N,) log of width over height
    labels: Array  # (N,)
    threshold: Array  # the score that is evidence for an object

    def scores(self, outlines: Outlines, boxes: Array) -> Array:
        """(boxes, views)."""
        cosines = unit((outlines.describe(boxes) - self.mean) @ self.whitening) @ self.views.T
        unlike = np.log(boxes[:, 2:3] / boxes[:, 3:], dtype=np.float32) - self.aspects
        return cosines - ASPECT_PENALTY * unlike * unlike

    def search(self, outlines: Outlines, bounds: Box, part: int | None = None) -> CentreMatch:
        x, y, size, aspect = GRID
        shorter = min(bounds.width, bounds.height)
        sizes = shorter * size[:, None] * np.exp(np.outer(aspect, (0.5, -0.5)))
        boxes = np.c_[bounds.centre + shorter * np.c_[x, y] - sizes / 2, sizes]
        boxes = boxes[(np.abs(np.c_[x, y]) * shorter < sizes / 2).all(1)]  # It must cover the centre.
        boxes, starts = (boxes, SEARCH_STARTS) if part is None else (boxes[part::SEARCH_PARTS], 1)
        best = np.argsort(-self.scores(outlines, boxes).max(1))[:starts]
        return max(self.adjust(outlines, Box(*box)) for box in boxes[best])

    def adjust(self, outlines: Outlines, start: Box, stiffness: float = 0.0) -> CentreMatch:
        """Climb to the best box nearby."""
        size = np.tile(start[2:], 2)
        origin = sides = np.array([start.x, start.y, start.x + start.width, start.y + start.height])
        for step in (0.08, 0.04, 0.02):
            for _ in range(3):
                moved = sides + MOVES * step * np.tile(sides[2:] - sides[:2], 2)
                boxes = np.c_[moved[:, :2], moved[:, 2:] - moved[:, :2]]
                scores = self.scores(outlines, boxes)
                move = np.argmax(scores.max(1) - stiffness * (((moved - origin) / size) ** 2).sum(1))
                sides = moved[move]
                if move == 0:
                    break
        return CentreMatch(
            float(scores[move].max()), Box(*boxes[move].tolist()), int(self.labels[scores[move].argmax()])
        )


class CentreFinder:
    def __init__(self, model: Model, settings: RecognizerSettings) -> None:
        self._templates = CentreTemplates(**model.shared["centre"])
        self._names = [taught.name for taught in model.classes]
        self._alone = settings.window == 1
        self.reset()

    def reset(self) -> None:
        self._ids = count()
        self._last: list[ObjectPose] = []
        self._searches = self._unseen = 0

    def update(self, frame: Frame, tracks: Tracks, hints: Sequence[Box]) -> list[ObjectPose]:
        outlines = Outlines(frame.grey)
        hints = [hint for hint in hints if hint.intersection(frame.bounds).area >= 1]
        if hints:
            matches = [self._templates.adjust(outlines, hint, HINT_PENALTY) for hint in hints]
        else:
            matches = self._near_centre(outlines, frame.bounds)
        objects = [self._identify(match, frame.bounds) for match in matches]
        self._unseen = 0 if objects else self._unseen + 1
        if objects or self._unseen > FORGET_AFTER:
            self._last = objects
        return objects

    def _near_centre(self, outlines: Outlines, bounds: Box) -> list[CentreMatch]:
        matches = [] if self._alone else [self._templates.adjust(outlines, last.box) for last in self._last[:1]]
        whole = self._alone or self._searches == 0
        matches.append(self._templates.search(outlines, bounds, None if whole else self._searches % SEARCH_PARTS))
        self._searches += 1
        return [match for match in sorted(matches)[-1:] if match.score >= self._templates.threshold]

    def _identify(self, match: CentreMatch, bounds: Box) -> ObjectPose:
        """It takes over the id of the earlier object that it overlaps most."""
        evidence = match.score - float(self._templates.threshold)
        confidence = float(1 / (1 + np.exp(-20 * evidence)))
        found = ObjectPose(-1, self._names[match.label], confidence, match.box.intersection(bounds), evidence >= 0)
        earlier = max(self._last, key=lambda last: last.box.iou(found.box), default=None)
        if earlier is None or earlier.box.iou(found.box) < 0.3:
            return replace(found, track_id=next(self._ids))
        self._last = [last for last in self._last if last is not earlier]
        return replace(found, track_id=earlier.track_id)
