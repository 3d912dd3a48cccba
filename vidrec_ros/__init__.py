"""Teach an object from a recording; recognise its class, viewpoint and pose in video. See docs/python.md."""

from importlib import import_module
from pkgutil import extend_path
from typing import Any

# The generated `msg`, `srv` and `action` packages live in another folder of this name.
__path__ = extend_path(__path__, __name__)

_MODULES = {
    "cluster.connection": ["cluster_at"],
    "errors": ["VidrecError"],
    "frame": ["Frame", "ObjectPose"],
    "geometry": ["Box", "Camera", "Viewpoint"],
    "grasping.planner": ["Grasp", "GraspPlanner", "Instance"],
    "objects.archive": ["load_model", "save_model"],
    "recognition.detection.search_process": ["SearchProcess"],
    "recognition.recognizer": ["Recognizer"],
    "recordings": ["open_recording"],
    "settings": ["PRESETS", "GripperSettings", "RecognizerSettings", "SourceSettings", "TeachSettings"],
    "teaching.report": ["Refused"],
    "teaching.teach": ["remove_classes", "teach"],
}
__all__ = [name for names in _MODULES.values() for name in names]


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that `vidrec --help` need not wait for NumPy."""
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
