"""How far one frame's pose may be off. docs/benchmarks.md has how well this covers the real errors."""

from __future__ import annotations

import math

import numpy as np

from vidrec_ros.geometry import Array, Pose, unit
from vidrec_ros.recognition.hypothesis import PoseHypothesis

PIXEL_VARIANCE = 9.0  # of a measurement, allowing for the errors that neighbouring ones share
# Sideways and along the line of sight, as shares of the object's radius and distance; then the rotation.
BY_GEOMETRY = (0.02, 0.008, math.radians(0.6))
BY_APPEARANCE = (0.05, 0.05, math.radians(7))
AT_MOST = (0.3, 0.15, math.radians(15))


def _spread(hypothesis: PoseHypothesis, sideways: float, along: float, turn: float) -> Array:
    sight = hypothesis.pose[:3, 3] @ hypothesis.pose[:3, :3]
    covariance = np.diag(np.repeat([sideways * hypothesis.view.radius, turn], 3) ** 2)
    covariance[:3, :3] += along**2 * np.outer(sight, sight)
    return covariance


def covariance_of(hypothesis: PoseHypothesis) -> Array:
    """6x6, about the object's own axes."""
    if hypothesis.fit is None:
        return _spread(hypothesis, *BY_APPEARANCE)
    information = hypothesis.fit.information / PIXEL_VARIANCE + np.linalg.inv(_spread(hypothesis, *AT_MOST))
    return np.linalg.inv(information) + _spread(hypothesis, *BY_GEOMETRY)


def sideways_noise(hypothesis: PoseHypothesis) -> float:
    return (BY_GEOMETRY if hypothesis.fit else BY_APPEARANCE)[0] * hypothesis.view.radius


def in_camera(covariance: Array, pose: Pose, scale: float, deviation: float, stray: float) -> Array:
    """About the camera's axes and in metres, with the doubt about the object's scale and TF's disagreement."""
    turn = np.kron(np.diag([scale, 1]), pose[:3, :3])
    covariance = turn @ covariance @ turn.T
    sight = unit(pose[:3, 3]) * np.linalg.norm(pose[:3, 3]) * deviation
    covariance[:3, :3] += np.outer(sight, sight) + stray**2 * np.eye(3)
    covariance[3:, 3:] += (stray / np.linalg.norm(pose[:3, 3] * scale)) ** 2 * np.eye(3)
    return (covariance + covariance.T) / 2
