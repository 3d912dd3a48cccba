"""Bring a class's recordings into the first one's object frame, however each stood."""

from __future__ import annotations

import math

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.features.boxes import describe_box
from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import Array, Box, Pose, about_z, changes_from, invert, retract, turn_between, unit
from vidrec_ros.objects.symmetry import Symmetry, as_vector
from vidrec_ros.objects.views import VIEW_SIZE, View, directions_of
from vidrec_ros.recognition.gallery import to_crop_size
from vidrec_ros.recognition.refinement.optimiser import Fit, settle
from vidrec_ros.teaching.appearance.backgrounds import blend
from vidrec_ros.teaching.object_file import ObjectFile
from vidrec_ros.teaching.poses.paths import spread_out
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.sides.fitting import Placement
from vidrec_ros.teaching.sides.registration import Registrar, Unregistered, is_same_side
from vidrec_ros.teaching.work import Work

PROBES, MIN_VOTES = 32, 3
SAME_TURN, SAME_PLACE = math.radians(6), 0.12  # between votes; the latter as a share of the object's radius
NEAR = math.radians(16)  # between views that can be compared
MAX_GAP = math.radians(75)  # in azimuth, of recordings that show a category from all round
MIN_LIKENESS = 0.12


def describe_views(views: list[View], network: Network | None) -> Array:
    """(V, D) descriptors of the object on grey."""
    descriptors = []
    for view in views:
        frame = view.as_frame()
        frame.image[:] = blend(frame.image, view.mask.astype(np.float32), np.full_like(frame.image, 110))
        if network:
            descriptors.append(network.tokens(to_crop_size(frame.image)).ravel())
        else:
            descriptors.append(describe_box("sift", frame, Box(0, 0, VIEW_SIZE, VIEW_SIZE), None))
    return np.array(descriptors)


def align(scans: list[Scan], about: ObjectFile, network: Network | None, work: Work) -> int:
    """Reframe the scans, and return how many different objects they show. Labelled angles are kept."""
    solid = [scan for scan in scans if scan.solid]
    if len(solid) < 2:
        return len(scans)
    looks = {scan: describe_views(scan.views, network) for scan in solid}
    looks = {scan: unit(look - look.mean(0)) for scan, look in looks.items()}
    placed, waiting, instances = solid[:1], solid[1:], 1
    untried = [(solid[0], scan) for scan in waiting]
    refusals: dict[Scan, VidrecError] = {}
    while waiting:
        work.reached(len(placed) / len(solid))
        if untried:
            old, scan = untried.pop(0)
            if scan not in waiting:
                continue
            try:
                placement = _as_one_object(old, scan, looks[scan] @ looks[old].T, about, work)
            except Unregistered as error:
                refusals.setdefault(scan, _unjoined(old, scan, str(error)))
                continue
        elif about.category:
            scan, instances = waiting[0], instances + 1
            placement = Placement(np.eye(4) if scan.labelled else same_heading(placed, scan, looks))
        else:
            raise refusals[waiting[0]]
        if placement.scale != 1:
            scan.take_scale(placement.scale)
        if not scan.labelled:
            scan.reframe(placement.old_from_new)
        waiting.remove(scan)
        placed.append(scan)
        untried += [(scan, other) for other in waiting]
    return instances + len(scans) - len(solid)


def _as_one_object(old: Scan, new: Scan, likeness: Array, about: ObjectFile, work: Work) -> Placement:
    """By their views if they stood on one side. Whole shapes may have stood on any, so those have the last word."""
    assert old.shape
    by_views = same_object(old, new, likeness)
    if by_views is not None and not is_same_side(old, new, by_views):
        by_views = None
    if old.is_whole and new.is_whole and not (about.category or new.labelled):
        declared = None if about.symmetry is None else Symmetry.about_z(about.symmetry, as_vector(old.shape.centre))
        return Registrar(declared, work).register(old, new, by_views)
    if by_views is None:
        raise Unregistered(
            "they share no view of one object; let arcs overlap by 30°, and for another resting side circle the "
            "object fully in both, without angles in a label file"
        )
    return Placement(by_views)


