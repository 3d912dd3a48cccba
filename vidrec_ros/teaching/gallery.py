"""Fit the gallery to all classes' views, and measure on held-out views what scores to expect."""

from __future__ import annotations

import math
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.features.learned import PATCH, Network
from vidrec_ros.geometry import Array, unit
from vidrec_ros.model import Arrays, TaughtClass
from vidrec_ros.recognition.gallery import GRID, TOKEN_STEPS, Templates, coarsened
from vidrec_ros.recognition.refinement import Surface, is_solid
from vidrec_ros.recognition.views import View, directions_of, have_angles, unpack_views
from vidrec_ros.teaching.backgrounds import clutter, plain, renderings, shuffled
from vidrec_ros.teaching.lesson import Step
from vidrec_ros.teaching.symmetry import find_twins

DIMENSIONS, WORDS, PROTOTYPES = 128, 128, 24
SCENES, SCENE_SIDE = 14, 16  # for each class's words; tokens along a side
SHARES = np.array([0.5, 0.25, 0.25], np.float32)  # of each rendering in a template
TYPICAL_RANGE = (0.36, 0.6)  # few, unlike views would let clutter pass; many equal ones would let nothing
HELD_OUT = math.radians(8)  # a view is tested against those at least this far from it


class Described(NamedTuple):
    """One class, in the network's own tokens."""

    views: list[View]
    renderings: Array  # (V, 3, GRID * GRID, 384)
    own: Array  # (N, 384) of the object in made-up scenes
    background: Array  # (N, 384) of the rest of those scenes


def fit_gallery(classes: list[TaughtClass], network: Network, jobs: int, step: Step) -> Arrays:
    def describe_one(number: int) -> Described:
        step(number / len(classes))
        return describe(unpack_views(classes[number].parts["views"]), network)

    with ThreadPoolExecutor(jobs) as pool:
        return fit(classes, list(pool.map(describe_one, range(len(classes)))))


def describe(views: list[View], network: Network) -> Described:
    rng = np.random.default_rng(0)
    tokens = np.array([[network.tokens(image).astype(np.float16) for image in renderings(rng, view)] for view in views])
    own, background = [], []
    for number in range(SCENES):
        image, mask = shuffled(rng, views, (plain, clutter)[number % 2](rng, SCENE_SIDE * PATCH))
        cover = cv2.resize(mask, (SCENE_SIDE, SCENE_SIDE), interpolation=cv2.INTER_AREA)
        scene = network.tokens(image).astype(np.float16)
        own.append(scene[cover >= min(0.5, cover.max())])
        background.append(scene[cover == 0])
    return Described(views, tokens.reshape(*tokens.shape[:2], GRID * GRID, -1), np.vstack(own), np.vstack(background))


def fit(classes: list[TaughtClass], described: list[Described]) -> Arrays:
    rng = np.random.default_rng(0)
    mean, whitening = fit_whitening(described)

    def whiten(tokens: Array) -> Array:
        return unit((tokens.reshape(-1, len(mean)) - mean) @ whitening).reshape(*tokens.shape[:-1], -1)

    columns: dict[str, list[Array]] = {}
    for label, (views, rendered, own, _) in enumerate(described):
        rendered = whiten(rendered)
        coverage = np.array([view.coverage(GRID) for view in views]).clip(0, 1)
        templates = Templates(views, np.tensordot(rendered, SHARES, (1, 0)), coverage, find_twins(views))
        inner = unit(rng.permutation(templates.tokens[coverage > 0.5])[: len(own)])
        layouts = unit(coarsened(templates.tokens * np.sqrt(coverage)[..., None]).reshape(len(views), -1))
        for name, value in {
            "tokens": np.clip(templates.tokens * TOKEN_STEPS, -127, 127).round().astype(np.int8),
            "coverage": (coverage * 255).round().astype(np.uint8),
            "labels": np.full(len(views), label),
            "twins": templates.twins,
            "twin_labels": np.full(len(templates.twins), label),
            "words": [centres(np.vstack([whiten(own), inner]), WORDS)],
            "prototypes": [centres(layouts, PROTOTYPES)],
            "typical": [typical_appearance(templates, rendered[:, -1], classes[label].instances)],
            "typical_texture": [typical_texture(templates)],
        }.items():
            columns.setdefault(name, []).append(np.asarray(value))
    columns["words"].append(centres(whiten(np.vstack([part.background for part in described[:20]])), WORDS)[None])
    return {name: np.concatenate(parts) for name, parts in columns.items()} | {"mean": mean, "whitening": whitening}


def fit_whitening(described: list[Described]) -> tuple[Array, Array]:
    rng, count, samples = np.random.default_rng(0), 1 + 20000 // len(described), []
    for _, rendered, own, background in described:
        some = rendered[:: 1 + len(rendered) // 60].reshape(-1, own.shape[1])
        samples.append(rng.permutation(np.vstack([some, own, background]))[:count])
    tokens = np.vstack(samples).astype(np.float32)
    variances, axes = np.linalg.eigh(np.cov(tokens, rowvar=False))
    return tokens.mean(0), (axes / np.sqrt(variances + variances.mean()))[:, ::-1][:, :DIMENSIONS].astype(np.float32)


def centres(vectors: Array, count: int) -> Array:
    """Spherical k-means."""
    vectors = np.random.default_rng(0).permutation(vectors)[:6000]
    found = vectors[np.arange(count) % len(vectors)]
    for _ in range(6):
        members = np.eye(count, dtype=np.float32)[(vectors @ found.T).argmax(1)]
        found = unit(members.T @ vectors + 1e-3 * found)
    return found.astype(np.float16)


def too_alike(views: list[View], instances: int) -> Array:
    """(V, V): the pairs that make no fair test, being of one instance of a category or else neighbours."""
    recordings, directions = np.array([view.recording for view in views]), directions_of(views)
    if instances > 1:
        return recordings[:, None] == recordings
    if have_angles(views):
        return directions @ directions.T > math.cos(HELD_OUT)
    return np.abs(np.subtract.outer(*[np.arange(len(views))] * 2)) <= len(views) // 50


def typical_appearance(templates: Templates, in_clutter: Array, instances: int) -> float:
    scores = in_clutter.reshape(len(in_clutter), -1) @ templates.whole.T - 2 * too_alike(templates.views, instances)
    typical = np.median([templates.appearance(*pair) for pair in zip(in_clutter, scores.argmax(1), strict=True)])
    return float(np.clip(typical, *TYPICAL_RANGE))


def typical_texture(templates: Templates) -> float:
    """How well neighbouring views correlate once warped onto each other. Zero: they are flat and cannot be."""
    if not is_solid(templates.views):
        return 0.0
    correlations = []
    for number in np.linspace(0, len(templates.views) - 1, 16).astype(int):
        view, cosines = templates.views[number], templates.directions @ templates.directions[number]
        usable = (templates.recordings == view.recording) & (cosines < math.cos(HELD_OUT))
        other = templates.views[np.argmax(cosines + 2 * usable)]
        correlations.append(Surface(other).step(view.as_frame(), view.pose).texture)
    return max(0.05, float(np.median(correlations)))
