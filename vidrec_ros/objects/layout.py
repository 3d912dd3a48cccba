"""The arrays that each part of a model holds, and a check of some arrays against them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from vidrec_ros.objects.views import DEPTH_SIZE, VIEW_SIZE

Lengths = dict[str, int]


class Inconsistent(Exception):
    """The message names what does not fit."""


class Layout(NamedTuple):
    kind: type
    shape: tuple[int | str, ...]  # a name stands for one length wherever it is used
    below: str = ""  # for indices: the length that they index
    ascending: bool = False
    finite: bool = True
    optional: bool = False


def floats(*shape: int | str, **rules: Any) -> Layout:
    return Layout(np.floating, shape, **rules)


def integers(*shape: int | str, **rules: Any) -> Layout:
    return Layout(np.integer, shape, **rules)


def octets(*shape: int | str) -> Layout:
    return Layout(np.uint8, shape)


MAY_BE_NONE = {"twins", "place axes", "clusters"}  # the lengths that may be 0
BOX_LENGTHS = {"intensity": 1024, "sift": 1152, "edges": 1024, "edge-sift": 1152, "learned": 24576}
POINT_LENGTHS = {"gradients": 67, "sift": 128, "learned": 384}
TOKEN, CELLS, OUTLINE = 384, 64, 384

MESH = {
    "vertices": floats("vertices", 3),
    "faces": integers("faces", 3, below="vertices"),
    "colours": octets("vertices", 3),
}
CLASS_PARTS = {
    "support": {"points": floats("footings", 3)},
    "sides": {"ups": floats("sides", 3)},
    "views": {
        "mask_bits": octets("views", VIEW_SIZE**2 // 8),
        "depth": floats("views", DEPTH_SIZE, DEPTH_SIZE),
        "pose": floats("views", 4, 4),
        "spread": floats("views"),
        "recording": integers("views"),
        "frame": integers("views"),
        "rendered": Layout(np.bool_, ("views",), optional=True),
        "jpeg": octets("bytes"),
        "jpeg_ends": integers("views", ascending=True),
    },
    "manifold": {
        "mean": floats("box descriptor"),
        "axes": floats("box descriptor", "components"),
        "samples": floats("samples", "components"),
        "directions": floats("samples", 3, finite=False),
        "starts": integers("densities", below="samples", ascending=True),
        "bandwidth": floats(),
        "paths": floats("densities", "densities", finite=False),
        "weights": floats("densities"),
        "width": floats(),
        "clusters": integers("clusters", below="densities"),
    },
    "samples": {
        "densities": integers("shown", below="densities"),
        "images": octets("shown", "side", "side", 3),
        "captions": Layout(np.str_, ("shown",)),
    },
    "clips": {
        "ids": integers("points"),
        "descriptors": integers("points", "point descriptor"),
        "frame_ends": integers("frames", ascending=True),
        "clip_ends": integers("clips", ascending=True),
    },
    "centre": {
        "views": floats("outlines", OUTLINE),
        "aspects": floats("outlines"),
        "scene0": octets("rows", "columns"),
    },
}
KERNEL_CLASSIFIER = {
    "starts": integers("classes", below="items", ascending=True),
    "scale": floats(),
    "duals": floats("items", "classes", optional=True),
    "offsets": floats("classes", "classes", optional=True),
}


def _forest(tested: str) -> dict[str, Layout]:
    return {"tests": integers("trees", "nodes", below=tested), "thresholds": floats("trees", "nodes", finite=False)}


FOREST_CLASSIFIER = _forest("codebook words") | {"beliefs": floats("leaves", "classes")}
SHARED_PARTS = {
    "network": {
        "graph": octets("bytes"),
        "places": floats("side", "side", TOKEN),
        "place_axes": floats("place axes", TOKEN),
    },
    "gallery": {
        "tokens": integers("all views", CELLS, "dimensions"),
        "coverage": octets("all views", CELLS),
        "labels": integers("all views"),
        "twins": floats("twins", 4, 4),
        "twin_labels": integers("twins", below="classes"),
        "words": floats("classes and background", "words", "dimensions"),
        "typical": floats("classes"),
        "typical_texture": floats("classes"),
        "typical_outline": floats("classes", optional=True),  # format 1 did not keep it
        "mean": floats(TOKEN),
        "whitening": floats(TOKEN, "dimensions"),
    },
    "centre": {
        "mean": floats(OUTLINE),
        "whitening": floats(OUTLINE, "dimensions"),
        "views": floats("outlines", "dimensions"),
        "aspects": floats("outlines"),
        "labels": integers("outlines", below="classes"),
        "threshold": floats(),
    },
    "codebook": _forest("point descriptor"),
    "frames": {"histograms": floats("items", "codebook words")} | KERNEL_CLASSIFIER,
    "manifold-of-bags": {
        "samples": floats("items", "set", "codebook words"),
        "basis": floats("items", "set", "rank"),
        **KERNEL_CLASSIFIER,
    },
    "kernel-forest": {
        "samples": floats("references", "set", "point descriptor"),
        "basis": floats("references", "set", "rank"),
        **_forest("references"),
    },
    "bag-of-manifolds": {"histograms": floats("items", "kernel-forest words")} | KERNEL_CLASSIFIER,
}


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise Inconsistent(fault)


def check_arrays(title: str, arrays: Mapping[str, Any], layouts: Mapping[str, Layout], known: Lengths) -> Lengths:
    """Returns the known lengths, and those that the arrays gave. Arrays without a layout are allowed."""
    lengths = dict(known)
    for name, layout in layouts.items():
        if name in arrays or not layout.optional:
            require(name in arrays, f"{title} lacks {name}")
            _check_array(f"{title}/{name}", arrays[name], layout, lengths)
    return lengths


def _check_array(title: str, array: Any, layout: Layout, lengths: Lengths) -> None:
    require(isinstance(array, np.ndarray) and np.issubdtype(array.dtype, layout.kind), f"{title} has the wrong type")
    misfit = f"{title} has the shape {array.shape}, which does not fit the rest"
    require(array.ndim == len(layout.shape), misfit)
    for length, wanted in zip(array.shape, layout.shape, strict=True):
        require(length == (lengths.setdefault(wanted, length) if isinstance(wanted, str) else wanted), misfit)
        require(length or wanted in MAY_BE_NONE, f"{title} is empty")
    if layout.kind is np.floating and layout.finite:
        require(np.isfinite(array).all(), f"{title} holds a number that is not finite")
    if layout.below:
        require(((array >= 0) & (array < lengths[layout.below])).all(), f"{title} holds an index out of range")
    if layout.ascending:
        require((array[1:] >= array[:-1]).all(), f"{title} is out of order")
