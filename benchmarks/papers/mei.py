"""Mei et al.'s experiments. Each leaves one instance out and knows the class."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np
from categories import ZENITHS_DEG, Category, Shot, with_noise
from pyramid import Pyramid, grid_of_sift
from tables import print_table

from vidrec_ros.features.boxes import describe_box
from vidrec_ros.geometry import Array, Viewpoint
from vidrec_ros.papers.mei2009.embedding import embed, k_means
from vidrec_ros.papers.mei2009.manifold import SAME_VIEW, Manifold
from vidrec_ros.papers.mei2009.observations import Observations
from vidrec_ros.settings import PRESETS, TeachSettings

PAPER = PRESETS["paper"]
REPRESENTATIONS = ("intensity", "sift", "edges", "edge-sift")
NOISES, DRAWS = (3, 7, 11, 15), 10
EVERY, EVERY_IN_DRAWS = 10, 40  # frames between test windows
FIGURES = ("azimuth", "zenith", "joint", "within 15°", "from the far side")
Rule = Callable[[Manifold, Array], Viewpoint]


def azimuth_bin(azimuth: float) -> int:
    return round(azimuth / (math.tau / 8)) % 8


def zenith_bin(zenith: float) -> int:
    return min((round(math.degrees(zenith), 3) - ZENITHS_DEG[0]) // 10, 3)


def judge(found: Viewpoint, truth: Viewpoint) -> tuple[bool, ...]:
    """By FIGURES. Eight of ETH-80's azimuths lie on a boundary, so a truth within 0.6° of one is in both bins."""
    azimuth = azimuth_bin(found.azimuth) in {azimuth_bin(truth.azimuth + math.radians(way)) for way in (-0.6, 0.6)}
    zenith = zenith_bin(max(found.zenith, math.radians(ZENITHS_DEG[0]))) == zenith_bin(truth.zenith)
    far = abs(math.remainder(found.azimuth - truth.azimuth, math.tau)) > math.radians(135)
    return azimuth, zenith, azimuth and zenith, found.angle_to(truth) <= math.radians(15), far


def estimate(manifold: Manifold, window: Array, method: str = "parzen") -> Viewpoint:
    return manifold.estimate(window, method).viewpoint


def without_geodesics(manifold: Manifold) -> Manifold:
    return replace(manifold, paths=np.where(np.eye(len(manifold.paths)), 0, np.inf).astype(np.float32))


def by_segments(manifold: Manifold, window: Array, method: str = "parzen") -> Viewpoint:
    """The paper's own rule: each segment votes for its middle frame's viewpoint, and no frame is looked at alone."""
    votes, near = manifold.votes(window, method), manifold.middles @ manifold.middles.T > SAME_VIEW
    return Viewpoint.from_direction(votes * near[(near @ votes).argmax()] @ manifold.middles)


class Study:
    """A category, with the descriptors and manifolds that several experiments share."""

    def __init__(self, category: Category, teaching_noise: float = 0) -> None:
        self.category, self.folds = category, range(len(category.instances))
        self.length = PAPER.segment_length if category.is_video else 1
        random = np.random.default_rng(DRAWS)
        self.taught = [_noisy(shots[:: category.stride], teaching_noise, random) for shots in category.instances]
        self._descriptors = cache(self._describe_taught)
        self.manifolds = cache(self._fit)

    def others(self, fold: int, count: int | None = None) -> list[int]:
        return [(fold + step) % len(self.folds) for step in self.folds[1:]][:count]

    def views(self, representation: str, instances: list[int]) -> Observations:
        return Observations(
            np.vstack([self._descriptors(representation, n) for n in instances]),
            np.array([shot.viewpoint.direction for n in instances for shot in self.taught[n]]),
            np.array([n for n in instances for _ in self.taught[n]]),
        )

    def windows(self, length: int, noise: float, draw: int = 0, every: int = EVERY) -> Iterator[tuple[int, list[Shot]]]:
        """The held-out instance, and a window of it."""
        random = np.random.default_rng(draw)
        for fold, shots in enumerate(self.category.instances):
            for end in self.category.tested(fold, every):
                yield fold, _noisy(shots[end + 1 - length : end + 1], noise, random)

    def cases(
        self, representation: str, windows: Iterator[tuple[int, list[Shot]]]
    ) -> list[tuple[int, Array, Viewpoint]]:
        """The truth is that of the newest frame."""
        return [(fold, _describe(representation, window), window[-1].viewpoint) for fold, window in windows]

    def _describe_taught(self, representation: str, instance: int) -> Array:
        return _describe(representation, self.taught[instance])

    def _fit(self, settings: TeachSettings, count: int | None = None) -> list[Manifold]:
        folds = (self.views(settings.representation, self.others(fold, count)) for fold in self.folds)
        return [Manifold.fit(views, views.sets(settings), settings) for views in folds]


