"""The few teaching frames that a model keeps to show its manifold by."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from vidrec_ros.features.boxes import crop
from vidrec_ros.geometry import Array, Box
from vidrec_ros.papers.mei2009.manifold import Manifold

THUMBNAIL = 80


@dataclass(frozen=True, eq=False)
class Samples:
    densities: Array  # (N,) the one that each stands for
    images: Array  # (N, THUMBNAIL, THUMBNAIL, 3)
    captions: Array  # (N,) the recording and frame, by which a label file would name it

    @classmethod
    def choose(
        cls, manifold: Manifold, sets: list[Array], thumbnails: Sequence[Array], captions: Sequence[str]
    ) -> Samples:
        """In the order of recording. `sets` are those that the manifold was fitted to."""
        densities = np.sort(manifold.typical_densities())
        shown = [sets[density][len(sets[density]) // 2] for density in densities]
        return cls(densities, np.array([thumbnails[n] for n in shown]), np.array([captions[n] for n in shown]))


def thumbnail(image: Array, box: Box) -> Array:
    """Unstretched, so that a person can judge the angles."""
    side = max(box.width, box.height)
    x, y = box.centre - side / 2
    return crop(image, Box(x, y, side, side), THUMBNAIL)
