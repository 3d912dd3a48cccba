"""Linear algebra on descriptors."""

from __future__ import annotations

import numpy as np

from vidrec_ros.geometry import Array


def squared_distances(a: Array, b: Array) -> Array:
    """(..., N, M) between the rows of (..., N, D) and (..., M, D)."""
    a_squared, b_squared = np.einsum("...i,...i", a, a), np.einsum("...i,...i", b, b)
    return np.maximum(a_squared[..., None] + b_squared[..., None, :] - 2 * (a @ b.swapaxes(-1, -2)), 0)


def principal_axes(descriptors: Array, count: int) -> tuple[Array, Array]:
    """The mean and the (D, count) leading axes."""
    from sklearn.utils.extmath import randomized_svd  # it takes long to load, and only teaching needs it

    mean = descriptors.mean(0)
    return mean, randomized_svd(descriptors - mean, count, n_iter=3, random_state=0)[2].T


def fit_whitening(samples: Array, dimensions: int) -> tuple[Array, Array]:
    """The mean and a (D, dimensions) matrix, widest axis first. The mean variance is added to each, against noise."""
    variances, axes = np.linalg.eigh(np.cov(samples, rowvar=False))
    whitening = axes / np.sqrt(variances + variances.mean() + 1e-12)
    return samples.mean(0), whitening[:, ::-1][:, :dimensions].astype(np.float32)
