"""With labels: the thing that some loose boxes point at."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from vidrec_ros.geometry import Array, Box, nearest_point, unit
from vidrec_ros.teaching.crops import Keyframe, PosedCrop, Silhouette, box_of
from vidrec_ros.teaching.masks.growing import Candidate, ball_of, grow
from vidrec_ros.teaching.masks.ranging import distance_of
from vidrec_ros.teaching.masks.segmenter import WIDE_SIZE, Prompter, Segmenter, loosened
from vidrec_ros.teaching.poses.from_tf import Orbit
from vidrec_ros.teaching.poses.paths import spread_out
from vidrec_ros.teaching.work import Work
from vidrec_ros.virtual_camera import VirtualCamera

VIEWS = 4  # with those that have a box
FENCE_MARGIN = 0.08  # a box may be a little tight, too
MIN_BASELINE = math.radians(15)


def boxed(keyframe: Keyframe, box: Box) -> Silhouette:
    """The box itself, as a mask in a crop around it."""
    level = VirtualCamera.on_box(keyframe.frame, box)
    crop = PosedCrop(keyframe, VirtualCamera(level.rotation, 1.6 * level.spread))
    inside = box.contains(crop.virtual.pixels(keyframe.frame, WIDE_SIZE // 4) + 0.5)
    return Silhouette.of(crop, inside.reshape(WIDE_SIZE // 4, -1))


def distance_to(seeds: Sequence[Silhouette], keyframes: Sequence[Keyframe], centre: Array) -> float:
    """From the first seed's camera: where the seeds' rays meet, or else where other frames show its colours."""
    eyes = np.array([seed.crop.keyframe.eye for seed in seeds])
    rays = np.array([seed.crop.rays(box_of(seed.mask).centre) for seed in seeds])
    circled = math.dist(eyes[0], centre)
    if np.abs(rays @ rays.T).min() < math.cos(MIN_BASELINE):
        return max(0.1 * circled, float((nearest_point(eyes, rays)[0] - eyes[0]) @ rays[0]))
    return distance_of(seeds[0], keyframes, 0.35 * circled, 2.5 * circled)


def fences_of(orbit: Orbit) -> Array:
    """(N, 4) planes through the sides of the user's boxes, but for those at an image's edge."""
    planes = []
    for keyframe, box in orbit.boxes.items():
        left, top, width, height = loosened(box, FENCE_MARGIN)
        corners = np.array([(left, top), (left + width, top), (left + width, top + height), (left, top + height)])
        rays = keyframe.frame.lens.rays(corners) @ keyframe.fixed_from_camera[:3, :3].T
        outward = unit(np.cross(np.roll(rays, -1, 0), rays))
        within = keyframe.frame.bounds.contains((corners + np.roll(corners, -1, 0)) / 2)
        planes += [[*normal, normal @ keyframe.eye] for normal in outward[within]]
    return np.reshape(planes, (-1, 4))


def pointed_at(orbit: Orbit, segmenter: Segmenter, work: Work) -> Candidate:
    boxes, keyframes = orbit.boxes, orbit.keyframes

    def best_in(box: Silhouette) -> tuple[float, Silhouette]:
        view, prompt = Prompter(segmenter, box.crop, WIDE_SIZE), box_of(box.mask)
        tighter, middle = loosened(prompt, -0.08 * min(prompt[2:]) / max(prompt[2:])), prompt.centre[None]
        readings = view.readings(prompt) + view.readings(tighter) + view.readings(tighter, middle)
        readings += view.readings(points=middle)
        merits = [one.merit * math.sqrt(box_of(one.mask).iou(prompt)) for one in readings]
        mask = readings[np.argmax(merits)].mask & (box.clearance > -3)
        return max(merits), Silhouette(box.crop, mask if mask.any() else box.mask, view.unseen)

    outlined = work.map(best_in, [boxed(keyframe, box) for keyframe, box in boxes.items()])
    seeds = [seed for _, seed in sorted(outlined, key=lambda pair: -pair[0])]
    distance = distance_to(seeds, keyframes, orbit.centre)
    middle, radius = ball_of(seeds[0], distance)

    others = [*boxes, *(keyframe for keyframe in keyframes if keyframe.shows(middle[None])[0])]
    directions = unit(np.array([keyframe.eye for keyframe in others]) - middle)
    chosen = [others[n] for n in spread_out(directions, VIEWS, 0, len(boxes))[len(boxes) :]]
    crops = [keyframe.crop_toward(middle, 2 * radius / math.dist(keyframe.eye, middle)) for keyframe in chosen]
    return grow(seeds[0], distance, work.map(lambda crop: Prompter(segmenter, crop, WIDE_SIZE), crops), seeds[1:])
