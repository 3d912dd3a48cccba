"""The protocol of benchmarks/linemod.py."""

from argparse import Namespace

import numpy as np
from bagwriting import picture
from bopwriting import write_models, write_scene

from benchmarks import linemod
from vidrec_ros.evaluation.replay import Replay
from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.geometry import Box, rigid
from vidrec_ros.recordings import open_recording
from vidrec_ros.synthetic import lens

BOX, CAMERA = Box(1, 2, 30, 20), lens((64, 48))


def at(distance):
    return rigid(np.eye(3), (0, 0, distance))


def scene(folder, obj_ids, visible):
    frames = {n: Frame(picture(), 0, camera=CAMERA) for n in range(len(visible))}
    objects = {n: [(obj_id, at(1), BOX, share) for obj_id in obj_ids] for n, share in enumerate(visible)}
    return write_scene(folder, frames, objects)


def test_images_that_teach_are_not_scored_and_occluded_ones_never_teach(tmp_path):
    scene(tmp_path / "lm/test/000002", [2], [1] * 9)
    scene(tmp_path / "lmo/test/000002", [6, 9], [1] * 2)
    scene(tmp_path / "lmo/train/000006", [6], [1] * 3)
    folders = [tmp_path / "lm", tmp_path / "lmo"]
    lessons, tests = linemod.plan(Namespace(folders=folders, objects=None, every=1, ignore_train=False))
    assert {obj_id: lesson.frames for obj_id, lesson in lessons.items()} == {2: [0, 7], 6: [0, 1, 2]}
    assert [(test.part, test.frames) for test in tests] == [("plain", [1, 2, 3, 4, 5, 6, 8]), ("occluded", [0, 1])]
    assert open_recording(linemod.write_scene(lessons[2], tmp_path / "lesson")).image_ids == [0, 7]


def test_the_surest_answer_counts_and_a_miss_fails_everything(tmp_path):
    def answer(distance, confidence=0.9):
        return ObjectPose(0, "cat_6", confidence, BOX, pose=at(distance), withheld=None)

    recording = open_recording(scene(tmp_path / "scene", [6], [1, 1, 1, 0.05]))
    surface = linemod.read_surface(write_models(tmp_path / "models", {6: (0.1, 0.1, 0.1)}), 6)
    objects = {0: [answer(2, confidence=0.5), answer(1)], 1: [answer(1.05)], 2: [], 3: []}
    tally = linemod.Tally()
    linemod.score(Replay(recording, objects, dict.fromkeys(objects, CAMERA)), "plain", {6: surface}, tally)
    assert tally.targets == {"plain": {6: [(True, True, True), (True, True, False), (False, False, False)]}}
    assert (tally.sure_is_wrong, tally.graspable_is_wrong) == ([True, False, False], [True, False, True])
