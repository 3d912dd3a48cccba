"""The settings that only nodes have."""

from __future__ import annotations

from dataclasses import dataclass

from vidrec_ros.settings import Settings, setting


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
    background_search: bool = setting(True, "Search on a second thread. False: slower, and the same on every run.")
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
    compressed: bool = setting(False, "Publish JPEG on `image/compressed`, instead of raw images on `image`.")
    restamp: bool = setting(False, "Stamp frames with the present time, as a live camera does.")
    clock: bool = setting(False, "Publish `/clock`, for nodes that use sim time.")
    subscribers: int = setting(1, "How many image subscribers to wait for.", limits=(0, 100))
