"""A mesh for a class that was saved without one, carved from the masks of its views."""

from __future__ import annotations

import numpy as np

from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.masks.outcome import Masks
from vidrec_ros.teaching.shape.solid import shape_of

VIEWS = 40


def mesh_of(taught: ObjectModel) -> Mesh | None:
    views = [view for view in taught.views if taught.instances == 1 or view.recording == 0]
    if taught.mesh or not (taught.size and views):
        return taught.mesh
    silhouettes = [Silhouette.in_view(view) for view in views[:: 1 + len(views) // VIEWS]]
    bounds = np.outer([-0.5, 0.5], taught.size)
    carved = shape_of(Masks(silhouettes, bounds, table=bounds[0, 2]))
    return carved and carved[1].mesh
