"""Recordings to a model."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from copy import deepcopy
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import UP, Arrays, Box, about_z
from vidrec_ros.objects.handover import Handover
from vidrec_ros.objects.model import Model, ObjectModel
from vidrec_ros.objects.symmetry import Symmetry, as_vector
from vidrec_ros.objects.views import pack_views
from vidrec_ros.papers import fit_class_parts, fit_shared_parts
from vidrec_ros.settings import SourceSettings, TeachSettings
from vidrec_ros.teaching.appearance.selection import select_views
from vidrec_ros.teaching.appearance.templates import fit_gallery
from vidrec_ros.teaching.footing import footing_of
from vidrec_ros.teaching.fusing import class_shape
from vidrec_ros.teaching.inheritance import Inheritance
from vidrec_ros.teaching.meshes.joining import join_to_mesh
from vidrec_ros.teaching.meshes.source import MeshScan
from vidrec_ros.teaching.networks import Networks
from vidrec_ros.teaching.object_file import ObjectFile, read_object_file
from vidrec_ros.teaching.overwriting import files_of
from vidrec_ros.teaching.report import Refused, Report, report_on
from vidrec_ros.teaching.request import pointers_of, recordings_of
from vidrec_ros.teaching.scan import Scan
from vidrec_ros.teaching.scanning import Pointer, Scanner
from vidrec_ros.teaching.sfm.fallback import align_or_fall_back
from vidrec_ros.teaching.shape.resting import resting_poses
from vidrec_ros.teaching.sides.resting import resting_poses_with, taught_ups
from vidrec_ros.teaching.verdict import unknown_extents
from vidrec_ros.teaching.work import Progress, Schedule, Work

if TYPE_CHECKING:
    from vidrec_ros.cluster.scheduler import Cluster


class Joined(NamedTuple):
    taught: ObjectModel
    handover: Handover | None
    scans: list[Scan]  # now in the class's object frame


def teach(
    data: Path | str | Mapping[str, Sequence[Path | str]],
    settings: TeachSettings = TeachSettings(),
    *,
    source: SourceSettings = SourceSettings(),
    weights: Path | None = None,
    base: Model | None = None,
    replace: bool = False,
    earlier: Model | None = None,
    boxes: Mapping[str, Mapping[int, Box]] | None = None,
    choices: Mapping[str, int] | None = None,
    jobs: int = 1,
    cluster: Cluster | None = None,
    progress: Progress | None = None,
) -> tuple[Model, Report]:
    """Teach from `DATA/<class>/<recording>`, or from recordings and meshes by class.

    `base` keeps its classes and settings. With `replace`, a class of it may be taught anew. It then keeps its object
    frame and its shown grasps, as does a class of `earlier`, the model that this one is to replace.

    If a class is refused, the others are still taught, and `Refused` carries their model.
    """
    settings, kept = (base.settings, base.classes) if base else (settings, [])
    recordings = recordings_of(data, kept, replace)
    if cluster:  # whose workers run in other folders
        recordings = {name: [path.absolute() for path in paths] for name, paths in recordings.items()}
        weights = weights and Path(weights).absolute()
    predecessors = {one.name: one for one in [*(earlier.classes if earlier else []), *kept]}
    pointers = pointers_of(recordings, boxes or {}, choices or {})
    about = {name: read_object_file(paths[0].parent) for name, paths in recordings.items()}
    if cluster:
        cluster.check(files_of(chain(*recordings.values()), weights))
    networks, schedule = Networks.load(settings, weights, base), Schedule(jobs, progress, cluster)
    refusals: dict[str, VidrecError] = {}  # by class, or by class/recording

    # Scan each recording: poses, masks, shape and views.
    named = [(name, path) for name, paths in recordings.items() for path in paths]
    scanning = []
    for name, path in named:
        is_alone = len(recordings[name]) == 1
        task = partial(_scan, settings, source, path, about[name], pointers[name, path], is_alone)
        scanning.append((f"{name}/{path.name}", task))
    scans: dict[str, list[Scan]] = {name: [] for name in recordings}
    for (name, path), scan in zip(named, schedule.attempt(networks, scanning, until=0.7), strict=True):
        if isinstance(scan, VidrecError):
            refusals[f"{name}/{path.name}"] = scan
        else:
            scans[name].append(scan)

    # Join each class's scans into its object model.
    whole = [name for name in scans if len(scans[name]) == len(recordings[name])]
    joining = [
        (name, partial(_join, settings, name, scans[name], about[name], predecessors.get(name))) for name in whole
    ]
    joined: dict[str, Joined] = {}
    for name, outcome in zip(whole, schedule.attempt(networks.network, joining, until=0.75), strict=True):
        if isinstance(outcome, VidrecError):
            refusals[name] = outcome
        else:
            joined[name] = outcome

    # Fit what all classes share.
    classes = {one.name: one for one in kept} | {name: one.taught for name, one in joined.items()}
    model = _assemble(settings, list(classes.values()), networks.parts, schedule, base) if joined else None
    scans = {name: one.scans for name, one in joined.items()}
    handovers = {name: one.handover for name, one in joined.items() if one.handover}
    report = report_on(model, scans, dict(sorted(refusals.items())), predecessors, handovers)
    if refusals or model is None:
        raise Refused(model, report)
    return model, report


def remove_classes(model: Model, names: Iterable[str]) -> Model:
    removed, known = set(names), [taught.name for taught in model.classes]
    if missing := sorted(removed.difference(known)):
        raise VidrecError(f"has no class {missing[0]!r}; choose from {', '.join(known)}")
    if not (classes := [taught for taught in model.classes if taught.name not in removed]):
        raise VidrecError("would have no class left; keep one, or delete the file")
    network = {name: part for name, part in model.shared.items() if name == "network"}
    return _assemble(model.settings, classes, network, Schedule(), model)


def _scan(
    settings: TeachSettings,
    source: SourceSettings,
    path: Path,
    about: ObjectFile,
    pointer: Pointer,
    is_alone: bool,
    networks: Networks,
    work: Work,
) -> Scan:
    scan = Scanner(settings, source, networks.network, networks.masker).scan(path, about, pointer, work)
    if is_alone:
        scan.masks = None  # they are large, and nothing is to be fused with them
    return scan


def _join(
    settings: TeachSettings,
    name: str,
    scans: list[Scan],
    about: ObjectFile,
    earlier: ObjectModel | None,
    network: Network | None,
    work: Work,
) -> Joined:
    taught, handover = _object_model(settings, network, name, scans, about, earlier, work)
    return Joined(taught, handover, scans)


def _object_model(
    settings: TeachSettings,
    network: Network | None,
    name: str,
    scans: list[Scan],
    about: ObjectFile,
    earlier: ObjectModel | None,
    work: Work,
) -> tuple[ObjectModel, Handover | None]:
    if isinstance(scans[0], MeshScan):
        join_to_mesh(scans[0], scans[1:], work)
        instances = 1
    else:
        instances = align_or_fall_back(scans, about, network, work)
    for scan in scans:
        scan.reframe(about_z(-math.radians(about.front_azimuth_deg or 0)))
    shape = class_shape(scans, instances)
    for scan in scans:
        scan.masks = None
    inheritance, change = earlier and Inheritance(earlier, scans, instances, network), np.eye(4)
    if inheritance and shape and not (about.sets_axes or any(scan.labelled for scan in scans)):
        change = inheritance.keep_frame(shape)
        shape = shape.reframed(change)
        for scan in scans:
            scan.reframe(change)
    taught = ObjectModel(
        name, fit_class_parts(scans, settings, network), instances, declared_grasps=deepcopy(about.grasps)
    )
    views, size, scale = select_views(scans, instances, shape)
    if settings.finder == "search":
        taught.parts["views"] = pack_views(views)

    doubts = [f"{scan.recording.path.name}: {doubt}" for scan in scans for doubt in scan.doubts]
    taught.doubts = (*doubts, *(unknown_extents(shape) if shape else ()))
    if about.symmetry is not None:
        taught.symmetry = Symmetry.about_z(about.symmetry, as_vector(scale * shape.centre if shape else np.zeros(3)))
    elif shape:
        taught.symmetry = shape.symmetry.reframed(np.eye(4), scale)
    if shape and size is not None:
        taught.size, taught.mesh = as_vector(size), shape.mesh.scaled(scale)
        ups = taught_ups(scans if instances == 1 else scans[:1])
        taught.resting_poses = resting_poses_with(taught.mesh, ups) if len(ups) > 1 else resting_poses(taught.mesh)
        if len(ups) > 1 or not np.allclose(ups[0], UP):
            taught.parts["sides"] = {"ups": ups}
        taught.parts |= footing_of(scans)
    about.check_grasps(taught.size)
    handover = inheritance.handover(taught, change) if inheritance else None
    taught.grasps = handover.grasps_with(about.grasps) if handover else dict(about.grasps)
    return taught, handover


def _assemble(
    settings: TeachSettings,
    classes: list[ObjectModel],
    shared: dict[str, Arrays],
    schedule: Schedule,
    base: Model | None,
) -> Model:
    """Fit the parts that depend on all classes."""
    model = Model(settings, classes, shared | fit_shared_parts(classes, settings))
    if settings.finder == "search":
        model.shared["gallery"] = fit_gallery(classes, Network.from_model(model), schedule, base)
    return model
