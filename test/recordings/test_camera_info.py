import cv2
import numpy as np
import pytest
from bagwriting import Messages

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import rotation_from_vector
from vidrec_ros.recordings.camera_info import read_camera

make = Messages()
K = np.array([[600, 0, 330.0], [0, 610, 236], [0, 0, 1]])
POINTS = np.array([[0.1, -0.05, 0.5], [-0.2, 0.12, 0.6], [0, 0, 1]])
STILL = (np.zeros(3), np.zeros(3))


def pinhole(points, matrix=K, distortion=None):
    return cv2.projectPoints(points, *STILL, matrix, distortion)[0][:, 0]


@pytest.mark.parametrize(
    ("model", "d"),
    [
        ("plumb_bob", [0.1, -0.2, 0.003, 0.002, 0.05]),
        ("plumb_bob", [0.1, 0, 0, 0]),
        ("rational_polynomial", [0.5, -0.2, 0.003, 0.002, 0.05, 0.4, 0.1, 0]),
        ("", [0, 0, 0, 0, 0]),
    ],
)
def test_distortion_is_opencvs(model, d):
    camera = read_camera(make.info((640, 480), K, d, model), 640, 480)
    assert camera.project(POINTS) == pytest.approx(pinhole(POINTS, K, np.array(d, float)))


@pytest.mark.parametrize("d", [[0.05, 0.01, 0, 0], [0, 0, 0, 0, 0]])
def test_equidistant_is_a_fisheye_even_without_coefficients(d):
    camera = read_camera(make.info((640, 480), K, d, "equidistant"), 640, 480)
    expected = cv2.fisheye.projectPoints(POINTS[None], *STILL, K, np.array(d[:4], float))[0][0]
    assert camera.project(POINTS) == pytest.approx(expected)


def test_binning_and_roi_put_a_point_on_the_pixel_that_shows_it():
    sensor = np.zeros((480, 640), np.float32)
    x, y = pinhole(POINTS[:1]).round().astype(int)[0]
    sensor[y - 10 : y + 11, x - 10 : x + 11] = 1
    delivered = cv2.moments(sensor[40:440, 100:600].reshape(100, 4, 250, 2).mean((1, 3)))
    camera = read_camera(make.info((640, 480), K, binning=(2, 4), roi=(100, 40, 500, 400)), 250, 100)
    centroid = np.array([delivered["m10"], delivered["m01"]]) / delivered["m00"]
    assert camera.project(POINTS[:1])[0] == pytest.approx(centroid, abs=0.05)


@pytest.mark.parametrize("turn", [(0, 0, 0), (0.01, 0.03, -0.02)])
def test_rectified_images_use_p_and_r(turn):
    p, r, d = (
        np.array([[550, 0, 310.0], [0, 550, 250], [0, 0, 1]]),
        rotation_from_vector(turn),
        np.array([-0.1, 0, 0, 0]),
    )
    camera = read_camera(make.info((640, 480), K, d, r=r, p=p), 640, 480, rectified=True)
    rectified = cv2.undistortPoints(pinhole(POINTS, K, d)[:, None], K, d, R=r, P=p)[:, 0]
    assert camera.project(POINTS) == pytest.approx(rectified, abs=0.01)
    assert camera.rays(rectified) == pytest.approx(POINTS / POINTS[:, 2:], abs=1e-4)


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (make.info((640, 480), np.zeros((3, 3))), "uncalibrated"),
        (make.info((640, 480), K * np.nan), "uncalibrated"),
        (make.info((1280, 960), K), "describes 1280x960 images"),
        (make.info((640, 480), K, [0.9], "fov"), "'fov'.*not supported"),
    ],
)
def test_an_unusable_calibration_gives_no_camera(message, cause):
    with pytest.raises(VidrecError, match=cause):
        read_camera(message, 640, 480)
