"""Whether a model's pieces fit each other. Checksums only show that a file is as it was written."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np

from vidrec_ros.geometry import Arrays
from vidrec_ros.objects import layout
from vidrec_ros.objects.layout import Lengths, check_arrays, require
from vidrec_ros.objects.model import Model, ObjectModel
from vidrec_ros.settings import TeachSettings

MAX_ORDER = 360
JPEG_END = b"\xff\xd9"


def check_model(model: Model) -> None:
    """Raises `Inconsistent`."""
    settings, names = model.settings, [taught.name for taught in model.classes]
    for declared in fields(settings):
        kinds = (int, float) if isinstance(declared.default, float) else type(declared.default)
        require(isinstance(getattr(settings, declared.name), kinds), f"the setting {declared.name} has the wrong type")
    require(names, "it has no class")
    require(all(isinstance(name, str) and name.strip() for name in names), "a class has no name")
    require(len(set(names)) == len(names), "two classes have one name")
    lengths = {
        "classes": len(names),
        "classes and background": len(names) + 1,
        "box descriptor": layout.BOX_LENGTHS[settings.representation],
        "point descriptor": layout.POINT_LENGTHS[settings.point_descriptor],
    }
    for taught in model.classes:
        _check_facts(taught)
        _check_class_parts(taught, settings, lengths)
    _check_shared_parts(model, lengths)


def _check_facts(taught: ObjectModel) -> None:
    name, size, symmetry, doubts = taught.name, taught.size, taught.symmetry, taught.doubts
    require(type(taught.instances) is int and taught.instances > 0, f"{name}/instances is no count")
    require(size is None or (_are_numbers(size, 3) and min(size) > 0), f"{name}/size is not three lengths")
    require(_are_numbers(symmetry.centre, 3), f"{name}/symmetry has no centre")
    for direction, order in symmetry.axes:
        is_unit = _are_numbers(direction, 3) and abs(np.linalg.norm(direction) - 1) < 0.01
        require(is_unit and type(order) is int and 0 <= order <= MAX_ORDER, f"{name}/symmetry has a bad axis")
    for key in ("grasps", "declared_grasps"):
        grasps = getattr(taught, key)
        require(isinstance(grasps, dict) and _are_poses(list(grasps.values())), f"{name}/{key} are not poses")
    resting = taught.resting_poses
    require(isinstance(resting, tuple) and _are_poses(resting), f"{name}/resting_poses are not poses")
    is_text = isinstance(doubts, tuple) and all(isinstance(doubt, str) for doubt in doubts)
    require(doubts is None or is_text, f"{name}/doubts are not sentences")
    if taught.mesh is not None:
        check_arrays(f"{name}/mesh", vars(taught.mesh), layout.MESH, {})


def _check_class_parts(taught: ObjectModel, settings: TeachSettings, lengths: Lengths) -> None:
    parts = taught.parts
    _check_are_parts(f"{taught.name}/parts", parts)
    has_manifold = settings.uses_manifold or "manifold" in parts  # as it has if it was taught without angles
    needs = {
        "views": settings.finder == "search",
        "manifold": has_manifold,
        "samples": has_manifold,
        "clips": settings.uses_sets,
        "centre": settings.finder == "centre",
    }
    for name, layouts in layout.CLASS_PARTS.items():
        if needs.get(name) or name in parts:
            require(name in parts, f"{taught.name} lacks {name}")
            lengths = check_arrays(f"{taught.name}/{name}", parts[name], layouts, lengths)
    if views := parts.get("views"):
        _check_views(f"{taught.name}/views", views)
    if sides := parts.get("sides"):
        require(np.allclose(np.linalg.norm(sides["ups"], axis=1), 1), f"{taught.name}/sides/ups are not directions")
    if manifold := parts.get("manifold"):
        clusters_needed = not np.isfinite(manifold["directions"]).all()
        fitting = [lengths["densities"]] if clusters_needed else [0, lengths["densities"]]
        require(lengths["clusters"] in fitting, f"{taught.name}/manifold/clusters do not fit its densities")
    if clips := parts.get("clips"):
        ends = clips["frame_ends"][-1], clips["clip_ends"][-1]
        require(ends == (lengths["points"], lengths["frames"]), f"{taught.name}/clips do not end where their points do")


def _check_views(title: str, views: Arrays) -> None:
    jpeg, ends = views["jpeg"], views["jpeg_ends"]
    are_whole = all(jpeg[end - len(JPEG_END) : end].tobytes() == JPEG_END for end in ends.tolist())
    require(are_whole and ends[-1] == len(jpeg), f"{title}/jpeg is not one picture a view")
    require(_are_poses(views["pose"]), f"{title}/pose are not poses")
    require((views["spread"] > 0).all(), f"{title}/spread is not above zero")


def _check_shared_parts(model: Model, lengths: Lengths) -> None:
    shared = model.shared
    _check_are_parts("shared", shared)
    for name in _shared_names(model):
        require(name in shared, f"it lacks the part {name}")
        part, by_forest = shared[name], name == "frames" and model.settings.classifier == "forest"
        found = check_arrays(name, part, layout.FOREST_CLASSIFIER if by_forest else layout.SHARED_PARTS[name], lengths)
        require(("duals" in part) == ("offsets" in part), f"{name} has half a classifier")
        if "tests" in part:
            leaves = found["trees"] * (found["nodes"] + 1)
            is_whole = (found["nodes"] + 1).bit_count() == 1 and found.get("leaves", leaves) == leaves
            require(is_whole, f"{name} has trees that are not whole")
            lengths = lengths | {f"{name} words": leaves}
    if model.settings.finder == "search":
        _check_gallery(shared["gallery"], model.classes)


def _check_gallery(gallery: Arrays, classes: list[ObjectModel]) -> None:
    """Its rows are the classes' views, in their order. If not, an object would get another's name."""
    misfit, row = "the gallery is not that of its classes' views", 0
    counts = [len(taught.parts["views"]["pose"]) for taught in classes]
    require(np.array_equal(gallery["labels"], np.repeat(np.arange(len(counts)), counts)), misfit)
    for taught, count in zip(classes, counts, strict=True):
        coverage = taught.views[0].coverage(math.isqrt(layout.CELLS))
        require(np.allclose(gallery["coverage"][row] / 255, coverage, atol=0.02), misfit)
        row += count


def _shared_names(model: Model) -> Iterator[str]:
    """In an order in which each forest comes before the parts that count its words."""
    settings = model.settings
    if "network" in model.shared:  # without it, a model can still be inspected
        yield "network"
    yield "gallery" if settings.finder == "search" else "centre"
    if "codebook" in model.shared or (settings.uses_sets and len(model.classes) > 1):
        yield from ("codebook", "frames")
        if settings.class_method in ("auto", "combined", "manifold-of-bags"):
            yield "manifold-of-bags"
        if settings.class_method in ("auto", "combined", "bag-of-manifolds"):
            yield from ("kernel-forest", "bag-of-manifolds")


def _check_are_parts(title: str, parts: Any) -> None:
    are_named = isinstance(parts, dict) and all(isinstance(part, dict) for part in parts.values())
    are_arrays = are_named and all(isinstance(one, np.ndarray) for part in parts.values() for one in part.values())
    require(are_arrays, f"{title} holds something other than named arrays")


def _are_numbers(values: Any, *shape: int) -> bool:
    array = np.asarray(values)
    return array.shape == shape and array.dtype.kind in "iuf" and bool(np.isfinite(array).all())


def _are_poses(poses: Any) -> bool:
    if not all(_are_numbers(pose, 4, 4) for pose in poses):
        return False
    matrices = np.reshape(poses, (-1, 4, 4)).astype(float)
    turns = matrices[:, :3, :3]
    is_rigid = np.allclose(turns @ turns.swapaxes(1, 2), np.eye(3), atol=0.05) and (np.linalg.det(turns) > 0).all()
    return bool(is_rigid and np.allclose(matrices[:, 3], (0, 0, 0, 1), atol=1e-6))
