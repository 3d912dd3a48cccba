"""Registered depth, against what the colour camera would have measured itself."""

import numpy as np
import pytest

from vidrec_ros.geometry import Camera, rigid, rotation_from_vector
from vidrec_ros.recordings.camera_info import TurnedCamera
from vidrec_ros.recordings.registration import Imager, Registration
from vidrec_ros.synthetic import lens

PLANE = np.array([0.3, -0.8, 1.6])  # its product with each point of a slanted table is one


def imager(size, focal, distortion=(0, 0, 0, 0, 0)):
    return Imager(lens(size, distortion, focal), *size)


def measured(imager, colour_from_camera, card=False):
    """The table, and a card of 10 cm at 30 cm before the colour camera."""
    rays, eye = imager.camera.rays(imager.pixels()) @ colour_from_camera[:3, :3].T, colour_from_camera[:3, 3]
    depth = (1 - PLANE @ eye) / (rays @ PLANE)
    if card:
        to_card = (0.3 - eye[2]) / rays[:, 2]
        depth = np.where(np.abs(eye + rays * to_card[:, None])[:, :2].max(1) < 0.05, to_card, depth)
    return depth.reshape(imager.height, imager.width).astype(np.float32)


@pytest.mark.parametrize("seed", range(6))
def test_a_table_is_where_the_colour_camera_sees_it(seed):
    rng = np.random.default_rng(seed)
    pose = rigid(rotation_from_vector(rng.uniform(-0.05, 0.05, 3)), rng.uniform(-0.03, 0.03, 3))
    colour = imager((160, 120), 170, (rng.uniform(-0.2, 0.2), 0, 0.002, 0, 0))
    depth = imager(*[((424, 320), 260), ((200, 160), 130)][seed % 2], (rng.uniform(-0.1, 0.1), 0, 0, 0, 0))
    registered = Registration(depth, colour).moved(measured(depth, pose), pose)
    error = registered / measured(colour, np.eye(4)) - 1
    assert np.isfinite(registered).mean() > 0.99
    assert np.nanmax(np.abs(error)) < 0.012
    assert abs(np.nanmean(error)) < 0.001


@pytest.mark.parametrize("baseline", [-0.05, 0.05])
def test_the_nearer_surface_wins_and_its_shadow_is_unknown(baseline):
    colour, depth, pose = imager((160, 120), 170), imager((320, 240), 220), rigid(np.eye(3), (baseline, 0, 0))
    registered = Registration(depth, colour).moved(measured(depth, pose, card=True), pose)
    truth = measured(colour, np.eye(4), card=True)
    rows, columns = np.nonzero(truth < 0.31)
    assert registered[rows.min() + 1 : rows.max(), columns.min() + 1 : columns.max()] == pytest.approx(0.3)
    assert np.isnan(registered[60, columns.min() - 5 if baseline > 0 else columns.max() + 5])
    assert np.mean(np.abs(registered - truth) > 0.01) < 0.015
    assert not ((registered > 0.31) & (registered < truth.min(where=truth > 0.31, initial=9) - 0.01)).any()


def test_depth_of_another_size_and_lens_is_resampled_and_unknown_beyond_its_view():
    colour, depth = imager((160, 120), 120, (0.1, 0, 0, 0, 0)), imager((100, 100), 100)
    resampled = Registration(depth, colour).resampled(measured(depth, np.eye(4)))
    assert np.isnan(resampled[:, :15]).all()
    assert resampled[10:-10, 25:-25] == pytest.approx(measured(colour, np.eye(4))[10:-10, 25:-25], rel=0.006)


def test_a_rectified_cameras_readings_are_turned_to_the_optical_axis():
    matrix, rotation = lens((160, 120)).matrix, rotation_from_vector((0, 0.1, 0))
    turned = Imager(TurnedCamera(matrix, np.zeros(0), rotation=rotation), 160, 120)
    readings = measured(Imager(Camera(matrix, np.zeros(0)), 160, 120), rigid(rotation.T))
    assert Registration(turned, turned).resampled(readings) == pytest.approx(measured(turned, np.eye(4)), rel=1e-5)
