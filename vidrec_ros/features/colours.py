"""Colour histograms, which tell an object from what surrounds it."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.geometry import Array

SHADOWS = (0.75, 0.55)  # shares of the light
DEEP_SHADOW = 0.42
PALER, MOST_VIVID = 0.8, 0.5  # the share of a colour that is kept; that by which a channel may then lie below its grey
BRIGHTNESSES, HUES = 8, 24  # bins along the axes of opponent colours
_LEVELS = np.arange(256)
_LOGS = np.log(_LEVELS + 14, dtype=np.float32)  # offset, since the darkest levels are mostly noise
_KEPT = 0.8  # of its saturation
_GREYED = (_KEPT * np.eye(3) + (1 - _KEPT) / 3).astype(np.float32)
_OPPONENT = np.array([[1 / 3, 1 / 3, 1 / 3], [0, -0.707, 0.707], [-0.816, 0.408, 0.408]], np.float32)
_OPPONENT[1:] /= _KEPT


class Palette:
    """Sorts colours into `side` bins along each axis of a colour space."""

    def __init__(self, side: int, conversion: int | None = None, chroma: Array = _LEVELS / 256) -> None:
        """`chroma` places each level of the second and third channel, from 0 to 1."""
        self.side, self._conversion = side, conversion
        bins = np.clip(side * chroma, 0, side - 1)
        self._table = np.stack([_LEVELS * side // 256, bins, bins], 1).astype(np.uint8)[None]

    def bins(self, images: Array) -> Array:
        """(..., W, 3) BGR to each pixel's bin."""
        if not images.size:
            return np.zeros(images.shape[:-1], np.int16)
        rows = images.reshape(1, -1, 3)
        rows = rows if self._conversion is None else cv2.cvtColor(rows, self._conversion)
        first, second, third = cv2.split(cv2.LUT(rows, self._table))
        return ((first.astype(np.int16) * self.side + second) * self.side + third).reshape(images.shape[:-1])

    def counts(self, bins: Array, weights: Array | None = None) -> Array:
        return np.bincount(bins, weights, minlength=self.side**3)

    def density(self, bins: Array) -> Array:
        """The share of (N,) pixels in each bin, never quite zero."""
        return (self.counts(bins) + 0.5).astype(np.float32) / max(1, len(bins))

    def shaded_density(self, colours: Array) -> Array:
        """Of (N, 3) BGR pixels as they would look in a shadow."""
        return self.density(
            self.bins(np.array([colours * light for light in (*SHADOWS, DEEP_SHADOW)], np.uint8)).ravel()
        )


# Finer in hue than in brightness, since shading changes only the latter. FINE needs the pixels of many images.
COARSE = Palette(12, cv2.COLOR_BGR2YCrCb, (1 + np.tanh((_LEVELS - 128) / 22)) / 2 + 0.5 / 12)
FINE = Palette(20, cv2.COLOR_BGR2Lab, (1 + np.tanh((_LEVELS - 128) / 30)) / 2)
PLAIN = Palette(8)


def purged(own: Array, other: Array, rounds: int) -> Array:
    """An object's density without the background's colours, which a mask that is too wide holds too."""
    for _ in range(rounds):
        own = own * own / (own + other)
    return own


def greyed(image: Array) -> Array:
    """A little, so that exposure and shade change all channels alike, even one that was clipped to black."""
    return cv2.transform(image, _GREYED)


def opponent(image: Array) -> Array:
    """BGR to log brightness, redness and yellowness. Exposure and white balance only shift them."""
    return cv2.transform(cv2.LUT(greyed(image), _LOGS), _OPPONENT)


def tone_bins(image: Array) -> Array:
    """Each pixel's bin in a histogram of opponent colours, which is finest near grey."""
    colours = opponent(image)
    brightness = (colours[..., 0] - _LOGS[0]) * (BRIGHTNESSES / (np.ptp(_LOGS) + 0.01))
    red, yellow = cv2.split(((np.tanh(1.5 * colours[..., 1:]) + 1) * (0.499 * HUES)).astype(np.int32))
    return (red * HUES + yellow) * BRIGHTNESSES + brightness.astype(np.int32)


def tone_density(bins: Array) -> Array:
    counts = np.bincount(bins.ravel(), minlength=HUES * HUES * BRIGHTNESSES).astype(np.float32)
    return cv2.GaussianBlur(counts.reshape(HUES, HUES, BRIGHTNESSES), (3, 3), 0.5).ravel() / max(1, bins.size)


def relit(colours: Array) -> Array:
    """(N, 3) BGR pixels, each under another exposure and white balance."""
    rng = np.random.default_rng(0)
    exposure, warmth = rng.normal(-0.15, 0.3, (len(colours), 1)), rng.laplace(0, 0.07, (len(colours), 1))
    gains = np.exp(exposure + warmth * (-1, 0, 1) + rng.normal(0, 0.035, colours.shape))
    return np.clip(colours * gains, 0, 255).astype(np.uint8)


def resaturated(colours: Array, factors: Array | float) -> Array:
    """(..., 3) colours, further from grey by these factors."""
    grey = colours.mean(-1, keepdims=True)
    return np.clip(grey + (colours - grey) * factors, 0, 255).astype(np.uint8)


def paler(image: Array) -> Array:
    """With the same hues, and the vivid ones all equally so: a mesh and a camera differ most in those."""
    blue, green, red = cv2.split(image.astype(np.float32))
    grey = (blue + green + red) / 3
    kept = np.minimum(PALER, MOST_VIVID * grey / (grey - np.minimum(np.minimum(blue, green), red) + 1e-3))
    return cv2.merge([grey + kept * (plane - grey) for plane in (blue, green, red)]).clip(0, 255).astype(np.uint8)


def in_any_camera(colours: Array) -> Array:
    """(N, 3) BGR pixels of a rendering, each as another camera might show it. A rendering is on the dark side."""
    rng = np.random.default_rng(1)
    gains = rng.lognormal(0.25, 0.25, (len(colours), 1)) * rng.lognormal(0, 0.05, colours.shape)
    return resaturated(colours * gains, rng.lognormal(0, 0.3, (len(colours), 1)))


def is_grey(image: Array) -> bool:
    samples = image[::16, ::16]
    return bool((samples[..., 1:] == samples[..., :1]).all())
