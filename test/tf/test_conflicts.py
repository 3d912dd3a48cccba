"""Two parents, two topics, two robots and new parents: the right pose, or none and the names."""

import numpy as np
import pytest
from bagwriting import PERIOD_NS, START_NS, Messages, picture, write_ros2
from hypothesis import given, settings
from hypothesis import strategies as st

from vidrec_ros import SourceSettings, VidrecError, open_recording
from vidrec_ros.geometry import Viewpoint, about_z, invert, quaternion_of, rigid
from vidrec_ros.teaching.poses.from_tf import is_posed
from vidrec_ros.tf.buffer import TransformBuffer
from vidrec_ros.tf.errors import TransformConflict, TransformPending

TICK = 10**8
HAND_EYE = rigid(np.eye(3), (0.01, -0.04, 0.03)) @ about_z(0.3)


def at(x=0.0, y=0.0, z=0.0):
    return rigid(np.eye(3), (x, y, z))


def arm(tick, speed=0.01):
    return at(0.5 + speed * tick)


def tree(*links, history_s=None):
    """Each link is parent, child, pose and a stamp in ticks, or None for static."""
    buffer = TransformBuffer(history_s)
    for parent, child, pose, tick in links:
        buffer.add(parent, child, (tick or 0) * TICK, [*pose[:3, 3], *quaternion_of(pose)], static=tick is None)
    return buffer


def moving(parent, child, pose_at, ticks):
    return [(parent, child, pose_at(tick), tick) for tick in ticks]


ARM = moving("base", "tool", arm, range(4))


@settings(derandomize=True, max_examples=30)
@given(st.data(), st.sampled_from([[None], range(4)]))
def test_of_two_parents_the_one_that_reaches_the_robot_counts_in_any_order(data, driver_ticks):
    driver = moving("camera_link", "optical", lambda _: at(y=0.015), driver_ticks)
    buffer = tree(*data.draw(st.permutations([*ARM, *driver, ("tool", "optical", HAND_EYE, None)])))
    assert buffer.fixed_frame("optical") == "base"
    assert buffer.chain("optical") == ["optical", "tool", "base"]
    assert buffer.lookup("base", "optical", 2 * TICK) == pytest.approx(arm(2) @ HAND_EYE)


def test_two_parents_that_both_reach_the_robot_must_agree():
    def with_a_urdf(mount):
        nominal = [("tool", "camera_link", mount, None), ("camera_link", "optical", at(), None)]
        return tree(*ARM, *nominal, ("tool", "optical", HAND_EYE, None))

    assert with_a_urdf(HAND_EYE).lookup("base", "optical", TICK) == pytest.approx(arm(1) @ HAND_EYE)
    buffer = with_a_urdf(at(z=0.02) @ HAND_EYE)
    with pytest.raises(TransformConflict, match=r"'optical' two parents, 'tool' and 'camera_link'.* 20 mm"):
        buffer.lookup("base", "optical", TICK)
    assert buffer.lookup("base", "tool", TICK) == pytest.approx(arm(1))
    assert buffer.find_link("tool", "optical", TICK) == pytest.approx(HAND_EYE)


def test_two_parents_in_different_worlds_are_named_until_one_is_chosen():
    buffer = tree(*ARM, ("tool", "optical", HAND_EYE, None), *moving("marker", "optical", arm, range(4)))
    with pytest.raises(TransformConflict, match="'marker' and 'tool', which lead to 'marker' and 'base'"):
        buffer.fixed_frame("optical")
    assert buffer.lookup(buffer.fixed_frame("optical", "base"), "optical", 0) == pytest.approx(arm(0) @ HAND_EYE)


@pytest.mark.parametrize("tick", [0, 5, 12])
def test_a_rival_parent_counts_though_it_starts_later_or_lags(tick):
    rival = moving("odom", "base", lambda tick: arm(tick, 0.1), range(2, 10))
    buffer = tree(("map", "odom", at(), None), *moving("map", "base", arm, range(14)), *rival)
    with pytest.raises(TransformConflict, match="'base' two parents"):
        buffer.lookup("map", "base", tick * TICK)


@pytest.mark.parametrize("static_first", [False, True])
def test_a_link_that_is_static_and_moves_is_named_at_every_time(static_first):
    static = [("base", "tool", arm(0), None)]
    buffer = tree(*(static + ARM if static_first else ARM + static))
    for tick in (0, 2, 99):
        with pytest.raises(TransformConflict, match="'base' to 'tool' is on both /tf_static and /tf"):
            buffer.lookup("base", "tool", tick * TICK)


