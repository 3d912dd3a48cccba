"""Whether a shape can be trusted with an arm: each doubt says why not, and what to record next."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vidrec_ros.geometry import Box
from vidrec_ros.teaching.masks.attached import attached_to
from vidrec_ros.teaching.masks.outcome import Masks
from vidrec_ros.teaching.masks.shadows import Ground
from vidrec_ros.teaching.poses.doubt import PoseDoubt
from vidrec_ros.teaching.poses.from_tf import Orbit, no_object
from vidrec_ros.teaching.shape.hull import Grid, Hull, widened
from vidrec_ros.teaching.shape.solid import Shape, agreement, hull_of, share_beyond

HOPELESS, GOOD_FIT = 0.6, 0.92  # agreement between outlines and masks
MAX_DRIFT = 0.04  # of a mask
MIN_DRIFT_VIEWS, DRIFT_VOXELS = 4, 56**3
FLAT = 0.02  # height over length
MAX_TABLE = 0.08  # of the footprint
MAX_SPILL = 0.2  # of the diameter
MIN_BOX_FILLED = 0.55  # of a box's longer side
RARELY_SEEN = 0.35  # the share of the frames that show a part


class MayLackPart(str):
    """A doubt that a sound recording with the same outlines settles."""


def doubts_about(hull: Hull, masks: Masks, orbit: Orbit) -> list[str]:
    """Check the hull against the recording. Where it is beyond doubt that this is no object, it is refused."""
    fit, size = float(np.median([agreement(hull, one) for one in masks.silhouettes])), np.ptp(hull.bounds, axis=0)
    if fit < HOPELESS:
        raise no_object(orbit.path, "the views do not agree on the outline of one object")
    if size[2] < FLAT * size.max():
        raise no_object(orbit.path, "what the camera circles is flat")
    doubts: list[str] = []
    if (worse := min(fit, 1 if masks.held_out is None else masks.held_out)) < GOOD_FIT:
        advice = "check TF and the calibration, keep the object still, and record it with less in front of it"
        doubts.append(PoseDoubt(f"the shape misses held-out views by {1 - worse:.0%} of their outlines; {advice}"))
    elif (drift := _drift(masks)) > MAX_DRIFT:
        miss = f"the shape misses held-out views from the other end of the recording by {drift:.0%} of their outlines"
        doubts.append(PoseDoubt(f"{miss}, so the object or TF has drifted; keep the object still, and check TF"))
    if masks.table is not None and Ground.beneath(hull, masks.table, masks.silhouettes).bare_share > MAX_TABLE:
        doubts.append("the shape carries part of the table; record it on a table of another colour, in softer light")
    return [*doubts, *map(MayLackPart, _ends_early(hull, masks, orbit))]


def _drift(masks: Masks) -> float:
    """The share of the last masks that lies beyond the hull of the first, or the reverse.

    The hull of all views halves a movement. That of a few is too large, but it holds all of an object that kept still.
    """
    in_time = sorted(
        (one for one in masks.silhouettes if one.mask.any()), key=lambda one: one.crop.keyframe.frame.index
    )
    if (third := len(in_time) // 3) < MIN_DRIFT_VIEWS:
        return 0.0
    first, last = in_time[:third], in_time[-third:]
    grid, shares = Grid.over(widened(masks.bounds, 0.1), DRIFT_VOXELS), []
    for carving, held_out in ((first, last), (last, first)):
        if hull := hull_of(replace(masks, silhouettes=carving), grid):
            shares.append(np.median([share_beyond(hull, one) for one in held_out]))
    return float(max(shares, default=0))


def _ends_early(hull: Hull, masks: Masks, orbit: Orbit) -> Iterator[str]:
    seen = np.mean([keyframe.shows(hull.sparse) for keyframe in orbit.keyframes], 0)
    if np.quantile(seen, 0.01) < RARELY_SEEN * seen.max():
        yield "the shape ends where the camera stops looking; record it from further away, whole in the image"
    elif _goes_on(hull, masks, orbit):
        yield "the shape ends in the middle of something; stand the object alone, or give a box round all of it"
    for keyframe, box in orbit.boxes.items():
        filled = Box.around(keyframe.project(hull.sparse)).intersection(box)
        if max(box.width - filled.width, box.height - filled.height) > (1 - MIN_BOX_FILLED) * max(box[2:]):
            yield (
                f"the shape fills little of the box in frame {keyframe.frame.index}, so it may lack a part; "
                "draw the box closer, or record the object before a plainer background"
            )
            return


def _goes_on(hull: Hull, masks: Masks, orbit: Orbit) -> bool:
    if masks.spill > MAX_SPILL or masks.run_off or hull.cut_off:
        return True
    return not orbit.boxes and attached_to(hull, orbit.keyframes, masks.table) is not None  # a box says where it ends


def unknown_extents(shape: Shape) -> Iterator[str]:
    for extent in shape.open_extents:
        doubt, azimuth = 1000 * np.linalg.norm(extent), round(math.degrees(math.atan2(extent[1], extent[0]))) % 180
        if np.abs(extent).argmax() == 2:
            yield f"its height is not known, by {doubt:.0f} mm; record it from lower down too, at a zenith above 60°"
        else:
            yield (
                f"its extent toward azimuth {azimuth}° (nearest to {'y' if 45 < azimuth < 135 else 'x'}) is not known, "
                f"by {doubt:.0f} mm; record it from azimuth {azimuth + 90}° or {(azimuth + 270) % 360}° too"
            )
