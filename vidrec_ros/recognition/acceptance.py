"""Which poses may move an arm. Every output takes its answer from here."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from vidrec_ros.frame import Frame, Lack, ObjectPose, Withheld
from vidrec_ros.geometry import Array
from vidrec_ros.settings import RecognizerSettings

DEVIATIONS = 2.5  # that must fit within what the gripper forgives
LEAST_CONFIDENCE = 0.9


def judged(found: ObjectPose, frame: Frame, settings: RecognizerSettings) -> ObjectPose:
    """Graspable, or else with the first reason why it is not."""
    objection = _incomplete(found, frame) or _contested(found, frame) or _imprecise(found, settings)
    return replace(found, withheld=objection)


def _incomplete(found: ObjectPose, frame: Frame) -> Withheld | None:
    if not found.accepted:
        return Withheld(Lack.NOT_SEEN, "it is only a guess")
    if found.pose is None and frame.camera is None:
        return Withheld(Lack.NO_METRIC_POSE, frame.doubt or "the camera has no calibration")
    if found.pose is None:
        return Withheld(Lack.NO_METRIC_POSE, "its class was taught without TF, or not from this side")
    if found.doubtful_class:
        return Withheld(Lack.NO_METRIC_POSE, "its taught shape is doubtful; `vidrec inspect` says what to record")
    return None


def _contested(found: ObjectPose, frame: Frame) -> Withheld | None:
    if contradiction := frame.doubt or found.contradiction:
        return Withheld(Lack.CONTRADICTED, contradiction)
    if found.second_class:
        return Withheld(Lack.AMBIGUOUS, f"it could also be the {found.second_class}; move the camera")
    if found.alternatives:
        return Withheld(Lack.AMBIGUOUS, "several poses fit this view; look from another side")
    if found.confidence < LEAST_CONFIDENCE:
        return Withheld(Lack.AMBIGUOUS, "no pose fits this view well; look from another side")
    return None


def _imprecise(found: ObjectPose, settings: RecognizerSettings) -> Withheld | None:
    if found.distance_uncertain:
        return Withheld(Lack.NO_METRIC_POSE, "its size is not yet known; move the camera, or set support_plane")
    if found.covariance is None or not found.measured:
        return Withheld(Lack.UNCERTAIN, "its pose was not measured in this frame")
    if (millimetres := 1000 * _reach(found.covariance[:3, :3])) > settings.grasp_tolerance_mm:
        return Withheld(Lack.UNCERTAIN, f"it may be {millimetres:.0f} mm off; come closer, and hold still")
    if (degrees := math.degrees(_reach(found.covariance[3:, 3:]))) > settings.grasp_tolerance_deg:
        return Withheld(Lack.UNCERTAIN, f"it may be {degrees:.0f} degrees off; come closer, or look from another side")
    return None


def _reach(covariance: Array) -> float:
    """How far off it may be, in the direction that is least certain."""
    return DEVIATIONS * math.sqrt(np.linalg.eigvalsh(covariance)[-1])
