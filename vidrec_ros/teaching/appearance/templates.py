"""Fit the gallery to all classes' views, and measure on held-out views what scores to expect."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.features.learned import PATCH, Network
from vidrec_ros.features.vectors import fit_whitening
from vidrec_ros.geometry import Array, Arrays, unit
from vidrec_ros.objects.model import Model, ObjectModel
from vidrec_ros.objects.views import View, directions_of, have_angles
from vidrec_ros.recognition.gallery import GRID, TOKEN_STEPS, Templates
from vidrec_ros.recognition.refinement.held_out import HELD_OUT, typical_fit
from vidrec_ros.teaching.appearance.backgrounds import as_seen, clutter, plain, renderings, shuffled
from vidrec_ros.teaching.appearance.near_symmetries import find_near_symmetries
from vidrec_ros.teaching.appearance.photographs import real_clutter
from vidrec_ros.teaching.work import Schedule, Work

DIMENSIONS, WORDS = 128, 128
SCENES, SCENE_SIDE = 14, 16  # for each class's words; tokens along a side
UPRIGHT_VIEWS = 20
SETTLED_CLASSES = 20  # from which on one more hardly changes the whitening
STEP = "fitting the model"
SHARES = np.array([0.5, 0.25, 0.25], np.float32)  # of each rendering in a template
TYPICAL_RANGE = (0.36, 0.6)  # few, unlike views would let clutter pass; many equal ones would let nothing


class Scenes(NamedTuple):
    """(N, 384) tokens of the network's own, from made-up scenes of one class."""

    own: Array
    background: Array
    upright: Array  # of a few whole views


class Whitening(NamedTuple):
    mean: Array
    matrix: Array

    def __call__(self, tokens: Array) -> Array:
        return unit((tokens.reshape(-1, len(self.mean)) - self.mean) @ self.matrix).reshape(*tokens.shape[:-1], -1)


def fit_gallery(classes: list[ObjectModel], network: Network, schedule: Schedule, base: Model | None = None) -> Arrays:
    """If enough of the classes are those of `base`, they keep their rows, and the others take its whitening."""
    rows = _rows_to_keep(base, classes) if base else {}
    new = [taught for taught in classes if taught not in rows]
    scenes = schedule.run(network, [(STEP, partial(make_scenes, taught)) for taught in new], until=0.8)
    if base and rows:
        earlier = base.shared["gallery"]
        whiten, background = Whitening(earlier["mean"], earlier["whitening"]), earlier["words"][-1]
    else:
        whiten = whitening_of(scenes)
        background = centres(whiten(np.vstack([scene.background for scene in scenes[:20]])), WORDS)
    fitting = [(STEP, partial(fit_class, taught, it.own, whiten)) for taught, it in zip(new, scenes, strict=True)]
    rows.update(zip(new, schedule.run(network, fitting, until=1.0), strict=True))
    arrays = _stacked([rows[taught] for taught in classes])
    words = np.vstack([arrays["words"], background[None]])
    return arrays | {"words": words, "mean": whiten.mean, "whitening": whiten.matrix}


def _rows_to_keep(base: Model, classes: list[ObjectModel]) -> dict[ObjectModel, Arrays]:
    gallery = base.shared["gallery"]
    labels = {taught: label for label, taught in enumerate(base.classes) if taught in classes}
    is_settled = len(labels) >= max(SETTLED_CLASSES, len(classes) / 2)
    if not (is_settled and "typical_outline" in gallery):  # which format 1 did not keep
        return {}
    return {taught: _rows_of(gallery, label) for taught, label in labels.items()}


def _rows_of(gallery: Arrays, label: int) -> Arrays:
    """As `fit_class` gave them."""
    views = slice(*np.searchsorted(gallery["labels"], [label, label + 1]))
    rows = {name: gallery[name][views] for name in ("tokens", "coverage")}
    rows["twins"] = gallery["twins"][gallery["twin_labels"] == label]
    for name in ("words", "typical", "typical_texture", "typical_outline"):
        rows[name] = gallery[name][label : label + 1]
    return rows


def _stacked(rows: list[Arrays]) -> Arrays:
    arrays = {name: np.concatenate([own[name] for own in rows]) for name in rows[0]}
    labels = np.arange(len(rows))
    arrays["labels"] = np.repeat(labels, [len(own["tokens"]) for own in rows])
    arrays["twin_labels"] = np.repeat(labels, [len(own["twins"]) for own in rows])
    return arrays


def rendered_tokens(rng: np.random.Generator, views: list[View], network: Network, work: Work) -> Array:
    """(V, 3, GRID * GRID, 384)."""
    images = [image for view in views for image in renderings(rng, view)]
    return np.reshape(work.map(network.tokens, images), (len(views), len(SHARES), GRID * GRID, -1))


def make_scenes(taught: ObjectModel, network: Network, work: Work) -> Scenes:
    views = taught.views
    rng, own, background = np.random.default_rng(0), [], []
    grounds = (plain, real_clutter if all(view.rendered for view in views) else clutter)
    made = [shuffled(rng, views, grounds[number % 2](rng, SCENE_SIDE * PATCH)) for number in range(SCENES)]
    for (_, mask), scene in zip(made, work.map(network.tokens, [image for image, _ in made]), strict=True):
        cover = cv2.resize(mask, (SCENE_SIDE, SCENE_SIDE), interpolation=cv2.INTER_AREA)
        own.append(scene[cover >= min(0.5, cover.max())])
        background.append(scene[cover == 0])
    upright = rendered_tokens(rng, views[:: 1 + len(views) // UPRIGHT_VIEWS], network, work)
    parts = np.vstack(own), np.vstack(background), upright.reshape(-1, upright.shape[-1])
    return Scenes(*(tokens.astype(np.float16) for tokens in parts))


def whitening_of(scenes: list[Scenes]) -> Whitening:
    rng, count = np.random.default_rng(0), 1 + 20000 // len(scenes)
    samples = [rng.permutation(np.vstack([*scene, scene.upright]))[:count] for scene in scenes]
    return Whitening(*fit_whitening(np.vstack(samples).astype(np.float32), DIMENSIONS))


def fit_class(taught: ObjectModel, own: Array, whiten: Whitening, network: Network, work: Work) -> Arrays:
    """This class's rows of the gallery's arrays. `own` are its tokens in its scenes."""
    views, in_scenes = taught.views, whiten(own)
    rendered = whiten(rendered_tokens(np.random.default_rng(0), views, network, work))
    coverage = np.array([view.coverage(GRID) for view in views]).clip(0, 1)
    near_symmetries = find_near_symmetries(views, taught.taught_ups)
    templates = Templates(views, np.tensordot(rendered, SHARES, (1, 0)), coverage, near_symmetries)
    inner = unit(np.random.default_rng(0).permutation(templates.tokens[coverage > 0.5])[: len(in_scenes)])
    typical = typical_fit(views, as_seen)
    return {
        "tokens": np.clip(templates.tokens * TOKEN_STEPS, -127, 127).round().astype(np.int8),
        "coverage": (coverage * 255).round().astype(np.uint8),
        "twins": templates.near_symmetries,
        "words": centres(np.vstack([in_scenes, inner]), WORDS)[None],
        "typical": np.array([typical_appearance(templates, rendered[:, -1], taught.instances)]),
        "typical_texture": np.array([typical.texture]),
        "typical_outline": np.array([typical.outline]),
    }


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