def _noisy(shots: list[Shot], noise: float, random: np.random.Generator) -> list[Shot]:
    return [shot._replace(box=with_noise(shot.box, noise, random)) for shot in shots]


def _describe(representation: str, shots: list[Shot]) -> Array:
    return np.array([describe_box(representation, shot.frame, shot.box) for shot in shots])


def score(manifolds: list[Manifold], cases: list[tuple[int, Array, Viewpoint]], rule: Rule = estimate) -> Array:
    answers = ((rule(manifolds[n], manifolds[n].project(window)), truth) for n, window, truth in cases)
    return 100 * np.mean([judge(*answer) for answer in answers], 0)


def classifiers(study: Study) -> None:
    cases, manifolds = study.cases(PAPER.representation, study.windows(study.length, 0)), study.manifolds(PAPER)
    rows = {
        "Parzen window (the paper preset)": score(manifolds, cases),
        "Nearest neighbour": score(manifolds, cases, partial(estimate, method="nearest")),
    }
    if study.category.is_video:
        rows |= {
            "Parzen window, 10° patches": score(study.manifolds(replace(PAPER, patch_deg=10.0)), cases),
            "Segments only, Parzen window": score(manifolds, cases, by_segments),
            "Segments only, Parzen, no geodesics": score(list(map(without_geodesics, manifolds)), cases, by_segments),
            "Segments only, nearest neighbour": score(manifolds, cases, partial(by_segments, method="nearest")),
        }
    print_table(f"{study.category.name}: exact boxes, {len(cases)} windows of {study.length}", FIGURES, rows)


def representations(study: Study) -> None:
    """A negative keeps every edge and spoils every grey level, as a change of paint does in part."""
    windows = list(study.windows(study.length, 0, every=EVERY_IN_DRAWS))
    negatives = [
        (fold, [shot._replace(frame=replace(shot.frame, image=255 - shot.frame.image)) for shot in window])
        for fold, window in windows
    ]
    rows = {}
    for name in REPRESENTATIONS:
        manifolds = study.manifolds(replace(PAPER, representation=name))
        exact = score(manifolds, study.cases(name, study.windows(study.length, 0)))
        rows[name] = [*exact, score(manifolds, study.cases(name, iter(negatives)))[0]]
    print_table(f"{study.category.name}: representations, exact boxes", (*FIGURES, "azimuth, negatives"), rows)


def box_noise(study: Study, title: str, names: Sequence[str], noises: Sequence[int]) -> None:
    grids = [[grid_of_sift(shot) for shot in shots] for shots in study.taught]
    pyramids = [
        Pyramid([grid for n in taught for grid in grids[n]], [s.viewpoint for n in taught for s in study.taught[n]])
        for taught in map(study.others, study.folds)
    ]

    def by_manifold(name: str, windows: Iterator[tuple[int, list[Shot]]]) -> float:
        return score(study.manifolds(replace(PAPER, representation=name)), study.cases(name, windows))[0]

    def by_pyramid(windows: Iterator[tuple[int, list[Shot]]]) -> float:
        answers = ((pyramids[n].nearest(grid_of_sift(window[-1])), window[-1].viewpoint) for n, window in windows)
        return 100 * np.mean([judge(*answer)[0] for answer in answers])

    rows: dict[str, list[str]] = {}
    methods = {name: partial(by_manifold, name) for name in names} | {"spatial pyramid": by_pyramid}
    for name, method in methods.items():
        for noise in noises:
            draws = [method(study.windows(study.length, noise, draw, EVERY_IN_DRAWS)) for draw in range(DRAWS)]
            rows.setdefault(name, []).append(f"{np.mean(draws):.1f} ± {np.std(draws):.1f}")
    print_table(f"{study.category.name}: azimuth against box noise, {title}", (f"{n}%" for n in noises), rows)


