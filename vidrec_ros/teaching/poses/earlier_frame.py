"""Find an earlier model's object frame in new views. Grasps hang on it, so any doubt gives no answer."""

from __future__ import annotations

import math
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import Array, Pose, Viewpoint, invert, rigid, transform, turn_between, unit
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.objects.symmetry import DISTINCT, Symmetry
from vidrec_ros.objects.views import VIEW_SIZE, View, directions_of, is_solid
from vidrec_ros.recognition.refinement.optimiser import Fit, settle
from vidrec_ros.teaching.appearance.near_symmetries import find_near_symmetries
from vidrec_ros.teaching.poses.alignment import (
    MIN_VOTES,
    PROBES,
    SAME_TURN,
    describe_views,
    fit_to,
    has_same_colours,
)
from vidrec_ros.teaching.poses.paths import spread_out
from vidrec_ros.virtual_camera import sample

TRIAL_PROBES = 10
COMPARABLE = math.radians(25)  # between a new view and the nearest earlier one
MIN_SUPPORT = 0.5  # of the comparable views
GOOD_FIT = 0.6  # texture and outline together: a plain object has little of the one, and one in clutter of the other
OTHER_SHAPE = 0.05  # by which a rival's masks overlap less
OTHER_PRINT = 0.4  # of the texture's correlation
EDGE, PRINTED = 12, 0.2  # grey levels between neighbours, and the share of an object's pixels that have such a step
MAX_MISS = 0.04  # of the object's radius


class Alignment(NamedTuple):
    earlier_from_new: Pose  # in the new views' lengths
    scale: float  # from those to the earlier ones


class Match(NamedTuple):
    view: View  # a new one
    pose: Pose  # view_from_earlier

    @property
    def turn(self) -> Pose:
        """new_from_earlier, of which only the rotation holds for another size."""
        return invert(self.view.pose) @ self.pose


class Trial(NamedTuple):
    """How the comparable new views fit, from one guess at the turn."""

    matches: list[Match]  # the good fits that agree
    support: float  # their share
    overlap: float  # of the masks
    texture: float

    @property
    def turn(self) -> Pose:
        return _mean_turn(self.matches)


class EarlierFrame:
    def __init__(self, earlier: ObjectModel, network: Network | None) -> None:
        views, self._network, self._symmetry = earlier.views, network, earlier.symmetry
        self._views = views if is_solid(views) else []
        self._members = np.array([view.recording if earlier.instances > 1 else 0 for view in self._views])

    @cached_property
    def _looks(self) -> Array:
        return self._describe(self._views)

    def find(self, views: list[View]) -> Alignment | None:
        """In the solid views of one object."""
        if not self._views:
            return None
        taught_from = {view.jpeg.tobytes(): view.pose for view in self._views}
        repeated = [Match(view, taught_from[key]) for view in views if (key := view.jpeg.tobytes()) in taught_from]
        if len(repeated) >= MIN_VOTES and (alignment := _alignment(repeated)):  # the same recording again
            return alignment
        probes = [views[number] for number in spread_out(directions_of(views), PROBES, 0)]
        likeness = self._describe(probes) @ self._looks.T
        likeliest = np.flatnonzero(self._members == np.bincount(self._members[likeness.argmax(1)]).argmax())
        member = Member([self._views[number] for number in likeliest], self._symmetry)
        return member.align(probes, likeness[:, likeliest])

    def _describe(self, views: list[View]) -> Array:
        looks = describe_views(views, self._network)
        return unit(looks - looks.mean(0))


