"""The recognizer's model, and the file that it came from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from vidrec_ros.errors import VidrecError
from vidrec_ros.files import locked, real
from vidrec_ros.geometry import Pose
from vidrec_ros.nodes.folders import Folders
from vidrec_ros.nodes.node_settings import LiveSettings
from vidrec_ros.objects.archive import load_model, save_model
from vidrec_ros.objects.grasps import check_reach
from vidrec_ros.objects.model import Model

MAX_GRASPS, MAX_NAME = 100, 200


class ModelFile:
    def __init__(self, settings: LiveSettings) -> None:
        self.model: Model | None = None
        self.loads = 0  # how many models there have been
        self.why_none = "no model: set the parameter model, or call load_model"
        first = Path(settings.model).expanduser()
        if settings.model_folder and not first.exists():
            first = Path(settings.model_folder).expanduser() / first
        # Whoever starts the node may name any file. Callers may name only that one, or those in the folder.
        self._first = {settings.model: real(first)} if settings.model else {}
        self._folders = Folders("model_folder", [settings.model_folder or (settings.model and real(first).parent)])
        self._path, self._version = Path(), (0, 0)

    @property
    def classes(self) -> list[str]:
        return [taught.name for taught in self.model.classes] if self.model else []

    def grasps(self, class_name: str) -> dict[str, Pose]:
        return self.model.classes[self.classes.index(class_name)].grasps if self.model else {}

    def load(self, given: str, take_up: Callable[[Model], None]) -> None:
        """The old model stays if the file is bad, or if `take_up` fails on it."""
        path = self._first.get(given) or self._folders.inside(given)
        version = _version(path)
        model = load_model(path)
        try:
            take_up(model)
        except VidrecError:
            raise
        except Exception as error:  # a sound file may still hold arrays that make no sense
            raise VidrecError(f"{given}: cannot be used ({type(error).__name__}); teach it again") from error
        self.model, self._path, self._version = model, path, version
        self.loads += 1

    def save_grasp(self, class_name: str, name: str, object_from_tool: Pose) -> None:
        grasps = self.grasps(class_name) | {name: object_from_tool}
        if self.model is None or not 0 < len(name) <= MAX_NAME or len(grasps) > MAX_GRASPS:
            raise VidrecError(f"give a name of 1 to {MAX_NAME} characters; a class holds at most {MAX_GRASPS} grasps")
        try:
            check_reach(name, object_from_tool, self.model.classes[self.classes.index(class_name)].size)
        except VidrecError as error:
            raise VidrecError(f"{error}; bring the tool to the {class_name}, and check tool_frame") from error
        path = self._folders.inside(self._path)
        classes = [replace(it, grasps=grasps) if it.name == class_name else it for it in self.model.classes]
        model = replace(self.model, classes=classes)
        with locked(path):
            if _version(path) != self._version:
                raise VidrecError(f"{path}: has changed since it was loaded; call load_model, and locate again")
            save_model(model, path)
            self.model, self._version = model, _version(path)


def _version(path: Path) -> tuple[int, int]:
    return (path.stat().st_ino, path.stat().st_mtime_ns) if path.exists() else (0, 0)
