"""Geometry that cannot be right is read the plain way, or gives no camera and says why."""

import re

import numpy as np
import pytest
from bagwriting import Messages, picture, write_ros2
from hypothesis import given, settings
from hypothesis import strategies as st

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import BODY_FROM_OPTICAL, about_z, invert, rigid
from vidrec_ros.recordings import open_recording
from vidrec_ros.recordings.camera_info import is_rectified, read_camera
from vidrec_ros.settings import SourceSettings
from vidrec_ros.synthetic import arc

make = Messages()
K, P = np.array([[70, 0, 31.0], [0, 72, 23], [0, 0, 1]]), np.array([[60, 0, 33.0], [0, 60, 24], [0, 0, 1]])
OPTICAL = arc(30, 55)(0)
BODY = OPTICAL @ invert(BODY_FROM_OPTICAL)


def beside(metres):
    return rigid(np.eye(3), (0, metres, 0)) @ BODY_FROM_OPTICAL


def first_frame(path, frame_id, links=(), infos=None, topic="/camera/color/image_raw", **source):
    entries = [("/tf_static", make.tf(*link)) for link in links]
    entries += [("/camera/color/camera_info", info) for info in infos or [Messages(frame_id=frame_id).info()]]
    entries += [(topic, Messages(frame_id=frame_id).raw(picture()))]
    bag = write_ros2(path / str(len(list(path.iterdir()))), entries)
    return next(open_recording(bag, SourceSettings(**source)).frames())


@pytest.mark.parametrize(
    ("frame_id", "links", "optical"),
    [
        ("camera_link", [("camera_link", "lens", beside(0))], "lens"),
        ("gz/camera", [("camera_link", "gz/camera", np.eye(4)), ("camera_link", "optical", beside(0))], "optical"),
        (
            "camera_link",
            [("camera_link", "depth_optical", beside(0.02)), ("camera_link", "rgb_optical", beside(0))],
            "rgb_optical",
        ),
    ],
)
def test_a_body_frame_gives_way_to_its_optical_frame(frame_id, links, optical, tmp_path):
    frame = first_frame(tmp_path, frame_id, [("world", "camera_link", BODY), *links])
    assert (frame.frame_id, frame.camera.focal, frame.doubt) == (optical, 71, "")
    assert frame.fixed_from_camera == pytest.approx(OPTICAL)


@pytest.mark.parametrize(
    ("frame_id", "pose", "children", "cause"),
    [
        ("camera_link", OPTICAL @ about_z(0.7) @ invert(BODY_FROM_OPTICAL), [], "by its name"),
        ("usb_cam", BODY, [], "by how it stands"),
        ("usb_cam", arc(0, 0)(0) @ invert(BODY_FROM_OPTICAL), [], "by how it stands"),
        ("camera_optical_frame", BODY, [], "by how it stands"),
        ("head", BODY, [("left", beside(0.03)), ("right", beside(-0.03))], "optical_frame to one of left, right"),
    ],
)
def test_a_body_frame_without_one_optical_frame_gives_no_camera(frame_id, pose, children, cause, tmp_path):
    frame = first_frame(tmp_path, frame_id, [("world", frame_id, pose), *((frame_id, *child) for child in children)])
    assert (frame.camera, frame.fixed_from_camera) == (None, None)
    assert "is a body frame" in frame.doubt
    assert cause in frame.doubt


@pytest.mark.parametrize(
    ("frame_id", "pose", "source"),
    [
        ("usb_cam", OPTICAL, {}),
        ("usb_cam", OPTICAL @ about_z(np.pi / 2), {}),
        ("looks_up_optical", rigid(np.eye(3), (1, 0, 0)), {}),
        ("camera_link", OPTICAL, {"optical_frame": "camera_link"}),
    ],
)
def test_an_optical_frame_is_left_alone_under_any_name(frame_id, pose, source, tmp_path):
    frame = first_frame(tmp_path, frame_id, [("world", frame_id, pose)], **source)
    assert (frame.frame_id, frame.camera.focal) == (frame_id, 71)
    assert frame.fixed_from_camera == pytest.approx(pose)


def test_another_sensors_calibration_is_not_used(tmp_path):
    own, other = make.info(), Messages(frame_id="depth_optical").info(k=P)
    assert re.search("'depth_optical' .* another sensor's", first_frame(tmp_path, "optical", infos=[other]).doubt)
    assert first_frame(tmp_path, "optical", infos=[other]).camera is None
    assert first_frame(tmp_path, "optical", infos=[other], trust_camera_info=True).camera.focal == 60
    assert first_frame(tmp_path, "optical", infos=[other, own, other]).camera.focal == 71
    links, of_body = [("world", "body", BODY), ("body", "optical", beside(0))], Messages(frame_id="body").info()
    assert first_frame(tmp_path, "optical", links, [of_body]).camera.focal == 71


@pytest.mark.parametrize("calibrated_at", [(320, 240), (1280, 960), (848, 480), (640, 360), (480, 640), (800, 600)])
def test_k_for_another_size_is_refused(calibrated_at):
    message = make.info((640, 480), [[600, 0, calibrated_at[0] / 2], [0, 600, calibrated_at[1] / 2], [0, 0, 1]])
    with pytest.raises(VidrecError, match="far from the middle of 640x480, so K seems to be for another size"):
        read_camera(message, 640, 480)
    assert read_camera(message, 640, 480, trusted=True).matrix[0, 2] == calibrated_at[0] / 2


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.floats(20, 500), st.floats(-4, 4), st.floats(-3, 3), st.booleans())
def test_matrices_written_by_columns_are_the_same_camera(focal, dx, dy, rectified):
    matrix = np.array([[focal, 0, 31.5 + dx], [0, focal + 1, 23.5 + dy], [0, 0, 1]])
    message = make.info(k=matrix)
    message.k, message.p = matrix.T.ravel(), message.p.reshape(3, 4).T.ravel()
    assert read_camera(message, 64, 48, rectified).matrix == pytest.approx(matrix)


@pytest.mark.parametrize(
    ("topic", "rectified"),
    [
        *((name, True) for name in ("/image_rect", "/a/image_rect_color/compressed", "/infra1/image_rect_raw")),
        *((name, True) for name in ("/zed/rgb/color/rect/image", "/left/image_rectified/ffmpeg", "rect_image")),
        *((name, False) for name in ("/image_raw", "/rect_cam/image_raw", "/direct/image", "/image_corrected")),
    ],
)
def test_a_rectified_topic_is_known_by_its_name(topic, rectified):
    assert is_rectified(topic) == rectified


def test_a_rectified_topic_is_read_with_p(tmp_path):
    def camera(**info):
        return first_frame(tmp_path, "optical", infos=[make.info(**info)], topic="/camera/color/image_rect").camera

    assert (camera(d=[-0.3], p=P).matrix == P).all()
    assert camera(d=[-0.3], p=P).is_pinhole
    assert (camera(p=np.zeros((3, 3))).matrix == K).all()
    assert camera(d=[-0.3], p=np.zeros((3, 3))) is None


@pytest.mark.parametrize(
    ("model", "d", "fisheye"),
    [("Brown Conrady", [0.1], False), ("Modified Brown Conrady", [0.1], False), ("Kannala Brandt4", [0.1], True)],
)
def test_realsenses_names_for_lenses(model, d, fisheye):
    camera = read_camera(make.info(d=[*d, 0, 0, 0, 0], model=model), 64, 48)
    assert (camera.distortion[0], camera.fisheye) == (0.1, fisheye)
