"""Teach from a recording without TF: the object is what its boxes point at, or else what stands out in the middle."""

from __future__ import annotations

import math
from dataclasses import replace

import cv2
import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.features.learned import PATCH, Network
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box, Viewpoint
from vidrec_ros.objects.views import DEPTH_SIZE, NO_ANGLES, VIEW_SIZE, View
from vidrec_ros.recordings import Recording
from vidrec_ros.teaching.masks.contrast import STILL, describe_patches, log_odds, novelty, split
from vidrec_ros.teaching.masks.following import followed
from vidrec_ros.teaching.morphology import grown, main_region, shrink, without_specks
from vidrec_ros.teaching.poses.keyframes import compact
from vidrec_ros.teaching.poses.paths import spread_out
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.work import Work
from vidrec_ros.virtual_camera import VirtualCamera, cell_centres

MAX_STILLS = 240
OVERVIEWS = 24
CROP = 10 * PATCH
MIN_NOVELTY = 0.1
SAME_OBJECT = 0.2  # the overlap of a loose box with the true one, at least


def scan_unposed(recording: Recording, network: Network | None, work: Work) -> Scan:
    labels = recording.labels
    scan = Scan(recording)
    scan.viewpoints = {index: label.viewpoint for index, label in labels.items() if label.viewpoint}
    given = {index: label.box for index, label in labels.items() if label.box}
    boxed = bool(exact_boxes(recording))
    frames, scales = [], {}
    wanted = choose(list(given), scan) if boxed else [*choose(list(range(len(recording.stamps))), scan), *given]
    for frame in recording.frames(set(wanted)):
        frames.append(compact(frame))
        scales[frame.index] = 2 ** round(math.log2(frame.image.shape[1] / frames[-1].image.shape[1]))
    if len(frames) > 1 and not scan.viewpoints and not changes(frames):
        raise VidrecError(f"{recording.path}: the view never changes; move the camera round the object, or turn it")
    work.reached(0.2)
    rough = {it: Box(*np.divide(given[it.index], scales[it.index])) for it in frames if it.index in given}
    if not boxed:
        rough = rough_boxes(recording, frames, rough, network, work)
    frames, boxes = list(rough), list(rough.values())

    work.reached(0.5)
    found = {}
    for frame, box, (virtual, mask) in zip(frames, boxes, outlines(frames, boxes, boxed, network, work), strict=True):
        points = virtual.rays(cell_centres(CROP)[mask.ravel()])
        box = box if boxed else Box.around(frame.lens.project(points))
        found[frame.index] = np.multiply(box, scales[frame.index])
        scan.views.append(view_of(frame, virtual, mask, VirtualCamera.on_box(frame, box)))
    between = np.arange(min(found), max(found) + 1)
    columns = [np.interp(between, list(found), column) for column in np.transpose(list(found.values()))]
    seen = {int(n): Box(*box) for n, *box in zip(between, *columns, strict=True)}
    overlaps = [box.iou(seen[index]) for index, box in given.items() if index in seen]
    if overlaps and np.median(overlaps) < SAME_OBJECT:
        raise VidrecError(
            f"{recording.path}: what stands out is not what its boxes hold, and that cannot be followed; "
            f"record it with TF or alone, or give boxes in {OVERVIEWS} frames or more"
        )
    scan.boxes = given if boxed else seen | given
    return scan


def exact_boxes(recording: Recording) -> dict[int, Box]:
    """The label file's, if they are enough to teach from. A few only point at the object."""
    boxes = {index: label.box for index, label in recording.labels.items() if label.box}
    return boxes if len(boxes) >= min(len(recording.stamps) / 2, OVERVIEWS) else {}


def changes(frames: list[Frame]) -> bool:
    small = np.array([shrink(frame.grey, 64, 48) for frame in frames])
    return bool(np.quantile(np.ptp(small, axis=0), 0.995) > STILL)


