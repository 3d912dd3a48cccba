"""The templates with which the centre finder places a box, and the score that it may trust."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vidrec_ros.features.outlines import Outlines, small_grey
from vidrec_ros.features.vectors import fit_whitening
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Arrays, Box, unit
from vidrec_ros.papers.centre_finder import CentreTemplates

VIEWS = 160  # the most per class
SCENES = 6  # whole frames kept per class
DIMENSIONS = 128


class TemplateCollector:
    """Takes an even sample of one class's frames."""

    def __init__(self, frame_count: int) -> None:
        self._chosen = set(np.linspace(0, frame_count - 1, VIEWS).round().astype(int).tolist())
        self._views: list[tuple[Array, float, Array]] = []

    def add(self, number: int, frame: Frame, box: Box) -> None:
        if number in self._chosen:
            view = Outlines(frame.grey).describe(np.array([box]))[0]
            self._views.append((view, np.log(box.width / box.height), small_grey(frame.grey)))

    def to_arrays(self) -> Arrays:
        views, aspects, scenes = zip(*self._views, strict=True)
        kept = {f"scene{n}": scene for n, scene in enumerate(scenes[:: -(-len(scenes) // SCENES)])}
        return {"views": np.array(views, np.float16), "aspects": np.array(aspects, np.float32), **kept}


def fit_templates(classes: Sequence[Arrays]) -> CentreTemplates:
    scenes = [array for part in classes for name, array in part.items() if name.startswith("scene")]
    scenes = scenes[:: len(scenes) // 40 + 1]
    views = np.vstack([part["views"] for part in classes]).astype(np.float32)
    mean, whitening = _whitening(scenes, views)
    templates = CentreTemplates(
        mean,
        whitening,
        unit((views - mean) @ whitening),
        np.concatenate([part["aspects"] for part in classes]),
        np.repeat(np.arange(len(classes)), [len(part["views"]) for part in classes]),
        np.array(0.0),
    )
    # Upside down, a teaching frame stands in for a scene with something untaught at its centre.
    strangers = [templates.search(Outlines(scene[::-1]), Box(0, 0, *scene.shape[::-1])).score for scene in scenes]
    return replace(templates, threshold=np.array(np.median(strangers)))


def _whitening(scenes: Sequence[Array], views: Array) -> tuple[Array, Array]:
    """From random boxes, so that what every box has, such as long edges, counts for little."""
    random, samples = np.random.default_rng(0), [views[:: len(views) // 1000 + 1]]
    for scene in scenes:
        for turned in (scene, scene.T, scene[::-1], scene.T[::-1]):
            sizes = random.uniform(0.15, 0.8, (1500 // len(scenes), 2)) * min(turned.shape)
            corners = random.random(sizes.shape) * (turned.shape[::-1] - sizes)
            samples.append(Outlines(turned).describe(np.c_[corners, sizes]))
    return fit_whitening(np.vstack(samples), DIMENSIONS)
