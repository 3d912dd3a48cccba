"""The optional `object.yaml` in a class's folder."""

from __future__ import annotations

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array, Pose, pose_from_quaternion, rigid
from vidrec_ros.objects.grasps import check_reach
from vidrec_ros.objects.symmetry import Vector

NAME = re.compile(r"object\.ya?ml(\.txt)?", re.IGNORECASE)  # Notepad adds .txt, and Windows hides it
MAX_BYTES = 100_000
MAX_SYMMETRY = 36
SYMMETRY_WORDS = {"none": 1, "round": 0}
MESH_UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}
MESH_UPS = {"z": (0.0, 0, 1), "y": (0.0, 1, 0), "x": (1.0, 0, 0)}
TRUTHS = {"true": True, "false": False, "yes": True, "no": False}
SHORTEST, LONGEST = 0.005, 2  # metres, of an object


@dataclass(frozen=True, eq=False)
class ObjectFile:
    object_frame: str = ""  # the TF frame that the object moves with
    fixed_frame: str = ""
    front_azimuth_deg: float | None = None
    symmetry: int | None = None  # as in ObjectModel; None: detect it
    grasps: dict[str, Pose] = field(default_factory=dict)
    path: Path | None = None
    mesh_unit: str = "m"
    mesh_up: str = "z"
    height: float | None = None  # metres
    category: bool = False  # whether recordings with poses may show different members

    @property
    def sets_axes(self) -> bool:
        return self.front_azimuth_deg is not None or bool(self.object_frame)

    def check_grasps(self, size: Vector | None) -> None:
        try:
            for name, pose in self.grasps.items():
                check_reach(name, pose, size)
        except VidrecError as error:
            raise VidrecError(f"{self.path}: {error}; give its position in metres, in the object frame") from error


class _Loader(yaml.BaseLoader):
    """Every value as text: a grasp called `on` or a frame called `01` keeps its name."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        lines: dict[str, int] = {}
        for key, _ in node.value:
            line = key.start_mark.line + 1
            if key.value in lines:  # PyYAML would keep the last in silence
                raise ValueError(f"{key.value!r} is given twice, in lines {lines[key.value]} and {line}")
            lines[key.value] = line
        return mapping


def object_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if NAME.fullmatch(path.name))


def read_object_file(folder: Path) -> ObjectFile:
    if len(paths := object_files(folder)) > 1:
        raise VidrecError(f"{folder}: has both {paths[0].name} and {paths[1].name}; keep one")
    about = _read(paths[0]) if paths else ObjectFile()
    about.check_grasps(None)
    return about


def _read(path: Path) -> ObjectFile:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 1000} kB")
        entries = _mapping(yaml.load(path.read_bytes(), _Loader) or {}, "it")
        _check_keys(entries, [declared.name for declared in fields(ObjectFile) if declared.name != "path"])
        front = _text(entries, "front_azimuth_deg")
        return ObjectFile(
            _text(entries, "object_frame"),
            _text(entries, "fixed_frame"),
            _number(front, "front_azimuth_deg") if front else None,
            _symmetry(_text(entries, "symmetry").lower()),
            {name: _grasp(name, pose) for name, pose in _mapping(entries.get("grasps") or {}, "grasps").items()},
            path,
            _one_of(entries, "mesh_unit", MESH_UNITS) or ObjectFile.mesh_unit,
            _one_of(entries, "mesh_up", MESH_UPS) or ObjectFile.mesh_up,
            _height(_text(entries, "height")),
            TRUTHS[_one_of(entries, "category", TRUTHS) or "false"],
        )
    except OSError as error:
        raise VidrecError(f"{path}: cannot be read ({error.strerror}); check the file") from error
    except (yaml.YAMLError, RecursionError) as error:
        raise VidrecError(f"{path}: is not valid YAML ({' '.join(str(error).split())}); correct it") from error
    except ValueError as error:
        raise VidrecError(f"{path}: {error}; correct it as docs/teaching.md shows") from error


def _mapping(value: Any, name: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError(f"{name} must hold lines of the form `name: value`")
    return value


def _check_keys(entries: dict[str, Any], known: list[str]) -> None:
    if unknown := sorted(entries.keys() - known):
        raise ValueError(f"{unknown[0]!r} is not one of {', '.join(known)}")


def _text(entries: dict[str, Any], key: str) -> str:
    if not isinstance(value := entries.get(key, ""), str):
        raise ValueError(f"{key} must be a single value")
    return "" if value in ("~", "null") else value


def _number(text: Any, name: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except (TypeError, ValueError):
        pass
    raise ValueError(f"{name} must be a number such as 12.5")


def _symmetry(text: str) -> int | None:
    if text in SYMMETRY_WORDS or not text:
        return SYMMETRY_WORDS.get(text)
    if not (text.isdecimal() and 1 <= int(text) <= MAX_SYMMETRY):
        raise ValueError(f"symmetry must be none, round, or a whole number from 1 to {MAX_SYMMETRY}")
    return int(text)


def _one_of(entries: dict[str, Any], key: str, choices: Collection[str]) -> str:
    if (text := _text(entries, key).lower()) and text not in choices:
        raise ValueError(f"{key} must be one of {', '.join(choices)}")
    return text


def _height(text: str) -> float | None:
    if text and not SHORTEST <= _number(text, "height") <= LONGEST:
        raise ValueError(f"height must be in metres, from {SHORTEST} to {LONGEST}")
    return float(text) if text else None


def _vector(value: Any, axes: str, name: str) -> Array:
    """From a list, or from named members as ROS prints them."""
    if isinstance(value, dict) and value.keys() == set(axes):
        value = [value[axis] for axis in axes]
    if not isinstance(value, list) or len(value) != len(axes):
        raise ValueError(f"{name} must be [{', '.join(axes)}]")
    return np.array([_number(item, f"each of {name}") for item in value])


def _grasp(name: str, value: Any) -> Pose:
    entries = _mapping(value, f"grasp {name!r}")
    _check_keys(entries, ["position", "orientation", "rpy_deg"])
    position = _vector(entries.get("position"), "xyz", f"the position of grasp {name!r}")
    if ("orientation" in entries) == ("rpy_deg" in entries):
        raise ValueError(f"grasp {name!r} needs either orientation or rpy_deg")
    if "rpy_deg" in entries:
        angles = _vector(entries["rpy_deg"], "rpy", f"rpy_deg of grasp {name!r}")
        return rigid(Rotation.from_euler("xyz", angles, degrees=True).as_matrix(), position)
    quaternion = _vector(entries["orientation"], "xyzw", f"the orientation of grasp {name!r}")
    if abs(np.linalg.norm(quaternion) - 1) > 0.05:
        raise ValueError(f"the orientation of grasp {name!r} is not a unit quaternion")
    return pose_from_quaternion(position, quaternion)