def segment_lengths(study: Study) -> None:
    lengths, rows = (1, 2, 5, 10, 20), {}
    for noise in (NOISES[0], NOISES[-1]):
        longest = study.cases(PAPER.representation, study.windows(max(lengths), noise))
        for k in lengths:
            manifolds, cases = (
                study.manifolds(replace(PAPER, segment_length=k)),
                [(n, w[-k:], t) for n, w, t in longest],
            )
            for name, rule in {"the paper preset": estimate, "segments only": by_segments}.items():
                rows.setdefault(f"{noise}% noise, {name}", []).append(score(manifolds, cases, rule)[0])
    print_table(f"{study.category.name}: azimuth against K", lengths, rows)


def instance_counts(study: Study) -> None:
    counts, cases = (1, 2, 3, 5, 9), study.cases(PAPER.representation, study.windows(study.length, NOISES[0]))
    row = [score(study.manifolds(PAPER, count), cases)[0] for count in counts]
    print_table(f"{study.category.name}: azimuth against instances taught", counts, {f"{NOISES[0]}% noise": row})


def unsupervised(study: Study) -> None:
    """A cluster is named by the commonest azimuth bin of its teaching frames."""
    dimensions, cases = (1, 2, 3, 5, 10, 20), study.cases(PAPER.representation, study.windows(study.length, NOISES[0]))
    ways = ("mds", PAPER.view_clusters), ("laplacian", PAPER.view_clusters), ("mds", 100)
    figures = {way: np.zeros((len(dimensions), len(FIGURES))) for way in ways}
    for fold in study.folds:
        views = study.views(PAPER.representation, study.others(fold))
        blind = replace(views, directions=np.full_like(views.directions, np.nan))
        sets = blind.sets(PAPER)
        manifold = Manifold.fit(blind, sets, PAPER)
        bins = np.eye(8)[[azimuth_bin(Viewpoint.from_direction(seen).azimuth) for seen in views.directions]]
        tested = [(manifold.votes(manifold.project(window)), truth) for n, window, truth in cases if n == fold]
        for (method, cluster_count), counts in figures.items():
            points = embed(manifold.paths, method, max(dimensions))
            for column, count in enumerate(dimensions):
                clusters = k_means(points[:, :count], cluster_count)
                tally = np.zeros((clusters.max() + 1, 8))
                np.add.at(tally, clusters, [bins[members].sum(0) for members in sets])
                for votes, truth in tested:
                    named = tally[np.bincount(clusters, votes).argmax()].argmax()
                    counts[column] += judge(Viewpoint(named * math.tau / 8, 0), truth)
    rows = {f"{method}, {n} clusters": 100 * counts[:, 0] / len(cases) for (method, n), counts in figures.items()}
    rows["the first row's answers from the far side"] = 100 * figures[ways[0]][:, -1] / len(cases)
    print_table(f"{study.category.name}: unsupervised azimuth against dimensions, {NOISES[0]}% noise", dimensions, rows)


def all_experiments(study: Study) -> None:
    for experiment in (classifiers, representations, instance_counts, unsupervised):
        experiment(study)
    box_noise(study, "taught with exact boxes", REPRESENTATIONS, NOISES)
    box_noise(Study(study.category, NOISES[-1]), "taught with that noise", [PAPER.representation], NOISES[-1:])
    if study.category.is_video:
        segment_lengths(study)
