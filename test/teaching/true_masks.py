"""Orbits and masks straight from a clip's truth, so that the later steps are tested alone."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vidrec_ros.geometry import transform
from vidrec_ros.synthetic import Clip, orbit, place
from vidrec_ros.teaching.crops import SIZE, Keyframe, Silhouette
from vidrec_ros.teaching.masks.outcome import Masks
from vidrec_ros.teaching.poses.calibration import Calibration
from vidrec_ros.teaching.poses.from_tf import Orbit

SPIRAL = orbit(2.9, (78, 30))


def circling(shape, heading_deg=0, path=SPIRAL):
    return Clip([place(shape, heading_deg=heading_deg)], path, 26, size=(480, 360))


def orbit_and_masks(clip, mounting_error=None, only=lambda frame, truths: truths[0].mask, count=1):
    """Round the clip's first objects. `only` may choose other pixels than the first one's."""
    solids = [(placed.pose, solid) for placed in clip.objects[:count] for solid in placed.shape.solids]
    corners = np.vstack([transform(pose, solid.hull.corners) for pose, solid in solids])
    keyframes, silhouettes = [], []
    for frame, truths in clip:
        pose = frame.fixed_from_camera if mounting_error is None else frame.fixed_from_camera @ mounting_error
        keyframes.append(Keyframe(frame, pose))
        crop = keyframes[-1].crop_around(corners, 1.15)
        mask = crop.virtual.crop(replace(frame, image=only(frame, truths) * np.uint8(255)), SIZE) > 127
        silhouettes.append(Silhouette.of(crop, mask))
    bounds = np.array([corners.min(0), corners.max(0)])
    circled = Orbit(Path("orbit"), keyframes, bounds.mean(0), {}, Calibration())
    return circled, Masks(silhouettes, bounds, table=bounds[0, 2])
