"""The topic `grasp_markers`: each object's mesh and best grasps, for RViz."""

from __future__ import annotations

import math
import time
from concurrent.futures import Future
from functools import lru_cache

import numpy as np
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from rclpy.serialization import serialize_message
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.geometry import Array, invert, transform
from vidrec_ros.grasping.gripper import Gripper
from vidrec_ros.grasping.planner import Grasp, GraspPlanner
from vidrec_ros.nodes.messages import header_at, pose_message
from vidrec_ros.nodes.outputs import DOUBTFUL, GRASPABLE
from vidrec_ros.nodes.planning import Planning
from vidrec_ros.objects.mesh import Mesh

PERIOD, LIFETIME = 1.0, Duration(sec=3)  # seconds
SHOWN = 10  # grasps of each object
BEST, OTHERS = ColorRGBA(r=1.0, g=1.0, b=0.1, a=1.0), ColorRGBA(r=0.2, g=0.6, b=1.0, a=0.7)


class GraspMarkers:
    def __init__(self, node: Node, planning: Planning) -> None:
        self._planning, self._publisher = planning, node.create_publisher(MarkerArray, "grasp_markers", 1)
        self._drawing: Future[bytes] | None = None
        self._drawn_at = -math.inf

    def draw(self, frame: Frame, objects: list[ObjectPose], fixed_frame: str) -> None:
        """Begins a drawing now and then, and publishes it with a later frame."""
        if self._drawing and self._drawing.done():
            drawing, self._drawing, self._drawn_at = self._drawing, None, time.monotonic()
            self._publisher.publish(drawing.result())
        is_due = self._drawing is None and time.monotonic() - self._drawn_at > PERIOD
        if is_due and self._publisher.get_subscription_count():
            planner = self._planning.planner
            self._drawing = self._planning.worker.submit(
                lambda: serialize_message(markers_of(planner, frame, objects, fixed_frame))
            )


def markers_of(planner: GraspPlanner, frame: Frame, objects: list[ObjectPose], fixed_frame: str) -> MarkerArray:
    """In the fixed frame if there is one, so that they stay while the camera moves on."""
    header, shown_from_camera = header_at(frame.stamp_ns, frame.frame_id), np.eye(4)
    if frame.fixed_from_camera is not None:
        header.frame_id, shown_from_camera = fixed_frame, frame.fixed_from_camera
    poses = {found.track_id: shown_from_camera @ found.pose for found in objects if found.pose is not None}
    markers = [Marker(header=header, action=Marker.DELETEALL)]

    def add(kind: int, ns: str, found: ObjectPose, points: list[Point], side: float, colour: ColorRGBA) -> None:
        marker = Marker(header=header, ns=ns, id=found.track_id % 2**31, type=kind, color=colour, lifetime=LIFETIME)
        marker.scale, marker.points = Vector3(x=side, y=side, z=side), points
        marker.pose = pose_message(poses[found.track_id])
        markers.append(marker)

    for found in (found for found in objects if found.pose is not None):
        colour = GRASPABLE if found.graspable else DOUBTFUL
        add(Marker.TRIANGLE_LIST, "meshes", found, _triangles(planner.mesh(found)), 1.0, colour)
    for instance in planner.plan(frame, objects):
        found, groups = instance.found, {"best_grasp": instance.grasps[:1], "grasps": instance.grasps[1:SHOWN]}
        for ns, grasps in groups.items():
            if grasps and planner.gripper and found.pose is not None:
                lines = transform(invert(found.pose), np.vstack([_fork(grasp, planner.gripper) for grasp in grasps]))
                add(Marker.LINE_LIST, ns, found, _points(lines), 0.002, OTHERS if ns == "grasps" else BEST)
    return MarkerArray(markers=markers)


def _fork(grasp: Grasp, gripper: Gripper) -> Array:
    """The ends of four lines: two fingers, the palm and the way in."""
    side, back = grasp.opening / 2, -gripper.finger[2]
    fingers = [(0, y, z) for y in (-side, side) for z in (0, back)]
    ends = [*fingers, (0, -side, back), (0, side, back), (0, 0, back), (0, 0, back - gripper.approach)]
    return transform(grasp.pose @ invert(gripper.hand_from_tool), np.array(ends))


@lru_cache(64)
def _triangles(mesh: Mesh) -> list[Point]:
    vertices = _points(mesh.vertices)
    return [vertices[index] for index in mesh.faces.ravel()]


def _points(points: Array) -> list[Point]:
    return [Point(x=x, y=y, z=z) for x, y, z in points.tolist()]
