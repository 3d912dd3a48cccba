"""The taught views as templates of learned tokens, and each class's vocabulary of tokens."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import cv2
import numpy as np

from vidrec_ros.features.colours import in_any_camera, is_grey, relit, tone_bins, tone_density
from vidrec_ros.features.learned import PATCH, Network
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Arrays, Pose, Viewpoint, about_z, rigid, rotation_from_vector, transform, unit
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.model import Model, ObjectModel
from vidrec_ros.objects.views import VIEW_SIZE, View, directions_of, have_angles
from vidrec_ros.recognition.refinement.held_out import typical_fit
from vidrec_ros.virtual_camera import VirtualCamera

GRID = 8  # tokens along a template's side
VIEWPOINT_WIDTH, RIDGE = 0.25, 0.3
TOKEN_STEPS = 400  # templates are stored as int8, in steps of one over this
COARSE_DIMENSIONS = 64
RAREST = 30.0  # how many times more common in a class than in the image a colour can count for
SAME_SHAPE, REVERSIBLE = 0.035, 0.06  # of its longest side; the same for an underside, which is only guessed
EXACT_TREE = 4  # FLANN's single k-d tree
UNPACKED_CLASSES = 12  # so that memory doesn't grow with the model


def to_crop_size(image: Array) -> Array:
    return cv2.resize(image, (GRID * PATCH, GRID * PATCH))


def coarsened(tokens: Array) -> Array:
    """(..., GRID * GRID, D) to (..., 16, COARSE_DIMENSIONS), by summing blocks of four."""
    blocks = tokens[..., :COARSE_DIMENSIONS].reshape(*tokens.shape[:-2], GRID // 2, 2, GRID // 2, 2, -1)
    return blocks.sum((-4, -2)).reshape(*tokens.shape[:-2], GRID * GRID // 4, -1)


@lru_cache(2)  # the frame that is searched, and the one in which objects are followed
def _tones_of(frame: Frame) -> Array:
    return tone_density(tone_bins(cv2.resize(frame.image, (96, 72)))) + 1e-5


def _gaps(mesh: Mesh, turns: Array, share: float) -> Array:
    """After each turn, how near this share of its surface is to where it was."""
    tree = cv2.flann.Index(mesh.vertices, {"algorithm": EXACT_TREE})  # SciPy's takes long to import
    probes = mesh.vertices[:: 1 + len(mesh.vertices) // 500]
    squares = [tree.knnSearch(transform(turn, probes).astype(np.float32), 1)[1].ravel() for turn in turns]
    return np.sqrt(np.quantile(squares, share, axis=1))


@dataclass(frozen=True, eq=False)
class Templates:
    """One class's views, as tokens."""

    views: list[View]
    tokens: Array  # (V, GRID * GRID, D), each the mean of unit vectors over several backgrounds
    coverage: Array  # (V, GRID * GRID) share of each cell that the object fills
    near_symmetries: Array  # (N, 4, 4) turns about an upright axis that leave most of its shape in place
    typical: float = 1.0  # the cosine that its held-out views reach in clutter

    @cached_property
    def emphasis(self) -> Array:
        """For telling views apart, where the object is absent says much: as where a mug has no handle."""
        return np.maximum(0.5, self.coverage**0.25)

    @cached_property
    def whole(self) -> Array:
        return unit((self.tokens * self.emphasis[..., None]).reshape(len(self.views), -1)) / GRID

    @cached_property
    def directions(self) -> Array:
        return directions_of(self.views)

    @cached_property
    def have_angles(self) -> bool:
        return have_angles(self.views)

    @cached_property
    def recordings(self) -> Array:
        return np.array([view.recording for view in self.views])

    @cached_property
    def _regression(self) -> Array:
        """Kernel ridge regression, which learns to ignore what all views share and what sets instances apart."""
        near = np.exp((self.directions @ self.directions.T - 1) / VIEWPOINT_WIDTH**2)
        kernel = (self.whole @ self.whole.T * GRID**2) ** 2
        return np.linalg.solve(kernel + RIDGE * np.eye(len(kernel)), near)

    def support(self, scores: Array) -> Array:
        """From a crop's score for each view, how much speaks for each view's viewpoint; the most is one."""
        support = np.maximum(scores, 0) ** 2 @ self._regression
        return support / max(support.max(), 1e-9)

    @cached_property
    def cell_weights(self) -> Array:
        """For placing a view. A large one has more to say, but not in proportion."""
        weights = np.sqrt(self.coverage)
        return weights / (weights.sum(1, keepdims=True) ** 0.75 * (GRID * GRID / 2) ** 0.25 + 1e-9)

    @cached_property
    def steadiness(self) -> Array:
        """(V,) the length of a view's tokens, which is less the more they change with the background."""
        squares = np.einsum("vcd,vcd->vc", self.tokens, self.tokens)
        return np.sqrt(np.average(squares, 1, self.cell_weights + 1e-9), dtype=np.float32)

    @cached_property
    def _on_object(self) -> Array:
        """Weights of the cells. A thin view's tokens change much with the background, so less is expected of it."""
        weights = np.sqrt(self.coverage) / np.sqrt(self.coverage).sum(1, keepdims=True)
        return weights * (np.median(self.steadiness) / self.steadiness)[:, None] ** 2

    def appearance(self, tokens: Array, view: int) -> float:
        """The mean cosine between a crop's tokens and a view's, over the object alone, as a share of the typical."""
        return float(np.einsum("cd,cd,c", tokens, self.tokens[view], self._on_object[view])) / self.typical

    @cached_property
    def _object_cells(self) -> tuple[Array, Array, Array]:
        """Of the cells that the object fills well: their views, their weights, and their tokens' leading part."""
        views, cells = np.nonzero(self.coverage > 0.2)
        weights = self.cell_weights[views, cells] / self.steadiness[views]
        return views, weights, np.ascontiguousarray(self.tokens[views, cells, :COARSE_DIMENSIONS].T)

    def promise(self, tokens: Array) -> Array:
        """(V,): roughly how well each view's cells find partners among a crop's tokens, wherever those lie."""
        views, weights, cells = self._object_cells
        return np.bincount(views, weights * (tokens[:, :COARSE_DIMENSIONS] @ cells).max(0), len(self.views))

    def blandness(self, tokens: Array, view: int) -> float:
        """The mean cosine that they would have with their cells shuffled, as a share of the view's own."""
        weights = self.coverage[view] / (self.coverage[view].sum() + 1e-9)
        mean = weights @ self.tokens[view]
        return float(weights @ tokens @ mean / (mean @ mean + 0.01))

    def number_of(self, view: View) -> int:
        """By what it shows, since its class may have been unpacked anew."""
        return self.nearest(view.pose, view.recording)

    def nearest(self, camera_from_object: Pose, recording: int | None = None) -> int:
        closeness = self.directions @ Viewpoint.from_pose(camera_from_object).direction
        return int(np.argmax(closeness if recording is None else closeness + 2 * (self.recordings == recording)))


