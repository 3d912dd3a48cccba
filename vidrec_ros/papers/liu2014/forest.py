"""Randomised trees over anything that answers numbered tests with a number."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import Array

# Given items' and tests' numbers, which broadcast, it returns the responses.
Respond = Callable[[Array, Array], Array]

TREES = 16
DEPTH = 4
CANDIDATES = 10  # tests tried at a node
THRESHOLDS = 8  # tried for each


class Forest(NamedTuple):
    """Complete trees, as (trees, nodes) arrays. Node n's children are 2n + 1 and 2n + 2."""

    tests: Array
    thresholds: Array

    @property
    def words(self) -> int:
        return self.tests.size + len(self.tests)

    def leaves(self, count: int, respond: Respond) -> Array:
        """(count, trees): the leaves that the items reach, numbered across the forest."""
        trees, inner = np.arange(len(self.tests)), self.tests.shape[1]
        items, nodes = np.arange(count)[:, None], np.zeros((count, len(trees)), int)
        for _ in range(inner.bit_length()):
            nodes = 2 * nodes + 1 + (respond(items, self.tests[trees, nodes]) > self.thresholds[trees, nodes])
        return nodes - inner + trees * (inner + 1)

    def histogram(self, leaves: Array) -> Array:
        """The bag of words. Its square root has length one, and damps words that come in bursts."""
        return np.sqrt(np.bincount(leaves.ravel(), minlength=self.words) / max(leaves.size, 1)).astype(np.float32)


def grow(labels: Array, respond: Respond, tests: int | None, *, per_tree: int, depth: int = DEPTH) -> Forest:
    """Choose each split by information gain. With `tests` None, a node's own items are its candidate tests."""
    random = np.random.default_rng(0)
    forest = Forest(np.zeros((TREES, 2**depth - 1), int), np.full((TREES, 2**depth - 1), np.inf, np.float32))
    classes = np.eye(labels.max() + 1, dtype=np.float32)
    balance = 1 / np.bincount(labels)[labels]
    for tree in range(TREES):
        reached = {0: random.choice(len(labels), min(per_tree, 2 * len(labels)), p=balance / balance.sum())}
        for node in range(2**depth - 1):
            items = reached.pop(node, labels[:0])
            if len(items) < 2:
                continue
            candidates = random.choice(items if tests is None else tests, CANDIDATES)
            responses = respond(items, candidates[:, None])
            # Halfway between two responses, so that rounding can't move a training item across.
            pairs = responses[:, random.integers(len(items), size=(THRESHOLDS, 2))]
            thresholds = pairs.mean(-1) + 1e-4
            above = responses[:, None] > thresholds[..., None]
            gains = information_gain(above, classes[labels[items]])
            best = np.unravel_index(gains.argmax(), gains.shape)
            forest.tests[tree, node], forest.thresholds[tree, node] = candidates[best[0]], thresholds[best]
            reached[2 * node + 1], reached[2 * node + 2] = items[~above[best]], items[above[best]]
    return forest


def information_gain(above: Array, classes: Array) -> Array:
    """In nats, of (..., N) boolean splits of items whose classes are the (N, C) one-hot rows."""
    everything, upper = classes.sum(0), above.astype(np.float32) @ classes
    return (_total_entropy(everything) - _total_entropy(upper) - _total_entropy(everything - upper)) / len(classes)


def _total_entropy(counts: Array) -> Array:
    shares = np.maximum(counts, 1e-9) / np.maximum(counts.sum(-1, keepdims=True), 1e-9)
    return -(counts * np.log(shares)).sum(-1)


def by_component(vectors: Array) -> Respond:
    """Test n reads a vector's nth component."""
    return lambda items, tests: vectors[items, tests]
