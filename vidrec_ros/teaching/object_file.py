"""The optional `object.yaml` in a class's folder."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array, Pose, pose_from_quaternion, rigid

NAME = "object.yaml"
MAX_BYTES = 100_000
MAX_SYMMETRY = 36
SYMMETRY_WORDS = {"none": 1, "round": 0}


@dataclass(frozen=True, eq=False)
class ObjectFile:
    object_frame: str = ""  # the TF frame that the object moves with
    fixed_frame: str = ""
    front_azimuth_deg: float = 0.0
    symmetry: int | None = None  # as in ObjectModel; None: detect it
    grasps: dict[str, Pose] = field(default_factory=dict)


def read_object_file(folder: Path) -> ObjectFile:
    if not (path := folder / NAME).exists():
        return ObjectFile()
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 1000} kB")
        # Every value as text: a grasp called `on` or a frame called `01` keeps its name.
        entries = _mapping(yaml.load(path.read_bytes(), yaml.BaseLoader) or {}, "it")
        _check_keys(entries, [declared.name for declared in fields(ObjectFile)])
        return ObjectFile(
            _text(entries, "object_frame"),
            _text(entries, "fixed_frame"),
            _number(_text(entries, "front_azimuth_deg") or "0", "front_azimuth_deg"),
            _symmetry(_text(entries, "symmetry").lower()),
            {name: _grasp(name, pose) for name, pose in _mapping(entries.get("grasps") or {}, "grasps").items()},
        )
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
