"""A shape that is wrong is never called good."""

from dataclasses import replace

import numpy as np
import pytest
from teaching.true_masks import circling, orbit_and_masks
from things import brick, mallet, signpost

from vidrec_ros import VidrecError
from vidrec_ros.geometry import Box, about_z, transform
from vidrec_ros.synthetic import Placed, mug, orbit, place
from vidrec_ros.synthetic.solids import Shape
from vidrec_ros.teaching.masks.attached import attached_to
from vidrec_ros.teaching.masks.growing import Candidate
from vidrec_ros.teaching.masks.relations import are_aloft_together, touch
from vidrec_ros.teaching.shape.hull import Grid
from vidrec_ros.teaching.shape.solid import hull_of, shape_of
from vidrec_ros.teaching.verdict import doubts_about


def doubts(circled, masks):
    return " ".join(doubts_about(shape_of(masks)[0], masks, circled))


def test_true_masks_leave_no_doubt():
    assert doubts(*orbit_and_masks(circling(mug()))) == ""


def test_an_object_that_moved_misses_its_views():
    clip = circling(mallet())
    circled, masks = orbit_and_masks(clip)
    turning = Placed(mallet(), lambda progress: place(mallet()).pose @ about_z(0.25 * progress))
    moved = [replace(frame, image=truths[0].mask * np.uint8(255)) for frame, truths in replace(clip, objects=[turning])]
    silhouettes = [
        replace(one, mask=one.crop.virtual.crop(frame, len(one.mask)) > 127)
        for one, frame in zip(masks.silhouettes, moved, strict=True)
    ]
    assert "misses held-out views" in doubts(circled, replace(masks, silhouettes=silhouettes))


def test_a_patch_of_table_in_every_mask_is_noticed():
    circled, masks = orbit_and_masks(circling(brick()))
    low, high = masks.bounds
    patch = np.random.default_rng(0).uniform([high[0], low[1], low[2]], [high[0] + 0.04, high[1], low[2]], (40000, 3))
    silhouettes = [replace(one, mask=one.mask | one.crop.covered(patch, len(one.mask))) for one in masks.silhouettes]
    wider = masks.bounds + np.array([[0, 0, 0], [0.04, 0, 0]])
    assert "part of the table" in doubts(circled, replace(masks, silhouettes=silhouettes, bounds=wider))


def test_a_part_that_fills_little_of_the_users_box_is_doubtful():
    head = Shape("head", mallet().solids[:1], mallet().size)
    circled, masks = orbit_and_masks(circling(head))
    whole = circling(mallet()).render(2)[1][0].box
    assert "may lack a part" in doubts(replace(circled, boxes={circled.keyframes[2]: Box(*whole)}), masks)


def test_an_object_that_leaves_the_image_is_doubtful():
    clip = replace(circling(mallet(), path=orbit(2.9, (60, 10), 0.3)), size=(140, 140))
    clip = replace(clip, camera=replace(clip.intrinsics, matrix=np.array([[330, 0, 70], [0, 330, 70], [0, 0, 1.0]])))
    assert "record it from further away" in doubts(*orbit_and_masks(clip))


def test_masks_that_share_nothing_are_refused():
    circled, masks = orbit_and_masks(circling(mug()))
    hull = shape_of(masks)[0]
    shifted = [replace(one, mask=np.roll(one.mask, 110, 1)) for one in masks.silhouettes]
    with pytest.raises(VidrecError, match="do not agree"):
        doubts_about(hull, replace(masks, silhouettes=shifted), circled)


@pytest.mark.parametrize("kept", [slice(2), slice(1, 3)], ids=["no grip", "no head"])
def test_a_piece_that_the_rest_is_attached_to_is_doubtful_whatever_the_segmenter_says(kept):
    whole = circling(mallet(), 125)
    piece = replace(whole.objects[0], shape=replace(mallet(), solids=mallet().solids[kept]))
    masks = orbit_and_masks(replace(whole, objects=[piece]))[1]
    assert "ends in the middle of something" in doubts(orbit_and_masks(whole)[0], masks)


def test_a_piece_that_the_rest_holds_above_the_table_is_doubtful():
    whole = circling(signpost())
    circled, masks = orbit_and_masks(whole)
    arm = replace(whole.objects[0], shape=replace(signpost(), solids=signpost().solids[1:2]))
    aloft = replace(orbit_and_masks(replace(whole, objects=[arm]))[1], table=None)
    assert "ends in the middle of something" in doubts(circled, aloft)
    assert doubts(circled, replace(masks, table=None)) == ""


def test_pieces_that_touch_high_above_the_table_are_one_candidate():
    clip = circling(signpost())
    keyframes, [placed] = orbit_and_masks(clip)[0].keyframes, clip.objects
    corners = (transform(placed.pose, solid.hull.corners) for solid in placed.shape.solids)
    rng = np.random.default_rng(0)
    post, left, right = (Candidate([], rng.uniform(one.min(0), one.max(0), (4000, 3)), 1.0) for one in corners)
    assert are_aloft_together(left, right, keyframes)
    assert touch(post, left)
    assert not are_aloft_together(post, left, keyframes)


def test_a_neighbour_that_does_not_touch_is_no_lost_part():
    alone = circling(mug())
    beside = replace(alone, objects=[*alone.objects, place(brick(), 0, 0.13)])
    assert doubts(orbit_and_masks(beside)[0], orbit_and_masks(alone)[1]) == ""


@pytest.mark.parametrize("room", [2, 7, 9])
def test_marks_on_the_table_are_no_lost_part(room):
    circled, masks = orbit_and_masks(replace(circling(mug()), room=room, size=(320, 240)))
    assert attached_to(hull_of(masks, Grid.over(masks.bounds, 40**3)), circled.keyframes, masks.table) is None
