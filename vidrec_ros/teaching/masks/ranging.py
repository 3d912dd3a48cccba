"""How far away the thing in one mask is, from where other frames show its colours."""

from __future__ import annotations

import math
from collections.abc import Sequence

import cv2
import numpy as np

from vidrec_ros.features.colours import COARSE
from vidrec_ros.geometry import Array, unit
from vidrec_ros.teaching.crops import Keyframe, Silhouette, box_of, places_of
from vidrec_ros.teaching.morphology import grown, shrink

SAMPLES, NEIGHBOURS = 64, 8
STEP = 0.02  # between the distances that are tried, as a share
MIN_BASELINE = math.radians(8)
ACROSS = 24  # pixels; finer detail changes too much with the viewpoint
SAME_COLOUR = 40.0  # levels, summed over the channels


def distance_of(seed: Silhouette, keyframes: Sequence[Keyframe], nearest: float, furthest: float) -> float:
    """Sweep a flat copy of the mask along its rays."""
    crop, mask, rng = seed.crop, seed.mask, np.random.default_rng(0)
    box, eye = box_of(mask), seed.crop.keyframe.eye
    width = max(1, round(math.sqrt(mask.sum()) / 5))
    ring = grown(mask, 2 * width) & ~grown(mask, width // 2 + 1)
    bins = COARSE.bins(shrink(crop.image, len(mask), len(mask)))
    own, other = COARSE.density(bins[mask]), COARSE.density(bins[~mask])
    objectness = own / (own + other)

    parts = [places_of(part if part.any() else mask) for part in (mask, ring)]
    rays = crop.rays(np.vstack([part[rng.integers(len(part), size=SAMPLES)] for part in parts]))
    distances = np.exp(np.arange(math.log(nearest), math.log(furthest), STEP))
    points = (eye + distances[:, None, None] * rays).reshape(-1, 3)
    pixels = max(box[2:]) * crop.virtual.spread * crop.keyframe.frame.lens.focal
    halvings = int(np.clip(math.log2(max(pixels / ACROSS, 1)), 0, 3))

    def colours_in(keyframe: Keyframe) -> Array:
        frame = keyframe.frame
        for _ in range(halvings):
            frame = frame.halved
        places = (keyframe.project(points) / 2**halvings).astype(np.float32).reshape(len(distances), -1, 2)
        return cv2.remap(frame.image, places, None, cv2.INTER_LINEAR)

    reference, scores = colours_in(crop.keyframe), np.zeros(len(distances))
    for keyframe in neighbours(crop.keyframe, eye + math.sqrt(nearest * furthest) * rays[0], keyframes):
        colours = colours_in(keyframe)
        alike = np.exp(-cv2.absdiff(colours, reference).sum(2, dtype=np.float32) / SAME_COLOUR)
        likely = objectness[COARSE.bins(colours)]
        scores += alike[:, :SAMPLES].mean(1) + likely[:, :SAMPLES].mean(1) - likely[:, SAMPLES:].mean(1)
    return float(distances[scores.argmax()])


def neighbours(keyframe: Keyframe, point: Array, keyframes: Sequence[Keyframe]) -> list[Keyframe]:
    """Those that see the point from nearly the same side, but not from the same place."""
    cosines = unit(np.array([other.eye for other in keyframes]) - point) @ unit(keyframe.eye - point)
    order = [n for n in np.argsort(-cosines) if cosines[n] < math.cos(MIN_BASELINE)]
    return [keyframes[n] for n in order[:NEIGHBOURS]]
