"""The keypoints that two shots share. COLMAP's own matcher takes five times as long where most matches are wrong."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.geometry import Array
from vidrec_ros.teaching.sfm.shots import Keypoints

SURE, LIKELY = 0.82, 0.92  # Lowe's ratio: of the matches that find the epipolar geometry, and of those that it admits
MAX_ERROR, STILL = 2.0, 1.5  # pixels
MIN_MATCHES = 16
ROWS = 256  # of cosines at a time, so that they stay in the cache
NO_MATCHES = np.zeros((0, 2), np.uint32)


def matches_between(first: Keypoints, second: Keypoints) -> Array:
    """(N, 2) numbers of keypoints, which fit one epipolar geometry."""
    if min(len(first.pixels), len(second.pixels)) < MIN_MATCHES:
        return NO_MATCHES
    partners, ratios = _nearest(first.descriptors, second.descriptors)
    # What keeps its place rides on the camera or, beside a turntable, is the room.
    ratios[np.linalg.norm(first.pixels - second.pixels[partners], axis=1) < STILL] = 1
    surest = np.argsort(ratios)[: np.count_nonzero(ratios < LIKELY)]
    own = surest[np.sort(np.unique(partners[surest], return_index=True)[1])]  # one for each partner
    here, there, sure = first.pixels[own], second.pixels[partners[own]], ratios[own] < SURE
    if sure.sum() < MIN_MATCHES:
        return NO_MATCHES
    try:
        fundamental, inliers = cv2.findFundamentalMat(here[sure], there[sure], cv2.USAC_DEFAULT, MAX_ERROR, 0.999, 3000)
    except cv2.error:  # as where the camera has not moved
        return NO_MATCHES
    if fundamental is None or inliers.sum() < MIN_MATCHES:
        return NO_MATCHES
    lines = cv2.computeCorrespondEpilines(here[:, None], 1, fundamental).reshape(-1, 3)
    fitting = np.abs(np.sum(lines[:, :2] * there, 1) + lines[:, 2]) < MAX_ERROR
    return np.column_stack([own, partners[own]])[fitting].astype(np.uint32)


def _nearest(first: Array, second: Array) -> tuple[Array, Array]:
    """For each unit vector: the nearest of the others, and its distance over that of the next."""
    partners, squares = [], []
    for start in range(0, len(first), ROWS):
        cosines = first[start : start + ROWS] @ second.T
        nearest = np.arange(len(cosines)), cosines.argmax(1)
        best, cosines[nearest] = cosines[nearest], 0
        partners.append(nearest[1])
        squares.append(np.maximum(1 - best, 1e-6) / np.maximum(1 - cosines.max(1), 1e-6))
    return np.concatenate(partners), np.sqrt(np.concatenate(squares))
