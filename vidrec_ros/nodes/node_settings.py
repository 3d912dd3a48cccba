"""The settings that only nodes have, and which node has which."""

from __future__ import annotations

from dataclasses import Field, dataclass, fields
from typing import Any

from vidrec_ros.settings import GripperSettings, RecognizerSettings, Settings, SourceSettings, TrackerSettings, setting


@dataclass(frozen=True)
class InputSettings(Settings):
    autostart: bool = setting(True, "Configure and activate without a lifecycle manager.")
    transport: str = setting(
        "auto", "Which image topic to read. auto: raw, if it has a publisher.", choices=("auto", "raw", "compressed")
    )
    reliability: str = setting(
        "auto", "The image subscription's QoS. auto: the publisher's.", choices=("auto", "reliable", "best_effort")
    )


@dataclass(frozen=True)
class LiveSettings(Settings):
    model: str = setting("", "The model file.")
    model_folder: str = setting("", "Models are loaded and saved only below this folder. Empty: that of `model`.")
    own_tracker: bool = setting(False, "Track in this process, instead of reading `feature_tracks`.")
    background_search: bool = setting(True, "Search in a second process. False: slower, and the same on every run.")
    target_frame: str = setting("", "The frame of all metric poses. Empty: the camera's.")
    pose_class: str = setting("", "The class of the object on `pose`. Empty: any.")
    tf_timeout: float = setting(0.2, "Seconds for which an image waits for its TF.", limits=(0.0, 0.5))


@dataclass(frozen=True)
class TrainerSettings(Settings):
    data_folders: tuple[str, ...] = setting((), "Recordings are read only below these folders.")
    model_folder: str = setting("", "Models are loaded and saved only below this folder.")
    weights: str = setting("", "A folder with the network's weights. Empty: the model hub.")


@dataclass(frozen=True)
class PlayerSettings(Settings):
    recording: str = setting("", "The bag, video or folder of images to play.")
    rate: float = setting(1.0, "Speed, as a multiple of real time.", limits=(0.01, 100.0))
    loop: bool = setting(False, "Start again at the end.")
    lockstep: bool = setting(False, "Send each frame as soon as `objects` has answered the one before.")
    compressed: bool = setting(False, "Publish JPEG on `image/compressed`, and depth as PNG, instead of raw images.")
    restamp: bool = setting(False, "Stamp frames with the present time, as a live camera does.")
    clock: bool = setting(False, "Publish `/clock`, for nodes that use sim time.")
    subscribers: int = setting(1, "How many image subscribers to wait for.", limits=(0, 100))


NODE_SETTINGS: dict[str, list[type[Settings]]] = {
    "tracker": [InputSettings, TrackerSettings],
    "recognizer": [InputSettings, TrackerSettings, LiveSettings, RecognizerSettings, GripperSettings, SourceSettings],
    "trainer": [TrainerSettings, SourceSettings],
    "player": [PlayerSettings, SourceSettings],
}
# Anyone on the network can set a parameter, so those that name folders or native code are fixed at the start.
# So is the robot, whose static links could not be taken back.
_READ_ONLY = {"autostart", "data_folders", "model_folder", "provider", "tf_topic", "weights"}
_UNUSED = {"recognizer": {"image_topic", "camera_info_topic"}, "player": {"fixed_frame"}}


def declared(executable: str) -> dict[str, tuple[type[Settings], Field[Any]]]:
    """A node's parameters by name, each with its dataclass."""
    every = {field.name: (kind, field) for kind in NODE_SETTINGS[executable] for field in fields(kind)}
    return {name: entry for name, entry in every.items() if name not in _UNUSED.get(executable, ())}


def is_read_only(executable: str, name: str) -> bool:
    return executable == "player" or name in _READ_ONLY
