"""Nearest neighbour, SVM and forest. Each is fitted into arrays, and gives shares of belief that can be summed."""

from __future__ import annotations

from collections.abc import Callable
from itertools import combinations

import numpy as np

from vidrec_ros.features.vectors import squared_distances
from vidrec_ros.geometry import Array, Arrays, unit
from vidrec_ros.papers.liu2014.forest import Forest, by_component, grow

# The (rows, columns) similarities among the training items with these numbers.
Similarity = Callable[[Array, Array], Array]

SVM_PENALTY = 10.0
SHARPNESS = 4.0  # log odds for a lead of one standard deviation of the training scores
FOREST_DEPTH = 8


def compare_histograms(a: Array, b: Array, match: str) -> Array:
    """Either kernel is 1 for equal histograms."""
    if match == "correlation":
        return unit(a - a.mean(1, keepdims=True)) @ unit(b - b.mean(1, keepdims=True)).T
    return np.exp(-squared_distances(a, b))


def fit_kernel_classifier(kind: str, similarity: Similarity, labels: Array) -> Arrays:
    """`labels` ascend, and leave no class out."""
    arrays = {"starts": np.searchsorted(labels, np.arange(labels[-1] + 1))}
    if kind == "svm":
        arrays |= _fit_svm(similarity, labels)
    some = np.arange(0, len(labels), len(labels) // 50 + 1)
    scores = np.array([_scores(arrays, row) for row in similarity(some, np.arange(len(labels)))])
    return arrays | {"scale": np.array(max(float(scores.std(1).mean()), 1e-6))}


def kernel_beliefs(arrays: Arrays, similarities: Array) -> Array:
    """From one query's similarity to each training item."""
    scores = _scores(arrays, similarities)
    odds = np.exp((scores - scores.max()) * SHARPNESS / arrays["scale"])
    return odds / odds.sum()


def _scores(arrays: Arrays, similarities: Array) -> Array:
    if "duals" not in arrays:
        return np.maximum.reduceat(similarities, arrays["starts"])
    pulls = np.add.reduceat(arrays["duals"] * similarities[:, None], arrays["starts"])
    margins = pulls - pulls.T + arrays["offsets"]
    np.fill_diagonal(margins, np.inf)
    return margins.min(1)  # A class is as good as its worst duel.


def _fit_svm(similarity: Similarity, labels: Array) -> Arrays:
    """One against one. `duals[i, c]` is item i's weight in its class's duel with class c."""
    from sklearn.svm import SVC

    count = labels[-1] + 1
    duals, offsets = np.zeros((len(labels), count), np.float32), np.zeros((count, count))
    for first, second in combinations(range(count), 2):
        items = np.flatnonzero((labels == first) | (labels == second))
        svm = SVC(C=SVM_PENALTY, kernel="precomputed").fit(similarity(items, items), labels[items] == first)
        support = items[svm.support_]
        duals[support, first + second - labels[support]] = np.abs(svm.dual_coef_[0])
        offsets[first, second], offsets[second, first] = svm.intercept_[0], -svm.intercept_[0]
    return {"duals": duals, "offsets": offsets}


def fit_forest_classifier(histograms: Array, labels: Array) -> Arrays:
    forest = grow(labels, by_component(histograms), histograms.shape[1], per_tree=4000, depth=FOREST_DEPTH)
    counts = np.full((forest.words, labels[-1] + 1), 1e-6, np.float32)
    leaves = forest.leaves(len(labels), by_component(histograms))
    np.add.at(counts, (leaves, labels[:, None]), 1 / np.bincount(labels)[labels, None])
    return forest._asdict() | {"beliefs": counts / counts.sum(1, keepdims=True)}


def forest_beliefs(arrays: Arrays, histogram: Array) -> Array:
    leaves = Forest(arrays["tests"], arrays["thresholds"]).leaves(1, by_component(histogram[None]))
    return arrays["beliefs"][leaves[0]].mean(0)
