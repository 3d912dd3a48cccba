import numpy as np
import pytest
from scipy.spatial.distance import cdist

from vidrec_ros.papers.mei2009.embedding import classical_mds, embed, k_means, laplacian_eigenmap


@pytest.mark.parametrize("seed", range(5))
def test_mds_recovers_known_points_up_to_a_rigid_motion_with_the_widest_axis_first(seed):
    points = np.random.default_rng(seed).normal(size=(30, 3)) * (1, 9, 3)
    found = classical_mds(cdist(points, points), 3)
    assert cdist(found, found) == pytest.approx(cdist(points, points), abs=1e-6)
    assert (np.diff(found.std(0)) < 0).all()


def test_the_eigenmap_of_a_ring_is_a_circle_in_the_same_order():
    ring = np.exp(2j * np.pi * np.arange(40) / 40)
    found = laplacian_eigenmap(np.abs(ring - ring[:, None]).round(9), 2) @ (1, 1j)
    assert np.abs(found) == pytest.approx(np.abs(found).mean())
    assert np.abs(np.angle(found / np.roll(found, 1))) == pytest.approx(2 * np.pi / 40)


def test_divergences_are_embedded_as_squared_distances():
    assert np.ptp(embed(np.array([[0, 9.0], [9, 0]]), "mds", 1)) == pytest.approx(3)


@pytest.mark.parametrize("method", ["mds", "laplacian"])
@pytest.mark.parametrize("count", [1, 2, 5])
def test_few_and_equal_densities_still_get_every_dimension(method, count):
    points = embed(np.zeros((count, count)), method, 10)
    assert points.shape == (count, 10)
    assert np.isfinite(points).all()


def test_clusters_are_numbered_as_they_appear_and_never_outnumber_the_points():
    assert k_means(np.array([[9.0], [0], [9.1], [5], [0.1]]), 3).tolist() == [0, 1, 0, 2, 1]
    assert k_means(np.array([[1.0], [1], [2]]), 36).tolist() == [0, 0, 1]
