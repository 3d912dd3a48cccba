"""The result of `locate`, from the frame that ended the request. This is slow, and runs beside the frames."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

from geometry_msgs.msg import Point, Vector3
from shape_msgs.msg import Mesh as MeshMessage
from shape_msgs.msg import MeshTriangle

from vidrec_ros import msg
from vidrec_ros.action import Locate
from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.geometry import Pose
from vidrec_ros.grasping.planner import Grasp, GraspPlanner, Instance
from vidrec_ros.nodes.messages import header_at, object_message, pose_message
from vidrec_ros.objects.grasps import is_same_pose, scaled_grasp
from vidrec_ros.objects.mesh import Mesh

MAX_PROPOSED = 100  # grasps of one instance


class Sight(NamedTuple):
    """One frame, as a request saw it."""

    frame: Frame
    objects: list[ObjectPose]
    tf_frames: dict[int, str]  # by track
    fixed_frame: str
    frame_id: str  # of the result
    result_from_camera: Pose
    steady: list[ObjectPose]  # those that the request is answered with
    withheld: list[ObjectPose]


def completed(result: Locate.Result, sight: Sight, planner: GraspPlanner, with_meshes: bool) -> Locate.Result:
    frame, result_from_camera = sight.frame, sight.result_from_camera
    result.header, result.camera_frame = header_at(frame.stamp_ns, sight.frame_id), frame.frame_id
    instances = planner.plan(frame, sight.objects, sight.steady)
    result.instances = [_instance_message(instance, sight, planner) for instance in instances]
    if instances:
        result.object = result.instances[0].object
    result.withheld = [object_message(found, result_from_camera, {}) for found in sight.withheld]
    for found in sight.withheld:
        if views := planner.next_views(found, frame, sight.objects):
            result.next_views = [pose_message(result_from_camera @ view) for view in views]
            break
    if with_meshes:
        result.meshes = [
            msg.ObjectMesh(
                track_id=int(found.track_id),
                class_name=found.class_name,
                graspable=found.graspable,
                pose=pose_message(result_from_camera @ found.pose),
                mesh=_mesh_message(planner.mesh(found)),
            )
            for found in sight.objects
            if found.pose is not None
        ]
    return result


def _instance_message(instance: Instance, sight: Sight, planner: GraspPlanner) -> msg.Instance:
    found, named = instance.found, planner.clear_of_support(instance.found, sight.frame)
    if not math.isnan(instance.freedom):  # it was checked against the whole scene
        named = {name: grasp for name, grasp in named.items() if _is_free(name, grasp, instance)}
    described = object_message(found, sight.result_from_camera, named)
    described.tf_frame = sight.tf_frames[found.track_id]
    count = sum(bool(grasp.name) for grasp in instance.grasps) + MAX_PROPOSED
    grasps = [_grasp_message(grasp, sight.result_from_camera) for grasp in instance.grasps[:count]]
    return msg.Instance(object=described, grasps=grasps, why_no_grasp=instance.why_no_grasp, freedom=instance.freedom)


def _is_free(name: str, object_from_tool: Pose, instance: Instance) -> bool:
    """That very grasp, and not only one of its equivalents."""
    tool = instance.found.pose @ scaled_grasp(object_from_tool, instance.found.scale)
    return any(grasp.name == name and is_same_pose(grasp.pose, tool) for grasp in instance.grasps)


def _grasp_message(grasp: Grasp, result_from_camera: Pose) -> msg.Grasp:
    x, y, z = (result_from_camera[:3, :3] @ grasp.approach).tolist()
    return msg.Grasp(
        name=grasp.name,
        pose=pose_message(result_from_camera @ grasp.pose),
        checked=True,
        approach=Vector3(x=x, y=y, z=z),
        pregrasp=pose_message(result_from_camera @ grasp.pregrasp),
        opening=grasp.opening,
        width=grasp.width,
        score=grasp.score,
    )


@lru_cache(64)
def _mesh_message(mesh: Mesh) -> MeshMessage:
    return MeshMessage(
        vertices=[Point(x=x, y=y, z=z) for x, y, z in mesh.vertices.tolist()],
        triangles=[MeshTriangle(vertex_indices=face) for face in mesh.faces.tolist()],
    )
