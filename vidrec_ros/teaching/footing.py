"""Where a class stood while it was taught. Recognition takes that for the table, unless it is given one."""

from __future__ import annotations

import numpy as np

from vidrec_ros.geometry import Arrays, invert
from vidrec_ros.teaching.scan import Scan


def footing_of(scans: list[Scan]) -> dict[str, Arrays]:
    """The class's part `support`: a point of the fixed frame beneath the object, for each recording that gives one."""
    meshes = (
        scan.shape.mesh.reframed(invert(scan.object_from_fixed))
        for scan in scans
        if scan.shape and scan.size is not None and not (scan.doubts or scan.measured)
    )
    points = [(*mesh.bounds.mean(0)[:2], mesh.bounds[0, 2]) for mesh in meshes]
    return {"support": {"points": np.array(points)}} if points else {}
