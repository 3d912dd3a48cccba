"""What depth has lately said of a tracked object: how far away it is, and whether it is only a picture."""

from __future__ import annotations

import math

import numpy as np

from vidrec_ros.features.colours import is_grey
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, transform
from vidrec_ros.objects.views import DEPTH_SIZE
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.refinement.depth import FEWEST, SHAPE_ERROR, DepthModality, depths_at, tolerance_at
from vidrec_ros.recognition.refinement.optimiser import surface_of
from vidrec_ros.recognition.tracks.distance import Factor, Range

VOUCHING_NS = 500_000_000  # for which a measurement vouches for a distance. It speaks against one until the next.
HOLLOW, OTHER_MEMBER = 0.4, 0.15  # shares of the radius by which the surface may be elsewhere
PLANAR = 0.85  # the share of the cells that a picture has on one plane
LEAST_RELIEF = 0.012  # metres, beyond what a taught shape may have in error


class DepthCheck:
    def __init__(self) -> None:
        self.flat = False
        self._factor: Factor | None = None
        self._vouched_ns: float = -math.inf

    def add(self, hypothesis: PoseHypothesis, frame: Frame) -> None:
        if frame.depth is None or frame.camera is None:
            return
        modality, pose = surface_of(hypothesis.view, is_grey(frame.image)).depth, hypothesis.pose
        if hypothesis.fit:
            ranging, error = hypothesis.fit.ranging, SHAPE_ERROR / 2
        else:
            reading = modality.measure(frame, pose)
            ranging, error = reading and reading.ranging, OTHER_MEMBER * hypothesis.view.radius
        if ranging is None:
            return
        distance = math.hypot(*pose[:3, 3])
        if ranging.sharp or not hypothesis.fit:
            self._vouched_ns = frame.stamp_ns
        else:
            self._vouched_ns, error = -math.inf, HOLLOW * hypothesis.view.radius
        self._factor = Factor(ranging.distance / distance, error / distance)
        self.flat = _is_picture(hypothesis, frame, modality)

    def distrust(self) -> None:
        self._vouched_ns = -math.inf

    def range(self, ratio: float, frame: Frame) -> Range | None:
        """For a pose that is nearer than the measured one by this ratio."""
        if self._factor is None:
            return None
        factor = Factor(ratio * self._factor.mean, ratio * self._factor.deviation)
        return Range(factor, frame.stamp_ns - self._vouched_ns < VOUCHING_NS)


def _is_picture(hypothesis: PoseHypothesis, frame: Frame, modality: DepthModality) -> bool:
    """Whether it is flat where it should have relief, or flush with a plane that its body would have to be behind."""
    seen = transform(hypothesis.pose, modality.points)
    depths, rays = depths_at(frame, seen), seen / seen[:, 2:]
    inner = modality.inner_cells(frame, hypothesis.pose) & (depths > 0)
    if inner.sum() < FEWEST:
        return False
    distance = _ranked(depths[inner], 0.5)
    tolerance = 1.5 * tolerance_at(distance)
    if _unevenness(rays[inner], depths[inner]) > tolerance:
        return False
    scale = distance / _ranked(seen[inner, 2], 0.5)
    if _unevenness(rays[inner], scale * seen[inner, 2]) > LEAST_RELIEF + tolerance:
        return True
    beside = (hypothesis.view.coverage(DEPTH_SIZE) == 0) & (depths > 0)
    if beside.sum() < FEWEST:
        return False
    plane = _plane(rays[inner], depths[inner])
    is_flush = _ranked(np.abs(_behind(plane, rays[beside] * depths[beside, None])), 0.5) < tolerance
    return bool(is_flush and _behind(plane, scale * hypothesis.pose[:3, 3]) > 1.5 * tolerance)


def _plane(rays: Array, depths: Array) -> Array:
    """The vector whose product with each point of the best plane is one."""
    return np.linalg.solve(rays.T @ rays + 1e-9 * np.eye(3), rays.T @ (1 / depths))


def _behind(plane: Array, points: Array) -> Array:
    return (points @ plane - 1) / np.linalg.norm(plane)


def _unevenness(rays: Array, depths: Array) -> float:
    return _ranked(np.abs(_behind(_plane(rays, depths), rays * depths[:, None])), PLANAR)


def _ranked(values: Array, share: float) -> float:
    """A quantile, in a tenth of NumPy's time."""
    return float(np.sort(values)[int(share * len(values))])
