"""Exact shapes on a table at z = 0, as a recognizer would report them."""

from dataclasses import replace

import numpy as np
import trimesh

from vidrec_ros import Box, Frame, GraspPlanner, GripperSettings, ObjectPose, RecognizerSettings, TeachSettings
from vidrec_ros.geometry import Viewpoint, invert, rigid, rotation_from_vector, transform
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.model import Model, ObjectModel
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.synthetic import lens

GRIPPER = GripperSettings(gripper_opening_mm=85)
CAMERA = invert(Viewpoint.from_degrees(180, 30).upright_camera(0.6))
FRAME = Frame(np.zeros((240, 320, 3), np.uint8), 0, camera=lens((320, 240)), fixed_from_camera=CAMERA)
DOWN = rotation_from_vector((np.pi, 0, 0))


def taught(name, solid, **fields):
    mesh = Mesh(np.array(solid.vertices), np.array(solid.faces), np.full(solid.vertices.shape, 128, np.uint8))
    return ObjectModel(name, size=tuple(mesh.size), mesh=mesh, **fields)


def box(name="box", sides=(0.12, 0.05, 0.1), **fields):
    return taught(name, trimesh.creation.box(sides), **fields)


def tin(**fields):
    return taught("tin", trimesh.creation.cylinder(0.025, 0.1, 48), symmetry=Symmetry.about_z(0), **fields)


def planner_of(*classes, plane=(0, 0, 1, 0), **gripper):
    model = Model(TeachSettings(), list(classes))
    return GraspPlanner(model, replace(GRIPPER, **gripper), RecognizerSettings(support_plane=plane))


def standing(known, x=0.0, y=0.0, turn=(0, 0, 0), above=0.0, deviation=0.0005, track_id=0, **fields):
    rotation = rotation_from_vector(turn)
    height = above - fields.get("scale", 1) * (known.mesh.vertices @ rotation[2]).min()
    pose = invert(CAMERA) @ rigid(rotation, (x, y, height))
    fields = {"covariance": np.diag([deviation**2] * 3 + [1e-6] * 3), "withheld": None, **fields}
    return ObjectPose(track_id, known.name, 0.99, Box(0, 0, 1, 1), pose=pose, **fields)


def gripper_points(tool, opening, settings=GRIPPER):
    """All through the fingers and the palm, written out apart from the product's boxes."""
    cube = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, 9)] * 3), -1).reshape(-1, 3)
    finger = np.array([settings.finger_width_mm, settings.finger_thickness_mm, settings.finger_length_mm]) / 1000
    palm = np.array([settings.palm_thickness_mm, settings.palm_width_mm, settings.palm_length_mm]) / 1000
    fingers = [cube * finger + (0, side * (opening + finger[1]) / 2, -finger[2] / 2) for side in (-1, 1)]
    return transform(tool, np.vstack([*fingers, cube * palm - (0, 0, finger[2] + palm[2] / 2)]))


def way_in(grasp):
    """In the fixed frame."""
    poses = (grasp.pose + share * (grasp.pregrasp - grasp.pose) for share in np.linspace(0, 1, 4))
    return np.vstack([gripper_points(CAMERA @ pose, grasp.opening) for pose in poses])


def depth_of(*boxes):
    """Of the table, and of boxes that are given by their lowest and highest corners."""
    rows, columns = np.indices(FRAME.image.shape[:2]).reshape(2, -1)
    rays = FRAME.camera.rays(np.column_stack([columns, rows])) @ CAMERA[:3, :3].T
    depth = -CAMERA[2, 3] / rays[:, 2]
    for corners in boxes:
        crossings = (np.array(corners)[:, None] - CAMERA[:3, 3]) / rays
        enter, leave = crossings.min(0).max(1), crossings.max(0).min(1)
        depth = np.where(enter < leave, np.minimum(enter, depth), depth)
    depth += np.random.default_rng(0).normal(0, 0.001, len(depth))
    return replace(FRAME, depth=depth.reshape(FRAME.image.shape[:2]).astype(np.float32))
