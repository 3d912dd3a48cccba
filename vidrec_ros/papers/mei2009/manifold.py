"""One class's statistical manifold, and the viewpoint of a new window on it."""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vidrec_ros.features.vectors import principal_axes, squared_distances
from vidrec_ros.geometry import Array, Arrays, Viewpoint, unit
from vidrec_ros.papers.mei2009.divergence import Densities, geodesics, join
from vidrec_ros.papers.mei2009.embedding import embed, k_means
from vidrec_ros.papers.mei2009.observations import Observations
from vidrec_ros.settings import TeachSettings

COMPONENTS = 50
PARZEN_WIDTH = 0.5  # of the usual divergence to the nearest held-out density
FRAME_WIDTH = 0.25  # of the kernel that picks frames like a window's newest, in squared bandwidths
SAME_VIEW = math.cos(math.radians(15))
OTHER_VIEW = math.cos(math.radians(40))
RIVAL_SHARE = 0.5  # of the best view's votes, from which another view makes the answer ambiguous
CANDIDATES = 200  # the teaching frames with the most votes, among which the best view is sought
SHOWN = 12


class Estimate(NamedTuple):
    viewpoint: Viewpoint | None
    cluster: int | None  # given where the viewpoint is not
    share: float  # of the votes
    alternatives: tuple[Viewpoint, ...] = ()


@dataclass(frozen=True, eq=False)
class Manifold:
    mean: Array  # (D,)
    axes: Array  # (D, COMPONENTS), of the PCA
    samples: Array  # (N, COMPONENTS), density by density
    directions: Array  # (N, 3); NaN where unknown
    starts: Array  # (S,) each density's first sample
    bandwidth: Array  # of the densities' kernels
    paths: Array  # (S, S) geodesic divergences
    weights: Array  # (S,) in the Parzen window
    width: Array  # of the Parzen window
    clusters: Array  # (S,); empty when every view has angles

    @classmethod
    def fit(cls, views: Observations, sets: list[Array], settings: TeachSettings) -> Manifold:
        """`sets` are indices into `views`: see `Observations.sets`."""
        order, sizes = np.concatenate(sets), np.array([len(members) for members in sets])
        starts = np.cumsum(sizes) - sizes
        mean, axes = principal_axes(views.descriptors, COMPONENTS)
        samples = (views.descriptors[order] - mean) @ axes

        # A window will show a new instance, or at least a new stretch of video: hold out as much.
        groups = views.recordings[order[starts]] if np.ptp(views.recordings) else np.arange(len(sets))
        bandwidth = PARZEN_WIDTH * _held_out_distance(samples, np.repeat(groups, sizes))
        divergences = Densities(samples, starts, bandwidth).pairwise()
        paths = geodesics(divergences)

        # Observations at which the camera lingered must not outvote the others.
        centres = np.nan_to_num(views.directions[order[starts + sizes // 2]])
        weights = 1 / np.maximum((centres @ centres.T > SAME_VIEW).sum(1), 1)
        clusters = np.zeros(0, int)
        if not views.known.all():
            clusters = k_means(embed(paths, settings.embedding, settings.embedding_dimensions), settings.view_clusters)
        directions = views.directions[order].astype(np.float32)
        width = PARZEN_WIDTH * _held_out_divergence(divergences, groups)
        return cls(
            mean, axes, samples, directions, starts, np.array(bandwidth), paths, weights, np.array(width), clusters
        )

    def to_arrays(self) -> Arrays:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def densities(self) -> Densities:
        return Densities(self.samples, self.starts, float(self.bandwidth))

    @property
    def middles(self) -> Array:
        """(S, 3) the direction of each density's middle frame."""
        return self.directions[self.starts + self.densities.sizes // 2]

    def project(self, descriptors: Array) -> Array:
        return (descriptors - self.mean) @ self.axes

    def estimate(self, window: Array, method: str = "parzen") -> Estimate:
        """From (K, COMPONENTS) projected frames, for the last of them."""
        return self._decide(self.votes(window, method), window[-1])

    def votes(self, window: Array, method: str = "parzen") -> Array:
        """(S,) each density's share of the classifier's votes."""
        divergences = self.densities.divergences(window)
        if method == "nearest":  # No path is shorter than its first step, so the graph can't change the nearest.
            return np.eye(1, len(divergences), int(divergences.argmin()))[0]
        distances = join(divergences, self.paths)
        votes = self.weights * np.exp((distances.min() - distances) / self.width)
        return votes / votes.sum()

    def typical_densities(self) -> Array:
        """Those to show: each cluster's most central, or else a few that lie far apart."""
        if len(self.clusters):
            members = [np.flatnonzero(self.clusters == cluster) for cluster in range(self.clusters.max() + 1)]
            return np.array([own[self.paths[np.ix_(own, own)].sum(1).argmin()] for own in members])
        chosen = [0]
        for _ in range(SHOWN - 1):
            chosen.append(int(self.paths[chosen].min(0).argmax()))
        return np.unique(chosen)

    def _decide(self, votes: Array, newest: Array) -> Estimate:
        # The densities say roughly where the window is. Their frames that look like its newest say where it ends.
        sizes = self.densities.sizes
        unlike = squared_distances(newest[None], self.samples)[0] / self.bandwidth**2
        doubt = np.clip(unlike.min(), 1, 2) ** 2  # A frame unlike any taught one, as in a bad box, counts for less.
        logs = np.repeat(np.log(votes / sizes + 1e-300), sizes) - unlike / (FRAME_WIDTH * doubt)
        best = np.argsort(-logs)[:CANDIDATES]
        shares = np.exp(logs[best] - logs[best[0]])
        shares /= shares.sum()
        known = ~np.isnan(self.directions[best, 0])
        if shares[known].sum() < 0.5:
            by_cluster = np.bincount(self.clusters, votes)
            return Estimate(None, int(by_cluster.argmax()), float(by_cluster.max()))

        directions, shares = self.directions[best[known]], shares[known]
        cosines = directions @ directions.T
        support = (cosines > SAME_VIEW) @ shares
        mode = np.argmax(support * (1 + 1e-3 * shares))
        viewpoint = Viewpoint.from_direction(unit((shares * (cosines[mode] > SAME_VIEW)) @ directions))
        alternatives = support * (cosines[mode] < OTHER_VIEW)
        ambiguous = alternatives.max() > RIVAL_SHARE * support[mode]
        alternatives = (Viewpoint.from_direction(directions[alternatives.argmax()]),) if ambiguous else ()
        return Estimate(viewpoint, None, min(1.0, float(support[mode])), alternatives)


def _held_out_divergence(divergences: Array, groups: Array) -> float:
    """How far a density usually is from the nearest one of another group."""
    nearest = float(np.median(np.where(groups == groups[:, None], np.inf, divergences).min(1)))
    return max(nearest, 0.1) if math.isfinite(nearest) else 1.0


def _held_out_distance(samples: Array, groups: Array) -> float:
    """How far a sample usually is from the nearest one of another group."""
    some = slice(None, None, len(samples) // 300 + 1)
    nearest = np.where(groups[some, None] == groups, np.inf, squared_distances(samples[some], samples)).min(1)
    distance = float(np.sqrt(np.median(nearest)))
    # The floor is for teaching that repeats itself exactly, as a paused video does.
    return max(distance, 0.05) if math.isfinite(distance) else 0.3
