"""Without labels: the things that stand where the camera looks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np

from vidrec_ros.geometry import Array, Box, unit
from vidrec_ros.teaching.crops import Keyframe, Silhouette, box_of
from vidrec_ros.teaching.masks.growing import MAX_EDGE, Candidate, ball_of, grow
from vidrec_ros.teaching.masks.ranging import distance_of
from vidrec_ros.teaching.masks.relations import (
    BEYOND_DOUBT,
    PART,
    are_aloft_together,
    belong_together,
    carries,
    flatness,
    is_part,
    share_within,
    touch,
)
from vidrec_ros.teaching.masks.segmenter import WIDE_SIZE, Prompter, Segmenter
from vidrec_ros.teaching.morphology import depth_inside, grown, main_region, overlap, shrink
from vidrec_ros.teaching.work import Work

OVERVIEWS = 4
BEST_ZENITH = math.radians(48)  # from here, things neither hide each other much nor look flat
ZOOM, SMALL = 2.4, 0.15  # closer crops, for what is less than this share of a wide one
POINTS, BOXES = 24, (0.7, 1.2, 1.8)  # prompts in each crop that is searched; sides, in crop coordinates
MIN_MERIT = 0.5
SMALLEST = 0.05  # of the image's longer side
MAX_TRIED = 16
COHERENT, SURE = 0.6, 0.72
THIN, FLAT = 0.92, 0.98  # flatness
# Shares of the camera's distance: by which its aim may miss an object, and by which another must be further off.
AIM, CLEARLY_NEARER = 0.2, 0.05


def find_candidates(keyframes: Sequence[Keyframe], centre: Array, segmenter: Segmenter, work: Work) -> list[Candidate]:
    """What the camera may be circling. More than one means that nothing tells which."""
    survey = Survey(keyframes, centre, segmenter, work)
    survey.search(survey.views(zoom=1)[:2])
    if not any(one.diameter > survey.width / ZOOM / 2 and not one.is_slab for one in survey.nearest()):
        survey.search(survey.views(ZOOM, count=1))
    return _parts_joined(survey.nearest(), keyframes)


def _parts_joined(candidates: list[Candidate], keyframes: Sequence[Keyframe]) -> list[Candidate]:
    for first, second in combinations(candidates, 2):
        if are_aloft_together(first, second, keyframes):
            others = [one for one in candidates if one not in (first, second)]
            return _parts_joined([first.joined(second), *others], keyframes)
    return candidates


class Survey:
    """A few wide crops toward the circled point, and the things that have been found in them."""

    def __init__(self, keyframes: Sequence[Keyframe], centre: Array, segmenter: Segmenter, work: Work) -> None:
        self._keyframes, self._centre, self._segmenter, self._work = keyframes, centre, segmenter, work
        self._overviews = _overviews(keyframes, centre)
        frame = self._overviews[0].frame
        self._spread = 0.45 * max(frame.image.shape) / frame.lens.focal
        self._distance = float(np.median([math.dist(keyframe.eye, centre) for keyframe in self._overviews]))
        self.width = 2 * self._spread * self._distance  # of a wide crop, at the circled point
        self._encoded: dict[float, list[Prompter]] = {1: [], ZOOM: []}
        self._found: list[Candidate] = []
        self._thin: list[Candidate] = []  # those that may be prints, and so give way to a solid one

    def views(self, zoom: float, count: int = OVERVIEWS) -> list[Prompter]:
        views, spread = self._encoded[zoom], self._spread / zoom
        crops = [keyframe.crop_toward(self._centre, spread) for keyframe in self._overviews[len(views) : count]]
        views += self._work.map(lambda crop: Prompter(self._segmenter, crop, WIDE_SIZE), crops)
        return views[:count]

    def search(self, views: Sequence[Prompter]) -> None:
        seeds = [seed for some in self._work.map(_proposals, views) for seed in some]
        tried = 0
        # The largest first, so that a whole is met before its parts.
        for seed in sorted(seeds, key=lambda seed: -seed.mask.sum()):
            if tried < MAX_TRIED and (candidate := self._grown(seed)):
                tried += 1
                self._consider(candidate)

    def nearest(self) -> list[Candidate]:
        sure = self._sure()
        # A doubtful mask may have borrowed a real object's masks in the other views.
        found = [one for one in self._found if one in sure or not any(touch(one, other) for other in sure)]
        if any(not (one.blends_in or one in self._thin) for one in sure):
            found = [one for one in found if one.coherence > BEYOND_DOUBT or not one.blends_in]
        standing = [one for one in found if not any(carries(one, other) for other in sure if other not in self._thin)]
        limit = min(map(self._gap, standing), default=0) + CLEARLY_NEARER * self._distance
        near = [one for one in standing if self._gap(one) < limit]
        solid = [one for one in near if one not in self._thin]
        return solid if any(one in sure for one in solid) else near

    def _sure(self) -> list[Candidate]:
        return [one for one in self._found if one.coherence > SURE]

    def _grown(self, seed: Silhouette) -> Candidate | None:
        """None where it is a part of what has been found, or plainly further from the circled point."""
        complete = (one for one in self._found if one.coherence > BEYOND_DOUBT and not one.is_slab)
        if share_within(seed, complete) > PART:
            return None
        circled = math.dist(seed.crop.keyframe.eye, self._centre)
        distance = distance_of(seed, self._keyframes, 0.55 * circled, 1.6 * circled)
        middle, radius = ball_of(seed, distance)
        rivals = (self._gap(one) + CLEARLY_NEARER * self._distance for one in self._sure() if not one.is_slab)
        if math.dist(middle[:2], self._centre[:2]) - radius > min(rivals, default=AIM * self._distance):
            return None
        small = 2 * radius < SMALL * self.width and 2 * (math.dist(middle, self._centre) + radius) < self.width / ZOOM
        views = self.views(ZOOM if small else 1)
        return grow(seed, distance, [view for view in views if view.crop.keyframe is not seed.crop.keyframe])

    def _consider(self, candidate: Candidate) -> None:
        cut_off = np.median([one.at_edge for one in candidate.silhouettes]) > MAX_EDGE
        if cut_off or candidate.coherence < COHERENT or self._gap(candidate) > AIM * self._distance:
            return
        if (flat := flatness(candidate, self._keyframes)) > FLAT:
            return
        if candidate.coherence > SURE and flat < THIN:
            for whole in self._sure():
                if belong_together(whole, candidate, self.views(zoom=1)):
                    self._found[self._found.index(whole)] = whole.joined(candidate)
                    return
        if not is_part(candidate, self._sure()):
            self._found.append(candidate)
            self._thin += [candidate] if flat > THIN else []

    def _gap(self, candidate: Candidate) -> float:
        """From the circled point to its footprint. Cameras are often aimed above or below, so height is left out."""
        footprint = cv2.convexHull((1000 * (candidate.points - self._centre)[:, :2]).astype(np.float32))
        return max(0.0, -cv2.pointPolygonTest(footprint, (0, 0), True) / 1000)


def _overviews(keyframes: Sequence[Keyframe], centre: Array) -> list[Keyframe]:
    """A few from all sides, but not from straight above. The first two are the best to search."""
    directions = unit(np.array([keyframe.eye for keyframe in keyframes]) - centre)
    aims = np.array([keyframe.fixed_from_camera[:3, 2] for keyframe in keyframes])
    distances = np.array([math.dist(keyframe.eye, centre) for keyframe in keyframes])
    off_axis = np.arccos(np.clip(-np.sum(aims * directions, 1), -1, 1))
    awkward = np.abs(np.arccos(directions[:, 2]) - BEST_ZENITH) + 2 * off_axis - np.log(distances)
    chosen = [int(awkward.argmin())]
    while len(chosen) < min(OVERVIEWS, len(keyframes)):
        apart = np.arccos(np.clip(directions @ directions[chosen].T, -1, 1)).min(1)
        merit = np.minimum(apart, 1.0) - (0.6 if len(chosen) == 1 else 0.15) * awkward
        merit[chosen] = -np.inf
        chosen.append(int(merit.argmax()))
    return [keyframes[n] for n in chosen]


def _proposals(view: Prompter) -> list[Silhouette]:
    """The distinct things that points near the middle lie on, and that boxes round the middle hold."""
    frame = view.crop.keyframe.frame
    smallest = SMALLEST * max(frame.image.shape) / frame.lens.focal / view.crop.virtual.spread
    readings = [one for point in _prompt_points(view) for one in view.readings(points=point[None])[1:]]
    for side in BOXES:
        boxed = max(view.readings(Box(-side / 2, -side / 2, side, side)), key=lambda reading: reading.merit)
        readings += filter(None, [view.settled(boxed.mask)])
    found: list[Silhouette] = []
    for reading in sorted(readings, key=lambda reading: -reading.merit):
        if reading.merit < MIN_MERIT:
            break
        seed = Silhouette(view.crop, reading.mask & main_region(grown(reading.mask, 1)), view.unseen)
        new = all(overlap(seed.mask, other.mask) < 0.8 for other in found)
        if new and max(box_of(seed.mask)[2:]) > smallest and seed.at_edge < MAX_EDGE:
            found.append(seed)
    return found


def _prompt_points(view: Prompter) -> Array:
    """One point in each patch of even colour, so that thin things get theirs too. Those near the middle first."""
    from skimage.segmentation import felzenszwalb

    size = 96
    patches = felzenszwalb(shrink(view.crop.image, size, size), scale=60, sigma=0.5, min_size=16)
    inner = (patches == np.roll(patches, 1, 0)) & (patches == np.roll(patches, 1, 1))
    depth = depth_inside(np.pad(inner & ~view.crop.unseen(size), 1))[1:-1, 1:-1].ravel()
    deepest_first = np.argsort(-depth, kind="stable")
    cells = deepest_first[np.unique(patches.ravel()[deepest_first], return_index=True)[1]]
    cells = cells[depth[cells] > 0]
    points = (np.column_stack([cells % size, cells // size]) + 0.5) * 2 / size - 1
    remoteness = np.linalg.norm(points, axis=1) - 4 * depth[cells] / size
    return points[np.argsort(remoteness)[:POINTS]]
