"""What any way of making masks hands on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array
from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.morphology import main_region
from vidrec_ros.teaching.poses.from_tf import Orbit
from vidrec_ros.teaching.work import Work

EDGE, MAX_RUN_OFF = 5, 0.12  # pixels, and the share of the masks


@dataclass(frozen=True, eq=False)
class Masks:
    silhouettes: list[Silhouette]
    bounds: Array  # (2, 3), roughly, in the fixed frame
    table: float | None = None  # its height
    # Planes beyond which the user's boxes allow nothing.
    fences: Array = field(default_factory=lambda: np.zeros((0, 4)))
    held_out: float | None = None  # how well masks fit the hull that was carved before them
    spill: float = 0.0  # by what share of its size the thing goes on, once it is not held to the hull
    depth_scale: float | None = None  # the factor that corrects measured depth; None if that is not used

    def scaled(self, factor: float) -> Masks:
        return replace(
            self,
            silhouettes=[one.scaled(factor) for one in self.silhouettes],
            bounds=factor * self.bounds,
            table=None if self.table is None else factor * self.table,
            fences=self.fences * (1, 1, 1, factor),
        )

    @property
    def run_off(self) -> bool:
        """Whether many masks reach the edge of their crops, which had room to spare round the hull."""
        bodies = [main_region(one.mask) for one in self.silhouettes if one.mask.any()]
        reaching = sum(body.sum() > body[EDGE:-EDGE, EDGE:-EDGE].sum() for body in bodies)
        return reaching > max(2, MAX_RUN_OFF * len(bodies))


class SeveralObjects(VidrecError):
    """Nothing tells which is meant. The picture numbers them."""

    def __init__(self, message: str, picture: Array) -> None:
        super().__init__(message)
        self.picture = picture


# Takes the number of the user's choice among several objects, if there is one.
Masker = Callable[[Orbit, int | None, Work], Masks]
