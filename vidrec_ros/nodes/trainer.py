"""The `trainer` executable: the `train` action."""

from __future__ import annotations

import threading
import time
import traceback
from dataclasses import fields, replace
from pathlib import Path

import yaml
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from vidrec_ros.action import Train
from vidrec_ros.errors import Cancelled, VidrecError
from vidrec_ros.geometry import Box
from vidrec_ros.nodes.folders import Folders
from vidrec_ros.nodes.health import Health
from vidrec_ros.nodes.node_settings import TrainerSettings
from vidrec_ros.nodes.parameters import Parameters, typed
from vidrec_ros.nodes.process import TICK, run, waking_future, wall_timer
from vidrec_ros.objects.destination import Destination
from vidrec_ros.objects.model import Model
from vidrec_ros.settings import PRESETS, SourceSettings, TeachSettings, usable_jobs
from vidrec_ros.srv import LoadModel
from vidrec_ros.teaching.meshes.files import companions_of, is_mesh
from vidrec_ros.teaching.object_file import object_files
from vidrec_ros.teaching.report import Report
from vidrec_ros.teaching.request import find_sources, parse_choices
from vidrec_ros.teaching.saving import check_teaching_outputs, sheet_path, teach_and_save
from vidrec_ros.teaching.teach import teach

LOAD_TIMEOUT = 30.0  # seconds


