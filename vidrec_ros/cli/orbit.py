"""`vidrec orbit`."""

from __future__ import annotations

import math
from argparse import Namespace

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Pose, invert, pose_from_quaternion, quaternion_of
from vidrec_ros.grasping.orbit import orbit
from vidrec_ros.recordings.labels import POSE_COLUMNS

MAX_POSES = 10_000


def run(args: Namespace) -> None:
    _check(args)
    camera_from_tool = np.eye(4)
    if given := args.camera_in_tool:
        camera_from_tool = invert(pose_from_quaternion(given[:3], given[3:]))

    def is_within_reach(camera: Pose) -> bool:
        return args.reach[0] <= math.dist((camera @ camera_from_tool)[:3, 3], args.base) <= args.reach[1]

    azimuths, zeniths = args.azimuth and tuple(np.radians(args.azimuth)), tuple(np.radians(args.zenith))
    cameras = orbit(np.array(args.centre), args.distance, args.count, azimuths, zeniths, is_within_reach)
    print(",".join(POSE_COLUMNS))
    for pose in (camera @ camera_from_tool for camera in cameras):
        print(",".join(f"{value:.5f}" for value in (*pose[:3, 3], *quaternion_of(pose))))


def _check(args: Namespace) -> None:
    if args.distance <= 0 or args.count > MAX_POSES:
        raise VidrecError(f"give a --distance above zero, in metres, and a --count of at most {MAX_POSES}")
    if args.azimuth and not 0 < args.azimuth[1] - args.azimuth[0] <= 360:
        raise VidrecError("give an --azimuth that rises by up to 360 degrees, such as 90 270 or -60 60")
    if not 0 <= args.zenith[0] <= args.zenith[1] <= 180:
        raise VidrecError("give a --zenith from 0 to 180 degrees, the smaller first")
    if not 0 <= args.reach[0] < args.reach[1]:
        raise VidrecError("give a --reach from 0 up, in metres, the smaller first")
    if args.camera_in_tool and abs(math.hypot(*args.camera_in_tool[3:]) - 1) > 0.01:
        raise VidrecError("--camera-in-tool must end in a quaternion of length one: x, y, z and w")
