"""Kernel principal angles between sets of vectors, many pairs at once."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from vidrec_ros.features.vectors import squared_distances
from vidrec_ros.geometry import Array


class Subspaces(NamedTuple):
    """The leading directions of sets in the RBF kernel's feature space. Leading axes broadcast."""

    samples: Array  # (..., T, D)
    basis: Array  # (..., T, rank): each orthonormal direction as weights on the mapped samples

    def take(self, indices: Array) -> Subspaces:
        return Subspaces(self.samples[indices], self.basis[indices])


def rbf(a: Array, b: Array, sigma: float) -> Array:
    return np.exp(squared_distances(a, b) / -(sigma**2))


def span(samples: Array, sigma: float, rank: int) -> Subspaces:
    """Uncentred kernel PCA. Directions that a set doesn't have, as when its samples repeat, are zero."""
    values, vectors = np.linalg.eigh(rbf(samples, samples, sigma))
    values, vectors = values[..., None, -rank:], vectors[..., -rank:]
    return Subspaces(samples, vectors * (values > 1e-3) / np.sqrt(np.maximum(values, 1e-3)))


def largest_cosine(a: Subspaces, b: Subspaces, sigma: float) -> Array:
    """The cosine of the smallest principal angle."""
    products = a.basis.swapaxes(-1, -2) @ rbf(a.samples, b.samples, sigma) @ b.basis
    if products.shape[-2:] != (2, 2):
        return np.linalg.svd(products, compute_uv=False)[..., 0]
    # The kernel forest asks for millions of these, so spare it LAPACK.
    p, q, r, s = (products[..., row, column] for row in (0, 1) for column in (0, 1))
    return (np.hypot(p + s, q - r) + np.hypot(p - s, q + r)) / 2


def resample(samples: Array, count: int) -> Array:
    """`count` rows, evenly spread. A short set repeats its rows, which leaves its span as it is."""
    return samples[((np.arange(count) + 0.5) * len(samples) / count).astype(int)]
