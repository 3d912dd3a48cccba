"""Fit a class's geometry to a frame, and weigh the result."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import UP, Array, Pose, rigid, rotation_between
from vidrec_ros.objects.symmetry import Vector, as_vector
from vidrec_ros.objects.views import View
from vidrec_ros.recognition.detection.matching import Look
from vidrec_ros.recognition.evidence import Cues, Kind, log_odds
from vidrec_ros.recognition.gallery import Gallery
from vidrec_ros.recognition.hypothesis import FUTILE, PoseHypothesis
from vidrec_ros.recognition.refinement.depth import EXPECTED
from vidrec_ros.recognition.refinement.optimiser import Fit, Upright, polish, settle

STANDING, FALLEN = math.radians(5), math.radians(65)  # tilts; in between, standing is tried as well
NOT_STANDING = 1.3  # prior log odds against an object that doesn't stand as it was taught
CLEARLY_BETTER = 1.1  # times the outline
LEAN_FOUND = 0.6  # the share of a lean that a fit reaches, since every taught view is upright
NEIGHBOURS = 4
LEAST_SHOWN = 0.5
PROVEN = 0.8  # a correlation with the view that only the right pose reaches
RELIEF, CHANCE_RELIEF = 4.0, 0.4  # evidence per share of the surface that depth confirms; what any lump reaches
RESCUED = 1.0  # log odds: the most presence, and the least doubt, that depth alone gives
BEYOND = 1.2  # a share of what is typical, above which a cue is better only by chance
POOREST = 0.33  # typical outline that is allowed for. A class must not become surer for being badly taught.


def _views_for(gallery: Gallery, hypothesis: PoseHypothesis) -> tuple[list[View], Array]:
    """And their directions: zero for those of a category's other members."""
    templates = gallery.templates(hypothesis.label)
    usable = gallery.is_exact(hypothesis.label) | (templates.recordings == hypothesis.view.recording)
    return templates.views, templates.directions * usable[:, None]


def _side_of(gallery: Gallery, frame: Frame, label: int, pose: Pose) -> Array:
    """The taught resting side that is nearest to being up."""
    return UP if frame.up is None else gallery.classes[label].taught_up_near(frame.up @ pose[:3, :3])


def _upright(gallery: Gallery, frame: Frame, hypothesis: PoseHypothesis) -> Upright | None:
    if frame.up is None or not hypothesis.standing:
        return None
    return Upright(frame.up, _side_of(gallery, frame, hypothesis.label, hypothesis.pose))


def polished(gallery: Gallery, frame: Frame, hypothesis: PoseHypothesis) -> PoseHypothesis:
    up = _upright(gallery, frame, hypothesis)
    return replace(hypothesis, pose=polish(frame, hypothesis.pose, *_views_for(gallery, hypothesis), up))


def refined(
    gallery: Gallery, frame: Frame, start: PoseHypothesis, rough: bool = False, rival: float = 0.0
) -> PoseHypothesis:
    up = _upright(gallery, frame, start)
    view, fit = settle(frame, start.pose, *_views_for(gallery, start), rough, up, rival)
    side = as_vector(_side_of(gallery, frame, start.label, fit.pose))
    standing = tilt_of(frame, fit.pose, side) < STANDING
    return weighed(gallery, frame, replace(start, view=view, pose=fit.pose, fit=fit, standing=standing, side=side))


def fitted_afresh(gallery: Gallery, frame: Frame, start: PoseHypothesis, rival: float = 0.0) -> PoseHypothesis:
    """Shading alone can tilt a plain object's pose, so the pose in which it stands as taught is tried too."""
    free = refined(gallery, frame, replace(start, standing=False, lean=0.0, alternatives=()), True, rival)
    nearest = free.pose if free.evidence > 0 else start.pose  # a poor fit may have strayed
    side = _side_of(gallery, frame, start.label, nearest)
    if frame.up is None or free.presence < FUTILE or tilt_of(frame, nearest, side) > FALLEN:
        return free
    righted = nearest @ rigid(rotation_between(side, frame.up @ nearest[:3, :3]))
    settled = free.standing and free.evidence > 0
    standing = refined(gallery, frame, replace(free, pose=righted, standing=True), not settled, rival)
    if not settled and standing.evidence <= free.evidence:
        return free
    is_favoured = standing.evidence < free.evidence + NOT_STANDING  # it wins by the prior alone
    may_lean = is_favoured and free.outline > CLEARLY_BETTER * standing.outline
    return replace(standing, lean=tilt_of(frame, free.pose, free.side) / LEAN_FOUND) if may_lean else standing


