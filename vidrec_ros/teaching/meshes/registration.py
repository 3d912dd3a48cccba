"""Bring a recording of an object into its mesh's frame, on whichever side it stood."""

from __future__ import annotations

import math
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, KDTree

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import (
    UP,
    Array,
    Pose,
    about_z,
    changes_from,
    invert,
    retract,
    rigid,
    rotation_between,
    transform,
    unit,
)
from vidrec_ros.objects.symmetry import DISTINCT
from vidrec_ros.objects.views import View, directions_of
from vidrec_ros.recognition.refinement.optimiser import settle
from vidrec_ros.teaching.crops import Silhouette
from vidrec_ros.teaching.meshes.source import MeshScan
from vidrec_ros.teaching.morphology import overlap
from vidrec_ros.teaching.poses.alignment import has_same_colours
from vidrec_ros.teaching.poses.paths import spread_out
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.shape.solid import Shape

HEADINGS, STARTS, FINALISTS, PROBES = 12, 60, 8, 12
RIM_POINTS, SURFACE_POINTS = 250, 5000
NEARLY = 2.0  # times the least miss of the rims, within which the outlines decide
MAX_MISS = 0.025  # of the diameter
SAME_SIZE = 0.05
MAX_OUTLINE_MISS, AS_CLOSE = 0.15, 1.3  # of the masks; times the least miss, within which the look decides
CLEAR_LEAD = 0.2  # in look
STANDING = math.cos(math.radians(10))


class Placement(NamedTuple):
    mesh_from_scan: Pose
    scale: float  # by which the recorded object seems smaller than the mesh
    miss: float  # the share by which the mesh's outlines and the masks differ
    look: float


def register(scan: Scan, mesh: MeshScan) -> None:
    """Reframe the scan. One without a scale takes the mesh's."""
    assert scan.shape and mesh.shape
    has_scale = scan.size is not None
    if not has_scale:
        scan.rescale((_volume(mesh.shape) / _volume(scan.shape)) ** (1 / 3))
    probes = [scan.views[number] for number in spread_out(directions_of(scan.views), PROBES, 0)]
    outlines = list(map(_in_black_and_white, mesh.views))
    placements = [_fitted(probes, mesh, outlines, start) for start in _by_shape(scan, mesh.shape)]
    if not (placements := [one for one in placements if one.miss < MAX_OUTLINE_MISS]):
        raise _misfit(scan, mesh, "they differ in shape or size")
    best, is_sure = _chosen(placements, mesh.shape)
    if has_scale and abs(best.scale - 1) > SAME_SIZE:
        raise _misfit(scan, mesh, f"the mesh is {best.scale:.0%} of its size")
    if not has_scale:
        scale = _scale_by_area(probes, mesh, best)
        scan.rescale(scale)
        best = _fitted([view.scaled(scale) for view in probes], mesh, outlines, best.mesh_from_scan)
    if not is_sure:
        scan.doubts.append(
            f"it fits {mesh.recording.path.name} in several ways; record the side that tells them apart, with the "
            "object standing on the mesh's -z side"
        )
    scan.reframe(best.mesh_from_scan)


def _volume(shape: Shape) -> float:
    """With hollows filled, as outlines leave them."""
    return float(ConvexHull(shape.mesh.vertices).volume)


def _by_shape(scan: Scan, shape: Shape) -> list[Pose]:
    """The distinct poses that lay its views' rims on the mesh. A carved shape touches the true one only there."""
    from trimesh.registration import icp  # it takes long to load

    assert scan.shape
    rng = np.random.default_rng(0)
    rims = rng.permutation(np.vstack([view.rim for view in scan.views]))[:RIM_POINTS]
    surface = rng.permutation(shape.mesh.vertices)[:SURFACE_POINTS]
    tree = KDTree(surface)

    def miss(pose: Pose) -> float:
        return float(tree.query(transform(pose, rims))[0].mean())

    starts = sorted(_centred_turns(scan.shape.mesh.vertices[::50]), key=miss)[:STARTS]
    poses = [icp(rims, surface, start, 1e-9, 20, reflection=False, scale=False)[0] for start in starts]
    poses.sort(key=miss)
    allowed = min(NEARLY * miss(poses[0]), MAX_MISS * float(np.linalg.norm(shape.mesh.size)))
    distinct: list[Pose] = []
    for pose in poses:
        if miss(pose) < allowed and all(_differ(pose, other, shape) for other in distinct):
            distinct.append(pose)
    return distinct[:FINALISTS]


