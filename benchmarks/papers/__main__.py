"""Repeat the experiments of Mei et al. and Liu et al., and print the tables of docs/experiments.md.

    python benchmarks/papers [--eth80 FOLDER] [--arm FOLDER] [--parts FOLDER] [--no-generated]

The generated cars need no data. --eth80 holds <category>/<instance>/ with <instance>.csv beside it.
--arm holds train/<class>/orbit, test/<condition>-<n>, truth/teach/<class>.csv and truth/<condition>-<n>.csv.
--parts takes the same folder, and compares the papers' methods with the default preset's own.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import cv2
import liu
import mei
import parts
from categories import generated_cars, read_category
from threadpoolctl import threadpool_limits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--eth80", type=Path, metavar="FOLDER")
    parser.add_argument("--arm", type=Path, metavar="FOLDER")
    parser.add_argument("--parts", type=Path, metavar="FOLDER")
    parser.add_argument("--generated", action=argparse.BooleanOptionalAction, default=True)
    args = parser.parse_args()
    for folder, part in ((args.eth80, "car"), (args.arm, "truth"), (args.parts, "truth")):
        if folder and not (folder / part).is_dir():
            parser.error(f"{folder} has no folder {part}")
    cv2.setNumThreads(1)
    threadpool_limits(1)

    if args.generated:
        mei.all_experiments(mei.Study(generated_cars()))
    if args.eth80:
        for folder in sorted(path for path in args.eth80.iterdir() if path.is_dir()):
            experiments = mei.all_experiments if folder.name == "car" else mei.classifiers
            experiments(mei.Study(read_category(folder)))
    if args.arm:
        liu.all_experiments(args.arm)
    if args.parts:
        parts.compare(args.parts)


if __name__ == "__main__":
    main()
