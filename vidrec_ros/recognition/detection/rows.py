"""Goods come packed in rows, whose heat runs together. So each object that is found suggests its neighbours."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import rigid
from vidrec_ros.recognition.detection.alternatives import best_of
from vidrec_ros.recognition.detection.fitting import refined
from vidrec_ros.recognition.detection.matching import Look
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.occupancy import collide

SIDES = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]])


def places_beside(gallery: Gallery, frame: Frame, found: PoseHypothesis) -> Iterator[PoseHypothesis]:
    """Copies that touch it on each side, and are turned as it is."""
    size = gallery.classes[found.label].size
    if size is None or not (found.fit and found.sure):
        return
    for side in SIDES:
        copy = replace(found, pose=found.pose @ rigid(np.eye(3), side * size), rivals=(), promise=1.0)
        if copy.is_within(frame):
            yield copy


def found_at(gallery: Gallery, frame: Frame, place: PoseHypothesis, beside: PoseHypothesis) -> PoseHypothesis | None:
    """Most places are empty, so the pixels are asked before the network is."""
    fitted = refined(gallery, frame, place)
    if not fitted.accepted or collide(frame, fitted, beside):
        return None
    return best_of(gallery, frame, Look.at(gallery, frame, fitted.virtual), [fitted])
