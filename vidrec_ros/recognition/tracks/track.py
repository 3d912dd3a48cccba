"""One object, followed from frame to frame."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import replace
from enum import Enum, auto
from statistics import fmean

from vidrec_ros.frame import Frame, ObjectPose
from vidrec_ros.geometry import Viewpoint
from vidrec_ros.recognition.acceptance import LEAST_CONFIDENCE
from vidrec_ros.recognition.detection.alternatives import CLEAR_LEAD, FAR_BEHIND, OVERHEAD
from vidrec_ros.recognition.detection.fitting import PROVEN, looked_at, refined
from vidrec_ros.recognition.detection.verification import look_again
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis, Rival
from vidrec_ros.recognition.tracks.evidence_window import EvidenceWindow
from vidrec_ros.recognition.tracks.misfits import PRINTED, Misfits
from vidrec_ros.recognition.tracks.motion import Moment, motion_of
from vidrec_ros.recognition.tracks.pose_estimate import PoseEstimate, Scene
from vidrec_ros.recognition.tracks.uncertainty import Grounds

RECHECK_NS, RETRY_NS = 600_000_000, 250_000_000  # between looks with the network: if it is in view, and if hidden
RECOMPARE_NS, NEW_VIEW = 3_000_000_000, math.radians(15)  # after which even a sure object meets its rivals again
KEEP = -1.0  # margin above which an object that was accepted is still reported
LIKELY = 0.8  # the confidence below which a viewpoint is ambiguous
NEGLIGIBLE = 0.01
OPEN_TILT = 0.75  # the most confidence in a pose whose tilt nothing holds
SLIP = 2.5  # evidence lost since the last look, that calls for another
UNTAUGHT = (math.radians(30), math.radians(60))  # from the nearest taught view; the same, where its print fits
WEAK, FAR_APART_NS = 0.65, 90_000_000  # a share of the typical texture; between frames


class State(Enum):
    GUESSED = auto()  # a hint asked for it. It lasts one frame.
    CONTESTED = auto()  # it is there, but its class or its pose is in doubt
    CONFIRMED = auto()  # the window leaves no doubt
    HIDDEN = auto()  # it keeps its id for a while, but no evidence: anything may be done to it meanwhile


class ObjectTrack:
    def __init__(self, track_id: int, hypothesis: PoseHypothesis, frame: Frame, gallery: Gallery, scene: Scene) -> None:
        self.track_id, self.hypothesis, self.state = track_id, hypothesis, State.GUESSED
        self._gallery, self._scene = gallery, scene
        self._looks = EvidenceWindow(scene.window, gallery.classes)
        self._evidence: deque[float] = deque(maxlen=scene.window)
        self._misfits = Misfits(gallery, scene.window)
        self._estimate = PoseEstimate(gallery.classes, hypothesis.label, scene)
        self._close: list[Rival] = []
        self._leads: list[float] = []  # over each rival
        self.take(hypothesis, frame)

    @property
    def in_doubt(self) -> bool:
        """Whether another comparison could settle something. Without a fit, every frame weighs the viewpoints."""
        return self.state is State.CONTESTED and (self.hypothesis.fit is not None or self._second_class is not None)

    @property
    def is_refuted(self) -> bool:
        """A weak fit that the scene also speaks against. It is followed in case it recovers, but not reported."""
        return self.hypothesis.fit is not None and self._confidence < NEGLIGIBLE

    @property
    def has_new_view(self) -> bool:
        return self._looks.turn_since_look(self.hypothesis.pose) > NEW_VIEW

    def is_due(self, frame: Frame) -> bool:
        """Whether a search should compare it with its rivals again."""
        stale = self.has_new_view or frame.stamp_ns - self.compared_ns > RECOMPARE_NS
        return self.in_doubt or (stale and self.state is not State.GUESSED)

    def carry(self, old: Moment, new: Moment) -> None:
        motion = motion_of(self.hypothesis, old, new, self._estimate.motion_if_still(old.frame, new.frame))
        self.hypothesis = self.hypothesis.carried(motion)
        self._estimate.advance(motion)

    def look_back(self, now: Moment, last: Moment) -> None:
        """How fast it moves is needed from its first frame on, when only the trajectories and TF can tell."""
        back = motion_of(self.hypothesis, now, last, self._estimate.motion_if_still(now.frame, last.frame))
        pose = self.hypothesis.pose
        self._estimate.note_move(back @ pose, pose, now.frame.stamp_ns - last.frame.stamp_ns)

    def measure(self, frame: Frame, previous: Frame, may_look: bool) -> bool:
        """Follow it into this frame. Returns whether that took a look with the network."""
        if not self.hypothesis.is_within(frame):
            self._hide()
            return False
        waited = frame.stamp_ns - self.looked_ns if may_look else -1
        if self.state is State.HIDDEN:
            if waited >= RETRY_NS:
                self._look_afresh(frame)
            return waited >= RETRY_NS
        if self.hypothesis.fit is None:
            self.seen_ns = frame.stamp_ns  # if it gets no look, its trajectories carry it
            if may_look:
                self._look_afresh(frame)
            return may_look
        new = refined(self._gallery, frame, self.hypothesis)
        slipped = self._has_slipped(new, frame.stamp_ns - previous.stamp_ns)
        if not slipped and waited < RECHECK_NS:
            self._observe(new, frame)
            return False
        new = looked_at(self._gallery, frame, new)
        if slipped or not new.accepted:
            self._look_afresh(frame, new)
        else:
            self._note_look(new, frame)
        return True

    def take(self, winner: PoseHypothesis, frame: Frame) -> None:
        """Take in the outcome of a comparison. It is one look among the window's, which decides."""
        if self._is_tracked(winner):
            self.hypothesis = winner
            self._estimate.note_depth(winner, frame)  # it may choose between classes of two sizes
        elif self.state is State.HIDDEN or not (winner.fit and self.hypothesis.fit):
            self._looks.clear()
        self._looks.add(winner, self.hypothesis.pose)
        self.compared_ns = frame.stamp_ns
        leader = self._leader(winner, frame)
        if not self._is_tracked(leader):
            self._change_to(leader)
        self._note_look(leader, frame)

    def report(self, frame: Frame) -> ObjectPose:
        hypothesis, taught = self.hypothesis, self._gallery.classes[self.hypothesis.label]
        confidence = self._confidence
        found = ObjectPose(
            self.track_id,
            taught.name,
            confidence,
            hypothesis.box(frame).intersection(frame.bounds),
            accepted=self.state is not State.GUESSED,
            second_class=self._second_class,
            outline=hypothesis.contour(frame),
        )
        reach = UNTAUGHT[hypothesis.texture > PROVEN]
        taught_side = hypothesis.view_gap < reach
        if not (taught_side and self._gallery.templates(hypothesis.label).have_angles):
            return found
        alternatives = tuple(map(Viewpoint.from_pose, hypothesis.alternatives))
        rivals = tuple((self._gallery.classes[rival.label].name, rival.pose) for rival in self._close)
        found = replace(found, alternatives=alternatives, rivals=rivals, weak_fit=confidence < LIKELY)
        found = self._estimate.completed(found, hypothesis, frame)
        return replace(found, contradiction=found.contradiction or self._misfits.objection(hypothesis, frame))

    def _weigh(self, frame: Frame) -> float:
        hypothesis = self.hypothesis
        odds = min(fmean(self._evidence), hypothesis.evidence + CLEAR_LEAD)  # good frames don't vouch for a bad one
        if hypothesis.fit:
            odds = Grounds.of(odds, self._leads, hypothesis.standing).log_odds
        odds -= self._estimate.doubt(hypothesis.entry, hypothesis, frame)
        chance = (1 + math.tanh(odds / 2)) / 2
        if _tilt_is_open(hypothesis, frame):
            chance = min(chance, OPEN_TILT)
        return min(chance, 1 / (1 + len(hypothesis.alternatives) + (self._second_class is not None)))

    @property
    def _second_class(self) -> str | None:
        others = (rival.label for rival in self._close if rival.label != self.hypothesis.label)
        return next((self._gallery.classes[label].name for label in others), None)

    def _has_slipped(self, new: PoseHypothesis, interval_ns: int) -> bool:
        # Between frames that are far apart, it may have turned further than refinement can reach.
        outrun = interval_ns > FAR_APART_NS and new.texture < WEAK * self._gallery.typical_texture[new.label]
        return outrun or new.margin < KEEP or new.evidence < self._looked_evidence - SLIP

    def _look_afresh(self, frame: Frame, followed: PoseHypothesis | None = None) -> None:
        """Find it anew where it is expected. `followed` is where refinement alone has led."""
        found = look_again(self._gallery, frame, self.hypothesis)
        if followed and followed.evidence > found.evidence:
            found = replace(followed, rivals=(Rival(found.label, found.pose, followed.evidence - found.evidence),))
        self.looked_ns = frame.stamp_ns
        continues = self.state is not State.HIDDEN and self._is_tracked(found)
        if found.margin <= (KEEP if continues else 0):
            self._hide()
        elif continues and found.fit is None:
            self._note_look(found, frame)
        else:
            self.take(found, frame)

    def _leader(self, winner: PoseHypothesis, frame: Frame) -> PoseHypothesis:
        """What leads over the whole window, fitted to this frame."""
        best = self._standings(frame)[0]
        if self._looks.same(best, winner.entry) or not (winner.fit and self._gallery.is_exact(best.label)):
            return winner
        start = replace(winner, label=best.label, pose=best.pose, standing=self.hypothesis.standing)
        leader = refined(self._gallery, frame, start, rough=True)
        still_fits = leader.accepted and leader.evidence > winner.evidence - FAR_BEHIND
        return leader if still_fits and self._looks.same(best, leader.entry) else winner

    def _standings(self, frame: Frame) -> list[Rival]:
        """The best first. Between classes, it also counts whether their sizes suit the scene."""
        standings = sorted(self._looks.standings(self.hypothesis.pose), key=lambda rival: rival.behind)
        best_of_class = {rival.label: rival for rival in reversed(standings)}
        if len(best_of_class) == 1:
            return standings
        doubts = {label: self._estimate.doubt(it, self.hypothesis, frame) for label, it in best_of_class.items()}
        standings = [rival._replace(behind=rival.behind + doubts[rival.label]) for rival in standings]
        return sorted(standings, key=lambda rival: rival.behind)

    def _is_tracked(self, hypothesis: PoseHypothesis) -> bool:
        return self._looks.same(hypothesis.entry, self.hypothesis.entry)

    def _change_to(self, leader: PoseHypothesis) -> None:
        self._looks.rebase(self.hypothesis.pose, leader.pose)
        self._estimate = self._estimate.changed(self.hypothesis, leader)
        self._evidence.clear()
        self._misfits.clear()

    def _hide(self) -> None:
        self.state = State.HIDDEN
        self._estimate.distrust()
        self._looks.clear()
        self._evidence.clear()
        self._misfits.clear()

    def _note_look(self, hypothesis: PoseHypothesis, frame: Frame) -> None:
        self.looked_ns, self._looked_evidence = frame.stamp_ns, hypothesis.evidence
        self._misfits.look_closely(hypothesis, frame)
        self._observe(hypothesis, frame)

    def _observe(self, hypothesis: PoseHypothesis, frame: Frame) -> None:
        self.hypothesis, self.seen_ns = hypothesis, frame.stamp_ns
        self._evidence.append(hypothesis.evidence)
        self._misfits.add(hypothesis)
        self._estimate.add(hypothesis, frame)

        standings = self._standings(frame)
        others = [rival for rival in standings if not self._looks.same(rival, hypothesis.entry)]
        own = min((rival.behind for rival in standings if self._looks.same(rival, hypothesis.entry)), default=math.inf)
        self._leads = [max(rival.behind - own, 0.0) for rival in others]
        self._close = [rival for rival, lead in zip(others, self._leads, strict=True) if lead < CLEAR_LEAD]
        if hypothesis.fit and (self._close or hypothesis.alternatives or hypothesis.rivals):
            alternatives = tuple(rival.pose for rival in self._close if rival.label == hypothesis.label)
            self.hypothesis = replace(hypothesis, alternatives=alternatives, rivals=())

        self._confidence = self._weigh(frame)
        if hypothesis.accepted or self.state is not State.GUESSED:
            self.state = State.CONFIRMED if self._confidence >= LEAST_CONFIDENCE else State.CONTESTED


def _tilt_is_open(hypothesis: PoseHypothesis, frame: Frame) -> bool:
    """From above, an outline hardly changes with the tilt, and shading pulls the fit. It takes a print, TF or depth."""
    is_held = hypothesis.texture > PRINTED or frame.up is not None or hypothesis.relief > 0
    return hypothesis.fit is not None and not is_held and Viewpoint.from_pose(hypothesis.pose).zenith < OVERHEAD
