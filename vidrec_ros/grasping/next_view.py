"""Where to put the camera for a second look. Everything here is in the present optical frame."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from vidrec_ros.geometry import UP, Array, Camera, Pose, Viewpoint, invert, rigid, rotation_between, transform, unit
from vidrec_ros.grasping.scene import SceneObject

ZENITHS, AZIMUTHS = np.radians([20, 40, 60]), np.radians(np.arange(0, 360, 20))
NEW_VIEW, TAUGHT = math.radians(25), math.radians(20)  # from the present view, at least; from a taught one, at most
VIEWS = 6
FILL, NEAREST = 0.55, 0.25  # the object's diagonal as a share of the image's height; metres
SIDE = 24  # pixels of the pictures that are compared


def next_views(
    target: SceneObject,
    rivals: Sequence[SceneObject],
    others: Sequence[SceneObject],
    up: Array,
    camera: Camera,
    height: int,
) -> list[Pose]:
    """Poses of the optical frame that look at the target, the best first, and well apart."""
    centre, radius = target.pose[:3, 3], target.shape.surface.radius
    distance = max(NEAREST + radius, 2 * radius * camera.focal / (FILL * height))
    around = rigid(rotation_between(UP, up), centre)
    viewpoints = (Viewpoint(azimuth, zenith) for zenith in ZENITHS for azimuth in AZIMUTHS)
    views = [around @ invert(viewpoint.upright_camera(distance)) for viewpoint in viewpoints]
    views = [view for view in views if view[:3, 2] @ unit(centre) < math.cos(NEW_VIEW)]
    views = [view for view in views if _is_taught(view, target)] or views
    views.sort(key=lambda view: -_worth(view, target, rivals, others))

    chosen: list[Pose] = []
    for view in views:
        if all(view[:3, 2] @ better[:3, 2] < math.cos(NEW_VIEW) for better in chosen):
            chosen.append(view)
    return chosen[:VIEWS]


def backed_off(view: Pose, obstacles: Array) -> Pose:
    """The hand that carries the camera needs as much room from these (N, 3) points as from the target."""
    while (np.linalg.norm(obstacles - view[:3, 3], axis=1) < NEAREST).any():
        view = view @ rigid(np.eye(3), (0, 0, -NEAREST / 10))
    return view


def _is_taught(view: Pose, target: SceneObject) -> bool:
    return bool((target.shape.taught_directions @ (-view[:3, 2] @ target.pose[:3, :3])).max() > math.cos(TAUGHT))


def _worth(view: Pose, target: SceneObject, rivals: Sequence[SceneObject], others: Sequence[SceneObject]) -> float:
    """How much of the picture tells the target from its most similar rival, or else how well it pins the pose down."""
    nearness, colours = _picture(view, target, target)
    hiding = np.max([np.zeros(SIDE**2), *(_picture(view, other, target)[0] for other in others)], axis=0)
    if not rivals:
        across = view[:3, :2].T  # an image measures what is across it, and hardly the distance
        return float((nearness > hiding).mean() * np.sum(target.error_along(across) ** 2))
    differences = []
    for rival in rivals:
        its_nearness, its_colours = _picture(view, rival, target)
        outlines_differ = (nearness > 0) != (its_nearness > 0)
        difference = np.where(outlines_differ, 1, np.abs(colours - its_colours).max(1))
        differences.append(np.mean(difference**2 * (np.maximum(nearness, its_nearness) > hiding)))
    return float(min(differences) + np.mean(differences) / 10)


def _picture(view: Pose, placed: SceneObject, target: SceneObject) -> tuple[Array, Array]:
    """The inverse depth (0 for none) and the colour of each pixel of a small picture of the target's place."""
    points, distance = transform(invert(view), placed.points), math.dist(view[:3, 3], target.pose[:3, 3])
    depths = np.maximum(points[:, 2], 1e-3)
    pixels = np.floor(SIDE / 2 * (1 + points[:, :2] / depths[:, None] * distance / (1.1 * target.shape.surface.radius)))
    facing = placed.shape.surface.normals @ (view[:3, 2] @ placed.pose[:3, :3]) < 0.2
    shown = np.flatnonzero(facing & ((pixels >= 0) & (pixels < SIDE)).all(1))
    shown = shown[np.argsort(-depths[shown])]  # the nearest is written last
    index = (pixels[shown] @ (1, SIDE)).astype(int)
    nearness, colours = np.zeros(SIDE**2), np.zeros((SIDE**2, 3))
    nearness[index], colours[index] = 1 / depths[shown], placed.shape.surface.colours[shown]
    return nearness, colours
