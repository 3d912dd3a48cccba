"""The node's grasp planner, and the thread on which it works so that no frame waits for it."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor

from vidrec_ros.errors import VidrecError
from vidrec_ros.grasping.planner import GraspPlanner
from vidrec_ros.nodes.model_file import ModelFile
from vidrec_ros.nodes.parameters import Parameters
from vidrec_ros.settings import GripperSettings, RecognizerSettings


class Planning:
    def __init__(self, parameters: Parameters, models: ModelFile) -> None:
        self._parameters, self._models = parameters, models
        self._planner: GraspPlanner | None = None
        self._made_from: tuple[int, GripperSettings, RecognizerSettings] | None = None
        self.worker = ThreadPoolExecutor(1, "planning")

    @property
    def planner(self) -> GraspPlanner:
        """For the present model and settings. It keeps its proposals when a grasp is saved."""
        if (model := self._models.model) is None:
            raise VidrecError(self._models.why_none)
        gripper, settings = self._parameters[GripperSettings], self._parameters[RecognizerSettings]
        if self._planner is None or self._made_from != (self._models.loads, gripper, settings):
            self._planner = GraspPlanner(model, gripper, settings)
            self._made_from = self._models.loads, gripper, settings
        self._planner.model = model
        return self._planner
