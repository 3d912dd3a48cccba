"""Symmetry is found about the true axes, and nowhere else."""

import math
from dataclasses import replace

import numpy as np
import pytest
from teaching.true_masks import circling, orbit_and_masks
from things import brick, column, cube, plain, roll

from vidrec_ros.geometry import UP, about_z, transform
from vidrec_ros.synthetic import can, carton, mug
from vidrec_ros.teaching.shape.solid import shape_of


def symmetry_of(shape, heading_deg=0):
    return shape_of(orbit_and_masks(circling(shape, heading_deg))[1])[1].symmetry


@pytest.mark.parametrize(
    ("shape", "orders"),
    [
        (brick(), [2, 2, 2]),
        (cube(), [2] * 6 + [3] * 4 + [4] * 3),
        (can(), [0]),
        (plain(replace(mug(), solids=mug().solids[:1])), [0]),
        (plain(mug()), []),
        (carton(), []),
    ],
    ids=["brick", "cube", "striped can", "hollow cup", "plain mug", "printed carton"],
)
def test_shape_and_print_both_decide(shape, orders):
    assert sorted(axis.order for axis in symmetry_of(shape, 30).axes) == orders


@pytest.mark.parametrize("corners", [3, 5])
def test_a_prism_turns_about_its_own_axis_and_end_over_end(corners):
    shape = column(corners)
    symmetry = symmetry_of(shape, 20)
    middle = transform(circling(shape, 20).objects[0].pose, shape.solids[0].hull.corners.mean(0))
    assert symmetry.centre == pytest.approx(middle, abs=0.001)
    assert symmetry.axes[0] == (tuple(UP), corners)
    assert [(axis.order, round(axis.direction[2], 6)) for axis in symmetry.axes[1:]] == [(2, 0)] * corners


def test_a_lying_cylinder_is_round_about_a_level_axis():
    along, across = symmetry_of(roll(), 50).axes
    assert (along.order, across.order) == (0, 2)
    assert abs(np.dot(along.direction, about_z(math.radians(50))[:3, 0])) > math.cos(math.radians(2))
