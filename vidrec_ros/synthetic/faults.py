"""What real cameras do to an image."""

from __future__ import annotations

import math
from dataclasses import dataclass

import cv2
import numpy as np

from vidrec_ros.geometry import Array


@dataclass(frozen=True)
class Faults:
    gains: tuple[float, float, float] = (1.0, 1.0, 1.0)  # exposure and white balance, BGR
    gamma: float = 1.0
    defocus: float = 0.3  # pixels, a standard deviation
    smear: float = 0.0  # pixels that the image moves while it is exposed
    noise: float = 0.0  # levels
    quality: int = 95  # of JPEG

    @classmethod
    def drawn(cls, rng: np.random.Generator, severity: float = 1.0) -> Faults:
        """At a severity of one, those of a cheap camera on another day."""
        exposure, tint = severity * rng.normal((-0.15, 0), (0.3, 0.03))
        warmth = severity * rng.laplace(0, 0.11)  # now and then, a lamp for daylight
        blue, green, red = np.exp(exposure + np.array([-warmth, tint, warmth])).tolist()
        defocus, smear, noise = severity * rng.exponential((0.4, 1.0, 2.5))
        gamma = math.exp(severity * rng.normal(0, 0.12))
        return cls((blue, green, red), gamma, 0.3 + defocus, smear, noise, int(rng.integers(70, 96)))

    def applied(self, image: Array, rng: np.random.Generator) -> Array:
        light = cv2.GaussianBlur(image.astype(np.float32) / 255, (0, 0), self.defocus)
        light = cv2.filter2D(light, -1, self._streak(rng.uniform(0, math.pi)))
        levels = 255 * np.clip(light * np.array(self.gains, np.float32), 0, 1) ** self.gamma
        levels += self.noise * rng.standard_normal(image.shape, np.float32)
        jpeg = cv2.imencode(".jpg", levels.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, self.quality])[1]
        return cv2.imdecode(jpeg, cv2.IMREAD_COLOR)

    def _streak(self, angle: float) -> Array:
        reach = math.ceil(self.smear / 2)
        way = np.outer(np.linspace(-0.5, 0.5, 32) * self.smear, (math.sin(angle), math.cos(angle)))
        counts = np.histogram2d(way[:, 0], way[:, 1], [np.arange(-reach, reach + 2) - 0.5] * 2)[0]
        return (counts / counts.sum()).astype(np.float32)


@dataclass(frozen=True)
class DepthSensor:
    """By default a good one."""

    bias: float = 0.0  # a share of the distance
    noise: float = 0.003  # metres at one metre. It grows with the square of the distance.
    dark: int = 0  # the level below which a surface returns nothing
    thinnest: int = 1  # pixels; what is narrower takes the depth behind it
    flying: bool = False  # pixels along an edge lie anywhere between its two sides

    def applied(self, depth: Array, image: Array, rng: np.random.Generator) -> Array:
        unknown = np.isnan(depth)
        depth = cv2.morphologyEx(np.nan_to_num(depth, nan=9), cv2.MORPH_CLOSE, np.ones((self.thinnest,) * 2))
        if self.flying:
            near, far = cv2.erode(depth, np.ones((3, 3))), cv2.dilate(depth, np.ones((3, 3)))
            depth = np.where(far - near > 0.01, near + (far - near) * rng.random(depth.shape), depth)
        depth = depth * (1 + self.bias) + self.noise * depth**2 * rng.standard_normal(depth.shape, np.float32)
        return np.where(unknown | (image.max(2) < self.dark), np.nan, depth.round(3)).astype(np.float32)


POOR_DEPTH = DepthSensor(bias=0.01, noise=0.008, dark=50, thinnest=5, flying=True)
