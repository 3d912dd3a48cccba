"""The arrivals of a bag's messages tell on its stamps."""

import numpy as np
import pytest
from bagwriting import PERIOD_NS, START_NS, Messages, picture, write_ros2

from vidrec_ros.errors import VidrecError
from vidrec_ros.recordings import open_recording
from vidrec_ros.recordings.timing import Timing
from vidrec_ros.synthetic import arc
from vidrec_ros.teaching.poses.from_tf import is_posed
from vidrec_ros.tf.buffer import TransformBuffer

make = Messages()
MS = 10**6
FRAMES = 100
PATH = arc((0, 90, 90))  # it rests in the second half


def recorded(path, stamp=lambda ns: ns, tf_latency=0, clock=lambda ns: ns, storage="MCAP"):
    entries = [("/camera_info", make.info(), clock(START_NS))]
    for index in range(-30, FRAMES + 30):
        moment = START_NS + index * PERIOD_NS
        entries += [("/tf", make.tf("base", "optical", PATH(index / FRAMES), moment), clock(moment + tf_latency))]
        if 0 <= index < FRAMES:
            entries += [("/image", make.raw(picture(), stamp=stamp(moment)), clock(moment + 30 * MS))]
    return open_recording(write_ros2(path / "bag", sorted(entries, key=lambda entry: entry[2]), storage))


def in_microseconds(ns):
    return ns - ns % 10**9 + ns % 10**9 // 1000


@pytest.mark.parametrize(
    ("faults", "lag"),
    [
        ({}, 0.03),
        ({"storage": "SQLITE3"}, 0.03),
        ({"tf_latency": 200 * MS}, -0.17),
        ({"clock": lambda ns: ns - 3600 * 10**9}, 0.03),
        ({"clock": lambda ns: 2 * ns - START_NS + 60 * 10**9}, 0.03),
    ],
    ids=["mcap", "sqlite", "slow TF", "the recorder's clock is off", "a slow simulation"],
)
def test_sound_stamps_raise_no_doubt(faults, lag, tmp_path):
    recording = recorded(tmp_path, **faults)
    assert recording.timing.lag == pytest.approx(lag, abs=0.001)
    assert not recording.warnings
    assert {frame.doubt for frame in recording.frames()} == {""}


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [
        (lambda ns: ns - 700 * MS, "stamps are 730 ms behind"),
        (lambda ns: ns + 150 * MS, "stamps lie 120 ms in the future"),
        (in_microseconds, "microseconds"),
        (lambda ns: ns - ns % 10**9, "whole seconds"),
    ],
)
def test_with_wrong_stamps_only_a_resting_camera_has_a_pose(stamp, cause, tmp_path):
    recording = recorded(tmp_path, stamp)
    moving, resting = recording.frames({30, 90})
    assert cause in recording.warnings[0]
    assert (cause in moving.doubt, moving.fixed_from_camera) == (True, None)
    assert resting.doubt == ""
    assert resting.fixed_from_camera == pytest.approx(PATH(1))


def test_bunched_stamps_cannot_teach(tmp_path):
    with pytest.raises(VidrecError, match=r"bag: the images' stamps are bunched"):
        is_posed(recorded(tmp_path, in_microseconds))


@pytest.mark.parametrize("lag", [-0.5, 60])
@pytest.mark.parametrize("speed", [0, 0.1])
def test_a_camera_counts_as_still_only_by_its_motion_even_if_tf_does_not_reach_the_stamp(lag, speed):
    tf, now_ns = TransformBuffer(), 100 * 10**9
    for age in np.arange(1, -0.01, -0.02):
        tf.add("base", "camera", now_ns - round(age * 1e9), [speed * age, 0, 0, 0, 0, 0, 1])
    doubt = Timing(lag, "wrong stamps").doubt(tf, "base", "camera", now_ns - round(lag * 1e9))
    assert bool(doubt) == bool(speed)
