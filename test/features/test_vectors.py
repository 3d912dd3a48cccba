import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist

from vidrec_ros.features.vectors import principal_axes, squared_distances


@pytest.mark.parametrize("seed", range(3))
def test_distances_and_principal_axes_are_scipys(seed):
    points = np.random.default_rng(seed).normal(5, 1, (200, 60)) * 0.8 ** np.arange(60)
    assert squared_distances(points[:9], points) == pytest.approx(cdist(points[:9], points, "sqeuclidean"), abs=1e-9)
    mean, axes = principal_axes(points, 5)
    assert mean == pytest.approx(points.mean(0))
    assert subspace_angles(axes, np.linalg.svd(points - mean)[2][:5].T).max() < 1e-3
