import pickle
import re
import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from bagwriting import PERIOD_NS, ROS1, START_NS, Messages, difference, picture, pixels_in, write_ros1, write_ros2

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import about_z, rigid
from vidrec_ros.recordings import open_recording
from vidrec_ros.settings import SourceSettings

make = Messages()
FRAMES = 12
MOUNT, LENS = rigid(np.eye(3), (0, 0.04, 0.02)), about_z(1.0)


def tool_at(index):
    return rigid(about_z(0.1 * index)[:3, :3], (0.01 * index, 0, 0.5))


def entries(make=make, frames=range(FRAMES), slash="", size=(64, 48)):
    """An arm's bag, with TF out of step with the images, /tf_static in two messages, and a custom type."""
    make = Messages(make.store, f"{slash}optical")
    if 0 in frames:
        yield "/tf_static", make.tf(f"{slash}tool", "link", MOUNT)
        yield "/tf_static", make.tf("link", f"{slash}optical", LENS)
    for index in frames:
        stamp = START_NS + index * PERIOD_NS
        for offset in (-0.25, 0.25):
            yield "/tf", make.tf(f"{slash}base", "tool", tool_at(index + offset), stamp + round(offset * PERIOD_NS))
        yield "/gripper", b"\0\1\0\0custom"
        yield "/camera/camera_info", make.info(size, stamp=stamp)
        yield "/camera/image_raw", make.raw(picture(index, size), stamp=stamp)


def assert_is_the_arms_bag(recording, count=FRAMES):
    frames = list(pickle.loads(pickle.dumps(recording)).frames())
    assert [frame.stamp_ns for frame in frames] == [START_NS + index * PERIOD_NS for index in range(count)]
    assert (recording.fixed_frame, recording.frame_id) == ("base", "optical")
    for index, frame in enumerate(frames):
        assert difference(frame.image, picture(index, frame.image.shape[1::-1])) == 0
        assert frame.camera.focal == 71
        assert frame.fixed_from_camera == pytest.approx(tool_at(index) @ MOUNT @ LENS)


def storage_file(bag):
    return bag if bag.is_file() else next(path for path in bag.iterdir() if path.name != "metadata.yaml")


@pytest.mark.parametrize("given", ["folder", "folder without metadata", "file", "link"])
@pytest.mark.parametrize("compression", [None, "FILE", "MESSAGE"])
@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_rosbag2(storage, compression, given, tmp_path):
    path = write_ros2(tmp_path / "bag", entries(), storage, compression)
    if given == "folder without metadata":
        (path / "metadata.yaml").unlink()
    elif given != "folder":
        path = storage_file(path)
    if given == "link":
        (tmp_path / "0").symlink_to(path)
        path = tmp_path / "0"
    recording = open_recording(path)
    assert_is_the_arms_bag(recording)
    assert recording.warnings == []


def test_mcap_with_compressed_chunks(tmp_path):
    assert_is_the_arms_bag(open_recording(write_ros2(tmp_path / "bag", entries(), "MCAP", "STORAGE")))


def test_humble_has_no_type_definitions_and_a_name_may_hold_anything(tmp_path):
    bag = write_ros2(tmp_path / "bag", entries(), "SQLITE3")
    with closing(sqlite3.connect(storage_file(bag))) as database:
        database.executescript("DROP TABLE message_definitions; UPDATE schema SET schema_version = 3")
    assert_is_the_arms_bag(open_recording(bag.rename(tmp_path / "thé 50% #1?.v2")))


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_ros1_with_slashes_in_its_frames(compression, tmp_path):
    recording = open_recording(write_ros1(tmp_path / "old.bag", entries(Messages(ROS1), slash="/"), compression))
    assert_is_the_arms_bag(recording)
    assert recording.warnings == []


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_split_files_are_read_in_natural_order_and_a_lost_one_is_noticed(storage, tmp_path):
    bag = tmp_path / "bag"
    bag.mkdir()
    for index in range(FRAMES):
        part = storage_file(write_ros2(tmp_path / str(index), entries(frames=[index]), storage))
        last = part.rename(bag / f"bag_{index}{part.suffix}")
    (bag / "metadata.yaml").write_text("".join(f"  - {path.name}\n" for path in bag.iterdir()))
    assert_is_the_arms_bag(open_recording(bag))
    last.unlink()
    assert "1 file(s) that metadata.yaml lists are missing" in open_recording(bag).warnings[0]


