"""Pictures of what the recognizer sees."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Sequence

import cv2
import numpy as np

from vidrec_ros.frame import Frame, ObjectPose, Tracks
from vidrec_ros.geometry import Array, Box, Camera, transform

Colour = tuple[int, int, int]
SURE: Colour = (80, 220, 80)
DOUBTFUL: Colour = (0, 180, 255)
WHITE: Colour = (255, 255, 255)
_AXES = ((60, 60, 255), (60, 220, 60), (255, 120, 40))  # x red, y green, z blue, as in RViz


def annotate(frame: Frame, objects: Sequence[ObjectPose], tracks: Tracks | None = None) -> Array:
    """A copy of the image with the trajectories' points, and each object's outline, axes and caption."""
    image = frame.image.copy()
    if tracks is not None:
        for position, age in zip(tracks.positions, tracks.ages, strict=True):
            colour = (255, 255, max(0, 255 - 25 * int(age)))  # white when new, cyan when old
            cv2.circle(image, _pixel(position), _thickness(image), colour, cv2.FILLED)
    for found in objects:
        _draw_axes(image, found, frame.camera)
    for found in objects:
        colour = _colour_of(found)
        if found.outline is not None:
            cv2.polylines(image, [np.array(list(map(_pixel, found.outline)))], True, colour, 1, cv2.LINE_AA)
        draw_box(image, found.box, colour, _caption(found))
        if found.pose is not None and found.why_not:
            _write(image, found.why_not.partition(";")[0], (found.box.x, found.box.y + found.box.height), colour, True)
    return image


def draw_box(image: Array, box: Box, colour: Colour, caption: str = "") -> None:
    thickness = _thickness(image)
    left, top = _pixel(box[:2])
    cv2.rectangle(image, (left, top), _pixel((box.x + box.width, box.y + box.height)), colour, thickness)
    if caption:
        _write(image, caption, (left, top), colour)


def _write(image: Array, text: str, corner: Sequence[float], colour: Colour, beneath: bool = False) -> None:
    """On a label above this corner or `beneath` it, and within the image."""
    text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()  # OpenCV 4's fonts have no accents
    thickness = _thickness(image)
    font, scale, stroke = cv2.FONT_HERSHEY_SIMPLEX, 0.23 * max(thickness, 2), max(thickness // 2, 1)
    (width, height), below = cv2.getTextSize(text, font, scale, stroke)
    (left, bottom), tall = _pixel(corner), height + below + 2
    left, bottom = max(0, min(left, image.shape[1] - width - 4)), max(tall, min(bottom + tall * beneath, len(image)))
    cv2.rectangle(image, (left, bottom - tall), (left + width + 4, bottom), colour, cv2.FILLED)
    cv2.putText(image, text, (left + 2, bottom - below), font, scale, (0, 0, 0), stroke, cv2.LINE_AA)


def letterbox(image: Array, width: int, height: int) -> Array:
    """Scale the image to fit, and pad the rest with black."""
    scale = min(width / image.shape[1], height / image.shape[0])
    columns, rows = max(1, round(image.shape[1] * scale)), max(1, round(image.shape[0] * scale))
    image = cv2.resize(image, (columns, rows), interpolation=cv2.INTER_AREA)
    top, left = (height - rows) // 2, (width - columns) // 2
    return cv2.copyMakeBorder(image, top, height - rows - top, left, width - columns - left, cv2.BORDER_CONSTANT)


def _colour_of(found: ObjectPose) -> Colour:
    is_sure = found.accepted and not found.ambiguous if found.pose is None else found.graspable
    return SURE if is_sure else DOUBTFUL


def _caption(found: ObjectPose) -> str:
    text = f"{found.class_name} {found.confidence:.0%}"
    if found.pose is not None:
        text += f" {np.linalg.norm(found.pose[:3, 3]):.2f} m"
    if found.viewpoint is not None:
        azimuth, zenith = (round(math.degrees(angle)) % 360 for angle in found.viewpoint)
        return f"{text} az {azimuth} ze {zenith}{'?' * found.ambiguous}"
    return text if found.view_cluster is None else f"{text} view {found.view_cluster}"


def _draw_axes(image: Array, found: ObjectPose, camera: Camera | None) -> None:
    corners = np.vstack([np.zeros(3), np.eye(3)])
    if found.pose is not None and found.size is not None and camera is not None:
        ends = camera.project(transform(found.pose, corners * 0.6 * max(found.size)))
    elif found.viewpoint is not None:  # roll is not known, so the axes are drawn upright
        turned = transform(found.viewpoint.upright_camera(0), corners)
        ends = found.box.centre + turned[:, :2] * 0.5 * min(found.box.width, found.box.height)
    else:
        return
    for end, colour in zip(ends[1:], _AXES, strict=True):
        cv2.line(image, _pixel(ends[0]), _pixel(end), colour, _thickness(image), cv2.LINE_AA)


def _thickness(image: Array) -> int:
    return max(1, round(max(image.shape[:2]) / 400))


def _pixel(position: Sequence[float] | Array) -> tuple[int, int]:
    x, y = (round(max(-1e6, min(1e6, float(value)))) for value in position)
    return x, y
