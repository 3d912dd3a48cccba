"""How likely a fitted pose is right, and how far it may be off.

tools/fit_uncertainty.py fits the figures in uncertainty.json.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Pose, unit
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.recognition.acceptance import DEVIATIONS
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.tracks.distance import Factor

Figures = Mapping[str, Mapping[str, float]]
FIGURES_FILE = Path(__file__).with_suffix(".json")
FITTED: dict[str, Figures] = json.loads(FIGURES_FILE.read_text())
QUALITIES = ("texture", "outline", "shown", "size", "closeness")
UNRIVALLED = 5.0  # a lead, in log odds, beyond which more says nothing
AT_MOST = (0.3, 0.15, math.radians(15))  # for what a fit does not constrain
LEANING = math.radians(2)  # of an object that seems to stand
SIDEWAYS_NOISE = (0.02, 0.05)  # shares of the radius that change from view to view: with a fit, and without
READOUT = 0.02  # seconds from a rolling shutter's first row to its last
_TURNS = np.diag([0.0, 0, 0, 1, 1, 1])


class Terms(NamedTuple):
    """What a pose's covariance is made of. Each may have leading axes, for many poses at once."""

    quality: Array  # in the order of QUALITIES
    information: Array  # 6x6, if every measurement were good to a pixel; zero without a fit
    sideways: Array  # 6x6: the covariance of a shift by the object's radius
    along: Array  # 6x6: of a shift by its distance, along the line of sight
    upright: Array  # 6x6: the information in knowing that it stands as it was taught, if it does

    def covariance(self, figures: Figures) -> Array:
        """About the object's own axes. Each deviation's logarithm is linear in the qualities."""
        variance = {name: np.exp(2 * self._weighed(weights))[..., None, None] for name, weights in figures.items()}
        shared = self._spread(variance["sideways"], variance["along"], variance["turn"])
        if "pixel" not in variance:
            return shared
        # All of a fit's measurements share some errors, such as the taught shape's. Others they average out.
        vague = np.linalg.inv(self._spread(*np.square(AT_MOST)))
        return shared + np.linalg.inv(self.information / variance["pixel"] + vague + self.upright)

    def _weighed(self, weights: Mapping[str, float]) -> Array:
        return self.quality @ [weights.get(name, 0.0) for name in QUALITIES] + weights["bias"]

    def _spread(self, sideways: Array, along: Array, turn: Array) -> Array:
        return sideways * self.sideways + along * self.along + turn * _TURNS


def terms_of(hypothesis: PoseHypothesis) -> Terms:
    sight = np.append(hypothesis.pose[:3, 3] @ hypothesis.pose[:3, :3], np.zeros(3))
    quality, information = np.zeros(len(QUALITIES)), np.zeros((6, 6))
    if (fit := hypothesis.fit) and (cues := hypothesis.cues):
        quality = np.array([cues.texture, cues.outline, cues.shown, cues.size, -math.log(fit.scatter)])
        information = fit.information
    sideways = hypothesis.view.radius**2 * (np.eye(6) - _TURNS)
    upright = _tilts(hypothesis) * hypothesis.standing / LEANING**2
    return Terms(quality, information, sideways, np.outer(sight, sight), upright)


def _tilts(hypothesis: PoseHypothesis) -> Array:
    upright = np.array([0, 0, 0, *hypothesis.side])
    return _TURNS - np.outer(upright, upright)


@lru_cache(4)  # for the window, and again for the confidence
def covariance_of(hypothesis: PoseHypothesis) -> Array:
    """6x6, about the object's own axes."""
    leaning = _tilts(hypothesis) * (hypothesis.lean / DEVIATIONS) ** 2
    return terms_of(hypothesis).covariance(FITTED["fitted" if hypothesis.fit else "unfitted"]) + leaning


class Grounds(NamedTuple):
    """For believing a pose that has won its comparisons. The evidence alone was fitted to the losers too."""

    evidence: float
    lead: float  # over the nearest rival
    standing: float  # 1 if TF's up says that it stands as it was taught

    @classmethod
    def of(cls, evidence: float, leads: Iterable[float], standing: bool) -> Grounds:
        return cls(evidence, min((*leads, UNRIVALLED)), float(standing))

    @property
    def log_odds(self) -> float:
        weights = FITTED["confidence"]["fitted"]
        return float(np.dot([weights[name] for name in self._fields], self) + weights["bias"])


def sideways_noise(hypothesis: PoseHypothesis) -> float:
    return SIDEWAYS_NOISE[hypothesis.fit is None] * hypothesis.view.radius


def but_for_round_axes(covariance: Array, symmetry: Symmetry) -> Array:
    """A turn about one of them is no error."""
    kept = np.eye(6)
    for axis in symmetry.round_axes:
        kept[3:, 3:] -= 0.95 * np.outer(axis, axis) @ kept[3:, 3:]
    return kept @ covariance @ kept.T


def in_camera(covariance: Array, pose: Pose) -> Array:
    turn = np.zeros((6, 6))
    turn[:3, :3] = turn[3:, 3:] = pose[:3, :3]
    return turn @ covariance @ turn.T


def of_motion(position: Array, velocity: Array, frame: Frame) -> Array:
    """A rolling shutter shows a moving object late, stretched and sheared, and nothing tells if the camera has one."""
    strain = READOUT * math.hypot(*velocity[:2]) / position[2] * frame.lens.focal / frame.bounds.height
    covariance = np.diag([0.0] * 3 + [strain**2] * 3)
    covariance[:3, :3] = strain**2 * np.outer(position, position) + (READOUT / 2) ** 2 * np.outer(velocity, velocity)
    return covariance


def of_straying(position: Array, stray: float) -> Array:
    return np.diag(np.repeat([stray, stray / np.linalg.norm(position)], 3) ** 2)


def at_distance(covariance: Array, position: Array, factor: Factor, is_member: bool) -> Array:
    """With the distance's own deviation along the line of sight."""
    sight, scale = unit(position), factor.mean if is_member else 1.0
    deviation = factor.deviation * float(np.linalg.norm(position)) / scale
    own = math.sqrt(sight @ covariance[:3, :3] @ sight)
    stretch = np.eye(6)
    stretch[:3, :3] += (deviation / own - 1) * np.outer(sight, sight)
    stretch[:3] *= scale
    covariance = stretch @ covariance @ stretch.T
    return (covariance + covariance.T) / 2
