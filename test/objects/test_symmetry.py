import math

import numpy as np
import pytest

from vidrec_ros.geometry import Viewpoint, rigid, rotation_from_vector, unit
from vidrec_ros.objects.symmetry import Axis, Symmetry

X, Y, Z = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
KINDS = {
    "brick": (Axis(X, 2), Axis(Y, 2), Axis(Z, 2)),
    "propeller": (Axis(X, 3),),
    "rod": (Axis(X, 0), Axis(Z, 2)),
    "ball": (Axis(X, 0), Axis(Z, 0)),
}


def any_pose(rng):
    return rigid(rotation_from_vector(rng.normal(0, 2, 3)), rng.normal(size=3))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", KINDS)
def test_any_of_its_turns_is_undone_in_any_frame(kind, seed):
    rng = np.random.default_rng(seed)
    symmetry, pose = Symmetry(KINDS[kind]).reframed(any_pose(rng)), any_pose(rng)
    turned = pose
    for axis in symmetry.axes:
        angle = math.tau * (rng.integers(axis.order) / axis.order if axis.order else rng.random())
        turn = rotation_from_vector(angle * np.array(axis.direction))
        turned = turned @ rigid(turn, symmetry.centre - turn @ symmetry.centre)
    assert symmetry.nearest(turned, pose) == pytest.approx(pose)
    views = (Viewpoint.from_direction(unit(one[2, :3])) for one in (turned, pose))
    assert symmetry.view_error(*views) == pytest.approx(0, abs=1e-6)


def test_another_turn_is_not_excused():
    tipped = rigid(rotation_from_vector([0, 0.3, 0]))
    for kind in ("brick", "propeller", "rod"):
        assert Symmetry(KINDS[kind]).turn_apart(tipped, np.eye(4)) == pytest.approx(0.3)


@pytest.mark.parametrize("order", [0, 1, 2, 5])
def test_the_nearest_direction_is_as_far_off_as_the_nearest_view(order):
    rng = np.random.default_rng(order)
    symmetry = Symmetry.about_z(order).reframed(rigid(rotation_from_vector(rng.normal(0, 1, 3))))
    for direction, to in unit(rng.normal(0, 1, (20, 2, 3))):
        nearest = Viewpoint.from_direction(symmetry.nearest_direction(direction, to))
        start, end = map(Viewpoint.from_direction, (direction, to))
        assert symmetry.view_error(nearest, start) == pytest.approx(0, abs=1e-6)
        assert nearest.angle_to(end) == pytest.approx(symmetry.view_error(start, end), abs=1e-6)
