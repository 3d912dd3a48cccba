"""Scenes that invite a wrong pose. None may be graspable, and the right ones must stay so."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scenes import assert_placed, assert_safe, pairs, watch
from things import brick, resized

from vidrec_ros import Recognizer, RecognizerSettings
from vidrec_ros.geometry import about_z, invert, rigid, rotation_from_vector, transform
from vidrec_ros.synthetic import Clip, Placed, arc, can, car, carton, mug, place
from vidrec_ros.synthetic.faults import Faults

LARGE = (640, 480)
NO_TF = {"fixed_from_camera": None}


def then_still(course, share=0.7):
    return lambda progress: course(min(1, progress / share))


def shifted(placed, offset):
    return rigid(np.eye(3), offset) @ placed.pose


def last_of(seen):
    [found] = seen[-1][2]
    return found


def test_an_object_that_slides_along_with_the_camera_keeps_its_size(recognizer):
    start = arc(0, 55, 0.55)(0)
    path = then_still(lambda t: rigid(np.eye(3), (0, 0.3 * t - 0.15, 0)) @ start)
    sliding = Placed(carton(), then_still(lambda t: shifted(place(carton()), (0, 0.06 * t - 0.03, 0))))
    seen = watch(recognizer, Clip([sliding], path, 45, room=50))
    assert_safe(seen)
    assert_placed(pairs(seen, "carton", start=38))
    assert last_of(seen).size == pytest.approx(carton().size, abs=0.004)


def test_late_stamps_leave_no_trace_once_the_camera_rests(recognizer):
    clip = Clip([place(carton())], then_still(arc((0, 30)), 0.5), 50, room=51)
    recognizer.reset()
    seen = []
    for frame, truths in clip:
        ahead = replace(frame, fixed_from_camera=clip.path((frame.index + 4) / 49))
        seen.append((frame, truths, recognizer.process(ahead)))
    assert_placed(pairs(seen, "carton", start=45))


@pytest.mark.parametrize("factor", [0.75, 1.3])
def test_a_copy_of_another_size_is_told_by_parallax(recognizer, factor):
    seen = watch(recognizer, Clip([place(resized(carton(), factor))], then_still(arc((0, 25), 58, 0.5)), 24, room=52))
    assert not any(found.graspable for _, found in pairs(seen, "carton", start=12))
    assert "times the taught size" in last_of(seen).why_not
    assert float(last_of(seen).why_not.split()[2]) == pytest.approx(factor, abs=0.05)


@pytest.mark.parametrize("away", [0, 0.1], ids=["at once", "after a gap"])
def test_the_next_object_does_not_inherit_the_proof_of_the_last_ones_size(recognizer, away):
    copy = resized(carton(), 0.75)
    first = Placed(carton(), lambda t: place(carton()).pose if t < 0.5 else None)
    second = Placed(copy, lambda t: place(copy).pose if t >= 0.5 + away else None)
    seen = watch(recognizer, Clip([first, second], then_still(arc((0, 25)), 0.4), 44, room=52))
    assert seen[20][2][0].graspable
    assert_safe(seen)
    assert "inside the table" in last_of(seen).why_not


@pytest.mark.parametrize(("plane", "words"), [((), "inside the table"), ((0, 0, -2, 0), "below support_plane")])
def test_nothing_is_inside_the_table(model, plane, words):
    recognizer = Recognizer(model, RecognizerSettings(window=1, support_plane=plane))
    for shape, drop in [(resized(carton(), 0.75), 0), (carton(), 0.071)]:
        frame, _ = Clip([place(shape)], arc(30), room=53).render(0)
        lowered = rigid(np.eye(3), (0, 0, -drop)) @ frame.fixed_from_camera
        [found] = recognizer.process(replace(frame, fixed_from_camera=lowered))
        assert not found.graspable
        assert words in found.why_not


def test_an_object_may_stand_on_another(recognizer):
    stacked = Placed(carton(), shifted(place(carton()), (0, 0, brick().size[2])))
    seen = watch(recognizer, Clip([stacked, place(brick())], arc(30, 60, 0.5, centre=(0.5, 0, 0.1)), 3, room=54))
    assert_placed(pairs(seen, "carton"))


def test_parallax_shows_that_the_table_is_lower_than_in_teaching(recognizer):
    clip = Clip([place(carton())], arc((0, 25)), 20, room=55)
    recognizer.reset()
    lowered = rigid(np.eye(3), (0, 0, -0.1))
    seen = [
        (frame, truths, recognizer.process(replace(frame, fixed_from_camera=lowered @ frame.fixed_from_camera)))
        for frame, truths in clip
    ]
    assert "move the camera" in seen[0][2][0].why_not
    assert_placed(pairs(seen, "carton", start=15))


@pytest.mark.parametrize("make", [carton, mug])
def test_small_parts_from_a_metre_above_lie_on_the_table(recognizer, make):
    seen = watch(recognizer, Clip([place(make(), 0.05, -0.04, 40)], arc(0, 25, 1.1), 3, size=LARGE, room=56))
    assert_placed(pairs(seen, make.__name__), 6, 8)


@pytest.mark.parametrize("name", ["carton", "large_carton"])
def test_two_sizes_of_one_print_keep_their_names(look_alikes_model, name):
    shape = resized(carton(), 1.3 if name == "large_carton" else 1, name)
    clip, recognizer = Clip([place(shape)], arc((20, 40), 58, 0.5), 16, room=57), Recognizer(look_alikes_model)
    assert_placed(pairs(watch(recognizer, clip), name))
    blind = last_of(watch(recognizer, replace(clip, frames=2), **NO_TF))
    assert {blind.class_name, blind.second_class} == {"carton", "large_carton"}
    assert not blind.graspable
    assert blind.confidence <= 0.75


def test_parallax_corrects_the_class_where_no_table_is_known(look_alikes_model):
    elsewhere = rigid(np.eye(3), (3, 0, 0))
    for name, factor in [("carton", 1), ("large_carton", 1.3)]:
        recognizer, seen = Recognizer(look_alikes_model), []
        for frame, truths in Clip([place(resized(carton(), factor, name))], arc((20, 55), 58, 0.5), 30, room=58):
            moved = replace(frame, fixed_from_camera=elsewhere @ frame.fixed_from_camera)
            seen.append((frame, truths, recognizer.process(moved)))
        assert_safe(seen)
        assert_placed(pairs(seen, name, start=25))
        assert len({found.track_id for *_, objects in seen for found in objects}) == 1


@pytest.mark.parametrize("make", [can, carton, mug])
def test_upside_down_is_never_taken_for_upright(model, make):
    flipped = Placed(make(), place(make()).pose @ rigid(rotation_from_vector([math.pi, 0, 0])))
    clip = Clip([flipped], arc((0, 300), (45, 75)), 4, room=59)
    seen = watch(Recognizer(model, RecognizerSettings(window=1)), clip)
    assert_safe(seen, {taught.name: taught.symmetry for taught in model.classes})


def test_a_better_view_settles_an_ambiguous_pose(plain_mug_model, plain_mug):
    seen = watch(Recognizer(plain_mug_model), Clip([place(plain_mug)], arc((180, 110), (72, 55)), 45, room=35))
    assert seen[0][2][0].ambiguous
    assert_safe(seen)
    assert_placed(pairs(seen, "mug", start=40), 10, 15)


def test_an_object_that_is_turned_between_two_frames_takes_its_new_pose(recognizer):
    turned = Placed(carton(), lambda t: place(carton(), heading_deg=0 if t < 0.7 else 180).pose)
    seen = watch(recognizer, Clip([turned], then_still(arc((0, 45)), 0.6), 60, room=67))
    assert_safe(seen)
    assert_placed(pairs(seen, "carton", start=56))


def test_what_was_settled_does_not_outlast_being_hidden(plain_mug_model, plain_mug):
    """Its handle is seen. Then it is covered, and turned so that the handle is behind it."""
    turned = Placed(plain_mug, lambda t: place(plain_mug).pose @ about_z(0 if t < 0.3 else math.radians(-75)))
    recognizer, seen = Recognizer(plain_mug_model), []
    for frame, truths in Clip([turned], arc(105, 72), 24, room=35):
        covered = np.full_like(frame.image, 128) if 4 <= frame.index < 9 else frame.image
        seen.append((frame, truths, recognizer.process(replace(frame, image=covered))))
    assert seen[3][2][0].graspable
    assert last_of(seen).ambiguous
    assert_safe(seen)


@pytest.mark.parametrize(("frozen", "words"), [("image", "the image stands"), ("fixed_from_camera", "TF stands")])
def test_a_frozen_image_or_tf_withholds_the_pose_until_it_moves_again(recognizer, frozen, words):
    start = arc(20, 55, 0.5)(0)
    way = [0, 0, 0.1, 0.1, 0.1, 0.11]
    clip = Clip([place(carton())], lambda t: start @ rigid(np.eye(3), (np.interp(5 * t, range(6), way), 0, 0)), 60)
    recognizer.reset()
    held, answers = getattr(clip.render(0)[0], frozen), []
    for frame, [truth] in clip:
        given = replace(frame, **{frozen: held}) if 5 < frame.index < 45 else frame
        answers.append(recognizer.process(given))
        true = (frame.fixed_from_camera @ truth.pose)[:3, 3]
        placed = (given.fixed_from_camera @ found.pose for found in answers[-1] if found.graspable)
        assert all(math.dist(pose[:3, 3], true) < 0.02 for pose in placed)
    assert words in answers[44][0].why_not
    assert answers[5][0].graspable
    assert answers[-1][0].graspable


def test_a_fixed_camera_over_a_moving_belt_is_no_fault(recognizer):
    start = arc(20, 55, 0.5)(0)
    clip = Clip([place(carton())], lambda t: rigid(np.eye(3), (0, 0.06 * t, 0)) @ start, 15)
    assert_placed(pairs(watch(recognizer, clip, fixed_from_camera=start, camera_is_fixed=True), "carton"))


@pytest.mark.parametrize("make", [can, carton, mug])
@pytest.mark.parametrize("degrees", [-60, 60])
def test_other_hues_are_not_graspable(recognizer, make, degrees):
    clip = Clip([place(make().recoloured(degrees / 360 % 1))], arc((10, 130)), 2, rate=1, room=60)
    assert not any(found.graspable for *_, objects in watch(recognizer, clip) for found in objects)


def test_other_toy_cars_are_not_the_taught_one(look_alikes_model):
    alone = Recognizer(look_alikes_model, RecognizerSettings(window=1))
    answers = [alone.process(Clip([place(car(n))], arc(45 * n + 30), room=61).render(0)[0]) for n in range(9)]
    assert [any(found.graspable for found in objects) for objects in answers] == [True] + [False] * 8


def test_a_photograph_is_told_by_going_round_it(recognizer):
    photo, [shown] = Clip([place(carton())], arc(15), room=62).render(0)
    corners = np.array([[0, 0], [320, 0], [320, 240], [0, 240]], np.float32)
    screen = transform(photo.fixed_from_camera, photo.lens.rays(corners) * shown.pose[2, 3])
    recognizer.reset()
    answers = []
    for frame, _ in Clip([], arc((0, 30)), 30, room=63):
        seen_at = frame.lens.project(transform(invert(frame.fixed_from_camera), screen)).astype(np.float32)
        warp = cv2.getPerspectiveTransform(corners, seen_at)
        image = cv2.warpPerspective(photo.image, warp, (320, 240), frame.image, borderMode=cv2.BORDER_TRANSPARENT)
        answers.append(recognizer.process(replace(frame, image=image)))
    assert not any(found.graspable for objects in answers[18:] for found in objects)
    assert "picture" in answers[-1][0].why_not


@pytest.mark.parametrize("changes", [{}, NO_TF], ids=["tf", "no tf"])
def test_heavy_blur_gives_no_wrong_graspable_pose(model, changes):
    alone = Recognizer(model, RecognizerSettings(window=1))
    for make in (carton, mug):
        clip = Clip([place(make())], arc((0, 300), 55, 0.6), 5, size=LARGE, room=64, faults=Faults(smear=15))
        assert_safe(watch(alone, clip, **changes))


def test_a_fast_pan_with_a_rolling_shutter_is_not_graspable_until_it_ends(recognizer):
    start = arc(20, 55, 0.6)(0)
    pan = then_still(lambda t: start @ rigid(rotation_from_vector([0.5 * t - 0.25, 0, 0])), 0.5)
    clip = Clip([place(carton())], pan, 20, room=65)
    recognizer.reset()
    seen = []
    for frame, truths in clip:
        # Each band of rows is read a little later than the last.
        later = (replace(clip, path=lambda t, lag=lag: pan(t + lag / 19)) for lag in np.arange(8) / 8)
        bands = [one.render(frame.index)[0].image[30 * n : 30 * n + 30] for n, one in enumerate(later)]
        seen.append((frame, truths, recognizer.process(replace(frame, image=np.vstack(bands)))))
    assert_safe(seen[1:])
    assert "hold still" in seen[5][2][0].why_not
    assert_placed(pairs(seen, "carton", start=16))


@pytest.mark.parametrize("side", [0, 1])
def test_a_row_of_plain_bricks_is_no_larger_brick_in_the_air(look_alikes_model, side):
    row = [place(brick(), *np.eye(2)[side] * step * brick().size[side]) for step in (-1, 0, 1)]
    clip = Clip(row, arc((20, 200), 55, 0.6), 4, size=LARGE, room=40)
    seen = watch(Recognizer(look_alikes_model, RecognizerSettings(window=1)), clip)
    assert_safe(seen, {taught.name: taught.symmetry for taught in look_alikes_model.classes})


def test_the_grippers_tolerance_is_a_setting(model):
    frame, _ = Clip([place(carton())], arc(30), room=66).render(0)
    for limit, words in [({}, ""), ({"grasp_tolerance_mm": 2}, "mm off"), ({"grasp_tolerance_deg": 1}, "degrees off")]:
        [found] = Recognizer(model, RecognizerSettings(**limit)).process(frame)
        assert found.graspable == (not words)
        assert words in found.why_not
