"""Turns that leave a shape in place, and what it takes to rule them out."""

import math
from dataclasses import replace

import pytest

from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import turn_between
from vidrec_ros.recognition.detection.fitting import refined
from vidrec_ros.recognition.detection.silhouettes import covering
from vidrec_ros.recognition.detection.turns import unjudged_turns
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.synthetic import Clip, arc, place


def gallery_of(model):
    return Gallery.from_model(model, Network.from_model(model))


def fitted(gallery, name, frame, pose):
    label = [taught.name for taught in gallery.classes].index(name)
    templates = gallery.templates(label)
    return refined(gallery, frame, PoseHypothesis(label, templates.views[templates.nearest(pose)], pose, 1.0), True)


@pytest.mark.parametrize(("name", "turns"), [("carton", [180]), ("mug", [])])
def test_a_turn_onto_a_sparsely_taught_side_stays_an_alternative_until_the_print_vouches(model, name, turns):
    [taught] = (taught for taught in model.classes if taught.name == name)
    last = max(taught.views, key=lambda view: view.frame)  # the spiral ends here, so no view lies opposite
    gallery = gallery_of(model)
    clear = fitted(gallery, name, last.as_frame(), last.pose)
    assert unjudged_turns(gallery, clear) == []
    faded = replace(clear, fit=replace(clear.fit, texture=0.4))
    assert [round(math.degrees(turn_between(it.pose, clear.pose))) for it in unjudged_turns(gallery, faded)] == turns


@pytest.mark.parametrize("azimuth", [100, 265])
def test_a_handle_in_plain_sight_speaks_against_the_pose_that_hides_it(plain_mug_model, plain_mug, azimuth):
    gallery = gallery_of(plain_mug_model)
    frame, [truth] = Clip([place(plain_mug)], arc(azimuth, 65), room=35).render(0)
    behind = Clip([place(plain_mug)], arc(180, 65)).render(0)[1][0]
    hiding, right = (fitted(gallery, "mug", frame, one.pose) for one in (behind, truth))
    assert covering(frame, [hiding, right])[1] > 1
