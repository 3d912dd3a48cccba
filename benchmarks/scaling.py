"""Time per frame, by stage, and the time to add a class, with 10 and with 100 generated classes in the model.

python benchmarks/scaling.py FOLDER    # keeps the bags and the models there
"""

import argparse
import resource
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from threadpoolctl import threadpool_limits

import vidrec_ros as vidrec
from vidrec_ros.recognition.detection.search import Search
from vidrec_ros.recognition.tracks.track import ObjectTrack
from vidrec_ros.synthetic import Clip, arc, can, car, carton, mug, orbit, place, write_bag
from vidrec_ros.tracking.klt import Tracker

KINDS = (carton, mug, car, can)
STAGES = {"tracker": (Tracker, "update"), "search": (Search, "run"), "following": (ObjectTrack, "measure")}


def model_of(folder: Path, count: int) -> Path:
    if not (path := folder / f"{count}.vidrec").exists():
        bags = {f"{KINDS[n % 4].__name__} {n // 4}": [folder / "bags" / str(n)] for n in range(count)}
        for number, [bag] in enumerate(bags.values()):
            if not bag.exists():
                write_bag(Clip([place(KINDS[number % 4](number // 4))], orbit(), 120, room=number), bag)
        vidrec.save_model(vidrec.teach(bags, jobs=2)[0], path)
    return path


def seconds_to_train(*arguments: Path | str) -> float:
    """Of CPU, for the whole command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", "vidrec_ros.cli", "train", *arguments], check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def time_adding(folder: Path, models: list[Path]) -> None:
    data, scratch = folder / "more", folder / "scratch.vidrec"
    if not data.exists():
        write_bag(Clip([place(carton(100))], orbit(), 120, room=100), data / "newcomer" / "orbit")
    scratch.unlink(missing_ok=True)
    alone = seconds_to_train(data, "-o", scratch)
    print("| Classes | CPU s for one class alone | To add it | Ratio |")
    for model in models:
        shutil.copyfile(model, scratch)
        added = seconds_to_train(data, "--add-to", scratch, "-o", scratch)
        print(f"| {model.stem} | {alone:.1f} | {added:.1f} | {added / alone:.2f} |")


def time_stages(spent: Counter[str]) -> None:
    for name, (owner, method) in STAGES.items():

        def timed(*arguments, name=name, inner=getattr(owner, method), **options):  # noqa: B008
            start = time.process_time()
            result = inner(*arguments, **options)
            spent[name] += time.process_time() - start
            return result

        setattr(owner, method, timed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder, spent = parser.parse_args().folder, Counter[str]()
    threadpool_limits(1)
    paths = [model_of(folder, count) for count in (10, 100)]
    objects = [place(carton(1), 0, -0.15, 20), place(mug(1), 0.12, 0.05, 100), place(car(1), -0.1, 0.15)]
    frames = [frame for frame, _ in Clip(objects, arc((0, 120), 50, 0.62), 180, size=(640, 480), room=200)]
    time_stages(spent)
    print("| Classes | Model MB | Right of 3 | " + " | ".join(STAGES) + " | All, ms a frame |")
    for path in paths:
        recognizer = vidrec.Recognizer(vidrec.load_model(path))
        spent.clear()
        start = time.process_time()
        names = [{found.class_name for found in recognizer.process(frame)} for frame in frames]
        seconds = [*(spent[name] for name in STAGES), time.process_time() - start]
        right = sum(len(seen & {"carton 1", "mug 1", "car 1"}) for seen in names) / len(frames)
        cells = [path.stem, f"{path.stat().st_size / 1e6:.0f}", f"{right:.2f}"]
        print("| " + " | ".join(cells + [f"{1000 * part / len(frames):.1f}" for part in seconds]) + " |")
    print()
    time_adding(folder, paths)


if __name__ == "__main__":
    main()
