"""Which object is meant, where the camera has not circled one.

The axes of a short arc may meet far behind the object, and its outlines cannot tell it from a small table.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from vidrec_ros.geometry import Array, Box, unit
from vidrec_ros.teaching.poses.from_tf import Orbit, arc

WELL_CIRCLED = math.radians(120)
NEAR_AXIS = math.radians(15)
REACH, ABOVE = 0.5, 0.04  # shares of the camera's distance: from the circled point, and over the lowest points
MIN_POINTS, STRAY = 30, 0.02
BOXES, MARGIN = 3, 0.15


def with_subject(orbit: Orbit, points: Array) -> Orbit:
    """With boxes round the points that stay in mid-view, unless it has the user's."""
    from vidrec_ros.teaching.masks.segmenter import loosened  # ONNX takes long to load

    cameras = np.array([keyframe.fixed_from_camera for keyframe in orbit.keyframes])
    if orbit.boxes or (subject := subject_of(cameras, points, orbit.centre)) is None:
        return orbit
    boxes = {}
    for keyframe in [keyframe for keyframe in orbit.keyframes if keyframe.shows(subject).all()][:BOXES]:
        box = Box.around(np.quantile(keyframe.project(subject), (STRAY, 1 - STRAY), axis=0))
        boxes[keyframe] = loosened(box, MARGIN).intersection(keyframe.frame.bounds)
    return replace(orbit, centre=np.median(subject, 0), boxes=boxes)


def subject_of(cameras: Array, points: Array, circled: Array) -> Array | None:
    eyes, axes = cameras[:, :3, 3], cameras[:, :3, 2]
    distance = np.median(np.linalg.norm(eyes - circled, axis=1))
    near = points[np.linalg.norm(points - circled, axis=1) < REACH * distance]
    cosines = np.sum(unit(near[:, None] - eyes) * axes, 2)
    central = near[np.median(cosines, 1) > math.cos(NEAR_AXIS)]
    if arc(axes) > WELL_CIRCLED or len(central) < MIN_POINTS:
        return None
    standing = central[central[:, 2] > np.quantile(central[:, 2], STRAY) + ABOVE * distance]  # and no table's pattern
    return standing if len(standing) >= MIN_POINTS else None
