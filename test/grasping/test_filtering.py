import math
from dataclasses import replace

import pytest
from grasping.solids import CAMERA, DOWN, FRAME, box, depth_of, planner_of, standing, tin, way_in

from vidrec_ros.frame import Lack, Withheld
from vidrec_ros.geometry import rigid, rotation_from_vector

BOX = box(grasps={"top": rigid(DOWN, (0, 0, 0.03))})
WALL = box("wall", (0.1, 0.1, 0.16))
PLANNER = planner_of(BOX, WALL)
FALLEN = (0, math.pi / 2, 0)


def enters(grasp, corners):
    points = way_in(grasp)
    return bool(((points > corners[0]) & (points < corners[1])).all(1).any())


@pytest.mark.parametrize("turn", [(0, 0, 0.4), FALLEN, (math.pi, 0, 0)])
@pytest.mark.parametrize(("plane", "above"), [((0, 0, 1, 0), 0), ((0, 0, -2, 0), 0.04), ((), 0)])
def test_no_grasp_goes_lower_than_what_the_object_stands_on(turn, plane, above):
    planner = PLANNER if plane == (0, 0, 1, 0) else planner_of(BOX, plane=plane)
    [instance] = planner.plan(FRAME, [standing(BOX, turn=turn, above=above)])
    assert (instance.freedom, instance.why_no_grasp) == (1, "")
    assert min(way_in(grasp)[:, 2].min() for grasp in instance.grasps) > above + 0.0049
    best = next(grasp for grasp in instance.grasps if not grasp.name)
    assert (CAMERA @ best.pose)[2, 2] < -0.99
    assert math.hypot(*(CAMERA @ best.pose)[:2, 3]) < 0.015


def test_a_fallen_objects_top_grasp_is_left_out_where_it_would_hit_the_table():
    low = box(sides=(0.05, 0.05, 0.1), grasps=BOX.grasps)
    planner, upright, fallen = planner_of(low), standing(low), standing(low, turn=FALLEN)
    assert planner.plan(FRAME, [upright])[0].grasps[0].name == "top"
    assert {grasp.name for grasp in planner.plan(FRAME, [fallen])[0].grasps} == {""}
    assert [list(planner.clear_of_support(found, FRAME)) for found in (upright, fallen)] == [["top"], []]


def test_without_a_gripper_only_a_tool_frame_beneath_the_table_is_left_out():
    known = box(grasps={"top": rigid(DOWN, (0, 0, 0.15)), "foot": rigid(DOWN, (0, 0, -0.05))})
    planner = planner_of(known, gripper_opening_mm=0)
    assert list(planner.clear_of_support(standing(known), FRAME)) == ["top", "foot"]
    assert list(planner.clear_of_support(standing(known, turn=(math.pi, 0, 0)), FRAME)) == ["foot"]
    [instance] = planner.plan(FRAME, [standing(known)])
    assert not instance.grasps
    assert "gripper_opening_mm" in instance.why_no_grasp


def test_a_flat_thing_is_pinched_above_the_table_and_a_flatter_one_is_not():
    bar, strip = box("bar", (0.12, 0.03, 0.014)), box("strip", (0.12, 0.03, 0.005))
    planner = planner_of(bar, strip)
    assert 0.005 <= round((CAMERA @ planner.plan(FRAME, [standing(bar)])[0].grasps[0].pose)[2, 3], 4) < 0.008
    assert "would hit the surface" in planner.plan(FRAME, [standing(strip)])[0].why_no_grasp