def choose(indices: list[int], scan: Scan) -> list[int]:
    """Frames spread over the viewpoints where most have one, else over time."""
    if 2 * len(labelled := [index for index in indices if index in scan.viewpoints]) > len(indices) > MAX_STILLS:
        directions = np.array([scan.viewpoints[index].direction for index in labelled])
        return [labelled[n] for n in spread_out(directions, MAX_STILLS, math.radians(2))]
    return indices[:: 1 + (len(indices) - 1) // MAX_STILLS]


def rough_boxes(
    recording: Recording, frames: list[Frame], given: dict[Frame, Box], network: Network | None, work: Work
) -> dict[Frame, Box]:
    """Of what the given boxes point at, if it can be followed. Colours alone lose it among its neighbours."""
    boxes = followed(frames, given, network, work) if network else {}
    return boxes if len(boxes) >= len(frames) / 2 else standing_out(recording, frames, network, work)


def standing_out(recording: Recording, frames: list[Frame], network: Network | None, work: Work) -> dict[Frame, Box]:
    """The frames in which something is unlike the surroundings, and its rough boxes."""
    count = 1 + (len(frames) - 1) // OVERVIEWS
    groups, boxes = [frames[start::count] for start in range(count)], {}
    novelties = work.map(lambda group: novelty([frame.image for frame in group], network), groups)
    for group, strange in zip(groups, novelties, strict=True):
        threshold = max(MIN_NOVELTY, split(strange))
        for frame, patches in zip(group, strange, strict=True):
            if 2 < (region := main_region(patches > threshold)).sum() < 0.7 * region.size:
                size = np.divide(frame.image.shape[1::-1], region.shape[::-1])
                boxes[frame] = Box(*np.multiply(cv2.boundingRect(region.astype(np.uint8)), np.tile(size, 2)))
    if len(boxes) < len(frames) / 2:
        raise VidrecError(
            f"{recording.path}: no object can be isolated: nothing stands out from the surroundings; "
            "keep the object whole and near the middle of the image, or give boxes in a label file"
        )
    return {frame: boxes[frame] for frame in frames if frame in boxes}


def outlines(
    frames: list[Frame], boxes: list[Box], exact: bool, network: Network | None, work: Work
) -> list[tuple[VirtualCamera, Array]]:
    """A wide crop around each box, and the object's mask in it."""
    virtuals = [
        VirtualCamera.on_box(frame, box).moved(np.zeros(2), 1.25) for frame, box in zip(frames, boxes, strict=True)
    ]
    crops = np.array([virtual.crop(frame, CROP) for frame, virtual in zip(frames, virtuals, strict=True)])
    patches = np.array(work.map(lambda crop: describe_patches(crop, network), crops))
    places = [virtual.pixels(frame, CROP) for frame, virtual in zip(frames, virtuals, strict=True)]
    within = np.array([box.contains(at).reshape(CROP, CROP) for box, at in zip(boxes, places, strict=True)])
    allowed = within if exact else np.array([grown(mask, 12) for mask in within])
    inside, outside = within, ~allowed
    for _ in range(2):
        likely = (log_odds(crops, patches, inside, outside, purges=4) > 0) & allowed
        inside = np.array([without_specks(main_region(grown(grown(mask, 2), -2))) for mask in likely])
        outside = ~np.array([grown(mask, 3) for mask in inside])
    # An object that looks like its surroundings is better served by its box.
    masks = [mask if mask.sum() > 0.08 * box.sum() else box for mask, box in zip(inside, within, strict=True)]
    return list(zip(virtuals, masks, strict=True))


def view_of(frame: Frame, wide: VirtualCamera, mask: Array, virtual: VirtualCamera) -> View:
    places = (wide.project(virtual.rays(cell_centres(VIEW_SIZE))) + 1) * CROP / 2 - 0.5
    places = places.astype(np.float32).reshape(VIEW_SIZE, VIEW_SIZE, 2)
    mask = cv2.remap(mask.astype(np.float32), places, None, cv2.INTER_LINEAR) > 0.5
    distance = 1 / virtual.spread  # which makes the crop two units wide
    depth = np.full((DEPTH_SIZE, DEPTH_SIZE), distance)
    return View.of(
        virtual.crop(frame, VIEW_SIZE), mask, depth, NO_ANGLES.upright_camera(distance), virtual.spread, frame.index
    )


def seen_from(view: View, viewpoint: Viewpoint) -> View:
    """A flat view, once its angles are known."""
    return replace(view, pose=viewpoint.upright_camera(view.pose[2, 3]))
