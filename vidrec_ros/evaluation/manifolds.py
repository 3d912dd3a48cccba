"""Pictures of a class's manifold of views."""

from __future__ import annotations

import io
import math
from typing import Any

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import ConnectionPatch

from vidrec_ros.features.boxes import describe_box
from vidrec_ros.geometry import Array, Arrays, Box, Viewpoint
from vidrec_ros.objects.model import ObjectModel
from vidrec_ros.objects.views import unpack_views
from vidrec_ros.papers.mei2009.embedding import embed
from vidrec_ros.papers.mei2009.manifold import Manifold
from vidrec_ros.papers.mei2009.observations import Observations
from vidrec_ros.papers.mei2009.samples import Samples, thumbnail
from vidrec_ros.settings import TeachSettings

SHOWN = 12  # sample views around the manifold
SHEET_COLUMNS = 6
SHEET_ADVICE = (
    "To get angles: write frame, azimuth_deg and zenith_deg for some of these frames into <recording>.csv,\n"
    "at least four for each turn of the camera, and teach again."
)


def draw_class(taught: ObjectModel, settings: TeachSettings) -> dict[str, bytes]:
    """PNG files by kind: the manifold, and a contact sheet where angles are missing."""
    if "manifold" in taught.parts:
        manifold, samples = Manifold(**taught.parts["manifold"]), Samples(**taught.parts["samples"])
    else:
        manifold, samples = _from_views(taught.parts["views"], settings)
    figures = {"manifold": _manifold(taught.name, manifold, samples, settings.embedding)}
    if len(manifold.clusters):
        figures["sheet"] = _sheet(taught.name, manifold, samples)
    return {kind: _png(figure) for kind, figure in figures.items()}


def _from_views(arrays: Arrays, settings: TeachSettings) -> tuple[Manifold, Samples]:
    """For a model whose search gives the viewpoint: the manifold of the views that it searches for."""
    kept = unpack_views(arrays)
    boxed = [(view.as_frame(), Box(*cv2.boundingRect(view.mask))) for view in kept]
    views = Observations(
        np.array([describe_box("sift", frame, box) for frame, box in boxed]),
        np.array([view.viewpoint.direction for view in kept]),
        arrays["recording"],
    )
    sets = views.segments(1)
    manifold = Manifold.fit(views, sets, settings)
    thumbnails = [thumbnail(frame.image, box) for frame, box in boxed]
    return manifold, Samples.choose(manifold, sets, thumbnails, [f"frame {view.frame}" for view in kept])


def _manifold(name: str, manifold: Manifold, samples: Samples, embedding: str) -> Figure:
    figure = Figure(figsize=(12, 7))
    figure.suptitle(f"{_plain(name)}: {len(manifold.starts)} densities, laid out by {embedding}")
    points = embed(manifold.paths, embedding, 3)
    angles = np.degrees([Viewpoint.from_direction(direction) for direction in manifold.middles])
    main, side = figure.add_axes((0.125, 0.27, 0.39, 0.47)), figure.add_axes((0.7, 0.27, 0.24, 0.47))
    if np.isnan(angles).all():
        for axes, across in ((main, 1), (side, 2)):
            axes.scatter(points[:, 0], points[:, across], 30, manifold.clusters % 20, cmap="tab20", vmin=0, vmax=20)
        side.set_title("Coloured by view cluster: the angles are unknown", fontsize=10)
    else:
        _scatter(main, points[:, :2], angles[:, 0], "azimuth, degrees", cmap="hsv", vmin=0, vmax=360)
        _scatter(side, points[:, ::2], angles[:, 1], "zenith, degrees", cmap="viridis")
    main.set(xticks=[], yticks=[], xlabel="first dimension", ylabel="second")
    side.set(xticks=[], yticks=[], xlabel="first dimension", ylabel="third")

    shown = np.unique(np.linspace(0, len(samples.densities) - 1, SHOWN).round().astype(int))
    places = points[samples.densities[shown], :2]
    for number, place, (left, bottom) in zip(shown, places, _places_around(places, points[:, :2]), strict=True):
        azimuth, zenith = angles[density := samples.densities[number]]
        caption = f"cluster {manifold.clusters[density]}" if np.isnan(azimuth) else f"{azimuth:.0f}°, {zenith:.0f}°"
        inset = figure.add_axes((left, bottom, 0.08, 0.137), zorder=2)
        _show(inset, samples.images[number], caption)
        line = ConnectionPatch((0.5, 0.5), place, inset.transAxes, main.transData, color="grey", linewidth=0.6)
        figure.add_artist(line)
    return figure


def _places_around(places: Array, points: Array) -> Array:
    """For each sample, the corner of a slot beside the main chart, such that the lines to them are short."""
    from scipy.optimize import linear_sum_assignment

    slots = np.array([(x, y) for x in np.linspace(0.09, 0.48, 4) for y in (0.04, 0.77)])
    slots = np.vstack([slots, [(x, y) for x in (0.015, 0.58) for y in (0.3, 0.55)]])
    within = (places - points.min(0)) / (np.ptp(points, axis=0) + 1e-9) * 0.4 + (0.09, 0.23)
    return slots[linear_sum_assignment(np.linalg.norm(within[:, None] - slots, axis=2))[1]]


def _scatter(axes: Any, points: Array, angles: Array, label: str, **colours: Any) -> None:
    axes.scatter(*points[np.isnan(angles)].T, s=30, color="lightgrey")
    dots = axes.scatter(*points.T, c=angles, s=30, **colours)
    axes.figure.colorbar(dots, cax=axes.inset_axes((1.01, 0, 0.025, 1))).set_label(label, labelpad=1)


def _sheet(name: str, manifold: Manifold, samples: Samples) -> Figure:
    rows = math.ceil(len(samples.images) / SHEET_COLUMNS)
    figure = Figure(figsize=(1.7 * SHEET_COLUMNS, 1.9 * rows + 0.8), layout="constrained")
    figure.suptitle(f"{_plain(name)}: one frame of each view cluster\n{SHEET_ADVICE}", fontsize=10)
    for number, (density, image, caption) in enumerate(zip(*vars(samples).values(), strict=True), 1):
        axes = figure.add_subplot(rows, SHEET_COLUMNS, number)
        _show(axes, image, f"cluster {manifold.clusters[density]}\n{caption[-28:]}")
    return figure


def _show(axes: Any, image: Array, caption: str) -> None:
    axes.imshow(image[..., ::-1])
    axes.set_title(_plain(caption), fontsize=8, pad=2)
    axes.set_axis_off()


def _plain(text: str) -> str:
    """Matplotlib would read what stands between dollar signs as a formula."""
    return text.replace("$", r"\$")


def _png(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return file.getvalue()
