"""The default preset's finder: search now and then, and follow what was found in between."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from itertools import count

from vidrec_ros.features.learned import Network
from vidrec_ros.frame import Frame, ObjectPose, Tracks
from vidrec_ros.geometry import Array, Box
from vidrec_ros.objects.model import Model
from vidrec_ros.recognition.detection.fitting import refined
from vidrec_ros.recognition.detection.search import Outcome, Request, Search
from vidrec_ros.recognition.detection.search_process import SearchProcess
from vidrec_ros.recognition.detection.verification import look_again
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import PoseHypothesis
from vidrec_ros.recognition.occupancy import collide
from vidrec_ros.recognition.tracks.changes import fresh_parts
from vidrec_ros.recognition.tracks.motion import Moment, by_tf, motion_of
from vidrec_ros.recognition.tracks.pose_estimate import Scene
from vidrec_ros.recognition.tracks.support import Support
from vidrec_ros.recognition.tracks.tf_check import TfCheck
from vidrec_ros.recognition.tracks.track import ObjectTrack, State
from vidrec_ros.settings import RecognizerSettings

FORGET_NS = 2_000_000_000  # for which a hidden object keeps its track_id
# Between searches: after an object is lost or put down, once something new is in view, and when nothing changes.
URGENT_NS, SOONEST_NS, LATEST_NS = 150_000_000, 360_000_000, 1_200_000_000
PATIENCE = 1  # fruitless searches, after which untried proposals are no longer urgent
SUDDEN = 30  # pixels of a mask
MAX_OBJECTS = 20
RECONSIDERED = 2  # objects, by each search
LOOKS_PER_FRAME = 1  # with the network, at 30 Hz; more when frames are further apart
PERIOD_NS = 33_000_000


class TrackManager:
    def __init__(
        self, model: Model, settings: RecognizerSettings, network: Network, executor: Executor | SearchProcess | None
    ) -> None:
        self._gallery = Gallery.from_model(model, network)
        self._settings, self._executor, self._ids = settings, executor, count()
        # Stills stand alone. A live camera cannot wait for a search, so it follows objects even with a window of one.
        self._alone = settings.window == 1 and executor is None
        self._search = Search(self._gallery, self._alone)
        self._support = Support(model.classes, settings.support_plane)
        self._pending: Future[Outcome] | None = None
        self.reset()

    def reset(self) -> None:
        self.scene = Scene(self._settings.window, self._support, TfCheck())
        self._objects: list[ObjectTrack] = []
        self._last: Moment | None = None
        self._searched: Moment | None = None
        if self._pending:
            self._pending.cancel()
        self._pending = None
        self._fruitless = 0  # searches since one found a new object. They grow rarer.
        self._unfinished = False  # the last search left a strong proposal untried
        self._eventful = False  # an object has been lost or put down since the last search began

    def update(self, frame: Frame, tracks: Tracks, hints: Sequence[Box]) -> list[ObjectPose]:
        now = Moment(frame, tracks)
        if self._alone:
            self._objects = []
        else:
            self.scene.tf.update(now, [one.hypothesis.box(frame) for one in self._seen()])
        if self._last:
            self._follow(self._last, now)
        last, self._last, followed = self._last, now, self._seen()
        hints = [hint for hint in hints if hint.intersection(frame.bounds).area >= 1][:MAX_OBJECTS]
        for hint in hints:
            self._take_hint(frame, hint)
        if not (hints and self._alone):
            self._search_if_due(now)
        if last and not self._alone:
            for new in (one for one in self._seen() if one not in followed):
                new.look_back(now, last)
        return [one.report(frame) for one in self._seen() if hints or not one.is_refuted]

    def _seen(self) -> list[ObjectTrack]:
        return [one for one in self._objects if one.state is not State.HIDDEN]

    def _follow(self, last: Moment, now: Moment) -> None:
        frame = now.frame
        remembered = (one for one in self._objects if frame.stamp_ns - one.seen_ns < FORGET_NS)
        self._objects = [one for one in remembered if one.state is not State.GUESSED]
        were_seen = self._seen()
        looks = max(LOOKS_PER_FRAME, (frame.stamp_ns - last.frame.stamp_ns) // PERIOD_NS)
        for one in sorted(self._objects, key=lambda one: one.looked_ns):
            one.carry(last, now)
            if one.measure(frame, last.frame, may_look=looks > 0):
                looks -= 1
        seen = sorted(self._seen(), key=lambda one: -one.hypothesis.evidence)
        for number, one in enumerate(seen):
            better = (other.hypothesis for other in seen[:number] if other in self._objects)
            if any(collide(frame, one.hypothesis, other) for other in better):
                self._objects.remove(one)
        self._eventful |= any(one.state is State.HIDDEN for one in were_seen)
        # The camera's motion uncovers things by degrees. What comes from one frame to the next was put there.
        self._eventful = self._eventful or (not self._alone and self._fresh_since(last, now).sum() > SUDDEN)

    def _fresh_since(self, then: Moment, now: Moment) -> Array:
        return fresh_parts(then, now, [one.hypothesis for one in self._seen()])

    def _take_hint(self, frame: Frame, hint: Box) -> None:
        if not any(one.hypothesis.sure and one.hypothesis.box(frame).iou(hint) > 0.3 for one in self._seen()):
            self._adopt(frame, self._search.in_hint(frame, hint, any_roll=self._executor is None))

    def _search_if_due(self, now: Moment) -> None:
        frame, fresh = now.frame, None
        if self._pending and self._pending.done() and self._searched:
            done, self._pending = self._pending, None
            late, self._unfinished = done.result()
            for hypothesis in late:
                self._catch_up(hypothesis, self._searched, now)
        if self._searched and not self._alone:
            since = frame.stamp_ns - self._searched.frame.stamp_ns
            if self._pending or since < URGENT_NS:
                return
            fresh = self._fresh_since(self._searched, now)
            if self._eventful:
                self._fruitless = 0
            urgent = self._eventful or (self._unfinished and self._fruitless <= PATIENCE)
            may_find = fresh.any() and since >= SOONEST_NS * max(1, self._fruitless)
            may_settle = since >= SOONEST_NS and any(one.in_doubt and one.has_new_view for one in self._seen())
            if not (urgent or may_find or may_settle or since >= LATEST_NS):
                return
        self._fruitless += 1
        self._searched, self._eventful = now, False
        due = sorted((one for one in self._seen() if one.is_due(frame)), key=lambda one: one.compared_ns)[:RECONSIDERED]
        sure = [one.hypothesis for one in self._seen() if one.hypothesis.evidence > 0 and one not in due]
        request = Request(frame, sure, [one.hypothesis for one in due], fresh)
        if isinstance(self._executor, SearchProcess):
            self._pending = self._executor.submit(request)
        elif self._executor:
            self._pending = self._executor.submit(self._search.run, request)
        else:
            found, self._unfinished = self._search.run(request)
            for hypothesis in found:
                self._adopt(frame, hypothesis)

    def _catch_up(self, hypothesis: PoseHypothesis, then: Moment, now: Moment) -> None:
        """Bring a result from an earlier frame up to this one. It counts only if it holds here too."""
        metric = self._gallery.is_exact(hypothesis.label) and self._gallery.classes[hypothesis.label].size
        motion = motion_of(hypothesis, then, now, by_tf(then.frame, now.frame, 1.0) if metric else None)
        if (moved := hypothesis.carried(motion)).is_within(frame := now.frame):
            fresh = (
                refined(self._gallery, frame, moved, rough=True)
                if moved.fit
                else look_again(self._gallery, frame, moved)
            )
            if fresh.accepted:
                self._adopt(frame, replace(fresh, rivals=moved.rivals))
                return
        self._eventful = True

    def _adopt(self, frame: Frame, hypothesis: PoseHypothesis) -> None:
        colliding = [one for one in self._seen() if collide(frame, hypothesis, one.hypothesis)]
        labels = {hypothesis.label, *(rival.label for rival in hypothesis.rivals)}
        # An object takes the outcome of its own reconsideration, even if that is weaker.
        firm = (one for one in colliding if not (one.is_due(frame) and one.hypothesis.label in labels))
        if any(one.hypothesis.evidence >= hypothesis.evidence for one in firm):
            return
        box = hypothesis.box(frame)
        hidden = [one for one in self._objects if one.state is State.HIDDEN]
        earlier = [one for one in colliding + hidden if one.hypothesis.label in labels]
        same = max(earlier, key=lambda one: one.hypothesis.box(frame).iou(box), default=None)
        if same and same.hypothesis.box(frame).iou(box) > 0.1:
            same.take(hypothesis, frame)
        elif len(self._seen()) < MAX_OBJECTS:
            self._objects.append(same := ObjectTrack(next(self._ids), hypothesis, frame, self._gallery, self.scene))
            self._fruitless = self._fruitless if same.is_refuted else 0
        else:
            return
        self._objects = [one for one in self._objects if one is same or one not in colliding]
