"""From a rough crop to an object's class and pose, and the evidence that it is there."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vidrec_ros.features.colours import is_grey
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import UP
from vidrec_ros.recognition.detection.alternatives import CLEAR_LEAD, best_of, starts_of
from vidrec_ros.recognition.detection.fitting import STANDING, tilt_of, weighed_as
from vidrec_ros.recognition.detection.matching import Look, Match, in_place, likely, match, match_look
from vidrec_ros.recognition.detection.rolls import at_any_roll
from vidrec_ros.recognition.detection.silhouettes import framed
from vidrec_ros.recognition.detection.viewpoints import choose, interpolated
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.refinement.optimiser import Fit, surface_of
from vidrec_ros.virtual_camera import VirtualCamera

HOPELESS = (0.42, 0.5, 0.52)  # appearance below which each look gives up
UNMISTAKABLE = 0.9  # appearance above which no other class is compared
ALIKE = 0.8  # the share of the best class's appearance, from which another is fitted too
SETTLED, NEAR = 0.1, 0.2  # a move of the crop that is not worth another look; the same where refinement follows
LEANING = math.radians(25)  # a tilt that no drift reaches
TAUGHT_MEMBER = 0.75  # the share of the typical texture, above which a category's member is one that was taught


def locate(
    gallery: Gallery,
    frame: Frame,
    virtual: VirtualCamera,
    labels: Sequence[int] = (),
    *,
    insist: bool = False,
    turn: bool = False,
) -> Match:
    """Move the crop onto whatever is most like a taught view. Unless it must `insist`, it gives up early."""
    for floor in HOPELESS:
        found = match(gallery, frame, virtual, labels, turn)
        settled = found.look.distance_to(found.virtual) < (NEAR if gallery.is_exact(found.label) else SETTLED)
        if settled or (not insist and found.appearance < floor):
            break
        virtual = found.virtual
        labels = [found.label] if found.appearance > UNMISTAKABLE else labels
    return found


def verify(
    gallery: Gallery,
    frame: Frame,
    found: Match,
    hint: VirtualCamera | None = None,
    expected: PoseHypothesis | None = None,
) -> PoseHypothesis:
    """The best pose of the matched class, or of another that turns out better."""
    return _against_other_classes(gallery, frame, _within_class(gallery, frame, found, hint, expected))


def _against_other_classes(gallery: Gallery, frame: Frame, best: PoseHypothesis) -> PoseHypothesis:
    if not best.accepted or best.tokens is None or len(gallery.classes) == 1:
        return best
    others = [label for label in likely(gallery, best.tokens) if label != best.label]
    found = match_look(gallery, Look(best.virtual, best.tokens), others)
    if found.appearance < ALIKE * best.appearance:
        return best
    other = _within_class(gallery, frame, found)
    if not other.accepted or other.box(frame).iou(best.box(frame)) < 0.5:
        return best
    lead = best.evidence - other.evidence if best.fit and other.fit else best.presence - other.presence
    winner, loser = (best, other) if lead > -CLEAR_LEAD else (other, best)
    behind = lead if winner is best else -lead
    beaten = (rival._replace(behind=rival.behind + behind) for rival in (loser.entry, *loser.rivals))
    return replace(winner, rivals=(*winner.rivals, *beaten))


def _within_class(
    gallery: Gallery,
    frame: Frame,
    found: Match,
    hint: VirtualCamera | None = None,
    expected: PoseHypothesis | None = None,
) -> PoseHypothesis:
    label = found.label
    if hint is None and found.appearance < HOPELESS[-1]:
        view = found.templates.views[found.best]
        return PoseHypothesis(label, view, view.pose_in(found.virtual), found.appearance)
    if gallery.is_solid(label):
        starts = starts_of(gallery, found)
        best = best_of(gallery, frame, found.look, [expected, *starts] if expected else starts)
        best = at_any_roll(gallery, frame, found.virtual, best)
        if gallery.is_exact(label) or best.texture > TAUGHT_MEMBER * gallery.typical_texture[label]:
            return best
    return _by_appearance(gallery, frame, found, hint)


def look_again(gallery: Gallery, frame: Frame, old: PoseHypothesis) -> PoseHypothesis:
    """Find it afresh, near where it is expected. The old pose competes with the new ones."""
    found = _match_near(gallery, frame, old)
    if old.fit is None:
        return _by_appearance(gallery, frame, found, None, old)
    return verify(gallery, frame, found, expected=replace(old, promise=1.0))


def _match_near(gallery: Gallery, frame: Frame, old: PoseHypothesis) -> Match:
    """A new member that seems to lean is also tried upright. Its roll may only make up for a viewpoint that lags."""
    is_solid = gallery.is_solid(old.label)
    found = match(gallery, frame, old.virtual, [old.label], turn=is_solid)
    if old.fit or not is_solid or frame.up is None or not STANDING < tilt_of(frame, old.pose, UP) < LEANING:
        return found
    upright = match(gallery, frame, VirtualCamera.toward(old.virtual.ray, old.virtual.spread, frame.up), [old.label])
    return max(found, upright, key=lambda one: one.appearance)


def reconsider(gallery: Gallery, frame: Frame, doubtful: PoseHypothesis) -> PoseHypothesis:
    """Weigh a pose against its alternatives, its near-symmetries and the other classes once more."""
    if doubtful.fit is None:
        return _against_other_classes(gallery, frame, look_again(gallery, frame, doubtful))
    starts = (replace(doubtful, pose=pose, promise=1.0) for pose in (doubtful.pose, *doubtful.alternatives))
    best = best_of(gallery, frame, Look.at(gallery, frame, doubtful.virtual), starts)
    return _against_other_classes(gallery, frame, best)


def _by_appearance(
    gallery: Gallery, frame: Frame, found: Match, hint: VirtualCamera | None, old: PoseHypothesis | None = None
) -> PoseHypothesis:
    """For a class without a shape, or a new member of a category."""
    label, templates, taught, looks = found.label, found.templates, gallery.classes[found.label], [found]
    if taught.instances > 1 and (hint or found.appearance > HOPELESS[1]):
        own_frame = framed(frame, found.virtual, templates.views[found.best].mask)
        looks = [in_place(gallery, frame, virtual, label) for virtual in (own_frame, found.virtual, hint) if virtual]
    elif old is None and templates.have_angles and found.appearance > HOPELESS[1]:
        # The pixels frame it more exactly than the tokens do, and a crop that is a little off looks like another view.
        aligned = templates.views[found.best].virtual_at(_aligned(frame, found).pose)
        looks.insert(0, in_place(gallery, frame, aligned, label))
    support = templates.support(np.max([look.scores for look in looks], 0))
    views, lead = choose(templates, support, taught.symmetry, old)
    pose, *alternatives = (interpolated(looks[0], support, view) for view in views)
    view = templates.views[templates.nearest(pose, templates.views[looks[0].best].recording)]
    clearest = max([found, *looks], key=lambda look: look.appearance)
    hypothesis = PoseHypothesis(label, view, pose, clearest.appearance, alternatives=tuple(alternatives), lead=lead)
    return _compared(gallery, frame, hypothesis, clearest)


def _aligned(frame: Frame, found: Match) -> Fit:
    """The best view's pixels, fitted to the image."""
    view = found.templates.views[found.best]
    surface, pose = surface_of(view, is_grey(frame.image)), view.pose_in(found.virtual)
    for wide in (True, True, False):
        pose = (fit := surface.step(frame, pose, wide)).pose
    return fit


def _compared(gallery: Gallery, frame: Frame, hypothesis: PoseHypothesis, found: Match) -> PoseHypothesis:
    """Tokens alone take stripes for a car and an apple for a tomato, so the pixels are compared too."""
    fit = _aligned(frame, found)
    blandness = found.templates.blandness(found.tokens, found.best)
    hypothesis = replace(hypothesis, blandness=blandness, tokens=found.look.through(hypothesis.virtual))
    is_category = gallery.classes[found.label].instances > 1
    return weighed_as("member" if is_category else "flat", fit, gallery, frame, hypothesis)
