"""Masks from a promptable segmenter: find which thing is meant, then outline it from all sides."""

from __future__ import annotations

from pathlib import Path
from threading import Lock

import cv2
import numpy as np

from vidrec_ros.geometry import Array
from vidrec_ros.teaching.masks.candidates import find_candidates
from vidrec_ros.teaching.masks.growing import Candidate
from vidrec_ros.teaching.masks.outcome import Masks, SeveralObjects
from vidrec_ros.teaching.masks.pointed import pointed_at
from vidrec_ros.teaching.masks.prompted import outline_all_round
from vidrec_ros.teaching.masks.segmenter import Segmenter
from vidrec_ros.teaching.poses.from_tf import Orbit, no_object
from vidrec_ros.teaching.work import Work

PICTURE_SIDE = 640
INKS = [(0, 255, 0), (0, 200, 255), (255, 120, 255), (255, 255, 0), (80, 80, 255)]


class SegmenterMasks:
    """Loads its weights when the first recording needs them."""

    def __init__(self, weights: Path | None) -> None:
        self._weights, self._lock = weights, Lock()
        self._segmenter: Segmenter | None = None

    def __call__(self, orbit: Orbit, choice: int | None, work: Work) -> Masks:
        with self._lock:
            segmenter = self._segmenter = self._segmenter or Segmenter(self._weights)
        if orbit.boxes:
            meant = pointed_at(orbit, segmenter, work)
        else:
            meant = _chosen(find_candidates(orbit.keyframes, orbit.centre, segmenter, work), choice, orbit)
        return outline_all_round(meant, orbit, segmenter, work)


def _chosen(candidates: list[Candidate], choice: int | None, orbit: Orbit) -> Candidate:
    if not candidates:
        raise no_object(orbit.path, "nothing stands where the camera looks")
    if choice is None and len(candidates) == 1:
        return candidates[0]
    if choice is not None and 1 <= choice <= len(candidates):
        return candidates[choice - 1]
    cause = "several objects could be meant" if choice is None else f"there is no object {choice}"
    way_out = f"choose one from 1 to {len(candidates)}, or give a box round it in a label file"
    raise SeveralObjects(f"{orbit.path}: {cause}; {way_out}", _numbered(candidates))


def _numbered(candidates: list[Candidate]) -> Array:
    """Two views, since one thing may hide another."""
    pictures, everything = [], np.vstack([candidate.points for candidate in candidates])
    for silhouette in candidates[0].silhouettes[:2]:
        crop = silhouette.crop.keyframe.crop_around(everything, 1.4)
        picture = crop.virtual.crop(crop.keyframe.frame, PICTURE_SIDE)
        for number, candidate in enumerate(candidates):
            pixels = ((crop.project(candidate.points)[0] + 1) * PICTURE_SIDE / 2).astype(np.int32, order="C")
            ink, (x, y) = INKS[number % len(INKS)], np.median(pixels, 0).astype(int).tolist()
            cv2.polylines(picture, [cv2.convexHull(pixels)], True, ink, 2, cv2.LINE_AA)
            cv2.circle(picture, (x, y), 24, ink, -1, cv2.LINE_AA)
            cv2.putText(picture, str(number + 1), (x - 11, y + 11), cv2.FONT_HERSHEY_SIMPLEX, 1.1, (0, 0, 0), 2)
        pictures.append(picture)
    return np.hstack(pictures)
