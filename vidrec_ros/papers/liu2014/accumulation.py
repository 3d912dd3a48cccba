"""The class of one object, frame by frame."""

from __future__ import annotations

from collections import deque

import numpy as np

from vidrec_ros.geometry import Array
from vidrec_ros.papers.liu2014.clips import Points
from vidrec_ros.papers.liu2014.matcher import Matcher, accumulate, set_methods

SET_INTERVAL = 5  # frames between runs of the set methods


class ClassAccumulator:
    def __init__(self, matcher: Matcher, length: int) -> None:
        self._matcher = matcher
        self._frames: deque[tuple[Points, Array, Array]] = deque(maxlen=length)
        self._interval = min(SET_INTERVAL, length)
        self._count = 0
        self._set_beliefs: list[Array] = []

    def update(self, points: Points) -> Array:
        """Each class's share of belief, given the object's points in a new frame."""
        matcher, method = self._matcher, self._matcher.settings.class_method
        bag = matcher.bag(points)
        self._frames.append((points, bag, matcher.frame_beliefs(bag)))
        clip, bags, beliefs = zip(*self._frames, strict=True)
        if method == "frames":
            return beliefs[-1]
        if self._count % self._interval == 0:
            self._set_beliefs = [
                matcher.set_beliefs(name, clip, np.array(bags)) for name in set_methods(matcher.settings)
            ]
        self._count += 1
        if len(self._set_beliefs) == 1:
            return self._set_beliefs[0]
        return np.mean([accumulate(np.array(beliefs)), *self._set_beliefs], 0)  # the sum rule
