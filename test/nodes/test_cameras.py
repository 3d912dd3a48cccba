"""Live cameras as people have them: video, body frames, wrong calibrations and wrong stamps."""

import math
import time
from array import array

import numpy as np
import pytest
from bagwriting import video_packets
from nodes.camera import TOOL_FROM_CAMERA, Camera, link
from sensor_msgs.msg import CompressedImage, Image
from vidrec_ros.msg import FeatureTracks

from vidrec_ros.geometry import BODY_FROM_OPTICAL, invert, rigid, turn_between
from vidrec_ros.nodes.messages import header_at, image_message, info_message, jpeg_message, pose_from
from vidrec_ros.tf.buffer import stamp_of

MS = 10**6


@pytest.fixture(scope="module")
def tracker(shared_rig):
    return shared_rig.start("tracker", ["image:=video"])


@pytest.fixture(scope="module")
def camera(shared_rig, model_path, carton_clip):
    remap = ["image:=image_rect_color"]
    shared_rig.start("recognizer", remap, model=model_path, own_tracker=True, target_frame="base_link")
    return Camera(shared_rig, carton_clip).plug_in(topic="image_rect_color")


def test_raw_and_compressed_are_never_read_at_once(shared_rig, tracker, carton_clip):
    node, image = shared_rig.node, carton_clip.render(0)[0].image
    shared_rig.says("tracker", "no publisher")
    assert node.count_subscribers(f"{shared_rig.namespace}/video/compressed") == 0
    raw, compressed = (
        node.create_publisher(Image, "video", 5),
        node.create_publisher(CompressedImage, "video/compressed", 5),
    )
    tracks, stamps = shared_rig.listen(FeatureTracks, "feature_tracks"), iter(range(0, 10**12, 33 * MS))

    def send():
        header = header_at(next(stamps), "optical")
        raw.publish(image_message(image, header))
        compressed.publish(jpeg_message(image, header))

    shared_rig.until(lambda: len(tracks) > 10, send)
    node.destroy_publisher(raw), node.destroy_publisher(compressed)
    assert "repeat their stamp" not in tracker.log


@pytest.mark.parametrize(
    ("topic", "kind", "encoder"),
    [
        ("video/compressed", "sensor_msgs.CompressedImage", "libx264"),
        ("video/ffmpeg", "ffmpeg_image_transport_msgs.FFMPEGPacket", "libx265"),
        ("video", "foxglove_msgs.CompressedVideo", "libx264"),
    ],
)
def test_video_is_tracked(shared_rig, tracker, carton_clip, topic, kind, encoder):
    package, name = kind.split(".")
    kind = getattr(pytest.importorskip(f"{package}.msg"), name)
    packets = video_packets([carton_clip.render(index)[0].image for index in range(6)], encoder)
    publisher, tracks = (
        shared_rig.node.create_publisher(kind, topic, 20),
        shared_rig.listen(FeatureTracks, "feature_tracks"),
    )
    sent = {}

    def send():
        index, data = packets[(len(sent) + 2) % 6]  # it starts between keyframes
        header = header_at(stamp := time.time_ns(), "optical")
        fields = {
            "header": header,
            "format": encoder,
            "encoding": encoder,
            "timestamp": header.stamp,
            "frame_id": "optical",
        }
        message = kind(data=array("B", data), **{key: it for key, it in fields.items() if hasattr(kind, key)})
        sent[stamp] = index
        publisher.publish(message)

    def followed():
        return [it for it in tracks if sent.get(stamp_of(it)) == 5 and np.count_nonzero(np.array(it.ages) >= 2) > 30]

    found = shared_rig.until(followed, send)[0]
    shared_rig.node.destroy_publisher(publisher)
    assert (found.image_width, found.header.frame_id) == (320, "optical")


