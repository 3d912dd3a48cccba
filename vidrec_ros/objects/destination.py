"""Saving a model over another, which may hold the only copy of a grasp, and may gain one during the work."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.files import locked, real, replacing
from vidrec_ros.objects.archive import is_model, load_model, save_model
from vidrec_ros.objects.grasps import is_same_pose
from vidrec_ros.objects.handover import Handover
from vidrec_ros.objects.model import Model, ObjectModel


@dataclass(frozen=True)
class Written:
    model: Model
    warning: str  # one line; empty unless the earlier file had to be kept


class Destination:
    """Make it before the work begins, to see what changes meanwhile."""

    def __init__(self, path: Path) -> None:
        self.path, self.earlier = path, _readable(path)

    def is_at(self, path: Path) -> bool:
        return real(path) == real(self.path)

    def load(self, path: Path) -> Model:
        """A model to start from. If it is the one here, it is not read twice."""
        return self.earlier if self.earlier and self.is_at(path) else load_model(path)

    def save(self, model: Model, handovers: Mapping[str, Handover]) -> Written:
        """`handovers` are by class. If the file holds something that the model cannot take over, a copy is kept."""
        with locked(self.path):
            losses: list[str] = []
            if present := _readable(self.path):
                model, losses = self._merged(model, present, handovers)
            elif is_model(self.path):
                losses = ["what the earlier file held, which cannot be read"]
            warning = f"{self.path} now lacks {', '.join(losses)}; the earlier file is {self._copy()}" if losses else ""
            save_model(model, self.path)
        return Written(model, warning)

    def _merged(self, model: Model, present: Model, handovers: Mapping[str, Handover]) -> tuple[Model, list[str]]:
        classes, before, losses = _by_name(model), _by_name(self.earlier), []
        for held in present.classes:
            name, handover = held.name, Handover(held)
            if name in classes:
                offered = handovers.get(name, Handover(classes[name]))
                if _is_same_teaching(offered.earlier, held):
                    handover = offered
                    classes[name] = _with_grasps_of(held, classes[name], before.get(name), handover)
            if not any(name in known and _is_same_teaching(known[name], held) for known in (before, classes)):
                losses.append(f"the {name} that was taught into it meanwhile")
            losses += [f"the {name}'s shown grasp {grasp!r}" for grasp in _lost(held, classes.get(name), handover)]
        return replace(model, classes=list(classes.values())), losses

    def _copy(self) -> Path:
        names = (self.path.with_name(f"{self.path.stem}.earlier-{number}{self.path.suffix}") for number in count(1))
        copy = next(path for path in names if not (path.exists() or path.is_symlink()))
        with replacing(copy) as scratch:
            shutil.copy2(self.path, scratch)
        return copy


def _readable(path: Path) -> Model | None:
    with suppress(VidrecError):
        return load_model(path) if is_model(path) else None
    return None


def _by_name(model: Model | None) -> dict[str, ObjectModel]:
    return {taught.name: taught for taught in model.classes} if model else {}


def _is_same_teaching(a: ObjectModel, b: ObjectModel) -> bool:
    """If so, they have one object frame."""

    def contents(taught: ObjectModel) -> dict[tuple[str, str], bytes]:
        return {(part, name): one.tobytes() for part, arrays in taught.parts.items() for name, one in arrays.items()}

    return a.size == b.size and contents(a) == contents(b)


def _with_grasps_of(held: ObjectModel, new: ObjectModel, before: ObjectModel | None, handover: Handover) -> ObjectModel:
    """Takes over the shown grasps that the new class lacks, and those that were saved during the work."""
    known = before.grasps if before else {}
    taken = {
        name: handover.moved(pose)
        for name, pose in held.shown_grasps.items()
        if name not in new.grasps or not np.array_equal(pose, known.get(name, ()))
    }
    return replace(new, grasps=new.grasps | taken)


def _lost(held: ObjectModel, new: ObjectModel | None, handover: Handover) -> Iterator[str]:
    grasps = new.grasps if new else {}
    for name, pose in held.shown_grasps.items():
        # An older file does not say which grasps were declared. They show by being declared again.
        is_declared = new is not None and np.array_equal(pose, new.declared_grasps.get(name, ()))
        if not (is_declared or (name in grasps and is_same_pose(grasps[name], handover.moved(pose)))):
            yield name
