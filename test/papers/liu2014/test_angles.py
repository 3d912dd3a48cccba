import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.spatial.distance import cdist

from vidrec_ros.papers.liu2014.angles import largest_cosine, resample, span


@pytest.mark.parametrize("rank", [1, 2, 3, 5])
@pytest.mark.parametrize("seed", range(4))
def test_the_cosine_is_scipys_in_an_explicit_feature_space(rank, seed):
    both, sigma = np.random.default_rng(seed).normal(size=(10, 4)), 2.0
    features = np.linalg.cholesky(np.exp(-cdist(both, both, "sqeuclidean") / sigma**2))
    bases = [np.linalg.svd(own.T)[0][:, :rank] for own in np.split(features, 2)]
    a, b = (span(own, sigma, rank) for own in np.split(both, 2))
    assert largest_cosine(a, b, sigma) == pytest.approx(np.cos(subspace_angles(*bases).min()))


def test_sets_that_never_change_match_as_their_points_do():
    a, b = (span(resample(np.array([point]), 5), 1.0, 2) for point in ([0.0, 0.0], [0.6, 0.8]))
    assert largest_cosine(a, b, 1.0) == pytest.approx(np.exp(-1))


def test_many_pairs_at_once_equal_each_pair_alone():
    sets = span(np.random.default_rng(0).normal(size=(4, 5, 3)), 2.0, 2)
    table = largest_cosine(sets.take(np.arange(4)[:, None]), sets, 2.0)
    assert table.diagonal() == pytest.approx(1)
    assert table[1, 3] == pytest.approx(largest_cosine(sets.take(3), sets.take(1), 2.0))