def _centred_turns(points: Array) -> list[Pose]:
    """At any heading and with any side up, each with the middle of these points at the origin."""
    ups = unit(np.array([step for step in product((-1.0, 0, 1), repeat=3) if any(step)]))
    headings = [about_z(math.tau * step / HEADINGS)[:3, :3] for step in range(HEADINGS)]
    turns = [rotation_between(UP, up) @ heading for up in ups for heading in headings]
    return [rigid(turn, -((points @ turn.T).min(0) + (points @ turn.T).max(0)) / 2) for turn in turns]


def _differ(first: Pose, second: Pose, shape: Shape) -> bool:
    return shape.symmetry.turn_apart(invert(first), invert(second)) > DISTINCT


def _in_black_and_white(view: View) -> View:
    return View.of(np.dstack([255 * view.mask] * 3), view.mask, view.depth, view.pose, view.spread, view.frame)


def _fitted(probes: list[View], mesh: MeshScan, outlines: list[View], start: Pose) -> Placement:
    """Each probe's mask is fitted to the mesh's outlines, and the median is taken."""
    directions = directions_of(mesh.views)
    placed = [_in_black_and_white(view).reframed(start) for view in probes]
    fits = [settle(view.as_frame(), view.pose, outlines, directions, rough=True)[1] for view in placed]
    scale = float(np.median([fit.pose[2, 3] / view.pose[2, 3] for view, fit in zip(placed, fits, strict=True)]))
    pairs = list(zip(probes, fits, strict=True))
    votes = np.array([invert(fit.pose) @ view.scaled(scale).pose for view, fit in pairs])
    pose = retract(start, np.median(changes_from(start, votes), 0))
    miss = float(np.mean([_outline_miss(view.scaled(scale).reframed(pose), mesh) for view in probes]))
    looks = [settle(view.as_frame(), fit.pose, mesh.views, directions, rough=False)[1] for view, fit in pairs]
    look = np.mean([fit.texture + fit.shown.share * has_same_colours(fit) for fit in looks])
    return Placement(pose, scale, miss, float(look))


def _scale_by_area(probes: list[View], mesh: MeshScan, placement: Placement) -> float:
    """More exact than the fit's, which sees the mesh only from its nearest views."""
    placed = [view.scaled(placement.scale).reframed(placement.mesh_from_scan) for view in probes]
    areas = [_outline_in(view, mesh).sum() / view.mask.sum() for view in placed]
    return placement.scale * math.sqrt(np.median(areas))


def _outline_miss(view: View, mesh: MeshScan) -> float:
    return 1 - overlap(view.mask > 0, _outline_in(view, mesh))


def _outline_in(view: View, mesh: MeshScan) -> Array:
    return mesh.triangles.render(Silhouette.in_view(view).crop, len(view.mask)).mask


def _chosen(placements: list[Placement], shape: Shape) -> tuple[Placement, bool]:
    """The best, and whether it has no close rival. Of close ones, that with the mesh's z up wins."""
    allowed = AS_CLOSE * min(one.miss for one in placements)
    ranked = sorted((one for one in placements if one.miss <= allowed), key=lambda one: -one.look)
    close = [one for one in ranked if one.look > ranked[0].look - CLEAR_LEAD]
    best, *rivals = [one for one in close if one.mesh_from_scan[2, 2] > STANDING] or close
    return best, not any(_differ(best.mesh_from_scan, one.mesh_from_scan, shape) for one in rivals)


def _misfit(scan: Scan, mesh: Scan, cause: str) -> VidrecError:
    return VidrecError(
        f"{scan.recording.path}: does not fit {mesh.recording.path.name}: {cause}; "
        "check mesh_unit, record the object from all round, or take one of them out of the class"
    )
