"""Seeded properties of the geometry that recognition rests on."""

import math

import cv2
import numpy as np
import pytest

from vidrec_ros.geometry import (
    Camera,
    Viewpoint,
    about_z,
    changes_from,
    invert,
    pose_from_quaternion,
    quaternion_of,
    retract,
    rigid,
    rotation_between,
    rotation_from_vector,
    turn_between,
    unit,
)
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.recognition.hypothesis import PoseHypothesis, Rival
from vidrec_ros.recognition.tracks.distance import Factor
from vidrec_ros.recognition.tracks.evidence_window import EvidenceWindow
from vidrec_ros.recognition.tracks.fusion import PoseWindow
from vidrec_ros.recognition.tracks.parallax import Parallax, Sighting
from vidrec_ros.virtual_camera import VirtualCamera

NOISE = np.array([0.001] * 3 + [0.01] * 3)


@pytest.fixture(params=range(8))
def rng(request):
    return np.random.default_rng(request.param)


def any_pose(rng):
    return rigid(rotation_from_vector(rng.normal(0, 2, 3)), rng.normal(0, 1, 3))


def test_quaternions_and_changes_round_trip(rng):
    pose, change = any_pose(rng), rng.normal(0, 0.5, 6)
    assert pose_from_quaternion(pose[:3, 3], quaternion_of(pose)) == pytest.approx(pose)
    assert np.linalg.norm(quaternion_of(pose)) == pytest.approx(1)
    assert changes_from(pose, retract(pose, change)[None])[0] == pytest.approx(change)
    assert invert(pose) @ pose == pytest.approx(np.eye(4))


def test_rotation_between_any_directions(rng):
    start, end = unit(rng.normal(size=(2, 3)))
    for a, b in [(start, end), (start, start), (np.array([0.0, 0, 1]), np.array([0.0, 0, -1]))]:
        assert rotation_between(a, b) @ a == pytest.approx(b, abs=1e-6)


def test_viewpoint_conventions(rng):
    assert Viewpoint.from_direction(np.array([0, 1, 0])) == pytest.approx((math.pi / 2, math.pi / 2))
    assert Viewpoint.from_direction(np.array([1, -1e-18, 1])) == pytest.approx((0, math.pi / 4))
    viewpoint = Viewpoint(rng.uniform(0, math.tau), rng.uniform(0.1, 3))
    assert Viewpoint.from_pose(camera := viewpoint.upright_camera(2)) == pytest.approx(viewpoint)
    assert camera[1, 2] < 0  # z is up in the image


@pytest.mark.parametrize("count", [0, 5, 8])
def test_projection_is_opencvs_and_rays_undo_it(rng, count):
    camera = Camera(np.array([[500, 0, 310], [0, 505, 250], [0, 0, 1.0]]), rng.normal(0, 0.01, count))
    points = np.column_stack([rng.uniform(-0.5, 0.5, (20, 2)), np.ones(20)])
    expected = cv2.projectPoints(points, np.zeros(3), np.zeros(3), camera.matrix, camera.distortion if count else None)
    assert camera.project(3 * points) == pytest.approx(expected[0][:, 0])
    assert camera.rays(camera.project(points)) == pytest.approx(points, abs=1e-4)


def test_a_gaze_frames_its_points(rng):
    points = rng.normal((0.3, -0.2, 1), 0.05, (30, 3))
    virtual = VirtualCamera.around(points, unit(rng.normal(size=3)))
    assert np.abs(places := virtual.project(points)).max() == pytest.approx(1 / 1.15, abs=0.02)
    assert unit(virtual.rays(places)) == pytest.approx(unit(points))


@pytest.mark.parametrize(("symmetry", "turn"), [(0, 1.234), (2, math.pi), (3, -math.tau / 3), (4, math.pi / 2)])
def test_an_equivalent_pose_is_brought_back(rng, symmetry, turn):
    pose = any_pose(rng)
    assert Symmetry.about_z(symmetry).nearest(pose @ about_z(turn), pose) == pytest.approx(pose)
    assert Symmetry().turn_apart(pose @ about_z(turn), pose) == pytest.approx(abs(turn))


def errors_of_window(rng, length, drift):
    window, pose, errors = PoseWindow(length), any_pose(rng), []
    for _ in range(100):
        window.advance(motion := any_pose(rng))
        pose = retract(motion @ pose, drift * NOISE)
        window.add(retract(pose, rng.normal(0, NOISE)), np.diag((2 * NOISE) ** 2))
        errors.append(changes_from(pose, window.fused()[0][None])[0] / NOISE)
    return np.array(errors[10:])


