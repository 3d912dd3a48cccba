import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from vidrec_ros.papers.mei2009.divergence import Densities, geodesics, join


def densities(sets, bandwidth):
    sizes = np.array(list(map(len, sets)))
    return Densities(np.vstack(sets), np.cumsum(sizes) - sizes, bandwidth)


def test_single_samples_give_the_divergence_of_two_gaussians_exactly():
    assert densities([[[3.0, 4.0]]], 2.0).divergences(np.zeros((1, 2))) == pytest.approx([25 / 4])


@pytest.mark.parametrize(("shift", "spread"), [(0.0, 1.0), (1.0, 1.0), (0.5, 1.4)])
def test_large_samples_approach_the_divergence_of_their_gaussians(shift, spread):
    random = np.random.default_rng(0)
    p, q = random.normal(0, 1, (1500, 1)), random.normal(shift, spread, (1500, 1))
    exact = (spread**2 + spread**-2 - 2 + shift**2 * (1 + spread**-2)) / 2
    assert densities([q], 0.25).divergences(p)[0] == pytest.approx(exact, rel=0.15, abs=0.02)


@pytest.mark.parametrize("bandwidth", [5.0, 0.05])
def test_uneven_sets_in_fifty_dimensions_match_the_definition_without_underflow(bandwidth):
    random = np.random.default_rng(1)
    sets = [random.normal(size=(size, 50)) for size in (10, 1, 7, 10)]

    def log_density(points, samples):
        return logsumexp(-cdist(points, samples, "sqeuclidean") / (2 * bandwidth**2), 1) - np.log(len(samples))

    one_way = np.array([[np.mean(log_density(p, p) - log_density(p, q)) for q in sets] for p in sets])
    assert densities(sets, bandwidth).pairwise() == pytest.approx(one_way + one_way.T, rel=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_geodesics_are_shortest_paths_and_a_joined_point_gets_those_of_the_whole_graph(seed):
    points = np.random.default_rng(seed).normal(size=(25, 2))
    divergences = cdist(points, points, "sqeuclidean")
    expected = shortest_path(divergences)
    assert geodesics(divergences) == pytest.approx(expected)
    assert join(divergences[0, 1:], geodesics(divergences[1:, 1:])) == pytest.approx(expected[0, 1:])


def test_equal_densities_are_linked_by_a_path_of_length_zero():
    assert geodesics(np.array([[0, 0, 9.0], [0, 0, 1], [9, 1, 0]]))[0].tolist() == [0, 0, 1]
