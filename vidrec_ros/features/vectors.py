"""Linear algebra on descriptors."""

from __future__ import annotations

import numpy as np

from vidrec_ros.geometry import Array


def squared_distances(a: Array, b: Array) -> Array:
    """(..., N, M) between the rows of (..., N, D) and (..., M, D)."""
    a_squared, b_squared = np.einsum("...i,...i", a, a), np.einsum("...i,...i", b, b)
    return np.maximum(a_squared[..., None] + b_squared[..., None, :] - 2 * (a @ b.swapaxes(-1, -2)), 0)


def principal_axes(descriptors: Array, count: int) -> tuple[Array, Array]:
    """The mean and the (D, count) leading axes, by randomised subspace iteration."""
    mean = descriptors.mean(0)
    centred = descriptors - mean
    basis = np.random.default_rng(0).standard_normal((len(centred), count + 10), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(centred @ (centred.T @ basis))[0]
    return mean, np.linalg.svd(basis.T @ centred, full_matrices=False)[2][:count].T


def fit_whitening(samples: Array, dimensions: int) -> tuple[Array, Array]:
    """The mean and a (D, dimensions) matrix, widest axis first. The mean variance is added to each, against noise."""
    variances, axes = np.linalg.eigh(np.cov(samples, rowvar=False))
    whitening = axes / np.sqrt(variances + variances.mean() + 1e-12)
    return samples.mean(0), whitening[:, ::-1][:, :dimensions].astype(np.float32)
