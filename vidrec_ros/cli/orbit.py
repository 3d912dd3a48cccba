"""`vidrec orbit`."""

from __future__ import annotations

from argparse import Namespace

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import quaternion_of
from vidrec_ros.recordings.labels import POSE_COLUMNS
from vidrec_ros.teaching.poses.paths import look_at_poses

MAX_POSES = 10_000


def run(args: Namespace) -> None:
    if args.distance <= 0 or args.count > MAX_POSES:
        raise VidrecError(f"give a --distance above zero, in metres, and a --count of at most {MAX_POSES}")
    print(",".join(POSE_COLUMNS))
    for pose in look_at_poses(np.array(args.centre), args.distance, args.count):
        print(",".join(f"{value:.5f}" for value in (*pose[:3, 3], *quaternion_of(pose))))
