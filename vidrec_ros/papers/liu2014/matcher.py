"""The class of a frame or a clip: by its bag of words, its manifold of bags, or its bag of manifolds."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from vidrec_ros.geometry import Array, Arrays
from vidrec_ros.papers.liu2014.angles import Subspaces, largest_cosine, resample, span
from vidrec_ros.papers.liu2014.classifiers import (
    compare_histograms,
    fit_forest_classifier,
    fit_kernel_classifier,
    forest_beliefs,
    kernel_beliefs,
)
from vidrec_ros.papers.liu2014.clips import SET_SIZE, Clip, Points, trajectories
from vidrec_ros.papers.liu2014.forest import Forest, by_component, grow
from vidrec_ros.settings import TeachSettings

# Descriptors and histograms have length one, so one kernel width serves every descriptor.
SIGMA = 1.0
RANK = 2  # of each manifold
SET_METHODS = ("manifold-of-bags", "bag-of-manifolds")


def set_methods(settings: TeachSettings) -> tuple[str, ...]:
    if settings.class_method in ("auto", "combined"):
        return SET_METHODS
    return (settings.class_method,) if settings.class_method in SET_METHODS else ()


class Matcher:
    """Each method returns beliefs: one share per class, summing to one."""

    def __init__(self, parts: dict[str, Arrays], settings: TeachSettings) -> None:
        self.parts, self.settings = parts, settings

    @classmethod
    def fit(cls, classes: Sequence[Sequence[Clip]], settings: TeachSettings) -> Matcher:
        clips = [clip for own in classes for clip in own]
        labels = np.repeat(np.arange(len(classes)), [len(own) for own in classes])
        # Odd frames build the codebook and even ones the histograms, which so carry a new frame's errors.
        # A still has to serve both.
        odd, even = [clip[1::2] or clip for clip in clips], [clip[::2] for clip in clips]

        descriptors, point_labels = _stack([np.vstack([p.descriptors for p in clip]) for clip in odd], labels)
        codebook = grow(point_labels, by_component(descriptors), descriptors.shape[1], per_tree=8000)
        matcher = cls({"codebook": codebook._asdict()}, settings)
        bags = [np.array([matcher.bag(points) for points in clip]) for clip in even]
        matcher._fit_histograms("frames", *_stack(bags, labels))
        if "manifold-of-bags" in set_methods(settings):
            matcher._fit_manifolds(bags, labels)
        if "bag-of-manifolds" in set_methods(settings):
            matcher._fit_kernel_forest(*_stack([trajectories(clip) for clip in odd], labels))
            matcher._fit_histograms("bag-of-manifolds", np.array([matcher._bag_of_manifolds(c) for c in even]), labels)
        return matcher

    def bag(self, points: Points) -> Array:
        codebook = Forest(**self.parts["codebook"])
        return codebook.histogram(codebook.leaves(len(points.ids), by_component(points.descriptors)))

    def frame_beliefs(self, bag: Array) -> Array:
        if self.settings.classifier == "forest":
            return forest_beliefs(self.parts["frames"], bag)
        return self._histogram_beliefs("frames", bag)

    def set_beliefs(self, method: str, clip: Clip, bags: Array) -> Array:
        """`bags` are those of the clip's frames."""
        if method == "bag-of-manifolds":
            return self._histogram_beliefs(method, self._bag_of_manifolds(clip))
        part = self.parts[method]
        query = span(resample(bags, SET_SIZE), SIGMA, RANK)
        return kernel_beliefs(part, largest_cosine(query, Subspaces(part["samples"], part["basis"]), SIGMA))

    def _histogram_beliefs(self, method: str, histogram: Array) -> Array:
        part = self.parts[method]
        similarities = compare_histograms(histogram[None], part["histograms"], self.settings.histogram_match)
        return kernel_beliefs(part, similarities[0])

    def _bag_of_manifolds(self, clip: Clip) -> Array:
        part, manifolds = self.parts["kernel-forest"], span(trajectories(clip), SIGMA, RANK)
        forest, references = Forest(part["tests"], part["thresholds"]), Subspaces(part["samples"], part["basis"])
        leaves = forest.leaves(
            len(manifolds.samples),
            lambda items, tests: largest_cosine(manifolds.take(items), references.take(tests), SIGMA),
        )
        return forest.histogram(leaves)

    def _fit_histograms(self, method: str, histograms: Array, labels: Array) -> None:
        def similarity(rows: Array, columns: Array) -> Array:
            return compare_histograms(histograms[rows], histograms[columns], self.settings.histogram_match)

        if method == "frames" and self.settings.classifier == "forest":
            self.parts[method] = fit_forest_classifier(histograms, labels)
        else:
            classifier = fit_kernel_classifier(self.settings.classifier, similarity, labels)
            self.parts[method] = classifier | {"histograms": histograms}

    def _fit_manifolds(self, bags: list[Array], labels: Array) -> None:
        manifolds = span(np.array([resample(own, SET_SIZE) for own in bags]), SIGMA, RANK)

        def similarity(rows: Array, columns: Array) -> Array:
            return largest_cosine(manifolds.take(rows[:, None]), manifolds.take(columns), SIGMA)

        classifier = fit_kernel_classifier(self.settings.classifier, similarity, labels)
        self.parts["manifold-of-bags"] = classifier | manifolds._asdict()

    def _fit_kernel_forest(self, samples: Array, labels: Array) -> None:
        manifolds = span(samples, SIGMA, RANK)
        forest = grow(
            labels,
            lambda items, tests: largest_cosine(manifolds.take(items), manifolds.take(tests), SIGMA),
            None,
            per_tree=1000,
        )
        used, tests = np.unique(forest.tests, return_inverse=True)
        forest = forest._replace(tests=tests.reshape(forest.tests.shape))
        self.parts["kernel-forest"] = forest._asdict() | manifolds.take(used)._asdict()


def _stack(groups: Sequence[Array], labels: Array) -> tuple[Array, Array]:
    """The groups' rows, each with its group's label."""
    return np.concatenate(groups), np.repeat(labels, [len(group) for group in groups])


def accumulate(frame_beliefs: Array) -> Array:
    """Each frame votes for its best class. The beliefs themselves only break ties."""
    votes = np.bincount(frame_beliefs.argmax(1), minlength=frame_beliefs.shape[1]) + frame_beliefs.mean(0)
    return votes / votes.sum()
