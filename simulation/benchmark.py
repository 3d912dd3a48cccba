"""Ask examples/pick.py for one object after another in seeded scenes, and count what the simulator saw."""

from __future__ import annotations

import argparse
import csv
import runpy
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import closing
from itertools import count, islice
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

import numpy as np

from simulation.cell import EXAMPLE, Cell
from simulation.items import Item, from_folder, generated
from simulation.oracle import Oracle
from simulation.scenes import GAPS, arranged
from simulation.teaching import teach
from simulation.world import Record
from vidrec_ros.errors import VidrecError
from vidrec_ros.objects.archive import load_model


class Outcome(NamedTuple):
    scene: int
    kind: str
    class_name: str
    reachable: bool  # it was picked, or the true shapes at their true poses leave a grasp
    attempted: bool
    held: bool
    picked: bool
    hit_table: bool
    wrong_object: bool  # another item was carried off, or the gripper closed though none of the class was there
    touched_another: bool  # or the bin's wall
    said: str


def outcomes(cell: Cell, items: Sequence[Item], seed: int, kinds: Sequence[str]) -> Iterator[Outcome]:
    example, oracle, driver = runpy.run_path(str(EXAMPLE)), Oracle(items), cell.driver
    picker = example["Picker"](_served(cell, example["Arm"]))
    for number in count():
        kind, rng = kinds[number % len(kinds)], np.random.default_rng([seed, number])
        driver.set_up(scene := arranged(kind, items, rng), rng)
        for name in scene.requests:
            is_there, reachable = name in (item.name for item in scene.items), oracle.can_reach(driver.world, name)
            driver.world.record = record = Record()
            said = _served(cell, picker.pick, name).message
            picked, attempted = name in record.delivered, record.attempted
            wrong = bool(set(record.delivered) - {name}) or (attempted and not is_there)
            flags = attempted, bool(record.delivered), picked, record.hit_table, wrong, bool(record.touched - {name})
            yield Outcome(number, kind, name, reachable or picked, *flags, said)


def _served(cell: Cell, function: Any, *arguments: Any) -> Any:
    """Calls the example's function on a thread, while the cell serves it."""
    result: Future[Any] = Future()

    def call() -> None:
        try:
            result.set_result(function(*arguments))
        except BaseException as error:
            result.set_exception(error)

    Thread(target=call, daemon=True).start()
    cell.driver.serve_until(result.done)
    return result.result()


def table(results: Sequence[Outcome], good: set[str]) -> str:
    """`good` are the classes that teaching neither refused nor doubted."""
    lines = [
        "| Scene | Requests | Picked, of reachable | Held, of attempts | Hit table | Wrong object | Touched another |"
    ]
    lines.append("|---|---:|---:|---:|---:|---:|---:|")
    groups = {kind: [outcome for outcome in results if outcome.kind == kind] for kind in GAPS}
    groups["all"] = list(results)
    groups["all, of classes taught as good"] = [outcome for outcome in results if outcome.class_name in good]
    for kind, rows in groups.items():
        sums = {name: sum(getattr(row, name) for row in rows) for name in Outcome._fields[3:-1]}
        cells = [kind, len(rows), "{picked} of {reachable}".format(**sums), "{held} of {attempted}".format(**sums)]
        cells += [sums["hit_table"], sums["wrong_object"], sums["touched_another"]]
        lines.append(f"| {' | '.join(map(str, cells))} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-o", "--output", type=Path, default=Path("build/pick-benchmark"), help="a folder (default: %(default)s)")
    add("--meshes", type=Path, metavar="FOLDER", help="laid out as <class>/<mesh> (default: generated objects)")
    add("--requests", type=int, default=200)
    add("--seed", type=int, default=0, help="of the scenes, and of generated objects")
    add("--kinds", nargs="+", choices=list(GAPS), default=list(GAPS), help="of scenes (default: all, in turn)")
    add("--no-depth", action="store_true", help="teach and pick with colour alone")
    add("--model", type=Path, help="of an earlier run on the same objects, instead of teaching")
    add("--stream", action="store_true", help="run the camera while the arm moves too; several times slower")
    args = parser.parse_args()
    items = from_folder(args.meshes) if args.meshes else generated(args.seed)
    if len(items) < 2 or args.requests < 1:
        raise VidrecError("give at least two objects and one request")
    folder, results = args.output.resolve(), []
    model = args.model.resolve() if args.model else folder / "objects.vidrec"

    with closing(Cell(folder, not args.no_depth)) as cell, (folder / "requests.csv").open("w", 1, newline="") as file:
        if not args.model:
            teach(cell, items, model)
        good = {taught.name for taught in load_model(model).classes if not taught.doubts}
        cell.driver.streams, rows = args.stream, csv.writer(file)
        rows.writerow(Outcome._fields)
        with cell.recognizing(model):
            for outcome in islice(outcomes(cell, items, args.seed, args.kinds), args.requests):
                results.append(outcome)
                rows.writerow(outcome)
                print(f"{len(results)}. {outcome.kind}, {outcome.class_name}: {outcome.said}", flush=True)
    print(table(results, good))


if __name__ == "__main__":
    try:
        main()
    except VidrecError as error:
        sys.exit(str(error))
