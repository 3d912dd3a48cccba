import numpy as np
import pytest

from vidrec_ros.papers.liu2014.forest import Forest, by_component, grow, information_gain


def test_information_gain_of_perfect_useless_and_partial_splits():
    splits = np.array([[1, 1, 0, 0], [1, 0, 1, 0], [0, 0, 0, 0], [1, 0, 0, 0]], bool)
    partial = np.log(2) + (np.log(1 / 3) + 2 * np.log(2 / 3)) / 4
    assert information_gain(splits, np.eye(2)[[0, 0, 1, 1]]) == pytest.approx([np.log(2), 0, 0, partial], abs=1e-6)


def test_items_reach_the_leaves_that_their_answers_lead_to():
    forest = Forest(np.array([[0, 1, 1]] * 2), np.array([[0.5, 0.5, 0.5], [9, 0.5, 0.5]]))
    leaves = forest.leaves(4, by_component(np.array([[0, 0], [0, 1], [1, 0], [1, 1]])))
    assert leaves.T.tolist() == [[0, 1, 2, 3], [4, 5, 4, 5]]
    assert forest.histogram(leaves) ** 2 == pytest.approx(np.array([1, 1, 1, 1, 2, 2, 0, 0]) / 8)


def test_the_codebook_has_256_words_and_gives_even_a_rare_class_its_own():
    labels = np.repeat([0, 1], [300, 15])
    vectors = np.random.default_rng(0).normal(size=(len(labels), 4))
    vectors[:, 2] += 8 * labels
    forest = grow(labels, by_component(vectors), 4, per_tree=400)
    leaves = forest.leaves(len(labels), by_component(vectors))
    assert forest.words == 256
    assert forest.histogram(leaves[:300]) @ forest.histogram(leaves[300:]) < 0.1
