"""What measured depth adds, with models that were taught without it, and that a poor sensor takes nothing away."""

from dataclasses import replace

import numpy as np
import pytest
from scenes import assert_placed, assert_safe, pairs, watch, worst
from things import resized

from vidrec_ros import Recognizer, RecognizerSettings
from vidrec_ros.geometry import rigid
from vidrec_ros.synthetic import Clip, arc, can, carton, mug, place
from vidrec_ros.synthetic.faults import POOR_DEPTH, DepthSensor

LARGE = (640, 480)
NO_TF = {"fixed_from_camera": None}
GOOD = DepthSensor()


@pytest.fixture(scope="module")
def alone(model):
    return Recognizer(model, RecognizerSettings(window=1))


@pytest.mark.parametrize("sensor", [GOOD, POOR_DEPTH], ids=["good", "poor"])
@pytest.mark.parametrize("factor", [0.75, 0.9, 1.12, 1.3])
def test_a_scaled_copy_is_never_graspable_with_a_still_camera(alone, factor, sensor):
    for make in (carton, can):
        clip = Clip([place(resized(make(), factor))], arc(40, 55, 0.45), 1, room=70, depth=sensor)
        [(_, found)] = pairs(watch(alone, clip, **NO_TF), make.__name__)
        assert not found.graspable
        assert float(found.why_not.removeprefix("by depth it is ").split()[0]) == pytest.approx(factor, abs=0.04)


@pytest.mark.parametrize("tilt", [0.0, 0.5])
@pytest.mark.parametrize(("make", "zenith"), [(carton, 60), (carton, 88), (mug, 55), (can, 70)])
def test_a_photograph_at_life_size_is_never_graspable(alone, make, zenith, tilt):
    frame, [truth] = Clip([place(make())], arc(0 if zenith > 80 else 30, zenith), room=71, depth=GOOD).render(0)
    slope = tilt * (np.arange(240) - truth.box.centre[1]) / frame.lens.focal
    screen = np.median(frame.depth[truth.mask]) / (1 + slope[:, None]) + np.zeros(320)
    [found] = alone.process(replace(frame, depth=GOOD.applied(screen, frame.image, np.random.default_rng(0))))
    assert "picture" in found.why_not


def test_nothing_is_graspable_where_depth_shows_the_bare_table(alone):
    clip = Clip([place(carton())], arc(30), room=72, depth=GOOD)
    bare = replace(clip, objects=[]).render(0)[0].depth
    assert not any(found.graspable for found in alone.process(replace(clip.render(0)[0], depth=bare)))


@pytest.mark.parametrize("bias", [-0.01, 0.01])
def test_a_poor_sensor_takes_nothing_away(alone, model, bias):
    errors = {"colour": [], "depth": []}
    for make, taught in zip((can, carton, mug), model.classes, strict=True):
        clip = Clip([place(make())], arc((20, 300), (70, 30), (0.4, 0.7)), 4, size=LARGE, room=73)
        clip = replace(clip, depth=replace(POOR_DEPTH, bias=bias))
        by_colour, with_depth = (pairs(watch(alone, clip, **off), taught.name) for off in ({"depth": None}, {}))
        for without, (truth, found) in zip(by_colour, with_depth, strict=True):
            assert found.graspable >= without[1].graspable, found.why_not
            errors["colour"].append(worst([without], taught.symmetry))
            errors["depth"].append(worst([(truth, found)], taught.symmetry))
    # Degrees, degrees and millimetres. Taken at its word, the sensor would be 5 mm off.
    assert (np.mean(errors["depth"], 0) < np.mean(errors["colour"], 0) + np.array([0.3, 0.3, 1])).all()


@pytest.mark.parametrize("distance", [0.45, 0.7, 1.0])
def test_a_hollow_that_the_taught_shape_lacks_neither_contradicts_nor_misleads(alone, distance):
    clip = Clip([place(mug())], arc((0, 200), (26, 40), distance), 4, size=LARGE, room=74, depth=GOOD)
    by_colour, with_depth = (pairs(watch(alone, clip, **NO_TF, **off), "mug") for off in ({"depth": None}, {}))
    for without, (truth, found) in zip(by_colour, with_depth, strict=True):
        assert not found.contradiction
        assert worst([(truth, found)])[2] < worst([without])[2] + 5


def test_a_far_object_is_graspable_by_its_depth(alone):
    clip = Clip([place(carton())], arc((20, 120), 55, 1.3), 3, size=LARGE, room=75, depth=GOOD)
    by_colour, with_depth = (pairs(watch(alone, clip, **NO_TF, **off), "carton") for off in ({"depth": None}, {}))
    assert not any(found.graspable for _, found in by_colour)
    assert_placed(with_depth)
    assert worst(with_depth)[2] < 0.7 * worst(by_colour)[2]


def test_depth_says_which_table_it_stands_on(alone):
    frame, [truth] = Clip([place(carton())], arc(30), room=53, depth=GOOD).render(0)
    [found] = alone.process(replace(frame, fixed_from_camera=rigid(np.eye(3), (0, 0, -0.1)) @ frame.fixed_from_camera))
    assert_placed([(truth, found)])


def test_what_depth_has_refuted_stays_so_in_frames_without_it(recognizer):
    recognizer.reset()
    for frame, _ in Clip([place(resized(carton(), 1.3))], arc(40, 55, 0.5), 25, room=76, depth=GOOD):
        [found] = recognizer.process(replace(frame, depth=None if frame.index else frame.depth, **NO_TF))
        assert "times the taught size" in found.why_not


@pytest.mark.parametrize("name", ["carton", "large_carton"])
def test_two_sizes_of_one_print_are_told_apart_in_one_frame(look_alikes_model, name):
    shape = resized(carton(), 1.3 if name == "large_carton" else 1, name)
    seen = watch(Recognizer(look_alikes_model), Clip([place(shape)], arc(30, 58, 0.5), 1, room=57, depth=GOOD), **NO_TF)
    assert_safe(seen)
    assert_placed(pairs(seen, name))


def test_a_new_member_has_its_size_in_one_frame(cars_model, large_car):
    clip = Clip([place(large_car, heading_deg=20)], arc(70, 55, 0.6), 1, room=38, depth=GOOD)
    [(truth, found)] = pairs(watch(Recognizer(cars_model), clip, **NO_TF), "car")
    assert not found.distance_uncertain
    assert worst([(truth, found)])[2] < 30
    assert found.size[0] == pytest.approx(large_car.size[0], rel=0.15)
