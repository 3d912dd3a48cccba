"""The physics of one scene, and the truth about what the gripper did in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import mujoco
import numpy as np

from simulation import arm
from simulation.mjcf import TIMESTEP, model_of
from simulation.scenes import CENTRE, Scene
from vidrec_ros.geometry import Array, Pose, rigid

HOME = rigid(np.diag([-1.0, 1, -1]), CENTRE + np.array([-0.2, 0, 0.45]))
SETTLING, GRIPPING = 0.15, 0.6  # seconds
CLOSED = 0.001  # metres: a narrower command is one to hold something
LIFTED = 0.1  # metres above the table
SUPPORTS = ("table", "bin_floor")


@dataclass
class Record:
    attempted: bool = False  # the gripper closed
    delivered: list[str] = field(default_factory=list)  # the items that were still held, aloft, when it opened
    hit_table: bool = False
    touched: set[str] = field(default_factory=set)  # the items, and "bin", that any part of the robot touched


class World:
    def __init__(self, scene: Scene) -> None:
        self.scene, self.model = scene, model_of(scene)
        self.data, self.record = mujoco.MjData(self.model), Record()
        self.on_step: Callable[[], None] = lambda: None
        self._names = {self.model.body(f"item{index}").id: item.name for index, item in enumerate(scene.items)}
        self._is_robot = self.model.body_rootid[self.model.geom_bodyid] == self.model.body("arm").id
        self.data.qpos[:6] = self.data.ctrl[:6] = arm.joints_at(HOME)
        self.data.qpos[6:8] = self.data.ctrl[6] = arm.OPENING / 2
        self.wait(1.5)  # for what has fallen to come to rest

    @property
    def tool(self) -> Pose:
        site = self.data.site("tool")
        return rigid(site.xmat.reshape(3, 3), site.xpos)

    def pose_of(self, index: int) -> Pose:
        body = self.data.body(f"item{index}")
        return rigid(body.xmat.reshape(3, 3), body.xpos)

    def move(self, tool: Pose) -> bool:
        """In a straight line. If it cannot be followed, the arm stays where it is."""
        if (path := arm.straight_path(self.data.ctrl[:6].copy(), self.tool, tool)) is None:
            return False
        for joints in path:
            self._step(joints)
        self.wait(SETTLING)
        return True

    def grip(self, width: float) -> float:
        """Returns the width at which the fingers stop."""
        if width < CLOSED:
            self.record.attempted = True
        else:
            self.record.delivered += self._held_aloft()
        self.data.ctrl[6] = np.clip(width, 0, arm.OPENING) / 2
        self.wait(GRIPPING)
        return float(self.data.qpos[6:8].sum())

    def wait(self, seconds: float) -> None:
        for _ in range(round(seconds / arm.STEP)):
            self._step(self.data.ctrl[:6])

    def _step(self, joints: Array) -> None:
        """The drives are led there smoothly: in jumps, they would shake the load out of the fingers."""
        for setpoint in np.linspace(self.data.ctrl[:6], joints, round(arm.STEP / TIMESTEP) + 1)[1:]:
            self.data.ctrl[:6] = setpoint
            mujoco.mj_step(self.model, self.data)
        self._note_contacts()
        self.on_step()

    def _robot_contacts(self) -> Array:
        """(N, 2) geoms: the robot's, and what it touches."""
        pairs = np.vstack([self.data.contact.geom, self.data.contact.geom[:, ::-1]])
        return pairs[self._is_robot[pairs[:, 0]]]

    def _note_contacts(self) -> None:
        for geom in map(self.model.geom, set(self._robot_contacts()[:, 1].tolist())):
            if geom.name in SUPPORTS:
                self.record.hit_table = True
            else:
                self.record.touched.add(self._names.get(int(geom.bodyid[0]), "bin"))

    def _held_aloft(self) -> list[str]:
        bodies = self.model.geom_bodyid[self._robot_contacts()]
        left, right = (set(bodies[bodies[:, 0] == self.model.body(name).id, 1].tolist()) for name in ("left", "right"))
        return [self._names[body] for body in left & right if self.data.xpos[body, 2] > LIFTED]
