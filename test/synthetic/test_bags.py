import math

import cv2
import numpy as np
import pytest

from vidrec_ros.geometry import invert, turn_between
from vidrec_ros.recordings import open_recording
from vidrec_ros.synthetic import Clip, arc, carton, place, write_bag

CLIP = Clip([place(carton())], arc((0, 10)), frames=5, size=(160, 120))


def test_a_bag_and_its_labels_hold_the_clip(carton_bag, carton_clip):
    recording = open_recording(carton_bag)
    (read,) = recording.frames(only={12})
    frame, (truth,) = carton_clip.render(12)
    assert read.stamp_ns == frame.stamp_ns
    assert cv2.absdiff(read.image, frame.image).mean() < 3
    assert read.camera.matrix == pytest.approx(frame.camera.matrix)
    assert read.fixed_from_camera == pytest.approx(frame.fixed_from_camera, abs=1e-4)
    assert recording.tf.lookup(read.frame_id, "carton_truth", read.stamp_ns) == pytest.approx(truth.pose, abs=1e-4)
    assert recording.labels[12].box == truth.box
    assert recording.labels[12].viewpoint == pytest.approx(truth.viewpoint, abs=1e-4)


def test_a_raw_bag_without_tf(tmp_path):
    (read,) = open_recording(write_bag(CLIP, tmp_path / "bag", tf=False, compressed=False)).frames(only={0})
    assert np.array_equal(read.image, CLIP.render(0)[0].image)
    assert read.fixed_from_camera is None


def test_calibration_errors_are_as_large_as_asked(tmp_path):
    recording = open_recording(write_bag(CLIP, tmp_path / "bag", tf_offset_ms=50, hand_eye_mm=5, hand_eye_deg=2))
    frame, _ = CLIP.render(2)
    error = invert(frame.fixed_from_camera) @ recording.camera_pose(frame.stamp_ns + 50_000_000)
    assert np.linalg.norm(error[:3, 3]) == pytest.approx(0.005, abs=1e-4)
    assert turn_between(error, np.eye(4)) == pytest.approx(math.radians(2), abs=1e-3)
