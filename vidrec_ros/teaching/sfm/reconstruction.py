"""Cameras and points, as the images alone give them, and whether they can be believed."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from vidrec_ros.geometry import Array, Camera, Pose, rigid, transform, turn_between
from vidrec_ros.teaching.poses.from_tf import MIN_ARC, MIN_FRAMES, arc

MIN_PLACED = 0.6  # of the shots
MAX_ERROR = 1.5  # pixels
FOCAL_RANGE = (0.3, 5.0)  # over the image's longer side
MAX_DISTORTION = 0.15  # at the image's corner
MAX_LEAP, LEAP_OVER_USUAL = math.radians(45), 5.0
MIN_READINGS, MAX_DEPTH_SCATTER = 200, 0.02


@dataclass(frozen=True, eq=False)
class Reconstruction:
    poses: dict[int, Pose]  # fixed_from_camera by frame, in their order
    lenses: dict[tuple[int, int], Camera]  # by width and height; none for a calibrated camera
    points: Array  # (N, 3)
    depth_ratios: Array  # measured depths over its own; NaN where none was measured
    error: float  # pixels
    shots: int  # that it was made from

    @property
    def cameras(self) -> Array:
        return np.array(list(self.poses.values()))

    @property
    def placed(self) -> float:
        return len(self.poses) / self.shots

    @property
    def scale_by_depth(self) -> float | None:
        """The factor to metres, if measured depth agrees on one."""
        ratios = self.depth_ratios[np.isfinite(self.depth_ratios)]
        if len(ratios) < MIN_READINGS:
            return None
        scale = float(np.median(ratios))
        return scale if np.median(np.abs(ratios / scale - 1)) < MAX_DEPTH_SCATTER else None

    def moved(self, new_from_old: Pose, scale: float) -> Reconstruction:
        """In another fixed frame, and then larger by this factor."""
        poses = {index: new_from_old @ pose for index, pose in self.poses.items()}
        poses = {index: rigid(pose[:3, :3], scale * pose[:3, 3]) for index, pose in poses.items()}
        points = scale * transform(new_from_old, self.points)
        return replace(self, poses=poses, points=points, depth_ratios=self.depth_ratios / scale)

    def fault(self, is_video: bool) -> str:
        """Why it must not teach; empty if it may."""
        if self.placed < MIN_PLACED or len(self.poses) < MIN_FRAMES:
            return f"only {len(self.poses)} of {self.shots} frames could be placed"
        if arc(self.cameras[:, :3, 2]) < MIN_ARC:
            return f"the camera turns by less than {math.degrees(MIN_ARC):.0f}°"
        if self.error > MAX_ERROR:
            return f"the best ones miss the images by {self.error:.1f} pixels"
        if not all(_is_plausible(lens, size) for size, lens in self.lenses.items()):
            return "no ordinary lens fits the images"
        if is_video and (frame := self._leap()) is not None:
            return f"the camera would leap at frame {frame}, as it does where two sides look alike"
        return ""

    def _leap(self) -> int | None:
        """The first frame that the camera could not have reached from the one before."""
        steps = list(pairwise(self.poses))
        turns = np.array([turn_between(self.poses[before], self.poses[after]) for before, after in steps])
        speeds = turns / np.diff(list(self.poses))
        leaps = np.flatnonzero((turns > MAX_LEAP) & (speeds > LEAP_OVER_USUAL * np.quantile(speeds, 0.75)))
        return steps[leaps[0]][1] if len(leaps) else None

    def summary(self) -> str:
        focals = "".join(f", with a focal length of {lens.focal:.0f}" for lens in list(self.lenses.values())[:1])
        return f"{len(self.poses)} of {self.shots} frames placed by their images, to {self.error:.1f} pixels{focals}"


def _is_plausible(lens: Camera, size: tuple[int, int]) -> bool:
    distortion = lens.distortion[:1].sum() * (math.hypot(*size) / 2 / lens.focal) ** 2
    return FOCAL_RANGE[0] < lens.focal / max(size) < FOCAL_RANGE[1] and abs(distortion) < MAX_DISTORTION
