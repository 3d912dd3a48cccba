"""A look-alike, or an object that is turned over, may have the taught outline and most of its colours."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scenes import assert_safe, pairs, watch

from vidrec_ros import Recognizer, RecognizerSettings
from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import rigid, rotation_from_vector
from vidrec_ros.recognition.detection.search import Request, Search
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.refinement.recolouring import recoloured_share
from vidrec_ros.recognition.refinement.visibility import Shown
from vidrec_ros.recognition.tracks.misfits import Misfits
from vidrec_ros.synthetic import Clip, Placed, arc, can, place

ORANGE, BLUE, BLACK, TABLE = (20, 90, 230), (220, 60, 30), (30, 30, 30), (120, 125, 130)
LIME = (40, 230, 130)
BODY, TIP, OVER_TIP = np.s_[20:108, 40:88], np.s_[20:36, 40:88], np.s_[:36, 10:88]


def picture(*patches):
    image = np.full((128, 128, 3), TABLE, np.uint8)
    for where, colour in ((BODY, BLACK), (TIP, ORANGE), *patches):
        image[where] = colour
    return image


@pytest.mark.parametrize(
    ("patch", "share"),
    [
        ((TIP, BLUE), 16 / 88),
        ((TIP, (10, 45, 115)), 0),
        ((TIP, (250, 250, 250)), 0),
        ((OVER_TIP, BLUE), 0),
        ((np.s_[60:76, 50:70], BLUE), 0),
    ],
    ids=["another tip", "shade", "highlight", "hidden", "sticker"],
)
def test_only_a_part_that_has_changed_its_hue_is_recoloured(patch, share):
    mask = (picture() != TABLE).any(2).view(np.uint8)
    found = recoloured_share(picture(), picture(patch), mask, Shown(np.ones((32, 32)), 1, 0, 0))
    assert found == pytest.approx(share, abs=0.005)


def test_a_can_with_one_stripe_in_another_colour_is_not_graspable(model):
    [solid] = can().solids
    label, *others = solid.pictures
    label = label.copy()
    label[label[..., 1] > 2 * label[..., 2].astype(int)] = LIME  # its green stripes
    look_alike = replace(can(), solids=(replace(solid, pictures=[label] * 4 + others[3:]),))
    alone = Recognizer(model, RecognizerSettings(window=1))
    [same], [other] = (alone.process(Clip([place(it)], arc(30, 65), room=9).render(0)[0]) for it in (can(), look_alike))
    assert same.graspable
    assert "another colour" in other.why_not


def leaning(shape, degrees):
    tilt = rigid(rotation_from_vector([math.radians(degrees), 0, 0]))
    return Placed(shape, rigid(np.eye(3), (0, 0, 0.01)) @ place(shape).pose @ tilt)


@pytest.mark.parametrize(("azimuth", "degrees"), [(90, 15), (90, 20), (270, 15)])
def test_a_plain_object_that_leans_along_the_line_of_sight_is_not_graspable_as_if_upright(
    plain_mug_model, plain_mug, azimuth, degrees
):
    alone = Recognizer(plain_mug_model, RecognizerSettings(window=1))
    seen = watch(alone, Clip([leaning(plain_mug, degrees)], arc(azimuth, 60), 1, room=35))
    assert pairs(seen, "mug")
    assert_safe(seen)


def test_a_rough_fit_that_leans_may_be_the_shape_turned_over(plain_mug_model, plain_mug):
    gallery = Gallery.from_model(plain_mug_model, Network.from_model(plain_mug_model))
    frame, _ = Clip([leaning(plain_mug, 20)], arc(30, 60), room=35).render(0)
    [exact] = Search(gallery, alone=True).run(Request(frame)).found
    misfits, objections = Misfits(gallery, window=10), []
    for one in (exact, replace(exact, fit=replace(exact.fit, outline=exact.outline / 2)), exact):
        misfits.add(one)
        misfits.look_closely(one, frame)
        objections.append(misfits.objection(one, frame))
    assert ["turned over" in objection for objection in objections] == [False, True, True]
    assert not misfits.objection(replace(exact, standing=True), frame)


@pytest.mark.parametrize(("outline", "texture", "doubted"), [(0.85, 0.6, True), (1, 0.6, False), (0.85, 0.8, False)])
def test_a_reversible_shape_needs_its_outline_or_its_print_to_say_which_way_up_it_is(model, outline, texture, doubted):
    gallery = Gallery.from_model(model, Network.from_model(model))
    frame, _ = Clip([place(can())], arc(30, 65), room=9).render(0)
    [found] = Search(gallery, alone=True).run(Request(frame)).found
    outline *= gallery.typical_outline(found.label)
    texture *= gallery.typical_texture[found.label]
    found = replace(found, fit=replace(found.fit, outline=outline, texture=texture))
    misfits = Misfits(gallery, window=10)
    misfits.add(found)
    misfits.look_closely(found, frame)
    assert ("turned over" in misfits.objection(found, frame)) == doubted
