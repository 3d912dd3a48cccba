import cv2
import numpy as np
import pytest

from vidrec_ros.features.points import WorkingImage, describe_points, find_corners
from vidrec_ros.frame import Frame


@pytest.mark.parametrize("name", ["gradients", "sift"])
def test_points_are_matched_after_the_camera_rolls_and_the_light_dims(name):
    random = np.random.default_rng(0)
    image = cv2.resize(random.integers(0, 255, (50, 50, 3), np.uint8), (360, 360), interpolation=cv2.INTER_CUBIC)
    turn, points = cv2.getRotationMatrix2D((180, 180), 70, 1), random.uniform(80, 280, (60, 2))
    rolled = Frame(cv2.warpAffine(image, turn, (360, 360)) // 2, 0)
    before = describe_points(name, Frame(image, 0), points)
    after = describe_points(name, rolled, points @ turn[:, :2].T + turn[:, 2])
    assert np.mean((before @ after.T).argmax(1) == np.arange(60)) > 0.9


def test_corners_of_a_large_image_come_in_its_own_pixels_the_strongest_first():
    image = np.zeros((721, 1083, 3), np.uint8)
    image[300:303, 600:603], image[90:93, 30:33] = 250, 60
    working = WorkingImage(Frame(image, 0))
    assert working.to_source(find_corners(working.grey)).tolist() == [[601, 301], [31, 91]]
    assert working.from_source(np.array([[601, 301]])).tolist() == [[200, 100]]
