import itertools
import math

import cv2
import numpy as np
import pytest

from vidrec_ros.geometry import Box, Camera, invert, transform
from vidrec_ros.synthetic import Clip, Placed, arc, can, car, carton, lens, mug, place
from vidrec_ros.synthetic.faults import DepthSensor

SIZE = (320, 240)
BARREL = lens(SIZE, (-0.25, 0.08, 0.002, -0.001, 0))
FISHEYE = Camera(BARREL.matrix, np.array([0.05, -0.01, 0, 0]), fisheye=True)


def still(objects, path, **options):
    return Clip(objects, path, **options).render(0)


@pytest.mark.parametrize("camera", [lens(SIZE), BARREL, FISHEYE])
def test_the_box_is_where_the_true_pose_projects_the_corners(camera):
    _, (truth,) = still([place(carton(), 0.03, 0.09, 20)], arc(15, 55, roll_deg=30), camera=camera)
    corners = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * truth.size
    assert truth.box == pytest.approx(Box.around(camera.project(transform(truth.pose, corners))), abs=2)


def test_the_viewpoint_is_in_the_objects_frame():
    placed = place(car(), heading_deg=70)
    _, (truth,) = still([placed], arc(100, 40, centre=placed.pose[:3, 3]))
    assert np.degrees(truth.viewpoint) == pytest.approx((30, 40))


@pytest.mark.parametrize("make", [can, car, carton, mug])
def test_the_origin_is_the_centre_of_the_outline(make):
    placed = place(make(3))
    camera = lens(SIZE, focal=20_000)
    for azimuth, across in [(0, 1), (90, 0)]:
        _, (truth,) = still([placed], arc(azimuth, 90, 20, centre=placed.pose[:3, 3]), camera=camera)
        assert truth.box.centre - 0.5 == pytest.approx(camera.matrix[:2, 2], abs=1)
        assert truth.box[2:] == pytest.approx(truth.size[[across, 2]] * 1000, abs=1.5)


def test_one_sees_through_a_mugs_handle():
    _, (truth,) = still([place(mug())], arc(90, 88, 0.25))
    assert cv2.connectedComponents((~truth.mask).view(np.uint8), connectivity=4)[0] - 1 == 2


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_object_hides_the_farther(order):
    near, far, path = place(can(), 0.1), place(carton(), -0.05), arc(10, 80)
    alone = [still([placed], path)[1][0].mask for placed in (near, far)]
    together = [truth.mask for truth in still([near, far][::order], path)[1]][::order]
    assert (alone[0] & alone[1]).any()
    assert np.array_equal(together[0], alone[0])
    assert np.array_equal(together[1], alone[1] & ~alone[0])


def test_the_tables_pattern_stays_where_it_is():
    (first, _), (second, _) = Clip([], lambda moved: arc(0, 40, centre=(0.5, 0.02 * moved, 0))(0), frames=2)
    before = cv2.goodFeaturesToTrack(first.grey[40:-40, 40:-40], 40, 0.05, 8)[:, 0] + 40
    after = cv2.calcOpticalFlowPyrLK(first.grey, second.grey, before, None)[0]
    eye, rays = first.fixed_from_camera[:3, 3], first.camera.rays(before) @ first.fixed_from_camera[:3, :3].T
    expected = second.camera.project(transform(invert(second.fixed_from_camera), eye - rays * eye[2] / rays[:, 2:]))
    assert np.median(np.linalg.norm(after - expected, axis=1)) < 0.2


def test_an_object_that_is_away_or_behind_the_camera_has_no_truth():
    leaving = Placed(mug(), lambda progress: place(mug()).pose if progress < 0.5 else None)
    clip = Clip([leaving, place(can(), x=0.6)], arc(0, 85), frames=2)
    assert [[truth.class_name for truth in truths] for _, truths in clip] == [["mug"], []]


def test_a_turned_can_looks_the_same_and_a_turned_carton_does_not():
    def change(shape):
        images = [still([place(shape, heading_deg=heading)], arc(0))[0].image for heading in (0, 180 + math.e)]
        return np.count_nonzero(cv2.absdiff(*images).max(2) > 40)

    assert change(can()) < 50 < 2000 < change(carton())


def test_seeds_repeat_and_differ():
    first, again, other = (still([place(car(seed))], arc(40), room=seed)[0].image for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert cv2.absdiff(first, other).mean() > 10
    assert not np.allclose(car(1).size, car(2).size, atol=0.002)


def test_depth_lies_on_the_table_and_on_the_object():
    frame, [truth] = Clip([place(carton())], arc(0, 1), depth=DepthSensor(noise=0)).render(0)
    pixels = np.argwhere(np.isfinite(frame.depth))
    points = frame.lens.rays(pixels[:, ::-1].astype(float)) * frame.depth[tuple(pixels.T)][:, None]
    heights = transform(frame.fixed_from_camera, points)[:, 2]
    on_object = truth.mask[tuple(pixels.T)]
    assert np.abs(heights[~on_object]).max() < 0.001
    assert np.median(heights[on_object]) == pytest.approx(carton().size[2], abs=0.001)
