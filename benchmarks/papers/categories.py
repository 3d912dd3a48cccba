"""The categories that stand in for Mei et al.'s cars and mice."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Box, Viewpoint
from vidrec_ros.recordings import open_recording
from vidrec_ros.synthetic import Clip, arc, car, place

INSTANCES, FRAMES, SIZE = 10, 600, (240, 180)
ZENITHS_DEG = (50, 90)


class Shot(NamedTuple):
    frame: Frame
    box: Box
    viewpoint: Viewpoint


class Category(NamedTuple):
    name: str
    instances: list[list[Shot]]
    is_video: bool

    @property
    def stride(self) -> int:
        """Between teaching frames. `vidrec train` thins nine such videos as much."""
        return 2 if self.is_video else 1

    def tested(self, instance: int, every: int) -> list[int]:
        """The frames at which test windows end: every so many of a video, or all stills in the paper's zeniths."""
        shots = self.instances[instance]
        if self.is_video:
            return list(range(19, len(shots), every))
        return [n for n, shot in enumerate(shots) if math.degrees(shot.viewpoint.zenith) >= ZENITHS_DEG[0]]


def generated_cars() -> Category:
    """Each in a room of its own. The camera goes round twice, rising and falling out of step with the others'."""
    instances = []
    for seed in range(INSTANCES):
        random, placed = np.random.default_rng(seed), place(car(seed))
        start, waves, phase = random.uniform(0, 360), random.uniform(6, 8), random.random()
        zeniths = np.interp((np.linspace(0, waves, FRAMES) + phase) % 1, (0, 0.5, 1), (*ZENITHS_DEG[::-1], 90))
        path = arc((start, start + 720), zeniths, centre=placed.pose[:3, 3])
        clip = Clip([placed], path, frames=FRAMES, room=seed, size=SIZE)
        instances.append([Shot(frame, truth.box, truth.viewpoint) for frame, (truth,) in clip])
    return Category("generated cars", instances, True)


def read_category(folder: Path) -> Category:
    instances = []
    for recording in map(open_recording, sorted(path for path in folder.iterdir() if path.is_dir())):
        labelled = ((frame, recording.labels[frame.index]) for frame in recording.frames())
        instances.append([Shot(frame, label.box, label.viewpoint) for frame, label in labelled])
    return Category(f"ETH-80 {folder.name}", instances, False)


def with_noise(box: Box, percent: float, random: np.random.Generator) -> Box:
    """Gaussian noise on two corners, as a share of the box's sides."""
    corners = np.array([box[:2], np.add(box[:2], box[2:])]) + random.normal(0, percent / 100, (2, 2)) * box[2:]
    return Box(*corners[0], *np.maximum(corners[1] - corners[0], 8))
