"""Where trajectories cannot check TF, as between stills, the outlines do."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.poses.calibration import Calibration
from vidrec_ros.teaching.poses.doubt import PoseDoubt
from vidrec_ros.teaching.shape.hull import Hull
from vidrec_ros.teaching.shape.solid import agreement

# A hull fits most views even if their poses are far off, so the worst ones count. Shares of the views, and of a mask.
WORST, MAX_MISS = 0.1, 0.1


def checked_by_outlines(
    calibration: Calibration, hull: Hull, silhouettes: list[Silhouette]
) -> tuple[Calibration, list[str]]:
    """With how well the outlines agree, and the doubt that this raises."""
    if calibration.residual is not None:
        return calibration, []
    miss = 1 - float(np.quantile([agreement(hull, one) for one in silhouettes if one.mask.any()], WORST))
    doubt = PoseDoubt(
        f"no trajectories check TF, and by it the shape misses some views by {miss:.0%} of their outlines; check the "
        "stamps and the hand-eye transform, and let the arm come to rest before each still"
    )
    return replace(calibration, outline_miss=miss), [doubt] if miss > MAX_MISS else []