class Member:
    """The earlier views of one object."""

    def __init__(self, views: list[View], symmetry: Symmetry) -> None:
        self._views, self._directions, self._symmetry = views, directions_of(views), symmetry

    def align(self, probes: list[View], likeness: Array) -> Alignment | None:
        guesses = self._guesses(_good(probes, fit_to(self._views, probes, likeness)))
        trials = [trial for guess in guesses if (trial := self._trial(guess, probes, TRIAL_PROBES))]
        for best in sorted(trials, key=lambda trial: -trial.support):
            rivals = [trial for trial in trials if self._are_distinct(trial.turn, best.turn)]
            if all(self._rules_out(best, rival) for rival in rivals):
                final = self._trial(best.turn, probes, PROBES)
                return _alignment(final.matches) if final and final.support >= MIN_SUPPORT else None
        return None

    def _rules_out(self, best: Trial, rival: Trial) -> bool:
        """On a plain object a lead in texture says nothing: the room's light can give it to the wrong side."""
        if rival.overlap < best.overlap - OTHER_SHAPE:
            return True
        return rival.texture < OTHER_PRINT * best.texture and np.median(list(map(_edge_share, self._views))) > PRINTED

    def _guesses(self, votes: list[Match]) -> list[Pose]:
        """The turn with most votes, those that nearly keep the shape from there, and the others that have votes."""
        if not (leading := self._agreeing(votes)):
            return []
        guesses = [_mean_turn(leading)]
        for turn in [*(guesses[0] @ twin for twin in find_near_symmetries(self._views)), *(one.turn for one in votes)]:
            if all(self._are_distinct(turn, guess) for guess in guesses):
                guesses.append(turn)
        return guesses

    def _trial(self, turn: Pose, probes: list[View], count: int) -> Trial | None:
        fitted, overlaps = [], []
        fits: list[Fit] = []
        for view in probes:  # the first few are spread out too
            guess = view.pose @ rigid(turn[:3, :3])
            closeness = self._directions @ Viewpoint.from_pose(guess).direction
            if closeness.max() > math.cos(COMPARABLE) and len(fits) < count:
                guess[:3, 3] = self._views[closeness.argmax()].pose_in(view.virtual)[:3, 3]
                nearest, fit = settle(view.as_frame(), guess, self._views, self._directions, rough=True)
                fitted.append(view)
                fits.append(fit)
                overlaps.append(_overlap(nearest, Match(view, fit.pose)))
        if len(matches := self._agreeing(_good(fitted, fits))) < MIN_VOTES:
            return None
        return Trial(matches, len(matches) / len(fits), fmean(overlaps), fmean(fit.texture for fit in fits))

    def _agreeing(self, matches: list[Match]) -> list[Match]:
        """The most that give one turn. Of the turns that a symmetry makes alike, they are brought to the smallest."""

        def with_turn_of(leader: Match) -> list[Match]:
            turn = self._symmetry.nearest(leader.turn, np.eye(4))
            folded = [Match(view, self._symmetry.nearest(pose, view.pose @ turn)) for view, pose in matches]
            return [match for match in folded if turn_between(match.turn, turn) < SAME_TURN]

        return max(map(with_turn_of, matches), key=len, default=[])

    def _are_distinct(self, a: Pose, b: Pose) -> bool:
        return self._symmetry.turn_apart(a, b) > DISTINCT


def _good(views: list[View], fits: list[Fit]) -> list[Match]:
    return [
        Match(view, fit.pose)
        for view, fit in zip(views, fits, strict=True)
        if fit.texture + fit.outline > GOOD_FIT and has_same_colours(fit)
    ]


def _mean_turn(matches: list[Match]) -> Pose:
    return rigid(Rotation.from_matrix([match.turn[:3, :3] for match in matches]).mean().as_matrix())


def _overlap(old: View, match: Match) -> float:
    """Of the two masks, in the old view. Unlike a fit's outline, it does not depend on the room."""
    shown = replace(match.view.as_frame(), image=match.view.mask)
    warped = sample(shown, shown.lens.project(transform(match.pose, old.surface())), VIEW_SIZE)
    return float((warped & old.mask).sum() / max(1, (warped | old.mask).sum()))


def _edge_share(view: View) -> float:
    steps = cv2.morphologyEx(view.as_frame().grey, cv2.MORPH_GRADIENT, np.ones((3, 3)))
    inside = cv2.erode(view.mask, np.ones((7, 7))) > 0
    return float((steps[inside] > EDGE).sum() / max(1, inside.sum()))


def _alignment(matches: list[Match]) -> Alignment | None:
    """An object of another size fits by seeming nearer, so the scale is solved for along with the origin."""
    turn = _mean_turn(matches)[:3, :3].T
    weights = np.array([1, 1, matches[0].view.spread])  # the smaller it looks, the less a fit knows its distance
    equations = np.vstack([match.view.pose[:3] * weights[:, None] for match in matches])
    origins = np.concatenate([match.pose[:3, 3] * weights for match in matches])
    solution = np.linalg.lstsq(equations, origins, rcond=None)[0]
    misses = np.linalg.norm((equations @ solution - origins).reshape(-1, 3), axis=1)
    scale = float(solution[3])
    if np.median(misses) >= MAX_MISS * scale * matches[0].view.radius:
        return None
    return Alignment(rigid(turn, -turn @ solution[:3] / scale), scale)
