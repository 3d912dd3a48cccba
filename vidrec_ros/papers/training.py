"""The parts of a model that the papers' methods need."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.features.boxes import describe_box
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Arrays, Box, Viewpoint
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.papers.centre_templates import TemplateCollector, fit_templates
from vidrec_ros.papers.liu2014.clips import Clip, Points, pack, points_in, unpack
from vidrec_ros.papers.liu2014.matcher import Matcher
from vidrec_ros.papers.mei2009.manifold import Manifold
from vidrec_ros.papers.mei2009.observations import Observations
from vidrec_ros.papers.mei2009.samples import Samples, thumbnail
from vidrec_ros.papers.mei2009.spreading import spread
from vidrec_ros.recordings import Recording
from vidrec_ros.settings import TeachSettings
from vidrec_ros.tracking.klt import Tracker

if TYPE_CHECKING:
    from vidrec_ros.features.learned import Network

# Per class. Longer teaching is thinned evenly.
MAX_FRAMES = 3000
MAX_CLIP_FRAMES = 400
FEW_ANGLES = 0.8  # A recording with angles for less than this share of its frames has them spread.


@dataclass(eq=False)
class BoxedRecording:
    """What both papers take as given."""

    recording: Recording
    boxes: dict[int, Box] = field(default_factory=dict)  # by frame; frames without a box teach nothing
    viewpoints: dict[int, Viewpoint] = field(default_factory=dict)  # by frame; all, a few or none


def fit_class_parts(
    scans: Sequence[BoxedRecording], settings: TeachSettings, network: Network | None
) -> dict[str, Arrays]:
    """One class's parts. Where only a few frames have angles, this fills in the scans' other viewpoints."""
    unlabelled = not any(scan.viewpoints.keys() & scan.boxes for scan in scans)
    sparse = any(map(_has_few_angles, scans))
    if not (sparse or settings.uses_manifold or settings.uses_sets):
        return {}

    wanted = _choose_frames(scans)
    total = sum(map(len, wanted))
    templates, tracker = TemplateCollector(total), Tracker()
    length, clip_stride = settings.segment_length, math.ceil(total / MAX_CLIP_FRAMES)
    sources, descriptors, thumbnails, points = [], [], [], {}
    for number, (recording, frame) in enumerate(_read(scans, wanted)):
        box = scans[recording].boxes[frame.index]
        sources.append((recording, frame.index))
        descriptors.append(describe_box(settings.representation, frame, box, network))
        thumbnails.append(thumbnail(frame.image, box))
        if settings.finder == "centre":
            templates.add(number, frame, box)
        if settings.uses_sets and number // length % clip_stride == 0:
            points[number] = points_in(box, frame, tracker.update(frame), settings.point_descriptor, network)

    unknown = np.full(3, np.nan)
    viewpoints = [scans[recording].viewpoints.get(index) for recording, index in sources]
    directions = np.array([viewpoint.direction if viewpoint else unknown for viewpoint in viewpoints])
    views = Observations(np.array(descriptors), directions, np.array(sources)[:, 0])
    if sparse and not unlabelled:
        views = replace(views, directions=spread(views))
        for number in np.flatnonzero(views.known).tolist():
            recording, index = sources[number]
            scans[recording].viewpoints.setdefault(index, Viewpoint.from_direction(views.directions[number]))

    parts = {}
    if unlabelled or settings.uses_manifold:
        sets = views.sets(settings)
        manifold = Manifold.fit(views, sets, settings)
        captions = [f"{scans[recording].recording.path.name}, frame {index}" for recording, index in sources]
        parts["manifold"] = manifold.to_arrays()
        parts["samples"] = vars(Samples.choose(manifold, sets, thumbnails, captions))
    if settings.uses_sets:
        clips = _cut_into_clips(points, views, length)
        if not any((frame.ids >= 0).any() for clip in clips for frame in clip):
            raise VidrecError(
                f"{scans[0].recording.path}: the object shows no corners to track; use the default preset"
            )
        parts["clips"] = pack(clips)
    if settings.finder == "centre":
        parts["centre"] = templates.to_arrays()
    return parts


def fit_shared_parts(classes: list[ObjectModel], settings: TeachSettings) -> dict[str, Arrays]:
    shared: dict[str, Arrays] = {}
    if settings.uses_sets and len(classes) > 1:
        shared |= Matcher.fit([unpack(taught.parts["clips"]) for taught in classes], settings).parts
    if settings.finder == "centre":
        shared["centre"] = vars(fit_templates([taught.parts["centre"] for taught in classes]))
    return shared


def _has_few_angles(scan: BoxedRecording) -> bool:
    return len(scan.viewpoints.keys() & scan.boxes) < FEW_ANGLES * len(scan.boxes)


def _choose_frames(scans: Sequence[BoxedRecording]) -> list[set[int]]:
    stride = math.ceil(sum(len(scan.boxes) for scan in scans) / MAX_FRAMES)
    return [
        set(sorted(scan.boxes)[::stride]) | (scan.viewpoints.keys() & scan.boxes if _has_few_angles(scan) else set())
        for scan in scans
    ]


def _read(scans: Sequence[BoxedRecording], wanted: list[set[int]]) -> Iterator[tuple[int, Frame]]:
    for number, (scan, indices) in enumerate(zip(scans, wanted, strict=True)):
        for frame in scan.recording.frames(indices):
            yield number, frame


def _cut_into_clips(points: dict[int, Points], views: Observations, length: int) -> list[Clip]:
    return [
        [points[number] for number in numbers]
        for shot in views.shots
        for _, numbers in groupby((number for number in shot if number in points), lambda number: number // length)
    ]
