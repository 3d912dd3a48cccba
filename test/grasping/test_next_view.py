import math
from dataclasses import replace

import numpy as np
import pytest
import trimesh
from grasping.solids import CAMERA, FRAME, box, depth_of, planner_of, standing, taught

from vidrec_ros.geometry import about_z, invert, transform, unit


def marked(name, side):
    """A grey cube with a red mark on the side toward which y has this sign."""
    known = taught(name, trimesh.creation.box((0.08, 0.08, 0.08)).subdivide_to_size(0.01))
    x, y, z = known.mesh.vertices.T
    known.mesh.colours[(side * y > 0.039) & (np.abs(x) < 0.03) & (np.abs(z) < 0.03)] = (0, 0, 255)
    return known


def directions(planner, found, *others):
    """From the object to each view, in the fixed frame."""
    views = planner.next_views(found, FRAME, [found, *others])
    for view in views:
        assert transform(invert(view), found.pose[:3, 3])[:2] == pytest.approx((0, 0), abs=1e-6)
    return np.array([-(CAMERA @ view)[:3, 2] for view in views])


@pytest.mark.parametrize("side", [-1, 1])
def test_the_camera_is_sent_to_the_side_that_tells_two_classes_apart(side):
    cube, plain = marked("cube", side), marked("plain", 0)
    found = standing(cube)
    best = directions(planner_of(cube, plain), replace(found, rivals=(("plain", found.pose),)))[0]
    assert side * best[1] > 0.7


@pytest.mark.parametrize("side", [-1, 1])
def test_of_two_sides_that_tell_poses_apart_it_takes_the_one_that_is_not_hidden(side):
    cube, wall = marked("cube", 1), box("wall", (0.3, 0.02, 0.25))
    found = standing(cube)
    found = replace(found, rivals=(("cube", found.pose @ about_z(math.pi)),))
    assert side * directions(planner_of(cube, wall), found, standing(wall, y=-0.07 * side, track_id=1))[0, 1] > 0.7


def test_an_uncertain_distance_is_looked_at_from_aside_and_nearer_and_all_views_are_apart():
    known = box(sides=(0.06, 0.06, 0.06))
    planner, found = planner_of(known), standing(known, covariance=np.diag([1e-6, 1e-6, 4e-4, 0, 0, 0]))
    ways, present = directions(planner, found), unit(CAMERA[:3, 3])
    assert abs(ways[0] @ present) < 0.4
    assert (np.triu(ways @ ways.T, 1) < math.cos(math.radians(24))).all()
    assert len(ways) == 6
    assert ways[:, 2].min() > 0.49
    assert 0.25 < math.dist(planner.next_views(found, FRAME)[0][:3, 3], found.pose[:3, 3]) < 0.4
    assert planner.next_views(replace(found, pose=None), FRAME) == []
    assert planner.next_views(replace(found, doubtful_class=True), FRAME) == []


def test_views_keep_their_distance_from_a_tall_neighbour():
    known, tower = box(sides=(0.06, 0.06, 0.06)), box("tower", (0.04, 0.04, 0.2))
    planner, found = planner_of(known, tower), standing(known)

    corners = (0.05, -0.02, 0), (0.09, 0.02, 0.2)

    def least_room(frame, *others):
        places = np.array([(CAMERA @ view)[:3, 3] for view in planner.next_views(found, frame, [found, *others])])
        return np.linalg.norm(places - places.clip(*corners), axis=1).min()

    assert least_room(FRAME) < 0.2
    assert least_room(FRAME, standing(tower, x=0.07, track_id=1)) > 0.245
    assert least_room(depth_of(corners)) > 0.24
