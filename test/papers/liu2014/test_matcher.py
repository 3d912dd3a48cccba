"""On made-up points, whose descriptors drift about a few that are typical of their class."""

import numpy as np
import pytest

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Box, unit
from vidrec_ros.papers.liu2014.accumulation import ClassAccumulator
from vidrec_ros.papers.liu2014.clips import UNLIKE, UNTRACKED, Points, pack, points_in, trajectories, unpack
from vidrec_ros.papers.liu2014.matcher import Matcher
from vidrec_ros.settings import TeachSettings, TrackerSettings
from vidrec_ros.tracking.klt import Tracker

TYPICAL = np.random.default_rng(0).normal(size=(3, 12, 16))
METHODS = ("frames", "accumulated", "manifold-of-bags", "bag-of-manifolds", "combined")


def clip(label, seed, frames=6):
    drift = np.random.default_rng([label, seed]).normal(0, 0.1, (frames, 12, 16)).cumsum(0)
    return [Points(np.arange(12), unit(TYPICAL[label] + step).astype(np.float32)) for step in drift]


def window(length, **settings):
    classes = [[clip(label, seed) for seed in range(3)] for label in range(3)]
    return ClassAccumulator(Matcher.fit(classes, TeachSettings(**settings)), length)


@pytest.mark.parametrize("classifier", ["nearest", "svm"])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_follows_a_change_of_object(method, classifier):
    sliding = window(5, class_method=method, classifier=classifier)
    for label in (2, 0, 1):
        beliefs = [sliding.update(points) for points in clip(label, 9, 10)]
        assert beliefs[-1].argmax() == label
        assert beliefs[-1].sum() == pytest.approx(1)


@pytest.mark.parametrize(("method", "expected"), [("frames", 1), ("accumulated", 0), ("combined", 0)])
def test_one_odd_frame_sways_only_the_frame_method(method, expected):
    sliding = window(10, class_method=method)
    assert [sliding.update(points) for points in clip(0, 9, 5) + clip(1, 9, 1)][-1].argmax() == expected


def test_a_box_without_points_gives_finite_beliefs():
    assert window(5).update(Points(np.zeros(0, int), np.zeros((0, 16), np.float32))).sum() == pytest.approx(1)


def test_a_trajectory_is_one_points_descriptors_in_order_and_the_longest_comes_first():
    frames = [Points(np.array([7, UNTRACKED]), np.array([[n], [-1.0]])) for n in range(5)]
    frames.append(Points(np.array([3]), np.array([[9.0]])))
    assert trajectories(frames)[..., 0].tolist() == [[0, 1, 2, 3, 4], [9] * 5]


def test_clips_survive_packing():
    clips = [clip(0, 0, 3), clip(1, 0, 1)]
    for before, after in zip(clips, unpack(pack(clips)), strict=True):
        for old, new in zip(before, after, strict=True):
            assert new.ids.tolist() == old.ids.tolist()
            assert new.descriptors == pytest.approx(old.descriptors, abs=0.01)


def test_points_on_the_background_of_a_box_are_left_out():
    random = np.random.default_rng(0)
    image = np.repeat(random.integers(60, 120, (240, 320, 1), np.uint8), 3, 2)
    image[70:170, 100:190, 2] = 250
    frame, box = Frame(image, 0), Box(100, 70, 120, 100)
    tracks = Tracker(TrackerSettings(max_points=200)).update(frame)

    def rightmost(unlike):
        ids = points_in(box, frame, tracks, "gradients", None, unlike).ids
        return tracks.positions[np.isin(tracks.ids, ids), 0].max()

    assert rightmost(UNLIKE) < 195 < rightmost(0)
