"""From a rough crop to an object's pose, and the evidence that it is there."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box, Pose, Viewpoint, rigid, rotation_from_vector, transform, unit
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.gaze import Gaze
from vidrec_ros.recognition.matching import Match, in_place, match
from vidrec_ros.recognition.outline import framed
from vidrec_ros.recognition.refinement import Fit, settle
from vidrec_ros.recognition.symmetry import turn_apart
from vidrec_ros.recognition.views import View

HOPELESS = (0.33, 0.48, 0.52)  # shares of the typical appearance below which each look gives up
SETTLED = 0.12  # a move of the crop that is not worth another look
DISTINCT = math.radians(25)  # between poses that are rivals
RIVAL_SCORE, RIVAL_SUPPORT = 0.85, 0.8  # shares of the best, above which another view is a rival
CLEAR_LEAD = 1.5  # in evidence, over a rival
UNTAUGHT = math.radians(30)  # from the nearest taught view


@dataclass(frozen=True, eq=False)
class Sighting:
    """What one frame says of one object."""

    label: int
    view: View  # the nearest
    pose: Pose  # camera_from_object, for an object of the taught size
    evidence: float  # log odds that class and viewpoint are right
    appearance: float  # as a share of the class's typical
    fit: Fit | None = None  # where the pose was refined against the view's geometry
    rivals: tuple[Pose, ...] = ()  # other poses that fit about as well

    @property
    def accepted(self) -> bool:
        return self.evidence > 0

    def doubted(self, evidence: float) -> Sighting:
        return replace(self, evidence=self.evidence - evidence)

    def carried(self, motion: Pose) -> Sighting:
        return replace(self, pose=motion @ self.pose, rivals=tuple(motion @ rival for rival in self.rivals))

    def outline(self, frame: Frame) -> Array:
        return frame.lens.project(transform(self.pose, self.view.rim)) + 0.5

    def box(self, frame: Frame) -> Box:
        return Box.around(self.outline(frame))

    def is_within(self, frame: Frame) -> bool:
        """Whether enough of it is in the image to be measured."""
        box = self.box(frame)
        in_front = self.pose[2, 3] > 0.5 * self.view.radius
        return bool(in_front and max(box[2:]) > 12 and box.intersection(frame.bounds).area > 0.3 * box.area)

    @cached_property
    def gaze(self) -> Gaze:
        return self.view.gaze_at(self.pose)

    @property
    def from_taught_side(self) -> bool:
        return self.view.viewpoint.angle_to(Viewpoint.from_pose(self.pose)) < UNTAUGHT


class Verifier:
    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery

    def locate(
        self, frame: Frame, gaze: Gaze, labels: Sequence[int] = (), insist: bool = False, turn: bool = False
    ) -> Match | None:
        """Move the crop onto whatever is most like a taught view. Unless it must `insist`, it gives up early."""
        found = None
        for floor in HOPELESS:
            found = match(self.gallery, frame, gaze, labels, turn or bool(found and self.is_exact(found.label)))
            if not insist and self.appearance(found) < floor:
                return None
            if found.moved < SETTLED:
                break
            gaze = found.gaze
        return found

    def verify(self, frame: Frame, found: Match, hint: Gaze | None = None) -> Sighting:
        if not self.is_solid(found.label):
            return self.by_appearance(frame, found, hint)
        tried = [self.by_geometry(frame, found, view) for view in self._distinct(found, found.scores, RIVAL_SCORE)]
        best = self._with_rivals(tried)
        if (
            self.is_exact(found.label)
            or best.fit
            and best.fit.texture > 0.75 * self.gallery.typical_texture[best.label]
        ):
            return best
        return self.by_appearance(frame, found, hint)

    def look_again(self, frame: Frame, old: Sighting) -> Sighting:
        """Find it afresh near where it is expected."""
        found = match(self.gallery, frame, old.gaze, [old.label], turn=self.is_solid(old.label))
        if self.appearance(found) < HOPELESS[0]:
            return replace(old, evidence=self.evidence(old.label, self.appearance(found), None))
        return self.verify(frame, found) if old.fit else self.by_appearance(frame, found, None)

    def confirm(self, frame: Frame, old: Sighting) -> Sighting:
        return (
            replace(self.refine(frame, old, rough=True), rivals=old.rivals) if old.fit else self.look_again(frame, old)
        )

    def by_geometry(self, frame: Frame, found: Match, view: int) -> Sighting:
        start = found.templates.views[view]
        appearance = found.templates.appearance(found.tokens, view) / self.gallery.typical[found.label]
        return self.refine(frame, Sighting(found.label, start, start.pose_in(found.gaze), 0.0, appearance), rough=True)

    def refine(self, frame: Frame, start: Sighting, rough: bool = False) -> Sighting:
        templates = self.gallery.templates(start.label)
        usable = self.is_exact(start.label) | (templates.recordings == start.view.recording)
        view, fit = settle(frame, start.pose, templates.views, templates.directions * usable[:, None], rough)
        evidence = self.evidence(start.label, start.appearance, fit)
        return Sighting(start.label, view, fit.pose, evidence, start.appearance, fit)

    def by_appearance(self, frame: Frame, found: Match, hint: Gaze | None) -> Sighting:
        """For a class without a shape, or a new member of a category."""
        templates, looks = found.templates, [found]
        if self.gallery.classes[found.label].instances > 1:
            if gaze := framed(frame, found.gaze, templates.views[found.best].mask):
                looks = [in_place(self.gallery, frame, gaze, found.label)]
            if hint:
                looks.append(in_place(self.gallery, frame, hint, found.label))
        support = templates.support(np.max([look.scores for look in looks], 0))
        poses = [self._interpolated(looks[0], support, view) for view in self._distinct(found, support, RIVAL_SUPPORT)]
        appearance = max(map(self.appearance, [found, *looks]))
        view = templates.views[templates.nearest(poses[0], templates.views[looks[0].best].recording)]
        evidence = self.evidence(found.label, appearance, None)
        return Sighting(found.label, view, poses[0], evidence, appearance, None, tuple(poses[1:]))

    def recheck(self, frame: Frame, followed: Sighting) -> Sighting:
        """Look again at an object that is followed by its geometry, and at the poses that look like it."""
        found = in_place(self.gallery, frame, followed.gaze, followed.label)
        own = found.templates.nearest(followed.pose, followed.view.recording)
        appearance = found.templates.appearance(found.tokens, own) / self.gallery.typical[found.label]
        evidence = self.evidence(found.label, appearance, followed.fit)
        scores = found.scores.copy()
        scores[own] = scores.max() + 1e-6
        rivals = self._distinct(found, scores, 0.95 * found.scores[own] / scores[own])[1:]
        tried = [self.by_geometry(frame, found, view) for view in rivals]
        return self._with_rivals([replace(followed, appearance=appearance, evidence=evidence), *tried])

    def appearance(self, found: Match) -> float:
        return found.appearance / float(self.gallery.typical[found.label])

    def evidence(self, label: int, appearance: float, fit: Fit | None) -> float:
        if fit is None:
            return 25 * (appearance - 0.6)
        texture = fit.texture - 0.45 * float(self.gallery.typical_texture[label])
        return (
            10 * (min(appearance, 1.2) - 0.9)
            + 10 * texture
            + 10 * (fit.outline - 0.35)
            - 10 * max(0, fit.colour - 0.15)
        )

    def is_solid(self, label: int) -> bool:
        return bool(self.gallery.typical_texture[label] > 0)

    def is_exact(self, label: int) -> bool:
        """Whether every object of this class has the taught shape."""
        return self.is_solid(label) and self.gallery.classes[label].instances == 1

    def _distinct(self, found: Match, scores: Array, share: float) -> list[int]:
        """The best view, and up to two that score this share of it at quite other poses."""
        views, symmetry, chosen = found.templates.views, self.gallery.classes[found.label].symmetry, []
        for view in np.argsort(-scores)[:24].tolist():
            if len(chosen) == 3 or (chosen and scores[view] < share * scores.max()):
                break
            if all(turn_apart(views[view].pose, views[other].pose, symmetry) > 1.6 * DISTINCT for other in chosen):
                chosen.append(view)
        return chosen

    def _with_rivals(self, tried: list[Sighting]) -> Sighting:
        best = max(tried, key=lambda sighting: sighting.evidence)
        symmetry = self.gallery.classes[best.label].symmetry
        close = (other.pose for other in tried if other.evidence > best.evidence - CLEAR_LEAD)
        return replace(best, rivals=tuple(pose for pose in close if turn_apart(pose, best.pose, symmetry) > DISTINCT))

    @staticmethod
    def _interpolated(found: Match, support: Array, peak: int) -> Pose:
        """The pose between the taught views, around a peak of the support."""
        templates = found.templates
        near = templates.directions @ templates.directions[peak] > math.cos(0.45)
        direction = unit((near * np.maximum(support / support[peak] - 0.8, 0) ** 2) @ templates.directions)
        view = templates.views[int(np.argmax(found.scores + 2 * (templates.directions @ direction > math.cos(0.3))))]
        return view.pose_in(found.gaze) @ turn_to(view.viewpoint, Viewpoint.from_direction(direction))


def turn_to(old: Viewpoint, new: Viewpoint) -> Pose:
    """The turn of an object, seen upright from one viewpoint, after which it is seen from the other."""
    if min(old.zenith, new.zenith) > math.radians(15):
        return rigid(old.upright_camera(1)[:3, :3].T @ new.upright_camera(1)[:3, :3])
    # Near the pole, a small step changes the azimuth much, and the image hardly.
    return rigid(rotation_from_vector(unit(np.cross(new.direction, old.direction)) * old.angle_to(new)))
