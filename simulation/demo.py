"""Teach a few generated objects in the simulated cell, and clear its table with examples/pick.py."""

from __future__ import annotations

import argparse
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np

from simulation.cell import EXAMPLE, Cell
from simulation.film import Film
from simulation.items import generated
from simulation.scenes import Scene, arranged
from simulation.teaching import teach
from simulation.world import Record
from vidrec_ros.errors import VidrecError


def clear_table(cell: Cell, model: Path, scene: Scene, *arguments: str) -> Record:
    """Runs the example as a program of its own."""
    cell.driver.set_up(scene, np.random.default_rng(0))
    with cell.recognizing(model), subprocess.Popen([sys.executable, EXAMPLE, *arguments]) as example:
        try:
            cell.driver.serve_until(lambda: example.poll() is not None)
        finally:
            example.terminate()
    if example.returncode:
        raise VidrecError(f"{EXAMPLE.name} ended with status {example.returncode}")
    return cell.driver.world.record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("build/pick"), help="a folder (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=0, help="of the objects and their places")
    parser.add_argument("--no-depth", action="store_true", help="use colour alone")
    args = parser.parse_args()
    folder, items = args.output.resolve(), generated(args.seed)[:3]
    model, video = folder / "objects.vidrec", folder / "pick.gif"

    with closing(Cell(folder, not args.no_depth)) as cell:
        film = Film(cell.driver)
        cell.driver.on_step = film.take
        film.caption, film.speed = "Teaching", 50
        teach(cell, items, model)
        film.caption, film.speed = "Picking", 4
        cell.driver.streams = True
        record = clear_table(cell, model, arranged("upright", items, np.random.default_rng(args.seed)))
        film.save(video)
    print(f"The simulator saw {len(record.delivered)} of {len(items)} objects picked. The video is {video}")
    if record.hit_table or len(record.delivered) < len(items):
        sys.exit("the gripper hit the table" if record.hit_table else "the table is not clear")


if __name__ == "__main__":
    try:
        main()
    except VidrecError as error:
        sys.exit(str(error))