def fit_to(old: list[View], new: list[View], likeness: Array) -> list[Fit]:
    """Each new view to the old ones' geometry, from the old view that looks most like it."""
    directions = directions_of(old)
    return [
        settle(view.as_frame(), old[start].pose_in(view.virtual), old, directions, rough=True)[1]
        for view, start in zip(new, likeness.argmax(1), strict=True)
    ]


def _fits_well(fit: Fit) -> bool:
    return fit.texture > 0.6 and fit.outline > 0.2 and has_same_colours(fit)


def has_same_colours(fit: Fit) -> bool:
    return math.hypot(fit.shown.warmth / 2, fit.shown.tint) < 0.2


def same_object(old: Scan, new: Scan, likeness: Array) -> Pose | None:
    """old_from_new, if enough of the new views fit the old ones' geometry and agree on it."""
    numbers = spread_out(directions_of(new.views), PROBES, 0)
    probes = [new.views[number] for number in numbers]
    fits = zip(probes, fit_to(old.views, probes, likeness[numbers]), strict=True)
    votes = [invert(fit.pose) @ view.pose for view, fit in fits if _fits_well(fit)]
    radius = old.views[0].radius

    def agreeing(vote: Pose) -> list[Pose]:
        near = (other for other in votes if math.dist(vote[:3, 3], other[:3, 3]) < SAME_PLACE * radius)
        return [other for other in near if turn_between(vote, other) < SAME_TURN]

    best = max(map(agreeing, votes), key=len, default=[])
    # An object of another size fits too, but only by seeming nearer, which moves its origin.
    if len(best) < MIN_VOTES or np.linalg.norm(best[0][:3, 3]) > 0.4 * radius:
        return None
    return retract(best[0], np.median(changes_from(best[0], np.array(best)), 0))


def same_heading(placed: list[Scan], new: Scan, looks: dict[Scan, Array]) -> Pose:
    """The turn about z after which another member of the category looks most like the earlier ones."""
    old = np.vstack([directions_of(scan.views) for scan in placed])
    azimuths = np.sort(np.arctan2(old[:, 1], old[:, 0]))
    # Part of an object may be the unseen back of the same one, and no turn would be right.
    if np.diff(azimuths, append=azimuths[0] + math.tau).max() > MAX_GAP:
        raise unaligned(placed[0], new, "they share no view of one object")
    likeness, directions = looks[new] @ np.vstack([looks[scan] for scan in placed]).T, directions_of(new.views)

    def fit(turn: Pose) -> float:
        closeness = np.maximum(directions @ turn[:3, :3].T @ old.T - math.cos(NEAR), 0)
        return float((likeness * closeness).sum() / (closeness.sum() + 1e-9))

    turns = [about_z(angle) for angle in np.radians(np.arange(0, 360, 2))]
    fits = np.array([fit(turn) for turn in turns])
    if fits.max() < MIN_LIKENESS:
        raise unaligned(placed[0], new, "they look unlike at every heading")
    # Where the look can hardly tell, trust that they stood alike.
    return turns[0 if fits[0] > 0.93 * fits.max() else fits.argmax()]


def _unjoined(old: Scan, new: Scan, reason: str) -> VidrecError:
    return VidrecError(
        f"{new.recording.path}: cannot be aligned to {old.recording.path.name}: {reason}. If they show different "
        f"members of a category, put `category: true` into {new.recording.path.parent / 'object.yaml'}"
    )


def unaligned(first: Scan, new: Scan, reason: str) -> VidrecError:
    return VidrecError(
        f"{new.recording.path}: cannot be aligned to {first.recording.path.name}: {reason}; let the arcs of one "
        "object overlap by 30°, circle a category's first member fully, or give angles in a label file"
    )
