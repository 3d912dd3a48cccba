"""What the optimiser asks of each source of evidence."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol

import cv2
import numpy as np

from vidrec_ros.geometry import Array

if TYPE_CHECKING:
    from vidrec_ros.recognition.refinement.visibility import Shown


class Measurement(NamedTuple):
    offsets: Array  # (N,) pixels by which each place has moved in its direction
    weights: Array  # (N,)
    support: Array  # (N,) how much each place speaks for the object being there. Any texture has edges.
    correlation: float = 0.0  # of the whole image with the view, where the modality has one


class Rows(NamedTuple):
    """Equations for a small change of pose."""

    jacobian: Array  # (N, 6)
    offsets: Array  # (N,)
    weights: Array  # (N,)

    def joined(self, other: Rows) -> Rows:
        return Rows(*map(np.concatenate, zip(self, other, strict=True)))


class Modality(Protocol):
    """Shows how far an image, warped into a view, is out of place."""

    places: Array  # (N, 2) pixels of the view
    directions: Array  # (N, 2) unit vectors

    def measure(self, image: Array, shown: Shown, wide: bool) -> Measurement: ...


def read_at(grid: Array, places: Array) -> Array:
    return cv2.remap(grid, places.astype(np.float32, copy=False), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


def gradient_of(plane: Array) -> Array:
    return np.dstack([cv2.Sobel(plane, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1))])
