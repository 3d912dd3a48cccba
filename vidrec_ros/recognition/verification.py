"""From a rough crop to an object's pose, and the evidence that it is there."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import UP, Array, Pose, Viewpoint, rigid, rotation_between, transform
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.gaze import Gaze
from vidrec_ros.recognition.matching import Match, in_place, match, read_gaze
from vidrec_ros.recognition.outline import framed, silhouette_fits
from vidrec_ros.recognition.refinement import is_grey, settle, surface_of
from vidrec_ros.recognition.sighting import Sighting
from vidrec_ros.recognition.symmetry import DISTINCT, turn_apart
from vidrec_ros.recognition.viewpoints import APART, interpolated, peaks

HOPELESS = (0.33, 0.48, 0.52)  # appearance below which each look gives up
FUTILE = -3.0  # evidence that no other pose will mend
SETTLED = 0.12  # a move of the crop that is not worth another look
RIVAL_SCORE, RIVAL_SUPPORT = 0.88, 0.8  # shares of the best, above which another view is a rival
WEIGHT = 6.0  # evidence per unit of appearance, texture or outline
CLEAR_LEAD = 1.2  # in evidence, over a rival
PROVEN = 0.8  # a correlation with the view that only the right pose reaches
STANDING, FALLEN = math.radians(5), math.radians(65)  # tilts; in between, standing is tried as well
WIDER = 1.3
SILHOUETTE = 20.0  # evidence per share of the silhouette


def tilt(frame: Frame, pose: Pose) -> float:
    """Of the object's z axis from TF's up; without TF, a half turn."""
    return math.pi if frame.up is None else math.acos(np.clip(frame.up @ pose[:3, 2], -1, 1))


def widened(sighting: Sighting) -> Gaze:
    return Gaze(sighting.gaze.rotation, sighting.gaze.spread * WIDER)


def silhouettes(frame: Frame, sightings: list[Sighting]) -> Array:
    if len(sightings) == 1:
        return np.zeros(1)
    return silhouette_fits(frame, widened(sightings[0]), [transform(one.pose, one.view.rim) for one in sightings])


class Verifier:
    def __init__(self, gallery: Gallery) -> None:
        self.gallery = gallery

    def locate(self, frame: Frame, gaze: Gaze, *, insist: bool = False, turn: bool = False) -> Match:
        """Move the crop onto whatever is most like a taught view. Unless it must `insist`, it gives up early."""
        labels: list[int] = []
        for floor in HOPELESS:
            found = match(self.gallery, frame, gaze, labels, turn)
            if self.appearance(found) > 0.9:
                labels = [found.label]
            if found.moved < SETTLED or (not insist and self.appearance(found) < floor):
                break
            gaze, turn = found.gaze, turn or self.is_exact(found.label)
        return found

    def verify(self, frame: Frame, found: Match, hint: Gaze | None = None) -> Sighting:
        label, templates = found.label, found.templates
        if hint is None and self.appearance(found) < HOPELESS[-1]:
            view = templates.views[found.best]
            return self._weighed(frame, Sighting(label, view, view.pose_in(found.gaze), self.appearance(found)))
        if not self.is_solid(label):
            return self._by_appearance(frame, found, hint)
        views = peaks(templates, found.scores, RIVAL_SCORE, self.gallery.classes[label].symmetry)
        starts = [
            Sighting(label, view, view.pose_in(found.gaze), self.appearance(found))
            for view in (templates.views[n] for n in views)
        ]
        best = self._contest(frame, [self._by_geometry(frame, start) for start in starts])
        taught_one = best.texture > 0.75 * self.gallery.typical_texture[label]
        return best if self.is_exact(label) or taught_one else self._by_appearance(frame, found, hint)

    def look_again(self, frame: Frame, old: Sighting) -> Sighting:
        """Find it afresh, near where it is expected."""
        found = match(self.gallery, frame, old.gaze, [old.label], turn=self.is_solid(old.label))
        return self.verify(frame, found) if old.fit else self._by_appearance(frame, found, None, old)

    def reconsider(self, frame: Frame, followed: Sighting) -> Sighting:
        """Weigh a doubtful pose against its rivals and twins once more."""
        poses = [followed.pose, *followed.rivals]
        return self._contest(frame, [self._by_geometry(frame, replace(followed, pose=pose)) for pose in poses])

    def refine(self, frame: Frame, start: Sighting, rough: bool = False) -> Sighting:
        templates = self.gallery.templates(start.label)
        usable = self.is_exact(start.label) | (templates.recordings == start.view.recording)
        up = frame.up if start.standing else None
        view, fit = settle(frame, start.pose, templates.views, templates.directions * usable[:, None], rough, up)
        standing = tilt(frame, fit.pose) < STANDING
        return self._weighed(frame, replace(start, view=view, pose=fit.pose, fit=fit, standing=standing))

    def appearance(self, found: Match) -> float:
        return found.appearance / float(self.gallery.typical[found.label])

    def is_solid(self, label: int) -> bool:
        return bool(self.gallery.typical_texture[label] > 0)

    def is_exact(self, label: int) -> bool:
        """Whether every object of this class has the taught shape."""
        return self.is_solid(label) and self.gallery.classes[label].instances == 1

    def _weighed(self, frame: Frame, sighting: Sighting) -> Sighting:
        if (fit := sighting.fit) is None:
            return replace(sighting, evidence=20 * (sighting.appearance - 0.6))
        texture = fit.texture - 0.4 * self.gallery.typical_texture[sighting.label]
        agreement = min(sighting.appearance, 1.3) - 0.8 + texture + fit.outline - 0.35
        fallen = frame.up is not None and not sighting.standing
        return replace(sighting, evidence=float(WEIGHT * agreement - 15 * max(0, fit.colour - 0.15) - 1.3 * fallen))

    def _by_geometry(self, frame: Frame, start: Sighting) -> Sighting:
        """Shading alone can tilt a plain object's pose, so the pose in which it stands as taught is tried too."""
        free = self.refine(frame, replace(start, standing=False, rivals=()), rough=True)
        if frame.up is None or free.evidence < FUTILE or tilt(frame, free.pose) > FALLEN:
            return free
        righted = free.pose @ rigid(rotation_between(UP, frame.up @ free.pose[:3, :3]))
        standing = self.refine(frame, replace(free, pose=righted, standing=True), rough=not free.standing)
        return standing if free.standing or standing.evidence > free.evidence else free

    def looked_at(self, frame: Frame, sighting: Sighting) -> Sighting:
        found = in_place(self.gallery, frame, sighting.gaze, sighting.label)
        near = np.argsort(-(found.templates.directions @ sighting.view.viewpoint.direction))[:8]
        appearance = max(found.templates.appearance(found.tokens, view) for view in near)
        return self._weighed(frame, replace(sighting, appearance=appearance / self.gallery.typical[sighting.label]))

    def _contest(self, frame: Frame, tried: list[Sighting]) -> Sighting:
        """The best of these poses and of its twins, with those that come close as its rivals."""
        best = max(tried, key=lambda sighting: sighting.evidence)
        if best.evidence < FUTILE:
            return best
        symmetry, finalists = self.gallery.classes[best.label].symmetry, list[Sighting]()
        tried = tried + [self._by_geometry(frame, twin) for twin in self._twins(frame, best, tried)]
        for one in sorted(tried, key=lambda sighting: -sighting.evidence):
            new = all(turn_apart(one.pose, other.pose, symmetry) > DISTINCT for other in finalists)
            if new and one.evidence > best.evidence - 3 and len(finalists) < 3:
                finalists.append(self.looked_at(frame, one))
        # A weak correlation may come from shading, which a twin can have by chance.
        chance = np.clip((PROVEN - max(one.texture for one in finalists)) / 0.2, 0, 0.7)
        merits = np.array([one.evidence - chance * WEIGHT * one.texture for one in finalists])
        # A fit sees only what lies within its own outline, so it cannot miss a handle that it left outside.
        merits += SILHOUETTE * silhouettes(frame, finalists)
        best, close = finalists[merits.argmax()], merits > merits.max() - CLEAR_LEAD
        rivals = (one.pose for one, near in zip(finalists, close, strict=True) if near and one is not best)
        return replace(best, rivals=tuple(rivals))

    def _twins(self, frame: Frame, best: Sighting, tried: list[Sighting]) -> list[Sighting]:
        """The likeliest of the turns that leave most of the shape in place, as a mug's do all but the handle."""
        templates, symmetry = self.gallery.templates(best.label), self.gallery.classes[best.label].symmetry
        poses = [pose for pose in best.pose @ templates.twins if turn_apart(pose, best.pose, symmetry) > DISTINCT]
        if not poses:
            return []
        recording = None if self.is_exact(best.label) else best.view.recording
        views = [templates.nearest(pose, recording) for pose in (best.pose, *poses)]
        twins = [
            replace(best, pose=pose, view=templates.views[n])
            for pose, n in zip([best.pose, *poses], views, strict=True)
        ]
        wide = widened(best)
        tokens = self.gallery.look(frame, wide)
        scores = np.array(
            [
                templates.whole[n] @ read_gaze(tokens, wide, one.gaze).ravel()
                for one, n in zip(twins, views, strict=True)
            ]
        )
        merits, chosen = scores / max(scores[0], 0.05) + 2 * silhouettes(frame, twins), list[Sighting]()
        floor = RIVAL_SCORE
        if best.texture < PROVEN:
            floor, grey = 0.0, is_grey(frame.image)
            for number in np.argsort(-merits)[:12]:
                surface = surface_of(twins[number].view, grey)
                fit = surface.step(frame, surface.step(frame, twins[number].pose, wide=True).pose)
                merits[number] += max(0, fit.texture - 0.3)
        for number in np.argsort(-merits):
            new = all(turn_apart(twins[number].pose, other.pose, symmetry) > DISTINCT for other in tried + chosen)
            if new and merits[number] > floor:
                chosen.append(twins[number])
        return chosen[:2]

    def _by_appearance(self, frame: Frame, found: Match, hint: Gaze | None, old: Sighting | None = None) -> Sighting:
        label, templates, looks = found.label, found.templates, [found]
        if self.gallery.classes[label].instances > 1 and (hint or self.appearance(found) > HOPELESS[1]):
            own_frame = framed(frame, found.gaze, templates.views[found.best].mask)
            looks = [in_place(self.gallery, frame, gaze, label) for gaze in (own_frame or found.gaze, hint) if gaze]
        support = templates.support(np.max([look.scores for look in looks], 0))
        if old:
            # An object seldom jumps to a viewpoint that only looks like its own. But that alone settles no doubt.
            support[templates.directions @ Viewpoint.from_pose(old.pose).direction < math.cos(APART)] *= RIVAL_SUPPORT
        share = RIVAL_SUPPORT**2 if old and old.rivals else RIVAL_SUPPORT
        views = peaks(templates, support, share, self.gallery.classes[label].symmetry)
        pose, *rivals = (interpolated(looks[0], support, view) for view in views)
        view = templates.views[templates.nearest(pose, templates.views[looks[0].best].recording)]
        appearance = max(map(self.appearance, [found, *looks]))
        return self._weighed(frame, Sighting(label, view, pose, appearance, rivals=tuple(rivals)))
