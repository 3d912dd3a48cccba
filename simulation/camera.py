"""The wrist camera: MuJoCo's picture, through a sensor with noise and auto exposure."""

from __future__ import annotations

import math

import mujoco
import numpy as np

from simulation.arm import FIELD_OF_VIEW
from simulation.world import World
from vidrec_ros.geometry import Array, Camera
from vidrec_ros.synthetic.faults import DepthSensor, Faults

WIDTH, HEIGHT = 640, 480
FOCAL = HEIGHT / 2 / math.tan(math.radians(FIELD_OF_VIEW / 2))
LENS = Camera(np.array([[FOCAL, 0, (WIDTH - 1) / 2], [0, FOCAL, (HEIGHT - 1) / 2], [0, 0, 1]]), np.zeros(0))
MEAN_LEVEL, ADAPTING = 120, 0.4  # that auto exposure aims at; the share of the way that it goes in a frame
DEFOCUS, NOISE = 0.5, 3.0  # pixels, levels
DEPTH_SENSOR, DEPTH_RANGE = DepthSensor(bias=0.003, noise=0.004, flying=True), (0.15, 3.0)
STILL = 2e-4  # metres and radians by which nothing has moved, so that the last rendering serves


class WristCamera:
    def __init__(self, world: World, with_depth: bool, rng: np.random.Generator) -> None:
        self._world, self._with_depth, self._rng = world, with_depth, rng
        self._renderer = mujoco.Renderer(world.model, HEIGHT, WIDTH)
        self._rendered_at = np.full(world.model.nq, np.inf)
        self._gain = 1.0

    def close(self) -> None:
        self._renderer.close()

    def shoot(self) -> tuple[Array, Array | None]:
        """A BGR image, and its depth."""
        if np.abs(self._world.data.qpos - self._rendered_at).max() > STILL:
            self._rendered_at = self._world.data.qpos.copy()
            self._picture, self._depth = self.picture("wrist"), self._true_depth() if self._with_depth else None
        image = Faults((self._gain,) * 3, defocus=DEFOCUS, noise=NOISE).applied(self._picture, self._rng)
        self._gain *= (MEAN_LEVEL / max(image[::8, ::8].mean(), 1)) ** ADAPTING
        return image, None if self._depth is None else DEPTH_SENSOR.applied(self._depth, image, self._rng)

    def picture(self, camera: str) -> Array:
        self._renderer.update_scene(self._world.data, camera)
        return np.ascontiguousarray(self._renderer.render()[..., ::-1])

    def _true_depth(self) -> Array:
        self._renderer.enable_depth_rendering()
        depth = self._renderer.render()
        self._renderer.disable_depth_rendering()
        return np.where((depth > DEPTH_RANGE[0]) & (depth < DEPTH_RANGE[1]), depth, np.nan)
