"""TF topics come in pairs, such as /robot1/tf and /robot1/tf_static. A pair goes by the name of the first."""

from __future__ import annotations

from pathlib import PurePosixPath

GLOBAL = "/tf"


def pair_of(topic: str) -> str:
    return "/" + topic.strip("/").removesuffix("_static")


def pairs_above(camera_topic: str) -> list[str]:
    """The pair of each namespace that the camera is in, the innermost first, and without the global one."""
    namespaces = PurePosixPath("/", camera_topic).parents[:-1]
    return [f"{namespace}{GLOBAL}" for namespace in namespaces]
