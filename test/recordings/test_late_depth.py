"""Depth that is carried over to a later frame, against that frame's own."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from vidrec_ros import VidrecError
from vidrec_ros.geometry import rigid
from vidrec_ros.recordings.late_depth import carried_over
from vidrec_ros.synthetic import Clip, arc, carton, place
from vidrec_ros.synthetic.faults import DepthSensor

CARTON = place(carton())


def shots(path, shift=(0, 0, 0), rate=30):
    """Two frames, and where the second shows the inside of the carton, which has moved by `shift`."""
    placed = replace(CARTON, pose=lambda progress: rigid(np.eye(3), np.multiply(shift, progress)) @ CARTON.pose)
    (earlier, _), (frame, (truth,)) = Clip([placed], path, 2, rate, depth=DepthSensor())
    return earlier, frame, cv2.erode(truth.mask.view(np.uint8), np.ones((7, 7))).view(bool)


@pytest.mark.parametrize("path", [arc(40), arc((40, 43), (60, 59), (0.42, 0.40))], ids=["still", "moving"])
def test_it_is_what_the_later_frame_would_have_measured(path):
    earlier, frame, inside = shots(path)
    errors = np.abs(carried_over(earlier, frame) - frame.depth)[inside]
    assert np.isfinite(errors).mean() > 0.8
    assert np.nanquantile(errors, 0.99) < 0.005


@pytest.mark.parametrize("path", [arc(40), arc((40, 42))], ids=["still", "moving"])
@pytest.mark.parametrize("shift", [(0.02, 0, 0), (0, 0, 0.02)])
def test_an_object_that_has_moved_loses_its_depth_and_the_table_does_not(path, shift):
    earlier, frame, inside = shots(path, shift)
    depth = carried_over(earlier, frame)
    assert np.isfinite(depth[inside]).mean() < 0.1
    assert np.isfinite(depth[~inside]).mean() > 0.7


def test_without_tf_a_camera_that_has_moved_gets_no_depth_of_the_object():
    earlier, frame, inside = shots(arc((40, 43), 60, (0.42, 0.40)))
    assert np.isfinite(carried_over(earlier, replace(frame, fixed_from_camera=None))[inside]).mean() < 0.1


def test_older_depth_needs_a_view_in_which_nothing_has_changed():
    earlier, frame, _ = shots(arc(40), rate=4)
    np.testing.assert_array_equal(carried_over(earlier, frame), earlier.depth)
    with pytest.raises(VidrecError, match="the view changes meanwhile"):
        carried_over(*shots(arc(40), (0.003, 0, 0), rate=4)[:2])
    with pytest.raises(VidrecError, match="more than 500 ms"):
        carried_over(*shots(arc(40), rate=1)[:2])
