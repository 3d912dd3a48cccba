import math
import re
from copy import copy
from dataclasses import replace
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from bagwriting import Messages, picture, write_ros2
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from teaching.true_masks import circling, orbit_and_masks

from vidrec_ros import SourceSettings, VidrecError, open_recording
from vidrec_ros.geometry import BODY_FROM_OPTICAL, invert, pose_from_quaternion, rigid, rotation_from_vector
from vidrec_ros.metrics import pose_error
from vidrec_ros.synthetic import Clip, arc, carton, mug, orbit, place, write_bag
from vidrec_ros.synthetic.writing import TOOL_FROM_OPTICAL
from vidrec_ros.teaching.crops import Keyframe
from vidrec_ros.teaching.poses.calibration import Calibration, calibrate
from vidrec_ros.teaching.poses.from_tf import Orbit, is_posed
from vidrec_ros.teaching.poses.matches import can_be_out_of_step, doubts_by_matches
from vidrec_ros.teaching.poses.mounting import ready_to_paste
from vidrec_ros.teaching.poses.outlines import checked_by_outlines
from vidrec_ros.teaching.poses.trajectories import follow
from vidrec_ros.teaching.report import about_recording
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.shape.solid import shape_of


class Filmed(Clip):
    """Rendered once, for all its bags."""

    render = cache(Clip.render)


# At one speed round one axis, a late stamp would be the same as a turned object.
CLIP = Filmed([place(carton())], arc((0, 60, 80, 170, 200), (70, 45, 65, 40), (0.4, 0.5, 0.4), (0, 40, -30)), 120)
SPIRAL = Filmed([place(carton())], orbit(1, (70, 50)), 60)
CIRCLE = Filmed([place(carton())], orbit(0.5, 60), 40)
STILLS = Filmed([place(carton())], orbit(1), 12, rate=3)


def calibrated(path, clip=CLIP, **faults):
    recording = open_recording(write_bag(clip, path / "bag", **faults))
    posed = [index for index, stamp in enumerate(recording.stamps) if recording.camera_pose(stamp) is not None]
    return recording, calibrate(recording, follow(recording, np.array(posed)))


def pasted(lines):
    """The transform as the URDF gives it, and as the static publisher does."""
    _, origin, command = lines
    xyz, rpy = (np.array(ElementTree.fromstring(origin).get(name).split(), float) for name in ("xyz", "rpy"))
    options = dict(re.findall(r"--(\S+) (\S+)", command))
    values = [float(options[name]) for name in ("x", "y", "z", "qx", "qy", "qz", "qw")]
    return rigid(Rotation.from_euler("xyz", rpy).as_matrix(), xyz), pose_from_quaternion(values[:3], values[3:])


def test_sound_tf_is_left_alone(tmp_path):
    _, calibration = calibrated(tmp_path)
    assert calibration.offset == 0
    assert calibration.residual < math.radians(0.1)
    assert "correcting" not in calibration.summary()


@pytest.mark.parametrize(
    "faults", [{"tf_offset_ms": 50}, {"hand_eye_deg": 2}, {"tf_offset_ms": -50, "hand_eye_mm": 5, "hand_eye_deg": 2}]
)
def test_usual_faults_are_measured_and_corrected(faults, tmp_path):
    recording, calibration = calibrated(tmp_path, **faults)
    assert calibration.offset == pytest.approx(faults.get("tf_offset_ms", 0) / 1000, abs=0.01)
    for stamp in recording.stamps[10:-10:20]:
        shift, turn = pose_error(calibration.camera_pose(recording, stamp), CLIP.path(CLIP.progress(stamp)))
        assert shift < 0.007
        assert turn < math.radians(0.8)
    assert "correcting" in calibration.summary()


@pytest.mark.parametrize("faults", [{"hand_eye_deg": 9}, {"hand_eye_mm": 70}])
def test_tf_that_is_far_off_is_refused(faults, tmp_path):
    with pytest.raises(VidrecError, match="TF does not fit the images"):
        calibrated(tmp_path, **faults)


def test_a_large_offset_is_corrected_in_full(tmp_path):
    assert calibrated(tmp_path, tf_offset_ms=200)[1].offset == pytest.approx(0.2, abs=0.003)


@pytest.mark.parametrize(
    ("clip", "offset_ms", "cause"),
    [
        (CLIP, 700, r"stamps are (69\d|70\d) ms early"),
        (SPIRAL, 300, r"stamps are \d+ ms early"),
        (SPIRAL, -200, r"stamps are \d+ ms late"),
        (CIRCLE, 150, r"stamps are \d+ ms early"),
        (STILLS, 300, "by when they arrived, the images' stamps are 325 ms early"),
    ],
    ids=["too far", "early on a spiral", "late on a spiral", "on a circle", "stills"],
)
def test_an_offset_that_cannot_be_corrected_is_refused_as_the_stamps_fault(clip, offset_ms, cause, tmp_path):
    with pytest.raises(VidrecError, match=cause):
        calibrated(tmp_path, clip, tf_offset_ms=offset_ms)


