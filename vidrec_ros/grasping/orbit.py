"""A path round an object that an arm can follow while it is taught."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array, Pose, Viewpoint, invert, rigid

TURNS = 3
TRIED = 2000  # places along the path, among which the poses are spread where some are out of reach

Range = tuple[float, float]


def orbit(
    centre: Array, distance: float, count: int, azimuths: Range | None, zeniths: Range, allows: Callable[[Pose], bool]
) -> list[Pose]:
    """fixed_from_camera from low to high, looking at the centre: a spiral, or between two azimuths to and fro."""

    def pose_at(share: float) -> Pose:
        azimuth = share * TURNS * math.tau
        if azimuths:
            azimuth = np.interp(share * TURNS, range(TURNS + 1), np.resize(azimuths, TURNS + 1))
        viewpoint = Viewpoint(azimuth, zeniths[1] + share * (zeniths[0] - zeniths[1]))
        return rigid(np.eye(3), centre) @ invert(viewpoint.upright_camera(distance))

    poses = [pose_at(share) for share in np.linspace(0, 1, count)]
    if all(map(allows, poses)):
        return poses
    poses = [pose for share in np.linspace(0, 1, max(TRIED, 10 * count)) if allows(pose := pose_at(share))]
    if len(poses) < count:
        raise VidrecError("hardly any of the orbit is within reach; check --base, or give a smaller --distance")
    return [poses[index] for index in np.linspace(0, len(poses) - 1, count).round().astype(int)]
