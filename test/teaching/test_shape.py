"""From masks to a mesh: its size, what is left open, and how it rests."""

import math
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from teaching.true_masks import SPIRAL, circling, orbit_and_masks
from things import Sunny, ball, bowl, brick, mallet, radio

from vidrec_ros.geometry import rigid, rotation_from_vector, transform, turn_between
from vidrec_ros.synthetic import arc, can, carton, mug, place
from vidrec_ros.teaching.masks.hiding import with_hidden_parts
from vidrec_ros.teaching.masks.shadows import without_table
from vidrec_ros.teaching.morphology import opened
from vidrec_ros.teaching.poses.aim import with_true_aim
from vidrec_ros.teaching.shape.hull import Grid, widened
from vidrec_ros.teaching.shape.resting import resting_poses
from vidrec_ros.teaching.shape.solid import shape_of
from vidrec_ros.teaching.verdict import unknown_extents
from vidrec_ros.teaching.work import Work


@pytest.mark.parametrize("shape", [carton(), mug(), mallet()], ids=lambda shape: shape.name)
def test_a_full_orbit_gives_a_closed_mesh_of_the_true_size(shape):
    found = shape_of(orbit_and_masks(circling(shape))[1])[1]
    assert found.mesh.size == pytest.approx(shape.size, abs=0.003)
    assert not len(found.open_extents)
    assert trimesh.Trimesh(found.mesh.vertices, found.mesh.faces).is_volume


def test_a_round_underside_reaches_down_to_the_table():
    masks = orbit_and_masks(circling(ball()))[1]
    assert shape_of(masks)[0].bounds[0, 2] == pytest.approx(masks.table, abs=0.0005)


def test_a_table_that_seems_too_high_cuts_nothing_off():
    _, masks = orbit_and_masks(circling(carton()))
    found = shape_of(replace(masks, table=masks.table + 0.006))[1]
    assert found.mesh.size == pytest.approx(carton().size, abs=0.003)


def test_a_short_arc_says_which_extent_is_not_known():
    _, masks = orbit_and_masks(circling(can(), path=arc((-40, 40), 70)))
    found = shape_of(replace(masks, bounds=widened(masks.bounds, 0.4)))[1]
    [extent], [doubt] = found.open_extents, unknown_extents(found)
    assert abs(extent[0]) > 0.99 * np.linalg.norm(extent) > abs(found.mesh.size[0] - can().size[0])
    assert "nearest to x" in doubt
    assert not found.symmetry


def test_hidden_parts_and_a_few_bad_masks_carve_nothing_away():
    clip = circling(mug())
    _, masks = orbit_and_masks(replace(clip, objects=[*clip.objects, place(carton(), 0.15, 0.04)]))
    silhouettes = list(masks.silhouettes)
    for number, wrong in ((9, np.s_[:, :128]), (14, np.s_[:128]), (20, np.s_[:])):
        silhouettes[number] = replace(silhouettes[number], mask=silhouettes[number].mask.copy())
        silhouettes[number].mask[wrong] = False
    silhouettes[5] = replace(silhouettes[5], mask=np.ones((256, 256), bool))
    mended = with_hidden_parts(silhouettes, widened(masks.bounds, 0.25))
    found = shape_of(replace(masks, silhouettes=mended))[1].mesh
    whole = shape_of(orbit_and_masks(clip)[1])[1].mesh
    assert found.size == pytest.approx(mug().size, abs=0.003)
    volumes = [trimesh.Trimesh(mesh.vertices, mesh.faces).volume for mesh in (found, whole)]
    assert volumes[0] == pytest.approx(volumes[1], rel=0.08)


def test_a_shadow_that_is_in_every_mask_is_taken_out():
    clip = Sunny([place(bowl())], SPIRAL, 26, size=(480, 360), room=5)
    _, masks = orbit_and_masks(clip, only=lambda frame, truths: truths[0].mask | clip.shadow(frame))
    masks = replace(masks, bounds=widened(masks.bounds, 0.3))
    assert shape_of(masks)[1].mesh.size[0] > bowl().size[0] + 0.01
    cleared = without_table(masks.silhouettes, Grid.over(masks.bounds, 56**3), masks.table, Work())
    assert shape_of(replace(masks, silhouettes=cleared))[1].mesh.size == pytest.approx(bowl().size, abs=0.003)


@pytest.mark.parametrize("degrees", [(0, 0, 0), (0, 0.5, 0), (0, -0.7, 0), (0.4, 0.2, -0.4)])
def test_a_camera_that_points_a_little_aside_is_corrected(degrees):
    error = rigid(rotation_from_vector(np.radians(degrees)))
    circled, masks = with_true_aim(*orbit_and_masks(circling(mallet()), error))
    assert math.degrees(turn_between(error @ circled.calibration.hand_eye, np.eye(4))) < 0.1
    assert shape_of(masks)[1].mesh.size == pytest.approx(mallet().size, abs=0.003)


def test_an_aerial_keeps_the_tip_that_some_masks_lack():
    _, masks = orbit_and_masks(circling(radio()))
    _, shorter = orbit_and_masks(circling(radio()), only=lambda frame, truths: opened(truths[0].mask, 5))
    silhouettes = [(masks if number % 5 else shorter).silhouettes[number] for number in range(26)]
    assert shape_of(replace(masks, silhouettes=silhouettes))[1].mesh.size == pytest.approx(radio().size, abs=0.003)


def test_a_brick_rests_on_its_six_faces_and_best_on_the_largest():
    mesh = shape_of(orbit_and_masks(circling(brick(), 30))[1])[1].mesh
    poses = resting_poses(mesh)
    assert [transform(pose, mesh.centroid)[2] for pose in poses] == pytest.approx(
        np.repeat([0.025, 0.04, 0.06], 2), abs=0.002
    )
    assert [transform(pose, mesh.vertices)[:, 2].min() for pose in poses] == pytest.approx([0] * 6, abs=1e-5)