def test_the_window_averages_noise_away_without_lag(rng):
    assert errors_of_window(rng, 10, 0).std() < 0.5 * errors_of_window(rng, 1, 0).std()
    assert np.abs(errors_of_window(rng, 10, 1.5).mean(0)).max() < 0.6  # the plain mean would lag by 6.75


def test_the_window_does_not_average_over_a_jump(rng):
    window, pose = PoseWindow(10), any_pose(rng)
    for measured in [pose] * 9 + [moved := retract(pose, 30 * NOISE)]:
        window.advance(np.eye(4))
        window.add(measured, np.diag(NOISE**2))
    assert window.fused()[0] == pytest.approx(moved)


@pytest.mark.parametrize("true", [0.7, 1.0, 1.4])
def test_parallax_gives_the_scale(rng, true):
    parallax, fixed_from_object, deviations = Parallax(Symmetry()), any_pose(rng), []
    for stamp, azimuth in enumerate(np.radians(np.arange(0, 30, 0.7))):
        pose = Viewpoint(azimuth, 1).upright_camera(0.5)
        seen = rigid(pose[:3, :3], pose[:3, 3] / true + rng.normal(0, 0.0005, 3))
        parallax.add(Sighting(stamp, fixed_from_object @ invert(pose), seen), 0.002)
        deviations.append(parallax.deviation)
    assert deviations[0] == math.inf
    assert deviations[-1] < 0.03
    assert parallax.scale == pytest.approx(true, abs=0.02)
    assert parallax.stray(true) < 0.0015 < parallax.stray(1.2 * true)
    assert not parallax.flat


def test_a_mixture_of_factors_has_the_moments_of_its_samples(rng):
    first, second = (Factor(*rng.uniform((0.7, 0.01), (1.3, 0.2))) for _ in range(2))
    samples = np.where(rng.random(40000) < 0.3, rng.normal(*second, 40000), rng.normal(*first, 40000))
    assert first.mixed(second, 0.3) == pytest.approx((samples.mean(), samples.std()), abs=0.005)
    assert first.fused(second) == pytest.approx(second.fused(first))
    assert first.fused(second).deviation < min(first.deviation, second.deviation)


def lead_after(rng, looks):
    """Each look has an azimuth in degrees, and a lead of the true pose over its half turn."""
    window, motion = EvidenceWindow(10, [ObjectModel("bottle")]), any_pose(rng)
    for azimuth, lead in looks:
        true = rigid(motion[:3, :3]) @ Viewpoint.from_degrees(azimuth, 60).upright_camera(0.5)
        winner, loser = [true, true @ about_z(math.pi)][:: 1 if lead > 0 else -1]
        window.add(PoseHypothesis(0, None, winner, 1.0, evidence=4, rivals=(Rival(0, loser, abs(lead)),)), true)
    right, wrong = sorted(window.standings(true), key=lambda rival: turn_between(rival.pose, true))
    return wrong.behind - right.behind


def test_the_window_adds_up_distinct_views_and_not_repeated_ones(rng):
    assert lead_after(rng, [(0, 0.8)] * 9) == pytest.approx(0.8)
    assert lead_after(rng, [(0, 0.8), (15, 0.8), (30, 0.8)]) > 1.5


def test_ties_do_not_add_up_against_a_pose_that_was_not_tried():
    window = EvidenceWindow(10, [ObjectModel("mug")])
    for azimuth, turn in [(0, 1), (15, 2), (30, 3)]:
        pose = Viewpoint.from_degrees(azimuth, 60).upright_camera(0.5)
        window.add(PoseHypothesis(0, None, pose, 1.0, evidence=4, rivals=(Rival(0, pose @ about_z(turn), 0.1),)), pose)
    assert len(standings := window.standings(pose)) == 4
    assert max(rival.behind for rival in standings) < 0.3


def test_a_clear_view_overturns_the_window_and_a_vague_one_does_not(rng):
    misled = [(azimuth, -5) for azimuth in range(0, 90, 15)]
    assert lead_after(rng, [*misled, (100, 6)]) > 1.2
    assert lead_after(rng, [*misled, (100, 0.5)]) < -1.2
