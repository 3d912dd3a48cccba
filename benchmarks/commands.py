"""Time each command and each recording format, at the usual size and at ten times that, with peak memory.

    python benchmarks/commands.py WORK [--preset paper] [--only REGEX]

WORK is a scratch folder, in which the generated 640x480 recordings (about 1.2 GB) are kept for the next run.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

TEACHING_FRAMES, TEST_FRAMES, SCALES = 450, 60, (1, 10)
FORMS = {
    "jpeg.mcap": "MCAP, JPEG",
    "raw.mcap": "MCAP, raw images",
    "zstd.mcap": "MCAP, JPEG, zstd",
    "jpeg.db3": "SQLite, JPEG",
    "zstd.db3": "SQLite, JPEG, zstd",
    "ros1.bag": "a ROS 1 bag, JPEG",
    "video.mp4": "an MPEG-4 video",
    "images": "a folder of JPEG files",
}
READ = "import sys, vidrec_ros; sum(1 for _ in vidrec_ros.open_recording(sys.argv[1]).frames())"
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OPENCV_FOR_THREADS_NUM": "1"}  # as `vidrec` sets for itself


def generate(folder: Path, scale: int) -> None:
    # Imported here, in a process of its own: a child's peak memory starts from its parent's.
    import cv2
    from rosbags.convert import convert

    from vidrec_ros import open_recording
    from vidrec_ros.synthetic import Clip, arc, carton, orbit, place, write_bag, write_labels

    def write_video(bag: Path, video: Path) -> None:
        video.parent.mkdir(parents=True, exist_ok=True)
        writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"mp4v"), 30, size)
        for frame in open_recording(bag).frames():
            writer.write(frame.image)
        writer.release()

    objects, size = [place(carton())], (640, 480)
    scan = write_bag(Clip(objects, orbit(), TEACHING_FRAMES * scale, size=size), folder / "teach/carton/orbit")
    write_video(scan, folder / "unlabelled/carton/orbit.mp4")
    test = Clip(objects, arc((100, 100 + 30 * scale), (58, 52), 0.44), TEST_FRAMES * scale, size=size, room=7)
    bag = write_bag(test, folder / "jpeg.mcap")
    write_bag(test, folder / "raw.mcap", compressed=False)
    write_video(bag, folder / "video.mp4")
    (folder / "images").mkdir()
    for frame in open_recording(bag).frames():
        cv2.imwrite(str(folder / f"images/{frame.index}.jpg"), frame.image)
    for name in ("zstd.mcap", "jpeg.db3", "zstd.db3", "ros1.bag"):
        storage, compression = "mcap" if "mcap" in name else "sqlite3", "zstd" if "zstd" in name else None
        convert([bag], folder / name, storage, 8, compression, "file", None, None, [], [], [], [])
    (folder / "test/carton").mkdir(parents=True)
    (folder / "test/carton/arc").symlink_to(bag)
    write_labels(test, folder / "test/carton/arc.csv")
    (folder / "complete").touch()


def steps(folder: Path, preset: str) -> dict[str, list[object]]:
    """Python's arguments for each step. The model of the usual size serves both, so that only the recordings grow."""
    taught, unposed, bag = folder / f"{preset}.vidrec", folder / f"{preset}-unposed.vidrec", folder / "jpeg.mcap"
    model, copy = folder.with_name("1x") / taught.name, folder / "copy.vidrec"
    recognize = ["recognize", model, bag, "-o", folder / "out.csv"]
    commands: dict[str, list[object]] = {
        "`--help`": ["--help"],
        "`train`, a bag with TF": ["train", folder / "teach", "-o", taught, "--preset", preset],
        "`train`, a video without labels": ["train", folder / "unlabelled", "-o", unposed, "--preset", preset],
        "`recognize`": recognize,
        "`recognize`, taught without labels": ["recognize", unposed, *recognize[2:]],
        "`recognize --video`": [*recognize, "--video", folder / "out.mp4"],
        "`evaluate`, with its report": ["evaluate", model, folder / "test", "-o", folder / "report"],
        "`inspect` a bag": ["inspect", bag],
        "`inspect` a model with view clusters": ["inspect", unposed],
        "`train --add-to`, a second class": ["train", folder.with_name("more"), "--add-to", taught, "-o", copy],
        "`remove`": ["remove", copy, "second", "-o", copy],
        "`orbit`": ["orbit", "--centre", 0.5, 0, 0.05, "--count", 24 * int(folder.name[:-1])],
    }
    reading = {f"Read {title}": ["-c", READ, folder / form] for form, title in FORMS.items()}
    return {name: ["-m", "vidrec_ros.cli", *arguments] for name, arguments in commands.items()} | reading


def measure(arguments: list[object]) -> str:
    """Wall time, CPU time, and the peak memory of the largest process."""
    start = time.perf_counter()
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | ONE_THREAD)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = f"{time.perf_counter() - start:.2f} | {usage.ru_utime + usage.ru_stime:.2f}"
    return "failed | |" if status else f"{seconds} | {usage.ru_maxrss / 1024:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--only", default="", help="run the steps whose names match, with an earlier run's models")
    args = parser.parse_args()
    folders = [args.work.resolve() / f"{scale}x" for scale in SCALES]
    for folder, scale in zip(folders, SCALES, strict=True):
        if not (folder / "complete").exists():
            shutil.rmtree(folder, ignore_errors=True)
            with multiprocessing.Pool(1) as pool:
                pool.apply(generate, (folder, scale))
    if not (more := args.work / "more").exists():
        more.mkdir()
        (more / "second").symlink_to(folders[0] / "teach/carton")

    print(f"The usual size is {TEACHING_FRAMES} frames for teaching, and {TEST_FRAMES} for the rest.\n")
    print("| Step | s | CPU s | MB | s at 10x | CPU s | MB |\n|---|" + "---:|" * 6)
    usual, large = (steps(folder, args.preset) for folder in folders)
    for name in filter(re.compile(args.only).search, usual):
        print(f"| {name} | {measure(usual[name])} | {measure(large[name])} |", flush=True)


if __name__ == "__main__":
    main()
