"""Conversions, and what may reach the outputs that move an arm."""

from dataclasses import replace

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from vidrec_ros.action import Locate
from vidrec_ros.msg import FeatureTracks, ObjectPoseArray

from vidrec_ros.errors import VidrecError
from vidrec_ros.frame import Frame, ObjectPose, Tracks
from vidrec_ros.geometry import Box, Viewpoint, rigid, rotation_from_vector, rotation_vector
from vidrec_ros.nodes.messages import header_at, object_message, pose_from, tracks_from, tracks_message
from vidrec_ros.nodes.outputs import Follower, detections_message
from vidrec_ros.nodes.steadiness import Steadiness
from vidrec_ros.recognition.acceptance import judged
from vidrec_ros.settings import RecognizerSettings

FRAME = Frame(np.zeros((48, 64, 3), np.uint8), 5 * 10**9 + 7)
SEEN = ObjectPose(1, "mug", 0.99, Box(1, 2, 3, 4), viewpoint=Viewpoint(1, 1), pose=rigid(np.eye(3), (0.1, 0, 0.5)))


def mug_with(**changes):
    return judged(replace(SEEN, **{"covariance": 1e-6 * np.eye(6)} | changes), FRAME, RecognizerSettings())


MUG = mug_with()
DOUBTFUL = {
    "NOT_SEEN": [mug_with(accepted=False), SEEN],
    "AMBIGUOUS": [mug_with(alternatives=(Viewpoint(2, 1),)), mug_with(second_class="cup"), mug_with(confidence=0.85)],
    "NO_METRIC_POSE": [mug_with(distance_uncertain=True), mug_with(pose=None), mug_with(doubtful_class=True)],
    "CONTRADICTED": [mug_with(contradiction="it would be inside the table")],
    "UNCERTAIN": [
        mug_with(measured=False),
        mug_with(covariance=np.diag([1e-6, 1e-6, 1e-4, 1e-6, 1e-6, 1e-6])),
        mug_with(covariance=np.diag([1e-6] * 5 + [1e-2])),
    ],
}


def answer(seconds, *objects):
    messages = [object_message(found, np.eye(4), {"top": np.eye(4)}) for found in objects]
    return ObjectPoseArray(header=header_at(round(seconds * 1e9), "camera"), objects=messages)


def moved(found, x):
    return replace(found, pose=rigid(np.eye(3), (x, 0, 0.5)))


def test_the_covariance_in_the_target_frame_is_that_of_transformed_samples():
    random = np.random.default_rng(0)
    root = random.normal(size=(6, 6)) * 0.003
    target_from_camera = rigid(rotation_from_vector((0.4, -1.1, 0.7)), (2, -1, 0.5))
    message = object_message(replace(MUG, covariance=root @ root.T), target_from_camera, {})
    mean, errors = pose_from(message.pose.pose), []
    for error in random.normal(size=(3000, 6)) @ root.T:
        sample = target_from_camera @ rigid(rotation_from_vector(error[3:]), MUG.pose[:3, 3] + error[:3])
        errors.append([*(sample - mean)[:3, 3], *rotation_vector(sample[:3, :3] @ mean[:3, :3].T)])
    assert message.pose.covariance.reshape(6, 6) == pytest.approx(np.cov(np.transpose(errors)), abs=6e-6)


def test_what_is_not_known_is_flagged():
    message = object_message(replace(MUG, viewpoint=None), None, {"top": np.eye(4)})
    assert not (message.has_viewpoint or message.has_view_cluster or message.has_pose or message.graspable)
    assert not message.grasps
    assert "target_frame" in message.why_not
    assert object_message(replace(MUG, view_cluster=0), np.eye(4), {}).has_view_cluster
    resting = [object_message(replace(MUG, resting_pose=number), np.eye(4), {}) for number in (None, 0)]
    assert [(one.has_resting_pose, one.resting_pose) for one in resting] == [(False, -1), (True, 0)]
    assert object_message(SEEN, np.eye(4), {}).pose.covariance[0] == -1


@pytest.mark.parametrize(("reason", "found"), [(reason, it) for reason, group in DOUBTFUL.items() for it in group])
def test_a_doubtful_pose_cannot_move_an_arm(reason, found):
    message, steadiness = answer(1, found), Steadiness(Locate.Goal(frames=1), ["mug"])
    assert not (message.objects[0].graspable or message.objects[0].grasps)
    assert Follower().pose(message, "") is None
    assert not detections_message(message).detections
    assert steadiness.observe([found], np.eye(4), "") is None
    assert steadiness.why_not[0] == getattr(Locate.Result, reason)
    assert message.objects[0].why_not == found.why_not != ""
    assert (found.why_not if found.accepted else "no taught object") in steadiness.why_not[1]