def test_neighbours_block_grasps_and_the_freest_object_comes_first():
    hemmed, free = standing(BOX, track_id=1), standing(BOX, y=-0.3, track_id=2)
    wall = standing(WALL, x=0.06, y=0.08, track_id=3)
    first, second, last = PLANNER.plan(FRAME, [hemmed, wall, free])
    assert [it.found for it in (first, second, last)] == [free, hemmed, wall]
    assert first.freedom == 1 > 0.5 > second.freedom > 0
    assert not any(enters(grasp, [(0.01, 0.03, 0), (0.11, 0.13, 0.16)]) for grasp in second.grasps)
    assert "no two opposite faces" in last.why_no_grasp
    [between] = PLANNER.plan(FRAME, [hemmed, wall, standing(WALL, x=-0.04, y=0.08, track_id=4)], [hemmed])
    assert (between.grasps, between.why_no_grasp) == ((), "every grasp would hit something beside it")


def test_an_equivalent_serves_where_the_named_grasp_is_blocked():
    known = tin(grasps={"side": rigid(rotation_from_vector((0, math.pi / 2, 0)), (0.01, 0, 0.02))})
    target = standing(known)
    [instance] = planner_of(known, WALL).plan(FRAME, [target, standing(WALL, x=-0.15, track_id=1)], [target])
    approaches = [(CAMERA @ grasp.pose)[0, 2] for grasp in instance.grasps if grasp.name == "side"]
    assert min(approaches) == pytest.approx(-1)
    assert max(approaches) < 0.6


def test_uncertainty_opens_the_hand_wider_and_keeps_it_further_from_neighbours():
    def planned(own=0.0005, **neighbour):
        target = standing(BOX, deviation=own)
        return PLANNER.plan(FRAME, [target, standing(WALL, y=0.137, track_id=1, **neighbour)], [target])[0]

    assert planned().freedom == 1
    assert planned(deviation=0.005).freedom < 0.5
    assert planned(withheld=Withheld(Lack.AMBIGUOUS, "")).freedom < 0.5
    assert planned(0.004).grasps[-1].opening - planned().grasps[-1].opening == pytest.approx(0.0175, abs=0.001)
    unnamed = box()
    assert "come closer" in planner_of(unnamed).plan(FRAME, [standing(unnamed, deviation=0.008)])[0].why_no_grasp


def test_depth_shows_what_was_not_recognised_and_the_object_is_not_in_its_own_way():
    own, post = [(-0.06, -0.025, 0), (0.06, 0.025, 0.1)], [(0, 0.04, 0), (0.06, 0.05, 0.13)]
    [blind], [alone], [beside] = (
        PLANNER.plan(frame, [standing(BOX)]) for frame in (FRAME, depth_of(own), depth_of(own, post))
    )
    assert len(alone.grasps) == len(blind.grasps)
    assert any(enters(grasp, post) for grasp in blind.grasps)
    assert beside.grasps
    assert not any(enters(grasp, post) for grasp in beside.grasps)


def test_a_larger_member_is_wider_and_a_pose_in_doubt_or_without_tf_gets_no_grasp():
    [instance] = PLANNER.plan(FRAME, [standing(BOX, scale=1.3)])
    assert instance.grasps[-1].width == pytest.approx(0.065, abs=0.002)
    assert (CAMERA @ instance.grasps[0].pose)[:3, 3] == pytest.approx((0, 0, 1.3 * 0.08))
    doubtful = standing(BOX, withheld=Withheld(Lack.AMBIGUOUS, "in doubt"))
    assert PLANNER.plan(FRAME, [doubtful]) == []
    assert PLANNER.plan(FRAME, [doubtful], [doubtful])[0].why_no_grasp == "in doubt"
    [instance] = PLANNER.plan(replace(FRAME, fixed_from_camera=None), [standing(BOX)])
    assert (instance.grasps, "without TF" in instance.why_no_grasp) == ((), True)


def test_a_class_without_a_mesh_keeps_its_named_grasps_and_is_a_box_to_others():
    planner = planner_of(replace(BOX, mesh=None), plane=())
    assert [grasp.name for grasp in planner.plan(FRAME, [standing(BOX)])[0].grasps] == ["top"]
    assert planner.mesh(standing(BOX)).size == pytest.approx(BOX.size)
