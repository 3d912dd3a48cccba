"""Fit a class's geometry to a frame, and weigh the result."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import UP, Pose, rigid, rotation_between
from vidrec_ros.recognition.detection.evidence import FUTILE, of_fit
from vidrec_ros.recognition.detection.matching import in_place
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.refinement.optimiser import settle

STANDING, FALLEN = math.radians(5), math.radians(65)  # tilts; in between, standing is tried as well
NEIGHBOURS = 8


def refined(gallery: Gallery, frame: Frame, start: PoseHypothesis, rough: bool = False) -> PoseHypothesis:
    templates = gallery.templates(start.label)
    usable = gallery.is_exact(start.label) | (templates.recordings == start.view.recording)
    up = frame.up if start.standing else None
    view, fit = settle(frame, start.pose, templates.views, templates.directions * usable[:, None], rough, up)
    standing = _tilt(frame, fit.pose) < STANDING
    return weighed(gallery, frame, replace(start, view=view, pose=fit.pose, fit=fit, standing=standing))


def fitted_afresh(gallery: Gallery, frame: Frame, start: PoseHypothesis) -> PoseHypothesis:
    """Shading alone can tilt a plain object's pose, so the pose in which it stands as taught is tried too."""
    free = refined(gallery, frame, replace(start, standing=False, alternatives=()), rough=True)
    if frame.up is None or free.evidence < FUTILE or _tilt(frame, free.pose) > FALLEN:
        return free
    righted = free.pose @ rigid(rotation_between(UP, frame.up @ free.pose[:3, :3]))
    standing = refined(gallery, frame, replace(free, pose=righted, standing=True), rough=not free.standing)
    return standing if free.standing or standing.evidence > free.evidence else free


def looked_at(gallery: Gallery, frame: Frame, hypothesis: PoseHypothesis) -> PoseHypothesis:
    """With its appearance measured anew, at the refined pose."""
    found = in_place(gallery, frame, hypothesis.virtual, hypothesis.label)
    near = np.argsort(-(found.templates.directions @ hypothesis.view.viewpoint.direction))[:NEIGHBOURS]
    appearance = max(found.templates.appearance(found.tokens, view) for view in near)
    return weighed(gallery, frame, replace(hypothesis, appearance=appearance))


def _tilt(frame: Frame, pose: Pose) -> float:
    """Of the object's z axis from TF's up; without TF, a half turn."""
    return math.pi if frame.up is None else math.acos(np.clip(frame.up @ pose[:3, 2], -1, 1))


def weighed(gallery: Gallery, frame: Frame, hypothesis: PoseHypothesis) -> PoseHypothesis:
    assert hypothesis.fit is not None
    typical, fallen = gallery.typical_texture[hypothesis.label], frame.up is not None and not hypothesis.standing
    return replace(hypothesis, evidence=of_fit(hypothesis.fit, hypothesis.appearance, typical, fallen))