@pytest.mark.parametrize("form", ["MCAP", "SQLITE3", "ROS1", "MCAP FILE"])
def test_a_bag_cut_short_gives_what_can_be_read_and_says_so(form, tmp_path):
    if form == "ROS1":
        bag = write_ros1(tmp_path / "old.bag", entries(Messages(ROS1), size=(320, 240)))
    else:
        bag = write_ros2(tmp_path / "bag", entries(size=(320, 240)), *form.split())
    file = storage_file(bag)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 7 // 10])
    recording = open_recording(bag)
    assert 4 <= len(recording.stamps) < FRAMES
    assert_is_the_arms_bag(recording, len(recording.stamps))
    assert len(recording.warnings) == 1
    assert f"{file.name} is cut short" in recording.warnings[0]


def test_messages_left_in_sqlites_log_are_read_and_the_bag_is_not_altered(tmp_path):
    live = write_ros2(tmp_path / "live", entries(), "SQLITE3")
    with closing(sqlite3.connect(storage_file(live), isolation_level=None)) as recorder:
        recorder.executescript(
            "CREATE TEMP TABLE held AS SELECT * FROM messages; DELETE FROM messages;"
            "PRAGMA journal_mode = WAL; INSERT INTO messages SELECT * FROM held"
        )
        crashed = shutil.copytree(live, tmp_path / "crashed")
    before = {path: path.read_bytes() for path in crashed.iterdir()}
    recording = open_recording(crashed)
    assert_is_the_arms_bag(recording)
    assert "not closed by its recorder" in recording.warnings[0]
    assert {path: path.read_bytes() for path in crashed.iterdir()} == before


def test_a_bad_frame_is_skipped_and_counted_and_the_rest_keep_their_numbers(tmp_path):
    images = [make.compressed(picture(index), stamp=START_NS + index) for index in range(5)]
    for index in (0, 3):
        images[index] = replace(images[index], data=np.zeros(9, np.uint8))
    recording = open_recording(write_ros2(tmp_path / "bag", [("/image", image) for image in images]))
    assert [frame.index for frame in recording.frames({2, 4})] == [2, 4]
    assert recording.warnings == []
    assert [frame.index for frame in recording.frames()] == [1, 2, 4]
    assert "skipped 2 bad frame(s); in frame 0, the image is damaged" in recording.warnings[0]


COLOUR, GREY = make.raw(picture()), make.raw(pixels_in("mono8", picture()), "mono8")
DEPTH = make.raw(np.full((48, 64), 700, np.uint16), "16UC1")


@pytest.mark.parametrize(
    "others",
    [
        {"/a": DEPTH, "/b": GREY, "/c": replace(DEPTH, encoding="mono16")},
        {"/a/compressed": make.compressed(pixels_in("mono8", picture())), "/b": make.raw(picture()[..., [0, 0, 0]])},
        {"/a/compressedDepth": make.compressed(picture(), "32FC1; compressedDepth")},
        {"/camera/depth/colorized": COLOUR, "/camera/infra1/image": COLOUR, "/debug_image": COLOUR},
        {"/z/compressed": make.compressed(picture())},
    ],
)
def test_the_colour_camera_is_chosen(others, tmp_path):
    bag = write_ros2(tmp_path / "bag", [*others.items(), ("/z", COLOUR)])
    assert open_recording(bag).image_topic.name == "/z"


def test_neither_infrared_nor_a_debug_image_stands_in_for_the_camera(tmp_path):
    bag = write_ros2(tmp_path / "a", [("/infra1/image", GREY), ("/color/image", replace(COLOUR, encoding="hsv8"))])
    with pytest.raises(VidrecError, match="'hsv8' is not supported"):
        list(open_recording(bag).frames())
    with pytest.raises(VidrecError, match="several cameras"):
        open_recording(write_ros2(tmp_path / "b", [("/image", GREY), ("/debug_image", COLOUR)]))