def test_a_static_link_that_is_repeated_on_tf_stays_static():
    buffer = tree(("base", "camera", at(1), None), *moving("base", "camera", lambda _: at(1), range(3)))
    assert buffer.lookup("base", "camera", 99 * TICK) == pytest.approx(at(1))
    assert buffer.newest("base", "camera") is None


def test_a_frame_that_changes_its_parent_and_back_keeps_its_history():
    def truth(tick):
        return arm(tick) @ at(z=0.1) if 20 <= tick < 40 else at(0.2)

    on_the_table = moving("base", "part", truth, [*range(20), *range(40, 60)])
    held = moving("tool", "part", lambda _: at(z=0.1), range(20, 40))
    links = sorted([*moving("base", "tool", arm, range(70)), *on_the_table, *held], key=lambda link: link[3])
    buffer = tree(*links)
    for tick in range(60):
        assert buffer.lookup("base", "part", tick * TICK) == pytest.approx(truth(tick))
        assert (buffer.find_link("base", "part", tick * TICK) is None) == (20 <= tick < 40)
    with pytest.raises(TransformPending, match=r"'base' to 'part' ends 0\.100 s"):
        buffer.lookup("base", "part", 60 * TICK)
    assert tree(*links, history_s=1).parents("part") == ["base"]


def heard(*publishers):
    """Each is a pose for each second, a rate and the delay of its stamps. They publish one link for 4 s."""
    samples = [(at_s, delay, pose(at_s)) for pose, rate, delay in publishers for at_s in np.arange(0, 4, 1 / rate)]
    buffer = TransformBuffer()
    for at_s, delay, pose in sorted(samples, key=lambda sample: sample[0]):
        buffer.add("base", "tool", round((at_s + delay) * 1e9), [*pose[:3, 3], *quaternion_of(pose)])
    return buffer


def swinging(seconds):
    return about_z(np.sin(2 * seconds))


@pytest.mark.parametrize(
    ("rate", "rival_rate", "delay"), [(100, 100, 0), (100, 100, 1e-5), (100, 30, 0.004), (20, 20, 0.025), (50, 1, 0.31)]
)
@pytest.mark.parametrize(
    "rival", [lambda s: swinging(s) @ about_z(0.1), lambda s: at(0.03) @ swinging(s), lambda s: about_z(0.5)]
)
def test_two_publishers_of_one_link_on_one_topic_are_named(rival, rate, rival_rate, delay):
    buffer = heard((swinging, rate, 0), (rival, rival_rate, delay))
    for tick in range(5, 35):
        with pytest.raises(TransformConflict, match=r"'base' to 'tool' jumps back and forth, .* two publishers"):
            buffer.lookup("base", "tool", tick * TICK)