def looked_at(gallery: Gallery, frame: Frame, hypothesis: PoseHypothesis, look: Look | None = None) -> PoseHypothesis:
    """With its appearance measured anew at its pose: in this look nearby, or else in one of its own."""
    templates = gallery.templates(hypothesis.label)
    tokens = look.through(hypothesis.virtual) if look else gallery.look(frame, hypothesis.virtual)
    near = np.argsort(-(templates.directions @ hypothesis.view.viewpoint.direction))[:NEIGHBOURS]
    appearance, view = max((templates.appearance(tokens, view), view) for view in near)
    blandness = templates.blandness(tokens, view)
    return weighed(gallery, frame, replace(hypothesis, appearance=appearance, blandness=blandness, tokens=tokens))


def tilt_of(frame: Frame, pose: Pose, side: Array | Vector) -> float:
    """Of a direction of the object from TF's up; without TF, a half turn."""
    return math.pi if frame.up is None else math.acos(np.clip(frame.up @ pose[:3, :3] @ side, -1, 1))


def weighed(gallery: Gallery, frame: Frame, hypothesis: PoseHypothesis) -> PoseHypothesis:
    assert hypothesis.fit is not None
    hypothesis = weighed_as("solid", hypothesis.fit, gallery, frame, hypothesis)
    fallen = frame.up is not None and not hypothesis.standing
    return _with_relief(replace(hypothesis, evidence=hypothesis.evidence - NOT_STANDING * fallen))


def _with_relief(hypothesis: PoseHypothesis) -> PoseHypothesis:
    """Depth may rescue a weak fit of the right size. It makes none sure, since a look-alike has that shape too."""
    ranging = hypothesis.fit and hypothesis.fit.ranging
    if not ranging or abs(ranging.distance / math.hypot(*hypothesis.pose[:3, 3]) - 1) > EXPECTED:
        return hypothesis
    gain = RELIEF * max(ranging.agreeing - CHANCE_RELIEF, 0)
    presence = max(hypothesis.presence, min(hypothesis.presence + gain, RESCUED))
    evidence = max(hypothesis.evidence, min(hypothesis.evidence + gain, -RESCUED))
    return replace(hypothesis, presence=presence, evidence=evidence)


def weighed_as(kind: Kind, fit: Fit, gallery: Gallery, frame: Frame, hypothesis: PoseHypothesis) -> PoseHypothesis:
    # From a side that was not taught the tokens have nothing to match, but a print that fits is proof enough.
    proven = kind == "solid" and fit.texture > PROVEN
    length = 2 * hypothesis.virtual.spread * frame.lens.focal
    typical_outline = gallery.typical_outline(hypothesis.label) if kind == "solid" else 1.0
    cues = Cues(
        appearance=min(max(hypothesis.appearance, proven * fit.texture), BEYOND),
        # Neighbours of its kind make it blander than its own view. A print that fits is no mere texture, though.
        blandness=min(hypothesis.blandness, 1.0) if proven else hypothesis.blandness,
        texture=fit.texture,
        outline=min(fit.outline / max(typical_outline, POOREST), BEYOND),
        shown=fit.shown.share,
        rarity=fit.shown.share * gallery.rarity(hypothesis.label, frame),
        fill=math.log(max(hypothesis.view.fill, 0.03) / 0.4),
        warmth=fit.shown.warmth**2,
        tint=fit.shown.tint**2,
        lead=float(np.clip(hypothesis.lead, 0, 0.6)),
        size=math.log(np.clip(length / 100, 0.3, 2)),
    )
    presence = log_odds(kind, "presence", cues)
    if kind != "member" and fit.shown.share < LEAST_SHOWN:  # another thing's colours may match a part by chance
        presence = min(presence, -0.5)
    pose = log_odds(kind, "pose", cues) if gallery.templates(hypothesis.label).have_angles else math.inf
    return replace(hypothesis, cues=cues, presence=presence, evidence=min(presence, pose))
