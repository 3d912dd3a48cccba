import math

import numpy as np
import pytest
import trimesh
from grasping.solids import DOWN, box, gripper_points, planner_of, taught, tin
from scipy.spatial import ConvexHull, cKDTree

from vidrec_ros import VidrecError
from vidrec_ros.geometry import about_z, invert, rigid, rotation_from_vector, sphere_points, transform
from vidrec_ros.grasping.equivalents import like_poses
from vidrec_ros.grasping.simplification import simplified
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.objects.symmetry import Axis, Symmetry


def test_a_box_is_held_across_the_only_side_that_fits_and_the_best_come_first():
    grasps = planner_of(box()).grasps_of("box")
    assert len(grasps) > 50
    assert [grasp.width for grasp in grasps] == pytest.approx([0.05] * len(grasps), abs=0.002)
    assert min(abs(grasp.pose[1, 1]) for grasp in grasps) > 0.99
    assert max(abs(grasp.pose[1, 3]) for grasp in grasps) < 0.002
    assert (np.diff([grasp.score for grasp in grasps]) <= 0).all()
    assert 0 < grasps[-1].score < grasps[0].score <= 1
    assert any(grasp.approach[2] < -0.999 for grasp in grasps)
    assert grasps[0].pose[:3, 3] - grasps[0].pregrasp[:3, 3] == pytest.approx(0.1 * grasps[0].approach)


@pytest.mark.parametrize("seed", range(4))
def test_on_any_lump_the_open_hand_is_outside_and_the_width_is_between_the_fingers(seed):
    rng, points = np.random.default_rng(seed), sphere_points(300)
    points = (
        np.sign(points) * np.abs(points) ** rng.uniform(0.4, 1) * rng.uniform((0.015, 0.02, 0.03), (0.035, 0.06, 0.09))
    )
    solid = trimesh.convex.convex_hull(points @ rotation_from_vector(rng.normal(0, 2, 3)))
    planes, surface = ConvexHull(solid.vertices).equations, trimesh.sample.sample_surface(solid, 20_000, seed=0)[0]
    grasps = planner_of(taught("lump", solid)).grasps_of("lump")
    assert len(grasps) > 10
    for grasp in grasps[:: len(grasps) // 10]:
        assert (gripper_points(grasp.pose, 0.085) @ planes[:, :3].T + planes[:, 3]).max(1).min() > 0
        x, y, z = transform(invert(grasp.pose), surface).T
        between = y[(np.abs(x) < 0.011) & (z < 0)]
        assert (between.min(), between.max()) == pytest.approx((-grasp.width / 2, grasp.width / 2), abs=0.003)


def test_what_is_too_wide_or_slopes_too_much_has_no_grasp():
    wedge = trimesh.convex.convex_hull(0.03 * np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]))
    planner = planner_of(box(sides=(0.09, 0.1, 0.1)), taught("wedge", wedge))
    assert planner.grasps_of("box") == planner.grasps_of("wedge") == []


def test_a_wide_tube_is_held_by_its_wall():
    tube = trimesh.creation.annulus(0.056, 0.06, 0.1, 48)
    grasps = planner_of(taught("tube", tube)).grasps_of("tube")
    assert grasps
    assert max(grasp.width for grasp in grasps) < 0.01
    assert all(abs(math.hypot(*grasp.pose[:2, 3]) - 0.058) < 0.004 for grasp in grasps)


def test_named_grasps_come_first_with_their_width_and_all_have_their_equivalents():
    side = rigid(rotation_from_vector((0, math.pi / 2, 0)), (0.01, 0, 0.02))
    grasps = planner_of(tin(grasps={"side": side, "aside": rigid(DOWN, (0, 0, 0.2))})).grasps_of("tin")
    assert [grasp.name for grasp in grasps[:25]] == ["side"] * 12 + ["aside"] * 12 + [""]
    turned = [about_z(math.tau * step / 12) @ side for step in range(12)]
    assert np.array([grasp.pose for grasp in grasps[:12]]) == pytest.approx(np.array(turned))
    assert grasps[0].width == pytest.approx(0.05, abs=0.002)
    assert math.isnan(grasps[12].width)

    def features(poses):  # the same with the fingers either way round
        return [[*pose[:3, 3], *pose[:3, 2], *np.outer(pose[:3, 1], pose[:3, 1]).ravel()] for pose in poses]

    proposed = np.array([grasp.pose for grasp in grasps[24:]])
    assert cKDTree(features(proposed)).query(features(about_z(math.tau / 4) @ proposed))[0].max() < 0.005


@pytest.mark.parametrize(
    ("axes", "count"),
    [
        ([], 1),
        ([((0, 0, 1), 3)], 3),
        ([((0, 0, 1), 2), ((0, 1, 0), 2), ((1, 0, 0), 2)], 4),
        ([((0, 0, 1), 0), ((1, 0, 0), 2)], 24),
        ([((0, 0, 1), 0), ((1, 0, 0), 0)], 60),
    ],
)
def test_like_poses_are_distinct_and_all_look_the_same(axes, count):
    symmetry = Symmetry(tuple(Axis(*axis) for axis in axes), (0.01, 0.02, 0.0))
    poses = like_poses(symmetry)
    assert len(np.unique(poses.round(4) + 0, axis=0)) == count
    assert poses[0] == pytest.approx(np.eye(4))
    assert all(symmetry.nearest(pose, np.eye(4)) == pytest.approx(np.eye(4), abs=1e-6) for pose in poses)


def test_the_tool_frame_may_be_a_flange_whose_x_the_fingers_close_along():
    tips = planner_of(box()).grasps_of("box")[0].pose
    flange = planner_of(box(), fingertip_offset_mm=150, closes_along_x=True).grasps_of("box")[0].pose
    assert transform(flange, np.array([0, 0, 0.15])) == pytest.approx(tips[:3, 3])
    assert abs(flange[:3, 0] @ tips[:3, 1]) == pytest.approx(1)


def test_what_is_lacking_is_named():
    with pytest.raises(VidrecError, match="set gripper_opening_mm"):
        planner_of(box(), gripper_opening_mm=0).grasps_of("box")
    with pytest.raises(VidrecError, match="'cup' was not taught; the model has box"):
        planner_of(box()).grasps_of("cup")
    with pytest.raises(VidrecError, match="has no size"):
        planner_of(ObjectModel("flat")).grasps_of("flat")


def test_a_simplified_mesh_keeps_its_corners_and_its_hollow():
    fine = trimesh.creation.annulus(0.03, 0.05, 0.1, 64).subdivide_to_size(0.004)
    coarse = simplified(taught("tube", fine).mesh)
    assert len(coarse.faces) < 2500 < len(fine.faces) / 5
    assert coarse.bounds == pytest.approx(fine.bounds, abs=0.001)
    assert trimesh.Trimesh(coarse.vertices, coarse.faces).volume == pytest.approx(fine.volume, rel=0.03)
