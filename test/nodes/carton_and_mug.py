"""The scene that the tests of poses and of grasps look at."""

import math
from types import SimpleNamespace

import numpy as np
from nodes.camera import Camera
from vidrec_ros.action import Locate

from vidrec_ros.geometry import rigid, rotation_from_vector, turn_between
from vidrec_ros.objects.archive import load_model, save_model
from vidrec_ros.synthetic import Clip, arc, carton, mug, place

CARTON, MUG = place(carton(), x=0.03, y=-0.075, heading_deg=70), place(mug(), x=-0.03, y=0.075, heading_deg=80)
FROM_ABOVE = rigid(rotation_from_vector((math.pi, 0, 0)), (0, 0, 0.09))


def both_graspable(answer):
    return sorted(found.class_name for found in answer.objects if found.graspable) == ["carton", "mug"]


def assert_near(pose, truth):
    assert np.linalg.norm(pose[:3, 3] - truth[:3, 3]) < 0.02
    assert math.degrees(turn_between(pose, truth)) < 10


def locate(rig, meanwhile, **goal):
    return rig.act(Locate, "locate", meanwhile, **{"class_name": "carton", "timeout": 60.0, **goal})


def watched_by_a_recognizer(rig, model_path, folder):
    model, path = load_model(model_path), folder / "model.vidrec"
    next(taught for taught in model.classes if taught.name == "carton").grasps["top"] = FROM_ABOVE
    save_model(model, path)
    parameters = {"own_tracker": True, "target_frame": "base_link", "pose_class": "carton", "tf_timeout": 0.5}
    rig.start("recognizer", model=path, **parameters)
    clip = Clip([CARTON, MUG], arc((10, 30), 55, 0.46), frames=30, size=(480, 360), room=5)
    return SimpleNamespace(path=path, camera=Camera(rig, clip).plug_in())
