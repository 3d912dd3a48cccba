"""How true the metric poses are, and what they say of their own doubt."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scenes import assert_placed, assert_safe, pairs, watch, worst

from vidrec_ros import Recognizer, RecognizerSettings
from vidrec_ros.geometry import about_z, rigid, rotation_from_vector, rotation_vector, turn_between
from vidrec_ros.metrics import scatter
from vidrec_ros.synthetic import Clip, Placed, arc, carton, lens, mug, place

LARGE = (640, 480)


@pytest.mark.parametrize(("right", "down"), [(-1, -1), (1, -1), (-1, 1), (1, 1)])
def test_axes_in_each_quadrant_of_another_rolled_and_distorting_camera(recognizer, right, down):
    aside = rigid(rotation_from_vector([0.24 * down, -0.32 * right, 0]))
    camera = lens(LARGE, (-0.25, 0.08, 0.002, -0.001, 0), focal=520)
    path = arc(40, 55, 0.55, roll_deg=40 * right + 100 * down)
    clip = Clip([place(carton(), heading_deg=25)], lambda t: path(t) @ aside, 2, size=LARGE, camera=camera, room=30)
    seen = watch(recognizer, clip)
    assert_placed(matched := pairs(seen, "carton"), 3)
    found = matched[-1][1]
    assert np.sign(found.pose[:2, 3]).tolist() == np.sign(found.box.centre - (320, 240)).tolist() == [right, down]
    assert np.degrees(found.viewpoint) == pytest.approx((15, 56.5), abs=3)
    axes = (seen[-1][0].fixed_from_camera @ found.pose)[:3, :3]
    assert axes == pytest.approx(about_z(math.radians(25))[:3, :3], abs=0.05)


@pytest.mark.parametrize("changes", [{}, {"fixed_from_camera": None}], ids=["tf", "no tf"])
def test_a_fixed_camera_one_metre_above_the_table(plain_mug_model, plain_mug, changes):
    clip = Clip([place(plain_mug, -0.1, 0.12, 200)], arc(0, 0, 0.95), 14, size=LARGE, room=31)
    matched = pairs(watch(Recognizer(plain_mug_model), clip, **changes), "mug", start=12)
    if changes:  # without TF's up, a plain object's pose may stay in doubt, but must then say so
        assert all(found.ambiguous or (worst([(truth, found)]) < (10, 10, 60)).all() for truth, found in matched)
    else:
        assert_placed(matched, 10, 40)


@pytest.mark.parametrize("name", ["carton", "mug"])
def test_a_still_object_stands_still_while_the_arm_moves_and_the_covariance_covers_the_error(recognizer, name):
    shape = {"carton": carton, "mug": mug}[name]()
    seen = watch(recognizer, Clip([place(shape)], arc((-25, 35), (65, 45), (0.4, 0.48)), 45, size=LARGE, room=32))
    assert_placed(matched := pairs(seen, name))
    shift, turn = scatter([frame.fixed_from_camera @ objects[0].pose for frame, _, objects in seen[9:]])
    assert shift < 0.003
    assert turn < math.radians(1.5)
    for truth, found in matched:
        error = np.append(
            found.pose[:3, 3] - truth.pose[:3, 3], rotation_vector(found.pose @ np.linalg.inv(truth.pose))
        )
        assert error @ np.linalg.solve(found.covariance, error) < 22.5  # 99.9% of six degrees of freedom
        assert np.sqrt(found.covariance.diagonal()[:3]).max() < 0.02
    azimuths = np.unwrap([found.viewpoint.azimuth for _, found in matched])
    assert np.abs(np.diff(azimuths)).max() < math.radians(4)


@pytest.mark.parametrize("changes", [{}, {"fixed_from_camera": None}], ids=["tf", "no tf"])
def test_an_object_turned_by_hand_is_followed_without_lag(recognizer, changes):
    turning = Placed(carton(), lambda t: place(carton(), 0, 0.1 * t - 0.05, 90 * t).pose)
    assert_placed(pairs(watch(recognizer, Clip([turning], arc(20), 30, room=33), **changes), "carton"), 4)


def test_an_object_that_is_knocked_over_is_followed(recognizer):
    def tipped(progress):
        turn = rotation_from_vector([min(1, 2 * progress) * math.pi / 2, 0, 0])
        return rigid(turn, (0.5, 0, np.abs(turn[2]) @ carton().size / 2))

    falling = Placed(carton(), tipped)
    assert_placed(pairs(watch(recognizer, Clip([falling], arc(-30, 60), 30, room=34)), "carton"), 6)


def test_a_plain_mug_with_its_handle_hidden_is_ambiguous(plain_mug_model, plain_mug):
    recognizer = Recognizer(plain_mug_model)
    hidden = pairs(watch(recognizer, Clip([place(plain_mug)], arc(180, 72), 3, room=35)), "mug")
    assert all(found.ambiguous and not found.graspable and found.confidence < 0.6 for _, found in hidden)
    assert_placed(pairs(watch(recognizer, Clip([place(plain_mug)], arc(100, 60), 3, room=35)), "mug"), 12, 20)


def test_disagreement_with_tf_is_told_and_widens_the_covariance(recognizer):
    clip = Clip([place(carton())], arc((0, 40)), 20, room=36)
    sound = watch(recognizer, clip)[-1][2][0]
    recognizer.reset()
    for frame, _ in clip:
        [found] = recognizer.process(
            replace(frame, fixed_from_camera=frame.fixed_from_camera @ rigid(np.eye(3), (0.1, 0, 0)))
        )
    assert sound.tf_disagreement < 0.004 < 0.01 < found.tf_disagreement
    assert np.trace(found.covariance) > 2 * np.trace(sound.covariance)


def test_without_calibration_there_is_a_viewpoint_and_no_metric_pose(recognizer):
    for truth, found in pairs(
        watch(recognizer, Clip([place(carton())], arc((60, 64)), 3, room=37), camera=None), "carton"
    ):
        assert (found.pose, found.covariance, found.graspable) == (None, None, False)
        assert found.viewpoint.angle_to(truth.viewpoint) < math.radians(5)


def test_a_new_member_of_a_category_gets_its_distance_from_parallax_or_a_plane(cars_model, large_car):
    still = Clip([place(large_car, heading_deg=20)], arc(70, 55, 0.6), 4, room=38)
    for truth, found in pairs(watch(Recognizer(cars_model), still), "car"):
        assert (found.distance_uncertain, found.graspable) == (True, False)
        assert found.viewpoint.angle_to(truth.viewpoint) < math.radians(15)
    # Taken for the taught size, it would be 200 mm too near. Only a gripper that forgives much may take it.
    forgiving = RecognizerSettings(grasp_tolerance_mm=80, grasp_tolerance_deg=25)
    on_table = Recognizer(cars_model, replace(forgiving, support_plane=(0, 0, 2, 0)))
    assert_placed(pairs(watch(on_table, still), "car"), 15, 60)
    moving = replace(still, path=arc((30, 80), 55, 0.6), frames=25)
    assert_safe(watch(Recognizer(cars_model, RecognizerSettings(support_plane=(0, 0, 1, 0))), moving))
    assert_placed(matched := pairs(watch(Recognizer(cars_model, forgiving), moving), "car", start=22), 15, 60)
    assert matched[-1][1].scale * cars_model.classes[0].size[0] == pytest.approx(matched[-1][1].size[0])
    assert matched[-1][1].size[0] == pytest.approx(large_car.size[0], rel=0.15)


def test_a_new_member_does_not_drift_while_the_camera_goes_round_it(cars_model, large_car):
    clip = Clip([place(large_car, heading_deg=20)], arc((30, 52), 55, 0.6), 11, room=38)
    matched = pairs(watch(Recognizer(cars_model), clip), "car")
    assert max(found.viewpoint.angle_to(truth.viewpoint) for truth, found in matched) < math.radians(8)


def test_a_new_member_that_is_slowly_tipped_is_not_held_upright(cars_model, large_car):
    standing, path = place(large_car, heading_deg=20).pose, arc(90, 60, 0.6)

    def tipped(progress):
        turn = rotation_from_vector(math.radians(45) * progress * path(0)[:3, 2])
        return rigid(turn @ standing[:3, :3], standing[:3, 3] + (0, 0, 0.05 * progress))

    matched = pairs(watch(Recognizer(cars_model), Clip([Placed(large_car, tipped)], path, 30, room=38)), "car")
    turns = [turn_between(found.pose, truth.pose) for truth, found in matched]
    assert max(turns) < math.radians(15)
