"""Depth makes a taught shape truer, and poor or wrong depth makes it no worse."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import trimesh
from teaching.true_masks import SPIRAL, circling, orbit_and_masks
from things import Sunny, bowl, brick, cup, mallet

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Box, transform
from vidrec_ros.synthetic import can, place
from vidrec_ros.synthetic.faults import POOR_DEPTH
from vidrec_ros.teaching.appearance.posed_views import posed_views
from vidrec_ros.teaching.depth.hollows import hollowed
from vidrec_ros.teaching.depth.separation import with_depth, without_neighbours
from vidrec_ros.teaching.masks.attached import attached_to
from vidrec_ros.teaching.shape.hull import Grid, widened
from vidrec_ros.teaching.shape.solid import hull_of, shape_of
from vidrec_ros.teaching.shape.trimming import trim
from vidrec_ros.teaching.work import Work


@cache
def recorded(thing):
    return orbit_and_masks(replace(circling(thing()), frames=16, depth=POOR_DEPTH))


def with_frames(masks, change):
    """`change` gives each silhouette's new frame."""

    def changed(one):
        return replace(one, crop=replace(one.crop, keyframe=replace(one.crop.keyframe, frame=change(one))))

    return replace(masks, silhouettes=list(map(changed, masks.silhouettes)))


def with_depths(masks, change):
    return with_frames(masks, lambda one: replace(one.crop.keyframe.frame, depth=change(one.crop.keyframe.frame)))


def rough_hull(masks):
    hull = hull_of(masks, Grid.over(widened(masks.bounds, 0.06), 48**3))
    return hollowed(trim(hull, masks.silhouettes, masks.table, cuts=0)[0], masks.silhouettes)


def test_a_cup_is_hollow_and_still_round():
    circled, masks = recorded(cup)
    mended = with_depth(masks, pytest.fail)
    hull, shape = shape_of(mended)
    assert hull.at(circled.centre + np.array([[0, 0, 0], [0, 0, 0.025]])).max() < 0
    assert shape.mesh.size == pytest.approx(cup().size, abs=0.003)
    assert trimesh.Trimesh(shape.mesh.vertices, shape.mesh.faces).is_volume
    assert [axis.order for axis in shape.symmetry.axes] == [0]
    assert shape.centre[:2] == pytest.approx(circled.centre[:2], abs=0.001)

    [view] = posed_views(circled.keyframes[-1:], hull, mended, Work())
    measured = circled.keyframes[-1].frame.depth
    column, row = circled.keyframes[-1].project(view.surface()[[16 * 32 + 16]])[0].round().astype(int)
    assert view.depth[16, 16] == pytest.approx(measured[row, column] / 1.01, abs=0.008)


@pytest.mark.parametrize("every", [1, 2])
def test_the_bias_and_the_table_are_measured_from_the_frames_that_have_depth(every):
    masks = with_depths(recorded(cup)[1], lambda frame: None if frame.index % every else frame.depth)
    mended = with_depth(replace(masks, table=masks.table + 0.005), pytest.fail)
    assert mended.depth_scale == pytest.approx(1 / 1.01, abs=0.004)
    assert mended.table == pytest.approx(masks.table, abs=0.0015)


def test_a_thin_dark_shaft_that_depth_misses_is_kept():
    masks = recorded(mallet)[1]
    carved = rough_hull(with_depth(masks, pytest.fail))
    assert carved.bounds == pytest.approx(masks.bounds, abs=0.003)
    shaft = masks.bounds.mean(0) + np.outer(np.linspace(-0.05, 0.03, 9), (1, 0, 0))
    assert carved.at(shaft).min() > 0


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.depth * 1.2,
        lambda frame: np.roll(frame.depth, 16, 1),
        lambda frame: np.full_like(frame.depth, 0.4),
        lambda frame: frame.depth if frame.index < 3 else None,
    ],
    ids=["wrong scale", "not aligned", "constant", "too few"],
)
def test_wrong_depth_is_not_used_and_a_warning_says_so(change):
    masks, warnings = with_depths(recorded(cup)[1], change), []
    assert with_depth(masks, warnings.append) is masks
    assert len(warnings) == 1
    assert "depth is not used" in warnings[0]


@pytest.mark.parametrize("change", [lambda frame: None, lambda frame: frame.depth * np.nan], ids=["none", "all holes"])
def test_without_readings_nothing_changes(change):
    masks = with_depths(recorded(cup)[1], change)
    assert with_depth(masks, pytest.fail) is masks