class TrainerNode(Node):
    def __init__(self) -> None:
        super().__init__("trainer")
        self._health = Health(self)
        self.parameters = Parameters(self, "trainer")
        self._settings = self.parameters[TrainerSettings]
        self._data = Folders("data_folders", self._settings.data_folders)
        self._models = Folders("model_folder", [self._settings.model_folder])
        self._busy = False
        self._health.summary = "idle"
        self._load_model = self.create_client(LoadModel, "load_model")
        self._server = ActionServer(
            self,
            Train,
            "train",
            self._serve,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )
        wall_timer(self, TICK, self._tick)

    def _tick(self) -> None:
        if not (any(self._settings.data_folders) and self._settings.model_folder):
            self._health.report("folders", "every goal will be refused: start with data_folders and model_folder")
        self._health.publish()

    async def _serve(self, handle: ServerGoalHandle) -> Train.Result:
        if self._busy:
            handle.abort()
            return Train.Result(message="another training is running; wait for it, or cancel it")
        self._busy, done = True, waking_future(self)
        threading.Thread(target=self._work, args=(handle, done), daemon=True).start()
        result = await done
        self._busy, self._health.summary = False, f"idle; last goal: {result.message}"
        self.get_logger().info(result.message)
        if result.success:
            handle.succeed()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            handle.abort()
        return result

    def _work(self, handle: ServerGoalHandle, done: Future) -> None:
        result = Train.Result()
        try:
            self._train(handle, result)
            if handle.request.load:
                self._load(result.model)
            result.success, outcome = True, f"wrote {result.model}"
        except (VidrecError, OSError) as error:
            outcome = str(error)
        except Exception as error:  # the caller must get an answer
            self.get_logger().error(traceback.format_exc())
            outcome = f"internal fault; please report it with the trainer's log: {error!r}"
        result.message = f"{outcome}. Warning: {result.message}" if result.message else outcome
        done.set_result(result)

    def _train(self, handle: ServerGoalHandle, result: Train.Result) -> None:
        """Fills in the result, with any warning as its message."""
        goal, told = handle.request, (-1, "")

        def progress(share: float, step: str) -> None:
            nonlocal told
            if handle.is_cancel_requested:
                raise Cancelled("cancelled; nothing was written")
            if told != (told := (round(100 * share), step)):
                self._health.summary = f"training: {step}"
                handle.publish_feedback(Train.Feedback(progress=float(share), step=step))

        if not goal.model.endswith(".vidrec"):  # so that a caller can overwrite nothing but a model
            raise VidrecError(f"model is {goal.model!r}; give a file name that ends in .vidrec")
        path = self._models.inside(goal.model)
        self._models.inside(sheet_path(path))
        data = self._recordings(goal)
        weights = Path(self._settings.weights).expanduser() if self._settings.weights else None
        check_teaching_outputs(path, find_sources(data) if isinstance(data, Path) else data, weights)
        destination = Destination(path)
        base = destination.load(path) if goal.add else None
        if base and goal.settings:
            raise VidrecError("classes are added with the model's own settings; leave settings empty")
        settings = teach_settings(goal.preset, goal.settings)
        source, boxes, choices = self.parameters[SourceSettings], _boxes(goal, data), parse_choices(goal.choices)

        def taught() -> tuple[Model, Report]:
            outcome = teach(
                data,
                settings,
                source=source,
                weights=weights,
                base=base,
                replace=goal.replace,
                earlier=destination.earlier,
                boxes=boxes,
                choices=choices,
                jobs=usable_jobs(),
                progress=progress,
            )
            progress(1.0, "saving")
            return outcome

        saved = teach_and_save(taught, destination, goal.add, self._models.inside)
        result.report = saved.report.text
        result.message = saved.warning
        if saved.model:
            result.model, result.classes = str(saved.path), [it.name for it in saved.model.classes]
        if saved.failure:
            raise VidrecError(saved.failure)

    def _recordings(self, goal: Train.Goal) -> Path | dict[str, list[Path]]:
        if goal.data and not (goal.class_name or goal.recordings):
            return self._data.tree(goal.data)
        if goal.data or not (goal.class_name and goal.recordings):
            raise VidrecError("give either data, or class_name and recordings")
        recordings = [self._data.tree(given) for given in goal.recordings]
        for folder in {self._data.inside(recording.parent) for recording in recordings}:
            for beside in (*folder.glob("*.[cC][sS][vV]"), *object_files(folder)):  # they are read too
                self._data.inside(beside)
        for mesh in filter(is_mesh, recordings):
            for companion in companions_of(mesh):
                self._data.inside(companion)
        return {goal.class_name: recordings}

    def _load(self, path: str) -> None:
        deadline = time.monotonic() + LOAD_TIMEOUT
        if not self._load_model.wait_for_service(5.0):
            raise VidrecError(f"wrote {path}, but no recognizer offers {self.resolve_service_name('load_model')}")
        answer = self._load_model.call_async(LoadModel.Request(path=path))
        while not answer.done() and time.monotonic() < deadline:
            time.sleep(0.05)
        if not (answer.done() and answer.result().success):
            cause = answer.result().message if answer.done() else "it did not answer"
            raise VidrecError(f"wrote {path}, but the recognizer did not load it: {cause}")


def _boxes(goal: Train.Goal, data: Path | dict[str, list[Path]]) -> dict[str, dict[int, Box]]:
    box = Box(goal.box.x, goal.box.y, goal.box.width, goal.box.height)
    if not any(box):
        return {}
    if isinstance(data, Path):
        raise VidrecError("a box is for the first of recordings; give class_name and recordings, not data")
    return {f"{goal.class_name}/{data[goal.class_name][0].name}": {goal.box_frame: box}}


def teach_settings(preset: str, changes: list[str]) -> TeachSettings:
    """A preset, with changes given as name=value."""
    if preset not in PRESETS:
        raise VidrecError(f"preset is {preset!r}: choose one of {', '.join(PRESETS)}")
    declared, values = {field.name: field for field in fields(TeachSettings)}, {}
    for name, _, text in (change.partition("=") for change in changes):
        if (field := declared.get(name)) is None:
            raise VidrecError(f"{name!r} is no setting; give name=value, with one of {', '.join(declared)}")
        try:
            values[name] = typed(field, text if isinstance(field.default, str) else yaml.safe_load(text))
        except yaml.YAMLError:
            raise VidrecError(f"{name} is {text!r}: give a plain value") from None
    return replace(PRESETS[preset], **values)


def main() -> None:
    run(TrainerNode)
