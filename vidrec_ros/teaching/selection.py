"""The views of a class that its model keeps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from vidrec_ros.recognition.views import View, directions_of
from vidrec_ros.teaching.lesson import Lesson
from vidrec_ros.teaching.orbit import spread_out
from vidrec_ros.teaching.stills import seen_from

MAX_CLASS_VIEWS = 480


def select_views(lessons: list[Lesson], instances: int) -> tuple[list[View], tuple[float, float, float] | None]:
    """The views, and the object's size in metres if every recording gives it."""
    oriented = any(lesson.viewpoints for lesson in lessons)
    sizes = [lesson.size for lesson in lessons if lesson.size is not None]
    size = None if len(sizes) < len(lessons) else sizes[0] if instances == 1 else np.mean(sizes, 0)
    views = []
    for number, lesson in enumerate(lessons):
        own = lesson.views
        if oriented and not lesson.solid:
            own = [seen_from(view, lesson.viewpoints[view.frame]) for view in own if view.frame in lesson.viewpoints]
        if len(own) > (room := max(8, MAX_CLASS_VIEWS // len(lessons))):
            evenly = np.linspace(0, len(own) - 1, room).round().astype(int)
            own = [own[n] for n in (np.sort(spread_out(directions_of(own), room, 0)) if oriented else evenly)]
        # Instances are brought to one size, so that the distance doesn't jump from one's view to another's.
        if size is None:
            factor = 1 / np.median([view.radius for view in lesson.views])
        else:
            factor = 1.0 if instances == 1 else np.linalg.norm(size) / np.linalg.norm(sizes[number])
        views += [replace(view.scaled(float(factor)), recording=number) for view in own]
    return views, None if size is None else (float(size[0]), float(size[1]), float(size[2]))
