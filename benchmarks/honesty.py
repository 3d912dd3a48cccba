"""Whether confidence and covariance mean what they say, and how much a still object's pose wanders.

python benchmarks/honesty.py MODEL SUITE [MODEL SUITE ...] [--curve FILE.svg]

A SUITE holds test/<recording> and truth/<recording>.csv, with a row for each frame and object.
"""

import argparse
import csv
import math
from collections import defaultdict
from pathlib import Path

import numpy as np

import vidrec_ros as vidrec
from vidrec_ros.evaluation.calibration import RIGHT, Calibration
from vidrec_ros.evaluation.replay import Replayer
from vidrec_ros.geometry import pose_from_quaternion
from vidrec_ros.metrics import scatter
from vidrec_ros.recordings.labels import BOX_COLUMNS, POSE_COLUMNS, VIEW_COLUMNS


def numbers(row, names):
    return [float(row[name]) for name in names]


def answers(model, suite):
    """Each answer, with its frame's camera pose and the truth that it claims, if any."""
    paths = sorted((suite / "test").iterdir())
    for path, replay in zip(paths, Replayer(model).replay_all(paths, jobs=2), strict=True):
        truths = defaultdict(list)
        for row in csv.DictReader((suite / "truth" / f"{path.name}.csv").read_text().splitlines()):
            truths[int(row["frame"]), row["class"]].append(row)
        for index, objects in replay.objects.items():
            for found in objects:
                rows = truths[index, found.class_name]
                overlaps = [found.box.iou(vidrec.Box(*numbers(row, BOX_COLUMNS))) for row in rows]
                row = rows[np.argmax(overlaps)] if max(overlaps, default=0) > 0.1 else None
                yield path, replay.recording.camera_pose(replay.recording.stamps[index]), found, row


def draw_curve(points, path):
    places = [(40 + 240 * said, 250 - 240 * right) for said, right in points]
    dots = "".join(f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4" fill="#16c"/>' for x, y in places)
    line = " ".join(f"{x:.0f},{y:.0f}" for x, y in places)
    path.write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="290" font-family="sans-serif" font-size="12">'
        '<rect width="300" height="290" fill="#fff"/><path d="M40 10V250H280M40 250L280 10" fill="none" stroke="#999"/>'
        f'<polyline points="{line}" fill="none" stroke="#16c"/>{dots}'
        '<text x="28" y="262">0</text><text x="276" y="264">1</text><text x="28" y="16">1</text>'
        '<text x="130" y="278">confidence</text>'
        '<text transform="translate(24 165) rotate(-90)">share right</text></svg>\n'
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--curve", type=Path)
    args = parser.parse_args()
    calibration, tracks = Calibration(), defaultdict(list)
    for model, suite in zip(map(vidrec.load_model, args.paths[::2]), args.paths[1::2], strict=True):
        symmetries = {taught.name: taught.symmetry for taught in model.classes}
        for path, camera, found, row in answers(model, suite):
            symmetry = symmetries[found.class_name]
            truth = row and vidrec.Viewpoint.from_degrees(*numbers(row, VIEW_COLUMNS))
            right = bool(truth and found.viewpoint and symmetry.view_error(found.viewpoint, truth) < RIGHT)
            values = numbers(row, POSE_COLUMNS) if row and row.get("tx") else None
            calibration.add(found, right, values and pose_from_quaternion(values[:3], values[3:]), symmetry)
            if found.graspable and row:
                tracks[path, found.track_id].append(camera @ found.pose)

    print(*calibration.lines(), sep="\n")
    if args.curve:
        draw_curve([(said, right) for said, right, _ in calibration.reliability()], args.curve)
    wander = np.array([scatter(poses[9:]) for poses in tracks.values() if len(poses) >= 30]) * (1000, math.degrees(1))
    for share, (shift, turn) in zip((0.5, 0.9), np.quantile(wander, (0.5, 0.9), axis=0), strict=True):
        print(f"{share:.0%} of {len(wander)} still objects wander by less than {shift:.1f} mm and {turn:.2f}°")


if __name__ == "__main__":
    main()