@pytest.mark.parametrize(
    "publishers",
    [
        [(swinging, 100, 0), (swinging, 30, 0)],
        [(lambda s: about_z(0.3 * np.sin(10 * s)), 10, 0)],
        [(lambda s: at(2.0 * (s > 2)), 50, 0)],
        [(lambda s: at(0.05 * (s // 0.2 % 2)), 20, 0)],
        [(lambda s: at(*np.random.default_rng(round(1000 * s)).normal(0, 0.002, 3)), 30, 0)],
    ],
    ids=["relayed", "shaken", "relocalised", "corrected to and fro", "a noisy marker"],
)
def test_one_story_is_no_conflict(publishers):
    assert heard(*publishers).conflict("base", "tool", range(0, 40 * TICK, TICK)) == ""


def robot(namespace, speed, camera="optical"):
    make = Messages()
    yield f"{namespace}/tf_static", make.tf("tool", camera, HAND_EYE)
    for tick in range(4):
        yield f"{namespace}/tf", make.tf("base", "tool", arm(tick, speed), START_NS + tick * PERIOD_NS)


def bag(folder, camera_topic, *entries):
    images = [(camera_topic, Messages().raw(picture(), stamp=START_NS + tick * PERIOD_NS)) for tick in range(4)]
    return write_ros2(folder / "bag", [*entries, *images])


OURS = list(robot("/r1", 0.01))


@pytest.mark.parametrize(
    ("camera_topic", "others", "tf_topic"),
    [
        ("/camera/image", [], ""),
        ("/camera/image", robot("", 0.01), ""),
        ("/r1/camera/image", robot("/r2", 0.1), ""),
        ("/r1/camera/image", robot("", 0.1), ""),
        ("/camera/image", robot("/r2", 0.1, camera="lens"), ""),
        ("/r2/camera/image", robot("/r2", 0.1), "r1/tf"),
        ("/r1/image", [*robot("/r2", 0.1), ("/r2/tf_static", Messages().tf("odom", "base", at(3)))], ""),
    ],
    ids=["alone", "relayed", "by namespace", "beside /tf", "by frame", "by request", "no link of the other"],
)
def test_a_bag_is_read_with_its_cameras_robot(tmp_path, camera_topic, others, tf_topic):
    recording = open_recording(bag(tmp_path, camera_topic, *OURS, *others), SourceSettings(tf_topic=tf_topic))
    assert (recording.fixed_frame, recording.warnings) == ("base", [])
    for tick, frame in zip(range(4), recording.frames(), strict=True):
        assert frame.fixed_from_camera == pytest.approx(arm(tick) @ HAND_EYE)


def test_one_robots_links_may_be_spread_over_namespaces(tmp_path):
    mount = ("/camera/tf_static", OURS[0][1])
    recording = open_recording(bag(tmp_path, "/camera/image", mount, *OURS[1:]))
    assert recording.camera_pose(START_NS) == pytest.approx(arm(0) @ HAND_EYE)


def test_the_other_robot_is_no_stand_in_for_a_missing_link(tmp_path):
    recording = open_recording(bag(tmp_path, "/r1/image", OURS[0], *robot("", 0.1)))
    assert recording.fixed_frame is None
    assert "/tf is ignored, since it repeats links of /r1/tf" in recording.why_no_tf


def test_two_robots_that_could_both_carry_the_camera_are_named(tmp_path):
    path = bag(tmp_path, "/camera/image", *OURS, *robot("/r2", 0.1))
    recording = open_recording(path)
    assert [frame.fixed_from_camera is None for frame in recording.frames()] == [False, True, True, True]
    assert "on both /r1/tf and /r2/tf, which differ; choose one with --tf-topic" in recording.warnings[0]
    with pytest.raises(VidrecError, match="for --tf-topic it has /r1/tf, /r2/tf"):
        open_recording(path, SourceSettings(tf_topic="/r3/tf"))


def test_two_robots_on_one_topic_give_no_camera_pose_and_teach_no_metric_model(tmp_path):
    recording = open_recording(bag(tmp_path, "/camera/image", *robot("", 0.01), *robot("", 0.1)))
    assert [frame.fixed_from_camera for frame in recording.frames()] == [None] * 4
    assert "two publishers" in recording.warnings[0]
    assert not is_posed(recording)


@pytest.mark.parametrize("rate", [5, 30])
def test_the_poses_of_unordered_stills_are_no_conflict(rate):
    angles, buffer = np.random.default_rng(0).uniform((0, 10), (360, 80), (200, 2)), TransformBuffer()
    stamps = [index * 10**9 // rate for index in range(len(angles))]
    for stamp, (azimuth, zenith) in zip(stamps, angles, strict=True):
        pose = invert(Viewpoint.from_degrees(azimuth, zenith).upright_camera(0.6))
        buffer.add("base", "camera", stamp, [*pose[:3, 3], *quaternion_of(pose)])
    assert buffer.conflict("base", "camera", stamps) == ""


@pytest.mark.parametrize(("shift", "later_s", "named"), [(0.03, 0, True), (0, 0, False), (0.03, 5, False)])
def test_two_static_publishers_that_differ_are_named_and_a_later_value_is_an_update(tmp_path, shift, later_s, named):
    second = "/r1/tf_static", Messages().tf("tool", "optical", at(shift) @ HAND_EYE), START_NS + later_s * 10**9 + 9
    recording = open_recording(bag(tmp_path, "/camera/image", *OURS, second))
    if named:
        assert recording.fixed_frame is None
        assert "'tool' to 'optical' has two publishers of a static value, which differ by 30 mm" in recording.why_no_tf
    else:
        assert recording.camera_pose(START_NS) == pytest.approx(arm(0) @ at(shift) @ HAND_EYE)
