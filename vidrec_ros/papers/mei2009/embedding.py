"""Coordinates for the manifold's densities, and clusters among them."""

from __future__ import annotations

import numpy as np

from vidrec_ros.geometry import Array

NEIGHBOURS = 8


def classical_mds(distances: Array, dimensions: int) -> Array:
    squared = distances.astype(float) ** 2
    inner = (squared.mean(0) + squared.mean(1)[:, None] - squared.mean() - squared) / 2
    values, vectors = np.linalg.eigh(inner)
    return (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :dimensions]


def laplacian_eigenmap(distances: Array, dimensions: int) -> Array:
    """The smoothest functions on the graph of nearest neighbours, leaving out the constant one."""
    from sklearn.manifold import spectral_embedding

    if len(distances) < 3:
        return classical_mds(distances, dimensions)
    reach = np.sort(distances, 1)[:, min(NEIGHBOURS, len(distances) - 1)] + 1e-9
    near = distances <= np.maximum(reach, reach[:, None])
    # The faint links between all pairs keep the graph in one piece.
    weights = near * np.exp(-(distances**2) / (reach * reach[:, None])) + 1e-4 / len(distances)
    return spectral_embedding(weights, n_components=min(dimensions, len(weights) - 2), random_state=0)


def embed(paths: Array, method: str, dimensions: int) -> Array:
    """(N, dimensions) from geodesic divergences, whose root is what approaches the Fisher distance."""
    points = {"mds": classical_mds, "laplacian": laplacian_eigenmap}[method](np.sqrt(paths), dimensions)
    return np.pad(points, ((0, 0), (0, dimensions - points.shape[1])))


def k_means(points: Array, count: int) -> Array:
    """Each point's cluster, numbered in order of first appearance. Few distinct points give fewer clusters."""
    from sklearn.cluster import KMeans

    points = points.round(4)
    count = min(count, len(np.unique(points, axis=0)))
    labels = KMeans(count, n_init=4, random_state=0).fit_predict(points)
    _, first, labels = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[labels]
