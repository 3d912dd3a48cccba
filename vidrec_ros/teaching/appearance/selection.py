"""The views of a class that its model keeps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from vidrec_ros.geometry import Array
from vidrec_ros.objects.views import View, directions_of
from vidrec_ros.teaching.poses.paths import spread_out
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.shape.solid import Shape
from vidrec_ros.teaching.unposed import seen_from

MAX_CLASS_VIEWS = 480


def select_views(
    scans: list[Scan], instances: int, shape: Shape | None = None
) -> tuple[list[View], Array | None, float]:
    """The views; the size in metres, if every recording gives it; and by how much the first one's lengths changed."""
    oriented = any(scan.viewpoints or scan.solid for scan in scans)
    sizes = [scan.size for scan in scans if scan.size is not None]
    size = None
    if len(sizes) == len(scans):
        size = 2 * np.abs(shape.mesh.bounds).max(0) if shape and instances == 1 else np.mean(sizes, 0)
    factors = []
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
        factors.append(float(factor))
        views += [replace(view.scaled(factors[-1]), recording=number) for view in own]
    return views, size, factors[0]
