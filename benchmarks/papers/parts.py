"""The papers' methods in place of the default preset's own, on the boxes that its search finds."""

from __future__ import annotations

import math
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from liu import LENGTH, targets
from tables import print_table

from vidrec_ros.frame import ObjectPose
from vidrec_ros.objects.model import Model
from vidrec_ros.papers.estimation import PaperEstimator
from vidrec_ros.recognition.recognizer import Recognizer
from vidrec_ros.recordings import open_recording
from vidrec_ros.recordings.labels import Row
from vidrec_ros.settings import RecognizerSettings, TeachSettings
from vidrec_ros.teaching.teach import teach
from vidrec_ros.tracking.klt import Tracker

CHOICES = (
    TeachSettings(),
    TeachSettings(viewpoint_method="parzen"),
    TeachSettings(viewpoint_method="nearest"),
    TeachSettings(class_method="accumulated"),
    TeachSettings(class_method="combined"),
    TeachSettings(viewpoint_method="parzen", class_method="combined"),
)


def reduced(model: Model, settings: TeachSettings) -> Model:
    """As if taught with these settings, which spares teaching once for each."""
    used = {"manifold": settings.uses_manifold, "codebook": settings.uses_sets}

    def kept(parts: dict) -> dict:
        return {name: part for name, part in parts.items() if used.get(name, True)}

    return Model(settings, [replace(taught, parts=kept(taught.parts)) for taught in model.classes], kept(model.shared))


def view_error(objects: list[ObjectPose], truth: Row) -> float:
    """In degrees. NaN for a miss."""
    for found in objects:
        if found.class_name == truth.text("class") and found.box.iou(truth.label.box) >= 0.3:
            return math.degrees(found.viewpoint.angle_to(truth.label.viewpoint))
    return math.nan


def compare(folder: Path) -> None:
    """Every second object is taught, and sought in the bags whose target it is."""
    model = teach({bag.parent.name: [bag] for bag in sorted(folder.glob("train/*/orbit"))[::2]}, CHOICES[-1])[0]
    names, recognizer = [taught.name for taught in model.classes], Recognizer(reduced(model, CHOICES[0]))
    errors, seconds = [[] for _ in CHOICES], [[] for _ in CHOICES]
    for bag in sorted((folder / "test").iterdir()):
        rows = targets(recording := open_recording(bag), folder / "truth" / f"{bag.name}.csv")
        if not any(row.text("class") in names for row in rows.values()):
            continue
        recognizer.reset()
        tracker, revisers = (
            Tracker(),
            [PaperEstimator(reduced(model, one), RecognizerSettings(), None) for one in CHOICES],
        )
        for frame in recording.frames(rows):
            objects = recognizer.process(frame, tracks := tracker.update(frame))
            for windows, own_errors, own_seconds in zip(revisers, errors, seconds, strict=True):
                start = time.process_time()
                revised = windows.update(frame, tracks, objects)
                own_seconds.append(time.process_time() - start)
                if frame.index >= LENGTH - 1 and rows[frame.index].number("visible") >= 0.7:
                    own_errors.append(view_error(revised, rows[frame.index]))
    table = {
        f"{one.viewpoint_method}, {one.class_method}": [
            *(100 * np.mean(own <= limit) for limit in (180, 15)),
            np.nanmedian(own),
            1000 * np.mean(times),
        ]
        for one, own, times in zip(CHOICES, np.array(errors), seconds, strict=True)
    }
    columns = ("recognised", "within 15°", "median error, degrees", "added ms a frame")
    print_table(f"viewpoint_method, class_method: {len(names)} objects, {len(errors[0])} frames", columns, table)