def test_images_that_only_arrive_late_teach_unchanged(tmp_path, monkeypatch):
    monkeypatch.setattr("vidrec_ros.synthetic.writing.IMAGE_DELAY_NS", 400_000_000)
    recording, calibration = calibrated(tmp_path)
    assert (round(recording.timing.lag, 3), calibration.offset) == (0.4, 0)


def test_on_a_spiral_a_hand_eye_error_is_not_taken_for_an_offset(tmp_path):
    recording, calibration = calibrated(tmp_path, SPIRAL, hand_eye_deg=2)
    turn = pose_error(calibration.camera_pose(recording, recording.stamps[30]), SPIRAL.path(30 / 59))[1]
    assert (calibration.offset, turn < math.radians(0.5)) == (0, True)

    lines = list(about_recording(Scan(recording, calibration=calibration)))[1:]
    assert lines[2].endswith("--frame-id tool0 --child-frame-id camera_link")
    for pose in pasted(lines):
        shift, turn = pose_error(pose, TOOL_FROM_OPTICAL @ invert(BODY_FROM_OPTICAL))
        assert (shift < 0.003, turn < math.radians(0.5)) == (True, True)
    assert len(list(about_recording(Scan(recording, calibration=Calibration(residual=0.001))))) == 1


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.floats(-3, 3), st.sampled_from([-math.pi / 2, math.pi / 2, 1.5707, 0.0, 0.4]), st.floats(-3, 3))
def test_both_printed_forms_are_the_transform_even_at_a_pitch_of_90_degrees(roll, pitch, yaw):
    pose = rigid(Rotation.from_euler("xyz", [roll, pitch, yaw]).as_matrix(), (0.01, -0.2, 0.3))
    for printed in pasted(ready_to_paste("tool0", "camera_link", pose)):
        assert printed == pytest.approx(pose, abs=1e-4)


def test_a_body_frame_is_known_by_how_it_circles(tmp_path):
    recording = open_recording(write_bag(STILLS, tmp_path / "bag"))
    assert is_posed(recording)
    body = copy(recording)
    body.frame_id = "camera_link"
    with pytest.raises(VidrecError, match="by how it moves, the images' frame 'camera_link' is a body frame"):
        is_posed(body)


def test_without_trajectories_a_few_views_whose_outlines_disagree_raise_a_doubt():
    masks = orbit_and_masks(circling(mug()))[1]
    hull = shape_of(masks)[0]
    calibration, doubts = checked_by_outlines(Calibration(), hull, masks.silhouettes)
    assert ("fits the outlines" in calibration.summary(), doubts) == (True, [])

    astray = rigid(rotation_from_vector((0, math.radians(3), 0)))
    views = [one.seen_from(one.crop.keyframe.fixed_from_camera @ astray) for one in masks.silhouettes[:5]]
    assert "check the stamps" in checked_by_outlines(Calibration(), hull, views + masks.silhouettes[5:])[1][0]


@pytest.mark.parametrize(("jitter", "doubted"), [(0, False), (0.02, False), (0.15, True)])
def test_stills_whose_stamps_jitter_while_the_arm_moves_raise_a_doubt(jitter, doubted):
    errors_ns = np.random.default_rng(0).uniform(-jitter, jitter, STILLS.frames) * 1e9
    mounting = rigid(rotation_from_vector((0.02, -0.02, 0.01)), (0.003, 0, 0))  # as wrong as is usual
    keyframes = [
        Keyframe(frame, STILLS.path(STILLS.progress(frame.stamp_ns + error_ns)) @ mounting)
        for (frame, _), error_ns in zip(STILLS, errors_ns, strict=True)
    ]
    doubts = doubts_by_matches(Orbit(Path("stills"), keyframes, np.zeros(3), {}, Calibration()))
    assert ["check the stamps" in doubt for doubt in doubts] == [True] * doubted


def test_stills_with_nothing_to_match_raise_no_doubt():
    blank = [Keyframe(replace(frame, image=frame.image * 0), frame.fixed_from_camera) for frame, _ in STILLS]
    assert doubts_by_matches(Orbit(Path("stills"), blank, np.zeros(3), {}, Calibration())) == []


def test_only_a_robots_tf_in_a_still_room_can_be_out_of_step(tmp_path):
    bag = write_bag(STILLS, tmp_path / "arm", object_frame="turntable")
    assert can_be_out_of_step(open_recording(bag))
    assert not can_be_out_of_step(open_recording(bag, SourceSettings(fixed_frame="turntable")))
    make, entries = Messages(), []
    for frame, _ in STILLS:
        entries += [("/tf", make.tf("board", "optical", frame.fixed_from_camera, frame.stamp_ns))]
        entries += [("/image", make.raw(picture(), stamp=frame.stamp_ns))]
    assert not can_be_out_of_step(open_recording(write_ros2(tmp_path / "tracked", entries)))
