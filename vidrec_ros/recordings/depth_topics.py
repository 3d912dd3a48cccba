"""Which topic holds an image topic's depth, by the names that drivers give, for bags and for live topics."""

from __future__ import annotations

import re

from vidrec_ros.recordings.streams import without_transport

OFF = "none"
TURNED_OFF = f"depth_topic is {OFF}"
NOT_FOUND = "no depth topic has the name of this camera's; if there is one, set depth_topic"
COMPRESSED = "/compressedDepth"
# Below the camera's namespace. Those that are aligned to the colour come first.
_NAMES = (
    "aligned_depth_to_color/image_raw",  # RealSense
    "depth_to_rgb/image_raw",  # Azure Kinect
    "depth_registered/image_raw",  # OpenNI 2
    "depth_registered/image_rect",
    "depth/depth_registered",  # ZED
    "depth_image",  # Gazebo
    "depth/image_raw",  # Orbbec, Azure Kinect, Gazebo Classic
    "depth/image_rect_raw",  # RealSense
    "depth/image_rect",
    "depth/image",
    "stereo/image_raw",  # OAK
    "stereo/depth",
    "depth",
)
_PLAIN_IMAGE = re.compile(r"image(_raw|_rect|_color|_mono|_gray)*|rgb|color")
_STREAM = re.compile(r"/(color|rgb|rgb_to_depth|left|right|infra\d|ir)(_raw|_gray)*(/(color|gray)/(rect|raw))?$")


def depth_topics(image_topic: str, requested: str = "", compressed_first: bool = False) -> list[str]:
    """The absolute names that this camera's depth may have, the best first."""
    endings = (COMPRESSED, "", "/compressed") if compressed_first else ("", COMPRESSED, "/compressed")
    names = [f"/{requested.strip('/')}"] if requested else _usual_names(image_topic)
    return [name + ending for name in names for ending in endings]


def published_depth_topic(image_topic: str) -> str:
    """Where the player puts it: a name that is found whatever the image's is."""
    return f"{image_topic}/depth"


def info_topic_of(depth_topic: str) -> str:
    return f"{without_depth_transport(depth_topic).rpartition('/')[0]}/camera_info"


def without_depth_transport(topic: str) -> str:
    return without_transport(topic.removesuffix(COMPRESSED))


def _usual_names(image_topic: str) -> list[str]:
    image = f"/{without_transport(image_topic).lstrip('/')}"
    folder, _, leaf = image.rpartition("/")
    # In /cameras/front, the last word may be what tells the cameras apart.
    namespaces = dict.fromkeys([folder, _STREAM.sub("", folder)] if _PLAIN_IMAGE.fullmatch(leaf) else [])
    return [published_depth_topic(image), *(f"{namespace}/{name}" for namespace in namespaces for name in _NAMES)]