def test_grasps_grow_with_a_categorys_member():
    [grasp] = object_message(mug_with(scale=1.5), np.eye(4), {"top": rigid(np.eye(3), (0, 0, 0.04))}).grasps
    assert pose_from(grasp.pose)[:3, 3] == pytest.approx((0.1, 0, 0.56))


def test_pose_keeps_to_one_object_until_it_is_lost():
    follower, surer = Follower(), replace(moved(MUG, 0.3), track_id=2, confidence=0.999)
    frames = [[MUG], [MUG, surer], [surer], [*DOUBTFUL["AMBIGUOUS"], surer], [MUG, surer], [surer], [MUG, surer]]
    times = [1.0, 1.1, 1.2, 1.3, 1.4, 2.0, 2.1]
    poses = [follower.pose(answer(time, *objects), "mug") for time, objects in zip(times, frames, strict=True)]
    assert [pose and pose.pose.position.x for pose in poses] == [0.1, 0.1, None, None, 0.1, 0.3, 0.3]
    assert follower.pose(answer(9, MUG), "can") is None


@pytest.mark.parametrize("other_class", ["mug", "can"])
def test_after_a_model_swap_pose_waits_for_its_object_whichever_id_it_gets(other_class):
    follower, mug = Follower(), replace(MUG, size=np.full(3, 0.1))
    assert follower.pose(answer(1, mug), "", np.eye(4)).pose.position.x == 0.1
    follower.restart()
    camera = rigid(np.eye(3), (0.2, 0, 0))  # it has moved, so that the other object seems to be in the old place
    other, again = replace(mug, class_name=other_class, confidence=0.99), replace(moved(mug, -0.1), track_id=2)
    frames = {4: [], 5: [other], 5.5: [other, again], 5.6: [other], 6.2: [other]}
    poses = [follower.pose(answer(time, *objects), "", camera) for time, objects in frames.items()]
    assert [pose and pose.pose.position.x for pose in poses] == [None, None, -0.1, None, 0.1]


def test_a_steady_pose_needs_an_unbroken_run_that_agrees():
    steadiness = Steadiness(Locate.Goal(frames=3), ["mug"])
    xs = [0.1, 0.1, None, 0.1, 0.1, 0.2, 0.2, 0.201]
    found = [steadiness.observe([moved(MUG, x)] if x else [], np.eye(4), "") for x in xs]
    assert [it is not None for it in found] == [False] * 7 + [True]


@pytest.mark.parametrize("count", [0, 7])
def test_tracks_cross_the_wire_unchanged(count):
    values = np.random.default_rng(0).random((count, 6), np.float32)
    sent = Tracks(np.arange(count) + 2**40, values[:, :2], np.arange(count, dtype=np.int32), values[:, 2:], "sift")
    got = tracks_from(deserialize_message(serialize_message(tracks_message(sent, FRAME, 3)), FeatureTracks), FRAME)
    for name, value in vars(sent).items():
        assert np.array_equal(getattr(got, name), value)


@pytest.mark.parametrize("fault", [{"ages": [0]}, {"positions": [np.nan] * 4}, {"ids": [2, 1]}, {"image_width": 9}])
def test_malformed_tracks_are_refused(fault):
    message = tracks_message(Tracks(np.arange(2), np.ones((2, 2)), np.zeros(2)), FRAME, 3)
    for name, value in fault.items():
        setattr(message, name, value)
    with pytest.raises(VidrecError, match="feature_tracks"):
        tracks_from(message, FRAME)


@pytest.mark.parametrize(("other", "last"), [(DOUBTFUL["AMBIGUOUS"][0], 10), (MUG, 12)])
def test_a_watch_for_all_goes_on_only_for_an_object_that_is_about_to_be_steady(other, last):
    steadiness = Steadiness(Locate.Goal(frames=4, all_instances=True, watch=1.0), ["mug"])

    def has_watched(index):
        steadiness.observe([MUG, replace(other, track_id=9)] if index >= 9 else [MUG], np.eye(4), "")
        return steadiness.has_watched(index * 10**8)

    assert next(filter(has_watched, range(30))) == last
    assert len(steadiness.steady) == 1 + other.graspable
    assert len(steadiness.withheld) == 1 - other.graspable
