"""Recordings to a model."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from threading import Lock
from typing import TypeVar

from vidrec_ros.errors import Cancelled, VidrecError
from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import Arrays, about_z
from vidrec_ros.objects.model import Model, ObjectModel
from vidrec_ros.objects.views import pack_views
from vidrec_ros.papers import fit_class_parts, fit_shared_parts
from vidrec_ros.recordings import find_recordings
from vidrec_ros.settings import SourceSettings, TeachSettings
from vidrec_ros.teaching.appearance.selection import select_views
from vidrec_ros.teaching.appearance.templates import fit_gallery
from vidrec_ros.teaching.object_file import ObjectFile, read_object_file
from vidrec_ros.teaching.poses.alignment import align
from vidrec_ros.teaching.report import Report, report_on
from vidrec_ros.teaching.scan import Progress, Scan, Step
from vidrec_ros.teaching.scanning import learn
from vidrec_ros.teaching.shape.symmetries import detect_symmetry

MAX_CLASSES = 500
Result = TypeVar("Result")


def teach(
    data: Path | str | Mapping[str, Sequence[Path | str]],
    settings: TeachSettings = TeachSettings(),
    *,
    source: SourceSettings = SourceSettings(),
    weights: Path | None = None,
    base: Model | None = None,
    jobs: int = 1,
    progress: Progress | None = None,
) -> tuple[Model, Report]:
    """Teach from `DATA/<class>/<recording>`, or from recordings by class. `base` keeps its classes and settings."""
    found = data if isinstance(data, Mapping) else find_recordings(data)
    recordings = {name: list(map(Path, paths)) for name, paths in found.items()}
    settings, kept = (base.settings, base.classes) if base else (settings, [])
    _check_classes(recordings, kept)
    about = {name: read_object_file(paths[0].parent) for name, paths in recordings.items()}
    shared = {}
    if settings.uses_network:
        from vidrec_ros.features.network import build_network  # ONNX takes long to load

        shared["network"] = base.shared["network"] if base else build_network(weights)
    network = Network(shared["network"]) if shared else None

    work = Work(jobs, progress)
    named = [(name, path) for name, paths in recordings.items() for path in paths]
    tasks = [(f"{name}/{path.name}", partial(learn, path, about[name], source, network)) for name, path in named]
    scans: dict[str, list[Scan]] = {name: [] for name in recordings}
    for (name, _), scan in zip(named, work.run(tasks, until=0.7), strict=True):
        scans[name].append(scan)
    building = [(name, partial(_teach_class, name, scans[name], about[name], settings, network)) for name in scans]
    classes = [*kept, *work.run(building, until=0.8)]
    [model] = work.run([("fitting the model", partial(_assemble, settings, classes, shared, jobs))], until=1.0)
    return model, report_on(model, scans)


def remove_classes(model: Model, names: Iterable[str]) -> Model:
    removed, known = set(names), [taught.name for taught in model.classes]
    if missing := sorted(removed.difference(known)):
        raise VidrecError(f"has no class {missing[0]!r}; choose from {', '.join(known)}")
    if not (classes := [taught for taught in model.classes if taught.name not in removed]):
        raise VidrecError("would have no class left; keep one, or delete the file")
    network = {name: part for name, part in model.shared.items() if name == "network"}
    return _assemble(model.settings, classes, network, 1, lambda share: None)


class Work:
    """Runs named tasks on threads, which the libraries leave free, and adds up their progress."""

    def __init__(self, jobs: int, progress: Progress | None) -> None:
        self._jobs, self._progress, self._done = max(1, jobs), progress, 0.0

    def run(self, tasks: Sequence[tuple[str, Callable[[Step], Result]]], until: float) -> list[Result]:
        shares, lock, over = [0.0] * len(tasks), Lock(), False

        def step(number: int, share: float) -> None:
            if over:
                raise Cancelled("another task failed")
            with lock:
                shares[number] = max(shares[number], share)
                if self._progress:
                    self._progress(self._done + (until - self._done) * sum(shares) / len(tasks), tasks[number][0])

        def perform(number: int) -> Result:
            step(number, 0.0)
            result = tasks[number][1](partial(step, number))
            step(number, 1.0)
            return result

        with ThreadPoolExecutor(self._jobs) as pool:
            try:
                results = list(pool.map(perform, range(len(tasks))))
            finally:
                over = True
        self._done = until
        return results


def _check_classes(recordings: dict[str, list[Path]], kept: list[ObjectModel]) -> None:
    if not recordings or len(recordings) + len(kept) > MAX_CLASSES:
        raise VidrecError(
            f"a model holds from 1 to {MAX_CLASSES} classes; this would have {len(recordings) + len(kept)}"
        )
    for name, paths in recordings.items():
        if not (name.strip() and paths):
            raise VidrecError(f"class {name!r} needs a name and at least one recording")
        if any(taught.name == name for taught in kept):
            raise VidrecError(
                f"{paths[0].parent}: the model already has the class {name!r}; "
                "take it out with `vidrec remove`, then add it with all its recordings"
            )


def _teach_class(
    name: str, scans: list[Scan], about: ObjectFile, settings: TeachSettings, network: Network | None, step: Step
) -> ObjectModel:
    instances = align(scans, network, step)
    for scan in scans:
        scan.reframe(about_z(-math.radians(about.front_azimuth_deg)))
    taught = ObjectModel(name, fit_class_parts(scans, settings, network), instances, grasps=about.grasps)
    views, taught.size = select_views(scans, instances)
    if settings.finder == "search":
        taught.parts["views"] = pack_views(views)
    taught.symmetry = detect_symmetry(scans) if about.symmetry is None else about.symmetry
    return taught


def _assemble(
    settings: TeachSettings, classes: list[ObjectModel], shared: dict[str, Arrays], jobs: int, step: Step
) -> Model:
    """Fit the parts that depend on all classes."""
    model = Model(settings, classes, shared | fit_shared_parts(classes, settings))
    if settings.finder == "search":
        model.shared["gallery"] = fit_gallery(classes, Network.from_model(model), jobs, step)
    return model
