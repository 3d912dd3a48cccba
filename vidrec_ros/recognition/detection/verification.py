"""From a rough crop to an object's class and pose, and the evidence that it is there."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.recognition.detection.alternatives import ALTERNATIVE_SCORE, best_of
from vidrec_ros.recognition.detection.evidence import FUTILE, of_appearance
from vidrec_ros.recognition.detection.matching import Match, in_place, match
from vidrec_ros.recognition.detection.silhouettes import framed
from vidrec_ros.recognition.detection.viewpoints import choose, interpolated, peaks
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.virtual_camera import VirtualCamera

HOPELESS = (0.3, 0.44, 0.5)  # appearance below which each look gives up
UNMISTAKABLE = 0.9  # appearance above which no other class is compared
SETTLED = 0.12  # a move of the crop that is not worth another look
TAUGHT_MEMBER = 0.75  # the share of the typical texture, above which a category's member is one that was taught


def locate(
    gallery: Gallery, frame: Frame, virtual: VirtualCamera, *, insist: bool = False, turn: bool = False
) -> Match:
    """Move the crop onto whatever is most like a taught view. Unless it must `insist`, it gives up early."""
    labels: list[int] = []
    for floor in HOPELESS:
        found = match(gallery, frame, virtual, labels, turn, hinted=insist)
        if found.moved < SETTLED or (not insist and found.appearance < floor):
            break
        virtual, turn = found.virtual, turn or gallery.is_exact(found.label)
        labels = [found.label] if found.appearance > UNMISTAKABLE else []
    return found


def verify(gallery: Gallery, frame: Frame, found: Match, hint: VirtualCamera | None = None) -> PoseHypothesis:
    label, templates = found.label, found.templates

    def as_view(number: int) -> PoseHypothesis:
        view = templates.views[number]
        return PoseHypothesis(label, view, view.pose_in(found.virtual), found.appearance, 2 * FUTILE)

    if hint is None and found.appearance < HOPELESS[-1]:
        return as_view(found.best)
    if gallery.is_solid(label):
        views = peaks(templates, found.scores, ALTERNATIVE_SCORE, gallery.classes[label].symmetry)
        best = best_of(gallery, frame, map(as_view, views))
        if gallery.is_exact(label) or best.texture > TAUGHT_MEMBER * gallery.typical_texture[label]:
            return best
    return _by_appearance(gallery, frame, found, hint)


def look_again(gallery: Gallery, frame: Frame, old: PoseHypothesis) -> PoseHypothesis:
    """Find it afresh, near where it is expected."""
    found = match(gallery, frame, old.virtual, [old.label], turn=gallery.is_solid(old.label))
    return verify(gallery, frame, found) if old.fit else _by_appearance(gallery, frame, found, None, old)


def reconsider(gallery: Gallery, frame: Frame, doubtful: PoseHypothesis) -> PoseHypothesis:
    """Weigh a pose against its alternatives and near_symmetries once more."""
    return best_of(gallery, frame, (replace(doubtful, pose=pose) for pose in (doubtful.pose, *doubtful.alternatives)))


def _by_appearance(
    gallery: Gallery, frame: Frame, found: Match, hint: VirtualCamera | None, old: PoseHypothesis | None = None
) -> PoseHypothesis:
    """For a class without a shape, or a new member of a category."""
    label, templates, taught, looks = found.label, found.templates, gallery.classes[found.label], [found]
    if taught.instances > 1 and (hint or found.appearance > HOPELESS[1]):
        own_frame = framed(frame, found.virtual, templates.views[found.best].mask)
        looks = [in_place(gallery, frame, virtual, label) for virtual in (own_frame or found.virtual, hint) if virtual]
    support = templates.support(np.max([look.scores for look in looks], 0))
    views, lead = choose(templates, support, taught.symmetry, old)
    pose, *alternatives = (interpolated(looks[0], support, view) for view in views)
    view = templates.views[templates.nearest(pose, templates.views[looks[0].best].recording)]
    clearest = max([found, *looks], key=lambda look: look.appearance)
    evidence = of_appearance(frame, clearest, one_object=taught.instances == 1)
    return PoseHypothesis(label, view, pose, clearest.appearance, evidence, alternatives=tuple(alternatives), lead=lead)