def test_a_shadow_that_is_in_every_mask_is_taken_out():
    clip = Sunny([place(bowl())], SPIRAL, 16, size=(480, 360), room=5, depth=POOR_DEPTH)
    masks = orbit_and_masks(clip, only=lambda frame, truths: truths[0].mask | clip.shadow(frame))[1]
    masks = replace(masks, bounds=widened(masks.bounds, 0.3))
    assert np.ptp(rough_hull(masks).bounds[:, 0]) > bowl().size[0] + 0.01
    size = np.ptp(rough_hull(with_depth(masks, pytest.fail)).bounds, axis=0)
    assert size[:2] == pytest.approx(bowl().size[:2], abs=0.004)


def test_what_stands_in_front_is_hidden_whatever_its_colour():
    circled, masks = recorded(cup)
    first = circled.keyframes[0]
    depth = first.frame.depth.copy()
    depth[:, :240] = 0.3
    behind = with_depths(masks, lambda frame: frame.depth if frame.index else depth)
    mended = with_depth(behind, pytest.fail)
    assert mended.silhouettes[0].hidden[:, :5].all()
    assert not mended.silhouettes[1].hidden.any()
    views = posed_views([one.crop.keyframe for one in mended.silhouettes[:2]], rough_hull(mended), mended, Work())
    assert [view.frame for view in views] == [1]


def test_a_part_in_the_tables_colour_shows_that_the_object_goes_on():
    alone = replace(circling(brick()), frames=16)
    whole = replace(alone, objects=[*alone.objects, place(brick(), 0, 0.08)], depth=POOR_DEPTH)
    masks = orbit_and_masks(alone)[1]
    grey = [replace(frame, image=np.full_like(frame.image, 128)) for frame, _ in whole]
    masks = with_frames(masks, lambda one: grey[one.crop.keyframe.frame.index])
    hull, without = rough_hull(masks), with_depths(masks, lambda frame: None)
    assert attached_to(hull, [one.crop.keyframe for one in masks.silhouettes], masks.table) is not None
    assert attached_to(hull, [one.crop.keyframe for one in without.silhouettes], masks.table) is None


@cache
def side_by_side():
    """Masks that hold a can and the brick 15 mm from it, with the circled point between the two."""
    alone = replace(circling(can()), frames=20, depth=POOR_DEPTH)
    clip = replace(alone, objects=[*alone.objects, place(brick(), 0, (can().size[1] + brick().size[1]) / 2 + 0.015)])
    circled, masks = orbit_and_masks(clip, only=lambda frame, truths: truths[0].mask | truths[1].mask, count=2)
    return circled, with_depth(masks, pytest.fail), [placed.pose[:3, 3] for placed in clip.objects]


def test_a_neighbour_in_the_masks_is_taken_out_and_is_no_lost_part():
    circled, masks, (middle, _) = side_by_side()
    hull, shape = shape_of(without_neighbours(masks, replace(circled, centre=middle)))
    assert shape.mesh.size == pytest.approx(can().size, abs=0.003)
    assert attached_to(hull, circled.keyframes, masks.table) is None


def test_a_box_says_which_of_two_neighbours_is_meant():
    circled, masks, (middle, other) = side_by_side()
    keyframe = circled.keyframes[-1]
    boxes = {keyframe: Box.square(keyframe.project(other[None])[0], 200)}
    _, shape = shape_of(without_neighbours(masks, replace(circled, centre=middle, boxes=boxes)))
    assert shape.mesh.size == pytest.approx(brick().size, abs=0.003)


def test_of_two_neighbours_that_are_circled_alike_none_is_guessed():
    circled, masks, middles = side_by_side()
    with pytest.raises(VidrecError, match="several objects stand side by side"):
        without_neighbours(masks, replace(circled, centre=np.mean(middles, 0)))


def test_what_a_link_joins_that_depth_misses_is_one_object():
    circled, masks = recorded(mallet)
    middle = circled.centre[0]

    def without_its_middle(one):
        frame, keyframe = one.crop.keyframe.frame, one.crop.keyframe
        pixels = np.argwhere(np.ones(frame.depth.shape))[:, ::-1]
        points = transform(keyframe.fixed_from_camera, frame.lens.rays(pixels) * frame.depth.reshape(-1, 1))
        missed = (np.abs(points[:, 0] - middle) < 0.015).reshape(frame.depth.shape)
        return replace(frame, depth=np.where(missed, np.float32("nan"), frame.depth))

    mended = with_depth(with_frames(masks, without_its_middle), pytest.fail)
    assert without_neighbours(mended, circled) is mended
