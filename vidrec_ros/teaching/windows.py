"""The parts of a model that the papers' methods need."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.features.boxes import describe_box
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Viewpoint
from vidrec_ros.manifold.manifold import Manifold
from vidrec_ros.manifold.samples import Samples, thumbnail
from vidrec_ros.manifold.spreading import spread
from vidrec_ros.manifold.views import Views
from vidrec_ros.model import Arrays, TaughtClass
from vidrec_ros.sets.clips import Clip, Points, pack, points_in, unpack
from vidrec_ros.sets.matcher import Matcher
from vidrec_ros.settings import TeachSettings
from vidrec_ros.teaching.centre import TemplateCollector, fit_templates
from vidrec_ros.teaching.lesson import Lesson
from vidrec_ros.tracking.tracker import Tracker

if TYPE_CHECKING:
    from vidrec_ros.features.learned import Network

# Per class. Longer teaching is thinned evenly.
MAX_FRAMES = 3000
MAX_CLIP_FRAMES = 400
FEW_ANGLES = 0.8  # A recording with angles for less than this share of its frames has them spread.


def teach_windows(lessons: list[Lesson], settings: TeachSettings, network: Network | None) -> dict[str, Arrays]:
    """One class's parts. Where only a few frames have angles, this fills in the lessons' other viewpoints."""
    unlabelled = not any(lesson.viewpoints.keys() & lesson.boxes for lesson in lessons)
    sparse = any(map(_has_few_angles, lessons))
    if not (sparse or settings.uses_manifold or settings.uses_sets):
        return {}

    wanted = _choose_frames(lessons)
    total = sum(map(len, wanted))
    templates, tracker = TemplateCollector(total), Tracker()
    length, clip_stride = settings.segment_length, math.ceil(total / MAX_CLIP_FRAMES)
    sources, descriptors, thumbnails, points = [], [], [], {}
    for number, (recording, frame) in enumerate(_read(lessons, wanted)):
        box = lessons[recording].boxes[frame.index]
        sources.append((recording, frame.index))
        descriptors.append(describe_box(settings.representation, frame, box, network))
        thumbnails.append(thumbnail(frame.image, box))
        if settings.finder == "centre":
            templates.add(number, frame, box)
        if settings.uses_sets and number // length % clip_stride == 0:
            points[number] = points_in(box, frame, tracker.update(frame), settings.point_descriptor, network)

    unknown = np.full(3, np.nan)
    viewpoints = [lessons[recording].viewpoints.get(index) for recording, index in sources]
    directions = np.array([viewpoint.direction if viewpoint else unknown for viewpoint in viewpoints])
    views = Views(np.array(descriptors), directions, np.array(sources)[:, 0])
    if sparse and not unlabelled:
        views = replace(views, directions=spread(views))
        for number in np.flatnonzero(views.known).tolist():
            recording, index = sources[number]
            lessons[recording].viewpoints.setdefault(index, Viewpoint.from_direction(views.directions[number]))

    parts = {}
    if unlabelled or settings.uses_manifold:
        sets = views.sets(settings)
        manifold = Manifold.fit(views, sets, settings)
        captions = [f"{lessons[recording].recording.path.name}, frame {index}" for recording, index in sources]
        parts["manifold"] = manifold.to_arrays()
        parts["samples"] = vars(Samples.choose(manifold, sets, thumbnails, captions))
    if settings.uses_sets:
        clips = _cut_into_clips(points, views, length)
        if not any((frame.ids >= 0).any() for clip in clips for frame in clip):
            raise VidrecError(
                f"{lessons[0].recording.path}: the object shows no corners to track; use the default preset"
            )
        parts["clips"] = pack(clips)
    if settings.finder == "centre":
        parts["centre"] = templates.to_arrays()
    return parts


def fit_shared(classes: list[TaughtClass], settings: TeachSettings) -> dict[str, Arrays]:
    shared: dict[str, Arrays] = {}
    if settings.uses_sets and len(classes) > 1:
        shared |= Matcher.fit([unpack(taught.parts["clips"]) for taught in classes], settings).parts
    if settings.finder == "centre":
        shared["centre"] = vars(fit_templates([taught.parts["centre"] for taught in classes]))
    return shared


def _has_few_angles(lesson: Lesson) -> bool:
    return len(lesson.viewpoints.keys() & lesson.boxes) < FEW_ANGLES * len(lesson.boxes)


def _choose_frames(lessons: list[Lesson]) -> list[set[int]]:
    stride = math.ceil(sum(len(lesson.boxes) for lesson in lessons) / MAX_FRAMES)
    return [
        set(sorted(lesson.boxes)[::stride])
        | (lesson.viewpoints.keys() & lesson.boxes if _has_few_angles(lesson) else set())
        for lesson in lessons
    ]


def _read(lessons: list[Lesson], wanted: list[set[int]]) -> Iterator[tuple[int, Frame]]:
    for number, (lesson, indices) in enumerate(zip(lessons, wanted, strict=True)):
        for frame in lesson.recording.frames(indices):
            yield number, frame


def _cut_into_clips(points: dict[int, Points], views: Views, length: int) -> list[Clip]:
    return [
        [points[number] for number in numbers]
        for shot in views.shots
        for _, numbers in groupby((number for number in shot if number in points), lambda number: number // length)
    ]
