"""A class that was taught on several resting sides may lie on any other, and then its views are seen rolled."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import rigid, rotation_between
from vidrec_ros.recognition.detection.alternatives import best_of, distinct, starts_of
from vidrec_ros.recognition.detection.fitting import fitted_afresh, looked_at
from vidrec_ros.recognition.detection.matching import Look, match
from vidrec_ros.recognition.detection.turns import print_vouches
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import FUTILE, PoseHypothesis
from vidrec_ros.virtual_camera import VirtualCamera

ROLLS = np.radians([60, 120, 180, 240, 300])
FITTED, FINALISTS = 5, 3


def at_any_roll(gallery: Gallery, frame: Frame, virtual: VirtualCamera, upright: PoseHypothesis) -> PoseHypothesis:
    """The best fit to an upright crop, or a better one that the rolled crops suggest."""
    label = upright.label
    if len(gallery.classes[label].taught_ups) == 1 or print_vouches(gallery, upright) or upright.presence < FUTILE:
        return upright
    matches = [match(gallery, frame, virtual.moved(np.zeros(2), 1, roll), [label]) for roll in ROLLS]
    scored = [(found.placements[0].score * one.promise, one) for found in matches for one in starts_of(gallery, found)]
    starts = distinct(gallery, (one for _, one in sorted(scored, key=lambda pair: -pair[0])), [upright], FITTED)
    fits = [fitted_afresh(gallery, frame, start, upright.outline) for start in starts]
    hopeful = sorted(fits, key=lambda one: -one.texture - one.outline)[:FINALISTS]
    ranked = sorted([upright, *(looked_at(gallery, frame, one) for one in hopeful)], key=lambda one: -one.evidence)
    if tipped := _at_rest(gallery, frame, ranked[0]):
        ranked.append(looked_at(gallery, frame, fitted_afresh(gallery, frame, tipped)))
        ranked.sort(key=lambda one: -one.evidence)
    finalists = [replace(one, promise=1.0, rivals=()) for one in distinct(gallery, ranked, [], FINALISTS)]
    return best_of(gallery, frame, Look.at(gallery, frame, ranked[0].virtual), finalists)


def _at_rest(gallery: Gallery, frame: Frame, fitted: PoseHypothesis) -> PoseHypothesis | None:
    """Tipped onto the nearest resting pose. That is only a start, since the shape gives such a side roughly."""
    taught = gallery.classes[fitted.label]
    if frame.up is None or fitted.standing or not taught.resting_poses:
        return None
    up = frame.up @ fitted.pose[:3, :3]
    sides = (taught.symmetry.nearest_direction(pose[2, :3], up) for pose in taught.resting_poses)
    side = max(sides, key=lambda side: side @ up)
    return replace(fitted, pose=fitted.pose @ rigid(rotation_between(side, up)))
