import cv2
import numpy as np
import pytest

from vidrec_ros.frame import Frame
from vidrec_ros.settings import TrackerSettings
from vidrec_ros.tracking.klt import Tracker


def scene(seed=0):
    return cv2.resize(np.random.default_rng(seed).integers(0, 255, (60, 120, 3), np.uint8), (1200, 600))


def panned(shift, seed=0):
    x, y = shift
    return Frame(cv2.warpAffine(scene(seed), np.array([[1.0, 0, -x], [0, 1, -y]]), (640, 480)), 0)


def test_points_follow_a_known_motion_and_grow_older():
    tracker = Tracker()
    first, *_, last = (tracker.update(panned((4.5 * n, 2.25 * n))) for n in range(8))
    _, before, after = np.intersect1d(first.ids, last.ids, return_indices=True)
    errors = np.linalg.norm(first.positions[before] - last.positions[after] - (31.5, 15.75), axis=1)
    assert len(errors) > 200
    assert np.quantile(errors, 0.95) < 1
    assert (last.ages[after] == 7).all()


def test_new_ground_gets_new_points_up_to_the_limit():
    tracker = Tracker(TrackerSettings(max_points=200))
    for step in range(30):
        tracks = tracker.update(panned((12 * step, 0)))
        assert 150 < len(tracks.ids) <= 200
        assert (np.diff(tracks.ids) > 0).all()
    assert np.histogram2d(*tracks.positions.T, 2, [(0, 640), (0, 480)])[0].min() > 20


def test_a_cut_ends_nine_in_ten_trajectories():
    tracker = Tracker()
    assert len(np.intersect1d(tracker.update(panned((0, 0))).ids, tracker.update(panned((0, 0), seed=1)).ids)) < 30


def test_ids_are_not_used_again_after_a_reset_or_a_change_of_size():
    tracker = Tracker()
    first = tracker.update(panned((0, 0)))
    tracker.reset()
    second, third = tracker.update(panned((0, 0))), tracker.update(Frame(scene()[:200, :300], 0))
    assert first.ids.max() < second.ids.min()
    assert second.ids.max() < third.ids.min()


@pytest.mark.parametrize(("name", "length"), [("gradients", 67), ("sift", 128)])
@pytest.mark.parametrize("size", [(1, 1), (2, 900), (480, 640)])
def test_blank_images_give_no_points_and_tracking_resumes(name, length, size):
    tracker = Tracker(TrackerSettings(track_descriptor=name))
    for _ in range(2):
        assert tracker.update(Frame(np.zeros((*size, 3), np.uint8), 0)).descriptors.shape == (0, length)
    tracks = tracker.update(panned((0, 0)))
    assert (tracks.descriptors.shape, tracks.descriptor_name) == ((300, length), name)
