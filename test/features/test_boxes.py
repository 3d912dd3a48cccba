import cv2
import numpy as np
import pytest

from vidrec_ros.features.boxes import dense_sift, describe_box, orientation_channels, unlike_surroundings
from vidrec_ros.features.outlines import Outlines
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Box
from vidrec_ros.synthetic import Clip, arc, car, place

REPRESENTATIONS = ("intensity", "sift", "edges", "edge-sift")


def shot(azimuth):
    frame, [truth] = Clip([place(car())], arc(azimuth)).render(0)
    return frame, truth.box


@pytest.mark.parametrize("name", REPRESENTATIONS)
def test_a_descriptor_depends_on_the_view_and_not_on_the_boxs_shape_or_the_light(name):
    frame, box = shot(50)
    stretched = Frame(cv2.resize(frame.image, None, fx=3, fy=1.5) // 2, 0), Box(*np.multiply(box, (3, 1.5, 3, 1.5)))
    own, same, other = (describe_box(name, *view) for view in ((frame, box), stretched, shot(130)))
    assert np.linalg.norm(own) == pytest.approx(1, abs=1e-5)
    assert np.linalg.norm(own - same) < 0.5 * np.linalg.norm(own - other)


@pytest.mark.parametrize("name", REPRESENTATIONS)
@pytest.mark.parametrize("box", [Box(-50, -50, 60, 60), Box(5, 5, 1, 1), Box(0, 0, 5000, 2)])
def test_odd_boxes_on_a_blank_image_give_finite_descriptors(name, box):
    assert np.isfinite(describe_box(name, Frame(np.zeros((40, 40, 3), np.uint8), 0), box)).all()


def test_a_ramps_gradient_falls_into_the_bins_of_its_direction():
    ramp = np.tile(np.arange(0, 128, 2, dtype=np.uint8), (64, 1))
    assert orientation_channels(ramp, 4, signed=True)[9, 9] == pytest.approx([16, 0, 0, 0], abs=0.1)
    assert orientation_channels(ramp + ramp.T, 4, signed=True)[9, 9] == pytest.approx([11.3, 11.3, 0, 0], abs=0.1)
    assert orientation_channels(255 - ramp, 4, signed=False)[9, 9] == pytest.approx([16, 0, 0, 0], abs=0.1)
    assert dense_sift(ramp)[2, 2].reshape(8, 16)[0] == pytest.approx(0.25, abs=0.01)


def test_the_background_in_a_box_is_told_from_the_object():
    image = cv2.circle(np.full((200, 300, 3), 90, np.uint8), (150, 100), 50, (0, 0, 255), cv2.FILLED)
    on_object, in_corner = unlike_surroundings(image, Box(100, 50, 100, 100), np.array([(150, 70), (103, 53)]))
    assert on_object == pytest.approx(1)
    assert in_corner < 0.3


def test_outlines_match_best_at_the_same_box_of_a_larger_image():
    frame, box = shot(50)
    boxes = 2 * (np.array(box) + np.outer([-12, 0, 12], [1, 1, 0, 0]))
    found = Outlines(cv2.resize(frame.grey, None, fx=2, fy=2)).describe(boxes)
    cosines = found @ Outlines(frame.grey).describe(np.array([box]))[0]
    assert cosines.argmax() == 1
    assert cosines[1] > 0.99
