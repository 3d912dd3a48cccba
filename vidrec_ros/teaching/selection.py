"""The views of a class that its model keeps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from vidrec_ros.recognition.views import View
from vidrec_ros.teaching.lesson import Lesson
from vidrec_ros.teaching.orbit import spread_out
from vidrec_ros.teaching.stills import seen_from

MAX_CLASS_VIEWS = 480


def select_views(lessons: list[Lesson], instances: int) -> tuple[list[View], tuple[float, float, float] | None]:
    """The views, and the object's size in metres if every recording gives it."""
    oriented = any(lesson.viewpoints for lesson in lessons)
    views = []
    for number, lesson in enumerate(lessons):
        own = lesson.views
        if oriented and not lesson.solid:
            own = [seen_from(view, lesson.viewpoints[view.frame]) for view in own if view.frame in lesson.viewpoints]
        if len(own) > (room := max(8, MAX_CLASS_VIEWS // len(lessons))):
            directions = np.array([view.viewpoint.direction for view in own])
            evenly = np.linspace(0, len(own) - 1, room).round().astype(int)
            own = [own[n] for n in (np.sort(spread_out(directions, room, 0)) if oriented else evenly)]
        views += [replace(view, recording=number) for view in own]
    sizes = [lesson.size for lesson in lessons if lesson.size is not None]
    if len(sizes) < len(lessons):
        return views, None
    x, y, z = (sizes[0] if instances == 1 else np.mean(sizes, 0)).tolist()
    return views, (x, y, z)
