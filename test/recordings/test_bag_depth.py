"""Finding a bag's depth, pairing it with the images, and registering it."""

import pickle
from argparse import Namespace
from dataclasses import replace

import numpy as np
import pytest
from bagwriting import PERIOD_NS, START_NS, Messages, picture, write_ros2

from vidrec_ros import Frame, SourceSettings, VidrecError
from vidrec_ros.cli import inspect
from vidrec_ros.geometry import rigid, rotation_from_vector
from vidrec_ros.recordings import open_recording
from vidrec_ros.synthetic import Clip, arc, carton, place, write_bag
from vidrec_ros.synthetic.faults import DepthSensor

make, other = Messages(), Messages(frame_id="depth_optical")
COLOUR, ALIGNED, RAW = "/cam/color/image_raw", "/cam/aligned_depth_to_color/image_raw", "/cam/depth/image_rect_raw"
INFO, RAW_INFO = "/cam/color/camera_info", "/cam/depth/camera_info"


def wall(millimetres, stamp=START_NS, maker=make, shape=(48, 64)):
    return maker.raw(np.full(shape, millimetres, np.uint16), "16UC1", stamp)


def images(count, period=PERIOD_NS):
    return [(COLOUR, make.raw(picture(n), stamp=START_NS + n * period)) for n in range(count)]


def opened(tmp_path, entries, **settings):
    return open_recording(write_ros2(tmp_path / "bag", entries), SourceSettings(**settings))


def millimetres(recording, only=None):
    return [None if it.depth is None else round(1000 * np.nanmedian(it.depth)) for it in recording.frames(only)]


def test_a_clip_keeps_its_depth_through_a_bag(tmp_path):
    clip = Clip([place(carton())], arc((0, 30)), 3, depth=DepthSensor(dark=60))
    recording = open_recording(write_bag(clip, tmp_path / "bag"))
    for read, (frame, _) in zip(pickle.loads(pickle.dumps(recording)).frames(), clip, strict=True):
        assert np.isnan(frame.depth).any()
        np.testing.assert_allclose(read.depth, frame.depth, atol=1e-6)
    assert not recording.warnings


@pytest.mark.parametrize(
    ("image", "own", "others"),
    [
        ("/a/camera/color/image_raw", "/a/camera/aligned_depth_to_color/image_raw", ["/a/camera/depth/image_rect_raw"]),
        ("/camera/color/image_raw", "/camera/depth/image_raw", ["/camera_2/aligned_depth_to_color/image_raw"]),
        ("/rgb/image_raw", "/depth_to_rgb/image_raw", ["/depth/image_raw"]),
        ("/zed/node/left/image_rect_color", "/zed/node/depth/depth_registered", ["/zed/node/confidence/map"]),
        ("/zed/node/rgb/color/rect/image", "/zed/node/depth/depth_registered", ["/zed/depth/image_raw"]),
        ("/oak/rgb/image_raw", "/oak/stereo/image_raw", []),
        ("/wrist/image", "/wrist/depth_image", ["/depth_image"]),
        ("/left/image_raw", "/left/depth/image_raw", ["/right/depth/image_raw", "/depth_to_rgb/image_raw"]),
        ("/left/color/image_raw", None, ["/right/depth/image_raw", "/depth/image_raw"]),
        ("/wrist/image_raw", None, ["/depth/image_raw", "/wrist/head/depth/image_raw"]),
        ("/cameras/front", None, ["/cameras/depth"]),
    ],
)
def test_only_the_cameras_own_depth_is_found(tmp_path, image, own, others):
    entries = [(image, make.raw(picture())), *((topic, wall(900)) for topic in others)]
    recording = opened(tmp_path, entries + [(own, wall(700))] * bool(own))
    assert millimetres(recording) == [700 if own else None]
    assert not recording.warnings


def test_the_setting_names_another_topic_or_turns_depth_off(tmp_path):
    bag = write_ros2(tmp_path / "bag", [*images(1), (ALIGNED, wall(700)), ("/filtered", wall(800))])
    for topic, expected in {"": 700, "filtered": 800, "none": None}.items():
        assert millimetres(open_recording(bag, SourceSettings(depth_topic=topic))) == [expected]
    with pytest.raises(VidrecError, match=f"no such depth topic as /typo; for --depth-topic it has {ALIGNED}, /filt"):
        open_recording(bag, SourceSettings(depth_topic="/typo"))


def test_each_frame_gets_the_depth_of_its_own_moment_or_none(tmp_path):
    skews_ms = {3: 0, 0: 0, 2: -5, 4: 15}  # in the order of arrival, which is after all the images
    depths = [(ALIGNED, wall(700 + n, START_NS + n * PERIOD_NS + skew * 10**6)) for n, skew in skews_ms.items()]
    recording = opened(tmp_path, images(6) + depths)
    assert millimetres(recording) == [700, None, 702, 703, None, None]
    assert millimetres(recording, {1, 3}) == [None, 703]


