"""Error against the window's length K, on a generated carton and mug, 110 pixels tall, in dim light.

python benchmarks/window.py FOLDER    # keeps the bags and the model there
"""

import argparse
import math
from concurrent.futures import Executor, Future
from dataclasses import replace
from pathlib import Path

import numpy as np

import vidrec_ros as vidrec
from vidrec_ros.metrics import pose_error
from vidrec_ros.synthetic import Clip, Placed, arc, carton, mug, orbit, place, write_bag

LENGTHS, FRAMES, SKIPPED = (1, 3, 10, 30), 90, 30
SHAPES = (carton(), mug())


class Inline(Executor):
    """With an executor, a window of one still follows its objects, so that only K differs between the columns."""

    def submit(self, function, /, *arguments):
        (future := Future()).set_result(function(*arguments))
        return future


def scenes(shape):
    turned = Placed(shape, lambda progress: place(shape, heading_deg=40 - 90 * progress).pose)
    yield "Moving camera", [place(shape)], arc((20, 110), (62, 50), 0.7)
    yield "Still camera", [place(shape)], arc(65, 56, 0.7)
    yield "Turned by hand", [turned], arc(65, 56, 0.7)


def errors(model, frames, length, tf):
    """(frames, 4): in millimetres and degrees, the error and then its change from the frame before."""
    recognizer = vidrec.Recognizer(model, vidrec.RecognizerSettings(window=length), executor=Inline())
    misses = []
    for frame, [truth] in frames:
        objects = recognizer.process(frame if tf else replace(frame, fixed_from_camera=None))
        [found] = [found for found in objects if found.class_name == truth.class_name] or [None]
        misses.append(None if found is None or found.pose is None else np.linalg.inv(truth.pose) @ found.pose)
    pairs = zip(misses[SKIPPED - 1 : -1], misses[SKIPPED:], strict=True)
    rows = [
        [math.inf] * 4 if old is None or new is None else [*pose_error(new, np.eye(4)), *pose_error(new, old)]
        for old, new in pairs
    ]
    return np.multiply(rows, (1000, math.degrees(1)) * 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    if not (path := folder / "model.vidrec").exists():
        for shape in SHAPES:
            write_bag(
                Clip([place(shape)], orbit(3, (76, 10)), 240, size=(640, 480)), folder / "data" / shape.name / "0"
            )
        vidrec.save_model(vidrec.teach(folder / "data", jobs=2)[0], path)
    model, results = vidrec.load_model(path), {}
    for shape in SHAPES:
        for name, objects, camera in scenes(shape):
            frames = list(Clip(objects, camera, FRAMES, size=(640, 480), room=5, light=0.35))
            for tf in (True, False):
                results.setdefault((name, tf), []).append([errors(model, frames, length, tf) for length in LENGTHS])
    print("Median error / median jitter\n| Scene | TF | " + " | ".join(f"K = {length}" for length in LENGTHS) + " |")
    for (name, tf), runs in results.items():
        medians = np.median(np.concatenate(runs, axis=1), axis=1)
        cells = (f"{turn:.2f}° / {wobble:.2f}°, {shift:.1f} / {shake:.1f} mm" for shift, turn, shake, wobble in medians)
        print(f"| {name} | {'yes' if tf else 'no'} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
