"""Outlining all round, with a stand-in for the segmenter that makes one known mistake."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from teaching.true_masks import SPIRAL, orbit_and_masks
from things import painted

from vidrec_ros.geometry import transform
from vidrec_ros.synthetic import Clip, place
from vidrec_ros.synthetic.shapes import SQUARE, X
from vidrec_ros.synthetic.solids import Shape, prism
from vidrec_ros.teaching.crops import places_of
from vidrec_ros.teaching.masks.growing import Candidate
from vidrec_ros.teaching.masks.prompted import outline_all_round
from vidrec_ros.teaching.masks.segmenter import Reading
from vidrec_ros.teaching.shape.solid import shape_of
from vidrec_ros.teaching.verdict import doubts_about
from vidrec_ros.teaching.work import Work

BLUE, GREEN, RED = (200, 0, 0), (0, 200, 0), (0, 0, 200)
RED_END, BLUE_END = prism(SQUARE * 0.02, X, 0, 0.05), prism(SQUARE * 0.02, X, 0.05, 0.14)
BAR = Shape.centred("bar", painted(RED_END, RED), painted(BLUE_END, BLUE))


class OnBlack(Clip):
    def render(self, index):
        frame, truths = super().render(index)
        return replace(frame, image=frame.image * truths[0].mask[..., None]), truths


class ByColour:
    """Whatever the prompt, it offers one reading for each of these sets of colours."""

    def __init__(self, *meanings):
        self.meanings = meanings

    def encode(self, image):
        return cv2.resize(image, None, fx=0.25, fy=0.25, interpolation=cv2.INTER_AREA)

    def readings(self, image, box=None, points=None):
        masks = [image[..., np.argmax(colours, 1)].max(2) > 50 for colours in self.meanings]
        return [Reading(np.where(mask, 9, -9).astype(np.float32), 1.0) for mask in masks]


class WithinTheBox(ByColour):
    """It takes the blue end for the object, unless the prompt's box holds most of the red end too."""

    def readings(self, image, box=None, points=None):
        is_whole = box.contains(places_of(image[..., 2] > 50)).mean() > 0.7
        return ByColour([RED, BLUE] if is_whole else [BLUE]).readings(image)


@pytest.fixture(scope="module")
def bar():
    return orbit_and_masks(OnBlack([place(BAR)], SPIRAL, 12, size=(320, 240)))


def candidate_of(solids, masks):
    corners = transform(place(BAR).pose, np.vstack([solid.hull.corners for solid in solids]))
    points = np.random.default_rng(0).uniform(corners.min(0), corners.max(0), (8000, 3))
    return Candidate(masks.silhouettes, points, 1.0)


def outlined(candidate, circled, segmenter):
    masks = outline_all_round(candidate, circled, segmenter, Work())
    hull, shape = shape_of(masks)
    return shape.mesh.size, doubts_about(hull, masks, circled)


def test_a_part_that_the_first_crops_cut_off_is_found_in_wider_ones(bar):
    circled, masks = bar
    size, doubts = outlined(candidate_of(BAR.solids[:1], masks), circled, ByColour([RED, BLUE]))
    assert size[0] == pytest.approx(BAR.size[0], rel=0.05)  # the first crops give two thirds of it
    assert not doubts


def test_a_part_that_every_prompt_has_left_out_is_found_by_its_colours(bar):
    circled, masks = bar
    blue_ends = [replace(one, mask=one.mask & (one.crop.image[..., 0] > 50)) for one in masks.silhouettes]
    candidate = candidate_of(BAR.solids[1:], replace(masks, silhouettes=blue_ends))
    size, doubts = outlined(candidate, circled, WithinTheBox())
    assert size[0] == pytest.approx(BAR.size[0], rel=0.05)
    assert not doubts


def test_a_piece_of_something_that_goes_on_is_doubtful(bar):
    circled, masks = bar
    size, doubts = outlined(candidate_of(BAR.solids[:1], masks), circled, ByColour([RED], [RED, BLUE]))
    assert size[0] < 0.6 * BAR.size[0]
    assert "ends in the middle of something" in " ".join(doubts)


def test_a_view_that_shows_mostly_something_else_is_dropped(bar):
    circled, masks = bar
    keyframes = list(circled.keyframes)
    covered = keyframes[3].frame
    keyframes[3] = replace(keyframes[3], frame=replace(covered, image=np.full_like(covered.image, GREEN)))
    circled = replace(circled, keyframes=keyframes)
    found = outline_all_round(candidate_of(BAR.solids, masks), circled, ByColour([RED, GREEN, BLUE]), Work())
    dropped = [one for one in found.silhouettes if not one.mask.any()]
    assert [one.crop.keyframe for one in dropped] == [keyframes[3]]
    assert dropped[0].hidden.all()


def test_a_patch_of_the_table_blends_in_and_an_object_does_not():
    masks = orbit_and_masks(Clip([place(BAR)], SPIRAL, 4))[1]
    beside = [replace(one, mask=np.roll(one.mask, 70, 0) & ~one.mask) for one in masks.silhouettes]
    assert not candidate_of(BAR.solids, masks).blends_in
    assert candidate_of(BAR.solids, replace(masks, silhouettes=beside)).blends_in