class Gallery:
    def __init__(self, classes: list[ObjectModel], arrays: Arrays, network: Network) -> None:
        self.classes, self.arrays, self._network = classes, arrays, network
        self.templates = lru_cache(UNPACKED_CLASSES)(self._unpack)
        self.colours, self.silhouettes = cache(self._colours), cache(self._silhouettes)
        self.typical_outline, self.shape_symmetries = cache(self._typical_outline), cache(self._shape_symmetries)
        self.is_reversible = cache(self._is_reversible)
        self.words = arrays["words"].swapaxes(0, 1).astype(np.float32, order="C")  # the last class is the background
        self.typical_texture = arrays["typical_texture"]  # the correlation that held-out views reach, by class

    @classmethod
    def from_model(cls, model: Model, network: Network) -> Gallery:
        return cls(model.classes, model.shared["gallery"], network)

    def is_solid(self, label: int) -> bool:
        return bool(self.typical_texture[label] > 0)

    def is_exact(self, label: int) -> bool:
        """Whether every object of this class has the taught shape."""
        return self.is_solid(label) and self.classes[label].instances == 1

    def describe(self, image: Array) -> Array:
        """(rows, columns, D) tokens, whitened so that what all images share counts for little."""
        return unit((self._network.tokens(image) - self.arrays["mean"]) @ self.arrays["whitening"])

    def look(self, frame: Frame, virtual: VirtualCamera) -> Array:
        """(GRID * GRID, D) tokens of a crop, sampled as the views were."""
        return self.describe(to_crop_size(virtual.crop(frame, VIEW_SIZE))).reshape(GRID * GRID, -1)

    def likeness(self, tokens: Array) -> Array:
        """(N, D) tokens to (classes + 1, N) cosines with the nearest word of each class, and of the background."""
        return (self.words.reshape(-1, tokens.shape[1]) @ tokens.T).reshape(len(self.words), -1, len(tokens)).max(0)

    def rarity(self, label: int, frame: Frame) -> float:
        """The divergence of a class's colours from the frame's. Grey on grey tells nothing; the only yellow, much."""
        own = self.colours(label)
        if own is None or is_grey(frame.image):
            return 0.0
        return float(own @ np.log(np.clip(own / _tones_of(frame), 1, RAREST)))

    def _typical_outline(self, label: int) -> float:
        if "typical_outline" in self.arrays:
            return float(self.arrays["typical_outline"][label])
        return typical_fit(self.templates(label).views).outline  # format 1 did not keep it

    def _shape_symmetries(self, label: int) -> Array:
        """Those of its near-symmetries that leave all of the shape in place, so that only its print differs."""
        mesh, turns = self.classes[label].mesh, self.templates(label).near_symmetries
        if mesh is None or not len(turns):
            return turns[:0]
        return turns[_gaps(mesh, turns, 0.99) < SAME_SHAPE * mesh.size.max()]

    def _is_reversible(self, label: int) -> bool:
        """Whether it has much the same shape upside down."""
        if (mesh := self.classes[label].mesh) is None:
            return False
        middle = np.append(mesh.centroid[:2], mesh.bounds[:, 2].mean())
        axes = [about_z(azimuth)[:3, 0] for azimuth in np.radians(np.arange(0, 180, 4))]
        turns = [rotation_from_vector(np.pi * axis) for axis in axes]
        gaps = _gaps(mesh, np.array([rigid(turn, middle - turn @ middle) for turn in turns]), 0.9)
        return bool(gaps.min() < REVERSIBLE * mesh.size.max())

    def _colours(self, label: int) -> Array | None:
        """The density of a class's tones in any light. None for a category, or a class that was taught in grey."""
        if self.classes[label].instances > 1:
            return None
        views = self.classes[label].views
        shown = [(view.image, cv2.erode(view.mask, np.ones((3, 3))) > 0) for view in views[:: 1 + len(views) // 16]]
        if all(is_grey(image) for image, _ in shown):
            return None
        pixels = np.vstack([image[inside][::7] for image, inside in shown])
        if any(view.rendered for view in views):
            pixels = in_any_camera(pixels)
        return tone_density(tone_bins(relit(pixels)[None])) if len(pixels) else None

    def _silhouettes(self, label: int) -> Array:
        """(N, (GRID + 2) ** 2): some views' coverage with a margin, at several rolls, centred and of length one."""
        coverage = self.arrays["coverage"][self._rows(label)].reshape(-1, GRID, GRID) / np.float32(255)
        planes = np.pad(coverage[:: 1 + len(coverage) // 32], ((0, 0), (1, 1), (1, 1)))
        rolls = (cv2.getRotationMatrix2D(((GRID + 1) / 2,) * 2, roll, 1) for roll in (0, 35, -35, 90))
        cells = np.array([cv2.warpAffine(plane, roll, plane.shape).ravel() for roll in rolls for plane in planes])
        return unit(cells - cells.mean(1, keepdims=True))

    def _rows(self, label: int) -> slice:
        return slice(*np.searchsorted(self.arrays["labels"], [label, label + 1]))

    def _unpack(self, label: int) -> Templates:
        rows = self._rows(label)
        tokens = self.arrays["tokens"][rows] / np.float32(TOKEN_STEPS)
        coverage = self.arrays["coverage"][rows] / np.float32(255)
        near_symmetries = self.arrays["twins"][self.arrays["twin_labels"] == label]
        views = self.classes[label].views
        return Templates(views, tokens, coverage, near_symmetries, float(self.arrays["typical"][label]))