def test_video_that_loses_packets_gives_no_tracks_until_its_keyframes_and_says_so(shared_rig, tracker, carton_clip):
    packets = video_packets([carton_clip.render(index)[0].image for index in range(6)])
    del packets[2]
    publisher = shared_rig.node.create_publisher(CompressedImage, "video/compressed", 20)
    tracks, sent = shared_rig.listen(FeatureTracks, "feature_tracks"), {}

    def send():
        index, data = packets[len(sent) % 5]
        sent[stamp := time.time_ns()] = index
        publisher.publish(CompressedImage(header=header_at(stamp, "optical"), format="h264", data=array("B", data)))

    shared_rig.says("tracker", "frames were skipped: the video gives no picture until its next keyframe", send)
    shared_rig.until(lambda: len(tracks) > 5, send)
    shared_rig.node.destroy_publisher(publisher)
    assert {sent[stamp_of(it)] for it in tracks if stamp_of(it) in sent} == {0, 1}


def graspable(answer):
    return any(found.graspable for found in answer.objects)


def assert_right(answer, clip):
    pose, truth = pose_from(answer.objects[0].pose.pose), clip.objects[0].pose
    assert math.dist(pose[:3, 3], truth[:3, 3]) < 0.015
    assert turn_between(pose, truth) < math.radians(5)


def step_with_info(camera, *changes):
    """Send each image with a camera_info for each of these changes."""

    def send_infos(image):
        frame = camera.sent[stamp_of(image)][0]
        for change in changes:
            change(info := info_message(frame.camera, frame.image, header_at(stamp_of(image), camera.frame_id)))
            camera.info.publish(info)

    camera.with_info = False
    return send_infos


def unrectified(info):
    info.k, info.d = info.k * [1.3, 1, 1, 1, 1.3, 1, 1, 1, 1], [-0.3, 0.1, 0.0, 0.0, 0.0]


def halved(info):
    info.k, info.p = info.k / 2, info.p / 2


def of_the_depth_sensor(info):
    info.header.frame_id, info.p = "depth_optical_frame", info.p * [0.6, 1, 1, 1, 1, 0.6, 1, 1, 1, 1, 1, 1]


@pytest.mark.parametrize(("change", "cause"), [(of_the_depth_sensor, "another sensor's"), (halved, "another size")])
def test_a_calibration_that_cannot_be_right_gives_no_metric_pose(shared_rig, camera, change, cause):
    send = step_with_info(camera, change)
    shared_rig.says("recognizer", cause, lambda: camera.step(send))
    found = camera.until(alter=send).objects[0]
    assert (found.has_pose, found.graspable, cause in found.why_not) == (False, False, True)


def test_a_rectified_topic_is_read_with_its_own_sensors_p(camera, carton_clip):
    assert_right(camera.until(graspable, step_with_info(camera, unrectified, of_the_depth_sensor)), carton_clip)


def test_a_body_frame_needs_its_optical_frame(shared_rig, camera, carton_clip):
    camera.with_info, optical, camera.frame_id = True, camera.frame_id, "camera_link"
    # A little away from the rig's own optical frame, which would else be taken.
    tool_from_body = TOOL_FROM_CAMERA @ invert(BODY_FROM_OPTICAL) @ rigid(np.eye(3), (0, 0.002, 0))
    camera.tf_static.publish(link("tool0", "camera_link", tool_from_body, 0))
    shared_rig.says("recognizer", "is a body frame", camera.step)
    assert not camera.until().objects[0].has_pose

    camera.tf_static.publish(link("camera_link", "lens", BODY_FROM_OPTICAL, 0))
    answer = camera.until(graspable)
    camera.frame_id = optical
    assert answer.camera_frame == "lens"
    assert_right(answer, carton_clip)


def test_early_stamps_withhold_poses_while_the_camera_moves(shared_rig, camera):
    def stamp_early(image):
        image.header = header_at(stamp_of(image) - 500 * MS, camera.frame_id)

    camera.with_info = True
    shared_rig.says("recognizer", "behind TF's when they arrive", lambda: camera.send(stamp_early))
    camera.answers.clear()
    answer = shared_rig.until(
        lambda: next((it for it in camera.answers if it.objects), None), lambda: camera.send(stamp_early)
    )
    assert not graspable(answer)
