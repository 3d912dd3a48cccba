"""How far away an object is, by its size in the image, by depth or parallax, and by the surface beneath it.

One image cannot tell a large object from a near one. So the answer is a factor on the distance at which an object of
the taught size would be. A category's member is larger by that factor, but a single taught object has one size.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import Array
from vidrec_ros.recognition.tracks.parallax import KNOWN, PLAUSIBLE
from vidrec_ros.recognition.tracks.support import Contact

MEMBERS = 0.25  # the standard deviation of the sizes in a category
SURFACE_ERROR = 0.003  # metres, from TF and from the taught shape
CONFLICT = 3.5  # standard deviations
# Chances that an object stands on something else, and on a lower table than it was taught on; within this many metres.
RAISED, LOWERED, HEIGHTS = 0.1, 0.03, 0.15
USUAL_BIAS, WORST_BIAS = 0.005, 0.01  # of a depth sensor
REFUTED = 6.0  # log odds against what is contradicted


class Factor(NamedTuple):
    mean: float
    deviation: float

    @property
    def is_known(self) -> bool:
        return self.deviation <= KNOWN * self.mean

    def agrees(self, other: Factor) -> bool:
        return abs(self.mean - other.mean) < CONFLICT * math.hypot(self.deviation, other.deviation)

    def fused(self, other: Factor) -> Factor:
        gain = 1 / (1 + (other.deviation / self.deviation) ** 2)
        return Factor(self.mean + gain * (other.mean - self.mean), self.deviation * math.sqrt(1 - gain))

    def mixed(self, other: Factor, chance: float) -> Factor:
        """The other one, with this chance."""
        shift = other.mean - self.mean
        variance = (1 - chance) * (self.deviation**2 + chance * shift**2) + chance * other.deviation**2
        return Factor(self.mean + chance * shift, math.sqrt(variance))


class Range(NamedTuple):
    """A factor from depth. Its deviation is the taught shape's, without the sensor's bias."""

    factor: Factor
    vouches: bool  # False: it is old, or may be a hollow's, and can only speak against a distance

    def biased(self, bias: float) -> Factor:
        return Factor(self.factor.mean, math.hypot(self.factor.deviation, bias * self.factor.mean))

    def fused(self, by_image: Factor) -> Factor:
        """Weighed as if the bias were at its worst, so that it does not spoil a sharp image."""
        worst = self.biased(WORST_BIAS)
        gain = 1 / (1 + (worst.deviation / by_image.deviation) ** 2)
        mean = np.clip(by_image.fused(worst).mean, worst.mean - 2 * worst.deviation, worst.mean + 2 * worst.deviation)
        deviation = math.hypot((1 - gain) * by_image.deviation, gain * self.biased(USUAL_BIAS).deviation)
        return Factor(float(mean), deviation)


class Distance(NamedTuple):
    factor: Factor
    resting: float = 0.0  # the chance that it stands on the surface
    contradiction: str = ""
    doubt: float = 0.0  # log odds against an object of this size being there


def of_single(
    position: Array, covariance: Array, parallax: Factor, depth: Range | None, contact: Contact | None
) -> Distance:
    """`position` and its 3x3 `covariance` are the image's own, in the optical frame."""
    by_image = Factor(1.0, math.sqrt(position @ covariance @ position) / (position @ position))
    if depth and not by_image.agrees(depth.biased(WORST_BIAS)):
        cause = f"by depth it is {depth.factor.mean:.2f} times the taught size, or nothing stands there"
        return Distance(by_image, 0.0, cause, REFUTED)
    if depth and depth.vouches:
        return _measured(depth.fused(by_image), position, covariance, contact)
    confirmed = by_image.agrees(parallax)
    alone = _on_surface(by_image, position, covariance, contact)
    if not confirmed and alone.resting > 0.5:
        return alone  # it stands on the table at its own size, so the parallax came from its sliding
    if not confirmed:
        cause = f"it is {parallax.mean:.2f} times the taught size, or it moved with the camera; move the camera again"
        return Distance(by_image, 0.0, cause, REFUTED)
    place = _measured if parallax.is_known else _on_surface
    return place(by_image.fused(parallax), position, covariance, contact)


def _measured(factor: Factor, position: Array, covariance: Array, contact: Contact | None) -> Distance:
    """It really is that far away, whatever the table of its teaching says."""
    found = _on_surface(factor, position, covariance, contact)
    if not found.contradiction:
        return found._replace(doubt=0.0)
    return found if contact and contact.given else Distance(factor)


def of_member(
    position: Array, covariance: Array, parallax: Factor, depth: Range | None, contact: Contact | None
) -> Distance:
    """Until depth or parallax tells, it is taken to stand on a given plane."""
    factor = Factor(1.0, MEMBERS).fused(depth.biased(USUAL_BIAS) if depth and depth.vouches else parallax)
    if contact is None or not contact.given:
        return Distance(factor)
    sinking = contact.depth - contact.normal @ position  # metres, for each unit of the factor
    if sinking < 0.2 * np.linalg.norm(position):  # at a grazing angle, the plane says little
        return Distance(factor)
    standing = Factor(1 + contact.gap / sinking, KNOWN / 2)
    if not factor.is_known and PLAUSIBLE[0] < standing.mean < PLAUSIBLE[1]:
        return Distance(standing, 1.0)
    if factor.mean > standing.mean and not factor.agrees(standing):
        return Distance(factor, 0.0, _inside(sinking * (standing.mean - factor.mean), contact), REFUTED)
    return Distance(factor)


def _on_surface(factor: Factor, position: Array, covariance: Array, contact: Contact | None) -> Distance:
    if contact is None:
        return Distance(factor)
    sinking = -float(contact.normal @ position)
    across = contact.normal + sinking * position / (position @ position)
    noise = math.sqrt(across @ covariance @ across + SURFACE_ERROR**2)
    gap, spread = contact.gap - (factor.mean - 1) * sinking, math.hypot(noise, factor.deviation * sinking)
    if gap < -CONFLICT * spread:
        return Distance(factor, 0.0, _inside(gap, contact), REFUTED if contact.given else -math.log(LOWERED))
    on_it = math.exp(-((gap / spread) ** 2) / 2) / (spread * math.sqrt(math.tau))
    elsewhere = (RAISED if gap > 0 else 0.0 if contact.given else LOWERED) / HEIGHTS
    resting = on_it / (on_it + elsewhere)
    gain = factor.deviation**2 * sinking / spread**2
    touching = Factor(factor.mean + gain * gap, factor.deviation * noise / spread)
    return Distance(factor.mixed(touching, resting), resting, doubt=-math.log(max(resting, RAISED)))


def _inside(gap: float, contact: Contact) -> str:
    if contact.given:
        return f"it would be {-1000 * gap:.0f} mm below support_plane"
    return f"it would be {-1000 * gap:.0f} mm inside the table of its teaching; move the camera, or set support_plane"
