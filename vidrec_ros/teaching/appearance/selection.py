"""The views of a class that its model keeps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from vidrec_ros.objects.views import View, directions_of
from vidrec_ros.teaching.poses.paths import spread_out
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.unposed import seen_from

MAX_CLASS_VIEWS = 480


def select_views(scans: list[Scan], instances: int) -> tuple[list[View], tuple[float, float, float] | None]:
    """The views, and the object's size in metres if every recording gives it."""
    oriented = any(scan.viewpoints for scan in scans)
    sizes = [scan.size for scan in scans if scan.size is not None]
    size = None if len(sizes) < len(scans) else sizes[0] if instances == 1 else np.mean(sizes, 0)
    views = []
    for number, scan in enumerate(scans):
        own = scan.views
        if oriented and not scan.solid:
            own = [seen_from(view, scan.viewpoints[view.frame]) for view in own if view.frame in scan.viewpoints]
        if len(own) > (room := max(8, MAX_CLASS_VIEWS // len(scans))):
            evenly = np.linspace(0, len(own) - 1, room).round().astype(int)
            own = [own[n] for n in (np.sort(spread_out(directions_of(own), room, 0)) if oriented else evenly)]
        # Instances are brought to one size, so that the distance doesn't jump from one's view to another's.
        if size is None:
            factor = 1 / np.median([view.radius for view in scan.views])
        else:
            factor = 1.0 if instances == 1 else np.linalg.norm(size) / np.linalg.norm(sizes[number])
        views += [replace(view.scaled(float(factor)), recording=number) for view in own]
    return views, None if size is None else (float(size[0]), float(size[1]), float(size[2]))
