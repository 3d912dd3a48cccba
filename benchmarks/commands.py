"""Time each command and each recording format, at the usual size and at ten times that, with peak memory.

    python benchmarks/commands.py WORK [--preset paper] [--only TEXT]

WORK is a scratch folder, in which the generated 640x480 recordings (about 1 GB) are kept for the next run.
"""

from __future__ import annotations

import argparse
import multiprocessing
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

TEACHING_FRAMES, TEST_FRAMES, SCALES = 450, 60, (1, 10)
FORMS = ("jpeg.mcap", "raw.mcap", "zstd.mcap", "jpeg.db3", "zstd.db3", "ros1.bag", "video.mp4", "images")
READ = "import sys; from vidrec_ros.recordings import open_recording as o; sum(1 for _ in o(sys.argv[1]).frames())"
VIDREC = ("-m", "vidrec_ros.cli")


def generate(folder: Path, scale: int) -> None:
    # Imported here, in a process of its own: a child's peak memory starts from its parent's.
    import cv2
    from rosbags.convert import convert
    from rosbags.typesys import Stores, get_typestore

    from vidrec_ros.synthetic import Clip, arc, carton, orbit, place, write_bag, write_labels

    def clip(frames: int, teaching: bool) -> Clip:
        path = orbit() if teaching else arc((100, 100 + 30 * scale), (58, 52), 0.44)
        return Clip([place(carton())], path, frames=frames, size=(640, 480), room=0 if teaching else 7)

    def write_media(source: Clip, video: Path, images: Path | None = None) -> None:
        video.parent.mkdir(parents=True, exist_ok=True)
        writer = cv2.VideoWriter(str(video), cv2.VideoWriter.fourcc(*"mp4v"), source.rate, source.size)
        for frame, _ in source:
            writer.write(frame.image)
            if images:
                images.mkdir(exist_ok=True)
                cv2.imwrite(str(images / f"{frame.index}.jpg"), frame.image)
        writer.release()

    lesson, test = clip(TEACHING_FRAMES * scale, True), clip(TEST_FRAMES * scale, False)
    write_bag(lesson, folder / "teach/carton/orbit")
    write_media(lesson, folder / "unlabelled/carton/orbit.mp4")
    bag = write_bag(test, folder / "jpeg.mcap")
    write_bag(test, folder / "raw.mcap", compressed=False)
    write_media(test, folder / "video.mp4", folder / "images")
    for name, storage, compression in [
        ("zstd.mcap", "mcap", "zstd"),
        ("jpeg.db3", "sqlite3", None),
        ("zstd.db3", "sqlite3", "zstd"),
        ("ros1.bag", "sqlite3", None),
    ]:
        convert(
            [bag],
            folder / name,
            storage,
            8,
            compression,
            "file",
            get_typestore(Stores.ROS2_JAZZY),
            None,
            [],
            [],
            [],
            [],
        )
    (folder / "test/carton").mkdir(parents=True)
    (folder / "test/carton/arc").symlink_to(bag)
    write_labels(test, folder / "test/carton/arc.csv")


def steps(folder: Path, preset: str) -> Iterator[tuple[str, list[object]]]:
    """The model of the usual size serves both sizes, so that only the recordings grow."""
    model, bag = folder.with_name("1x") / f"{preset}.vidrec", folder / "jpeg.mcap"
    recognize = [*VIDREC, "recognize", model, bag, "-o", folder / "out.csv"]
    yield "`--help`", [*VIDREC, "--help"]
    yield "`train`, a bag with TF", [*VIDREC, "train", folder / "teach", "-o", folder / model.name, "--preset", preset]
    unposed = folder / "unlabelled.vidrec"
    yield (
        "`train`, a video without labels",
        [*VIDREC, "train", folder / "unlabelled", "-o", unposed, "--preset", preset],
    )
    yield "`recognize`", recognize
    yield "`recognize --video`", [*recognize, "--video", folder / "out.mp4"]
    yield "`evaluate`", [*VIDREC, "evaluate", model, folder / "test", "-o", folder / "report"]
    yield "`inspect` a bag", [*VIDREC, "inspect", bag]
    yield "`inspect` a model with view clusters", [*VIDREC, "inspect", unposed]
    for form in FORMS:
        yield f"read {form}", ["-c", READ, folder / form]


def measure(arguments: list[object]) -> str:
    """Wall time, CPU time, and the peak memory of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = f"{time.perf_counter() - start:.2f} | {usage.ru_utime + usage.ru_stime:.2f}"
    return "failed | |" if status else f"{seconds} | {usage.ru_maxrss / 1024:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("--preset", default="default")
    parser.add_argument("--only", default="", help="run the steps with this in their name")
    args = parser.parse_args()
    folders = [args.work.resolve() / f"{scale}x" for scale in SCALES]
    for folder, scale in zip(folders, SCALES, strict=True):
        if not folder.exists():
            with multiprocessing.Pool(1) as pool:
                pool.apply(generate, (folder, scale))

    print(f"The usual size is {TEACHING_FRAMES} frames for teaching, and {TEST_FRAMES} for the rest.\n")
    print("| Step | s | CPU s | MB | s at 10x | CPU s | MB |\n|---|" + "---:|" * 6)
    for (name, usual), (_, large) in zip(*(steps(folder, args.preset) for folder in folders), strict=True):
        if args.only in name:
            print(f"| {name} | {measure(usual)} | {measure(large)} |", flush=True)


if __name__ == "__main__":
    main()
