"""What gives away a look-alike, or an object that is turned over. Either may have the taught outline."""

from __future__ import annotations

import math
from collections import deque
from statistics import fmean
from typing import NamedTuple

from vidrec_ros.features.colours import is_grey
from vidrec_ros.frame import Frame
from vidrec_ros.recognition.detection.fitting import PROVEN, tilt_of
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.refinement.optimiser import surface_of
from vidrec_ros.recognition.refinement.recolouring import recoloured_share

PRINTED, MISFIT = 0.6, 0.5  # the typical texture of a class with a print; the share of it that must be there
FAINT = 0.7  # the same share, where the outline is rough too
NEAR_VIEW = math.radians(12)  # further from a taught view, both fit worse in any case
RECOLOURED = 0.005  # of the object
LOOKS = 3  # for which a misfit is remembered, since it may turn out of sight
ROUGH = 0.9  # of the typical outline
LEANING = math.radians(30)


class Misfit(NamedTuple):
    recoloured: float  # a share of the object
    is_rough: bool  # its outline fits worse than usual, and no print makes up for that


class Misfits:
    def __init__(self, gallery: Gallery, window: int) -> None:
        self._gallery = gallery
        self._textures: deque[float] = deque(maxlen=window)
        self._looks: deque[Misfit] = deque(maxlen=LOOKS)

    def clear(self) -> None:
        self._textures.clear()
        self._looks.clear()

    def add(self, hypothesis: PoseHypothesis) -> None:
        self._textures.append(hypothesis.texture)

    def look_closely(self, hypothesis: PoseHypothesis, frame: Frame) -> None:
        if hypothesis.fit is None or not self._gallery.is_exact(hypothesis.label):
            return
        view, typical = hypothesis.view, self._gallery.typical_outline(hypothesis.label)
        warped = surface_of(view, is_grey(frame.image)).warped(frame, hypothesis.pose)
        recoloured = recoloured_share(view.image, warped, view.mask, hypothesis.fit.shown)
        self._looks.append(Misfit(recoloured, hypothesis.outline < ROUGH * typical and hypothesis.texture < PROVEN))

    def objection(self, hypothesis: PoseHypothesis, frame: Frame) -> str:
        """Empty if there is none."""
        if hypothesis.fit is None:
            return ""
        typical = self._gallery.typical_texture[hypothesis.label]
        print_share = fmean(self._textures) / typical if typical >= PRINTED else 1.0
        if print_share <= MISFIT:
            return "its print does not fit this pose; it may be turned over, blurred, or another object"
        if any(look.recoloured > RECOLOURED for look in self._looks):
            return "a part of it has another colour than was taught; it may be another object"
        if not (any(look.is_rough for look in self._looks) and self._gallery.is_reversible(hypothesis.label)):
            return ""
        # Its underside was never taught. On that, a shape that is nearly the same both ways up only seems to lean.
        if not hypothesis.standing and tilt_of(frame, hypothesis.pose, hypothesis.side) < LEANING:
            return "it seems to lean, and has much the same shape upside down; it may be turned over"
        if print_share < FAINT and hypothesis.view_gap < NEAR_VIEW:
            return "its outline and print fit only roughly, and its shape is reversible; it may be turned over"
        return ""
