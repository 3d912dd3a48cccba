"""Kernel densities of sets of samples, their symmetric KL divergence, and geodesics through them."""

from __future__ import annotations

import numpy as np

from vidrec_ros.features.vectors import squared_distances
from vidrec_ros.geometry import Array


class Densities:
    """One Gaussian kernel density per set. Set i is `samples[starts[i]:starts[i + 1]]`."""

    def __init__(self, samples: Array, starts: Array, bandwidth: float) -> None:
        self.samples, self.starts, self.bandwidth = samples, starts, bandwidth
        self.sizes = np.diff(starts, append=len(samples))
        self.sets = np.split(samples, starts[1:])
        self._own = np.concatenate([_log_mean_exp(self._log_kernel(own, own)) for own in self.sets])

    def divergences(self, window: Array) -> Array:
        """The symmetric KL divergence from the density of `window` to each set's.

        Each integral is the mean over its own density's samples. The kernels' constant cancels.
        """
        across = self._log_kernel(window, self.samples)
        peak = np.maximum.reduceat(across, self.starts, 1)
        spread = np.add.reduceat(np.exp(across - np.repeat(peak, self.sizes, 1)), self.starts, 1)
        window_under_sets = peak + np.log(spread / self.sizes)
        outward = _log_mean_exp(self._log_kernel(window, window)).mean() - window_under_sets.mean(0)
        inward = np.add.reduceat(self._own - _log_mean_exp(across.T), self.starts) / self.sizes
        return np.maximum(outward + inward, 0)

    def pairwise(self) -> Array:
        divergences = np.array([self.divergences(own) for own in self.sets], np.float32)
        np.fill_diagonal(divergences, 0)
        return (divergences + divergences.T) / 2

    def _log_kernel(self, a: Array, b: Array) -> Array:
        return squared_distances(a, b) / (-2 * self.bandwidth**2)


def _log_mean_exp(logs: Array) -> Array:
    peak = logs.max(1)
    return peak + np.log(np.exp(logs - peak[:, None]).mean(1))


def geodesics(divergences: Array) -> Array:
    """The shortest paths through the complete graph (Floyd and Warshall). Unlike SciPy's, zero is a valid length."""
    paths = divergences.copy()
    for via in range(len(paths)):
        np.minimum(paths, paths[:, via, None] + paths[via], out=paths)
    return paths


def join(divergences: Array, paths: Array) -> Array:
    """A new density's geodesics: one step onto the graph, then along its known shortest paths."""
    return (divergences.astype(paths.dtype)[:, None] + paths).min(0)