def test_two_cameras_are_listed_and_each_gets_its_own_calibration(tmp_path):
    topics = [("/left/image/compressed", make.compressed(picture())), ("/right/image", COLOUR)]
    topics += [
        ("/left/camera_info", make.info()),
        ("/right/camera_info", make.info(k=[[90, 0, 31], [0, 90, 23], [0, 0, 1]])),
    ]
    bag = write_ros2(tmp_path / "bag", topics)
    with pytest.raises(VidrecError, match=r"several cameras: /left/image/compressed, /right/image; .*--image-topic"):
        open_recording(bag)
    for names, focal in [(["left/image"], 71), (["/right/image"], 90), (["/right/image", "/left/camera_info"], 71)]:
        assert next(open_recording(bag, SourceSettings(*names)).frames()).camera.focal == focal


def test_the_depth_cameras_calibration_is_not_borrowed(tmp_path):
    topics = [("/color/image", COLOUR), ("/depth/camera_info", Messages(frame_id="depth").info())]
    recording = open_recording(write_ros2(tmp_path / "bag", topics))
    assert next(recording.frames()).camera is None
    assert "--camera-info-topic" in recording.why_uncalibrated


def test_the_calibration_follows_a_change_of_resolution(tmp_path):
    later = START_NS + PERIOD_NS
    topics = [("/image", COLOUR), ("/image", make.raw(picture(size=(32, 24)), stamp=later))]
    topics += [("/camera_info", make.info()), ("/camera_info", make.info(binning=(2, 2), stamp=later))]
    assert [frame.camera.focal for frame in open_recording(write_ros2(tmp_path / "bag", topics)).frames()] == [71, 35.5]


@pytest.mark.parametrize(
    ("topics", "source", "cause"),
    [
        ([("/tf", make.tf("a", "b", LENS))], {}, "no image topic, only /tf"),
        ([("/depth", DEPTH)], {}, "/depth holds depth"),
        ([("/image", COLOUR)], {"image_topic": "/other"}, "no such topic as /other; for --image-topic it has /image"),
        ([("/image", COLOUR)], {"fixed_frame": "world"}, "no link from 'world' to 'optical'"),
    ],
)
def test_an_unusable_bag_is_refused_by_name(topics, source, cause, tmp_path):
    with pytest.raises(VidrecError, match=f"^{tmp_path}/bag: .*{cause}"):
        open_recording(write_ros2(tmp_path / "bag", topics), SourceSettings(**source))


@pytest.mark.parametrize(
    ("transforms", "cause"),
    [
        (
            [("/tf", make.tf("base", "tool", LENS)), ("/tf_static", make.tf("link", "optical", LENS))],
            "'base' to 'link'",
        ),
        ([("/tf", make.tf("base", "optical", LENS, stamp=5))], "'base' to 'optical' ends .* clocks"),
    ],
)
def test_a_broken_tf_chain_is_named(transforms, cause, tmp_path):
    recording = open_recording(write_ros2(tmp_path / "bag", [("/image", COLOUR), *transforms]))
    assert recording.fixed_frame is None
    assert next(recording.frames()).fixed_from_camera is None
    assert re.search(cause, recording.why_no_tf)


def test_an_uncalibrated_camera_gives_frames_and_a_warning(tmp_path):
    topics = [("/image", COLOUR), ("/camera_info", make.info(k=np.zeros((3, 3))))]
    recording = open_recording(write_ros2(tmp_path / "bag", topics))
    assert next(recording.frames()).camera is None
    assert "uncalibrated (K is zero); calibrate" in recording.warnings[0]


def test_images_without_stamps_still_play_in_order(tmp_path):
    recording = open_recording(write_ros2(tmp_path / "bag", [("/image", make.raw(picture(), stamp=0))] * 3))
    assert np.diff(recording.stamps) == pytest.approx(1e9 / 30)
    assert "no stamps" in recording.warnings[0]


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_memory_stays_flat_on_a_bag_ten_times_longer(storage, tmp_path):
    peaks = []
    for count in (15, 15, 150):  # the first also loads the message types
        bag = write_ros2(tmp_path / str(len(peaks)), entries(frames=range(count), size=(320, 240)), storage)
        tracemalloc.start()
        assert sum(1 for _ in open_recording(bag).frames()) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.3 * peaks[1]