def test_a_fast_camera_does_not_borrow_its_neighbours_depth(tmp_path):
    assert millimetres(opened(tmp_path, [*images(2, period=5 * 10**6), (ALIGNED, wall(700))])) == [700, None]


def test_depth_from_before_a_jump_in_time_is_not_used_after_it(tmp_path):
    first, second = images(2)
    entries = [(*first, START_NS), (ALIGNED, wall(700), START_NS), (*second, START_NS + 1), (*first, START_NS + 10**10)]
    assert millimetres(opened(tmp_path, entries)) == [700, None, None]


def test_images_without_stamps_get_no_depth(tmp_path):
    recording = opened(tmp_path, [(COLOUR, make.raw(picture(), stamp=0)), (ALIGNED, wall(700, 0))] * 2)
    assert millimetres(recording) == [None, None]
    assert "its stamps are not within 8 ms" in recording.warnings[-1]


def test_bad_depth_costs_only_the_depth(tmp_path):
    bad, good = replace(wall(700), data=np.zeros(9, np.uint8)), wall(701, START_NS + PERIOD_NS)
    recording = opened(tmp_path, [*images(2), (ALIGNED, bad), (ALIGNED, good)])
    assert millimetres(recording) == [None, 701]
    assert f"{ALIGNED} is not used in 1 frame(s); in frame 0, 9 bytes are not" in recording.warnings[0]


def unaligned(pose=None, info=True):
    entries = [*images(1), (INFO, make.info()), (RAW, wall(700, maker=other, shape=(30, 40)))]
    entries += [(RAW_INFO, other.info((40, 30), [[30, 0, 19.5], [0, 30, 14.5], [0, 0, 1]]))] * info
    return entries + ([] if pose is None else [("/tf_static", make.tf("optical", "depth_optical", pose))])


def test_unaligned_depth_is_registered_through_its_calibration_and_tf(tmp_path):
    recording = opened(tmp_path, unaligned(rigid(np.eye(3), (0.03, 0, 0.02))))
    [frame] = recording.frames()
    np.testing.assert_allclose(frame.depth, np.full((48, 64), 0.72), atol=1e-6)
    assert recording.depth.how == "registered through TF"


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        (unaligned(), "TF has no link"),
        (unaligned(np.eye(4), info=False), f"nothing has come on {RAW_INFO}"),
        (unaligned(rigid(np.eye(3), (0.6, 0, 0))), "another camera's"),
        (unaligned(rigid(rotation_from_vector((0, 1.5, 0)))), "another camera's"),
        ([*images(1), (RAW, wall(700, maker=other))], "the colour camera has no calibration"),
        ([*images(1), (INFO, make.info()), (RAW, wall(700, shape=(24, 32)))], "nothing has come on"),
    ],
)
def test_depth_that_cannot_be_registered_is_not_used(tmp_path, entries, cause):
    recording = opened(tmp_path, entries)
    assert millimetres(recording) == [None]
    assert cause in recording.warnings[-1]


@pytest.mark.parametrize(("topic", "expected"), [("", None), (RAW, 700)])
def test_without_frames_only_the_user_can_say_that_depth_is_aligned(tmp_path, topic, expected):
    nameless = Messages(frame_id="")
    entries = [(COLOUR, nameless.raw(picture())), (INFO, nameless.info())]
    entries += [(RAW, wall(700, maker=nameless)), (RAW_INFO, nameless.info())]
    assert millimetres(opened(tmp_path, entries, depth_topic=topic)) == [expected]


@pytest.mark.parametrize(
    ("entries", "text"),
    [
        ([*images(3), (ALIGNED, wall(700, START_NS + PERIOD_NS))], f"{ALIGNED}, aligned, for 1 frames; known for 100%"),
        (images(1), "none: no depth topic has the name of this camera's"),
        (unaligned(), f"none: {RAW} is not used in 1 frame(s); in frame 0, TF has no link"),
    ],
)
def test_inspect_says_whether_depth_is_used(tmp_path, capsys, entries, text):
    inspect.run(Namespace(path=write_ros2(tmp_path / "bag", entries)))
    assert f"Depth        {text}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("depth", "cause"),
    [
        (np.ones((48, 64), np.uint16), "depth is uint16; give a float32 array of metres"),
        ([[1.0]], "depth is list"),
        (np.ones((48, 64, 1), np.float32), r"the shape \(48, 64, 1\), and the image \(48, 64\)"),
    ],
)
def test_a_frame_refuses_depth_of_another_type_or_shape(depth, cause):
    with pytest.raises(VidrecError, match=cause):
        Frame(picture(), 0, depth=depth)
