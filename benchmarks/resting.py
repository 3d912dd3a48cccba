"""How often an object that was taught standing and upside down is graspable and right, on any side that it rests on.

python benchmarks/resting.py FOLDER [--seed N] [--scenes N] [--only KIND ...]

Each seed gives other objects, rooms and scenes. FOLDER keeps the bags and the models; delete it to teach again.
"""

import argparse
import math
from collections import Counter
from pathlib import Path

import numpy as np
import trimesh

import vidrec_ros as vidrec
from vidrec_ros.geometry import UP, invert, rigid, transform, unit
from vidrec_ros.objects.mesh import Mesh
from vidrec_ros.objects.symmetry import Symmetry
from vidrec_ros.synthetic import Clip, arc, can, car, carton, lay, mug, orbit, place, write_bag
from vidrec_ros.synthetic.faults import Faults
from vidrec_ros.synthetic.render import Lamp
from vidrec_ros.synthetic.toys import tool, toy
from vidrec_ros.teaching.shape.resting import resting_poses

KINDS = {
    "carton": carton,
    "mug": mug,
    "can": can,
    "car": car,
    "tool": tool,
    "plain-toy": lambda seed: toy(4 * seed),
    "marked-toy": lambda seed: toy(4 * seed + 2),
    "printed-toy": lambda seed: toy(4 * seed + 3),
}
SIZE, FRAMES = (640, 480), 10
MILLIMETRES, DEGREES = 20, 10


def sides_of(shape):
    """The upward direction of each true resting pose, with the centre of mass taken to be that of the convex hull."""
    hull = trimesh.convex.convex_hull(shape.corners)
    ups = np.array([pose[2, :3] for pose in resting_poses(Mesh(hull.vertices, hull.faces, np.zeros((0, 3))))])
    standing, upside_down = ups[:, 2].argmax(), ups[:, 2].argmin()
    return ups[[standing, upside_down, *(n for n in range(len(ups)) if n not in (standing, upside_down))]]


def middle_of(placed):
    corners = transform(placed.pose, placed.shape.corners)
    return (corners.min(0) + corners.max(0)) / 2


def any_lamp(rng):
    return Lamp(tuple(unit(rng.normal(0, 1, 3) * (1, 1, 0)) + UP), rng.uniform(30, 80))


def record(placed, path, rng):
    flight = orbit(3, (78, 20), rng.uniform(0.4, 0.5), middle_of(placed))
    clip = Clip([placed], flight, 90, 10, SIZE, room=int(rng.integers(1000)), lamp=any_lamp(rng))
    if not path.exists():
        write_bag(clip, path)


def record_both_sides(shape, folder, rng):
    """Returns shape_from_object, for the object frame that the first recording gives."""
    standing, upside_down = sides_of(shape)[:2]
    first = lay(shape, standing)
    record(first, folder / shape.name / "1-standing", rng)
    record(lay(shape, upside_down, heading_deg=rng.uniform(0, 360)), folder / shape.name / "2-upside-down", rng)
    return invert(first.pose) @ rigid(np.eye(3), middle_of(first))


def scene(shape, up, rng):
    """A third of a second from a moving camera, in another room and light, with two strangers nearby."""
    placed = lay(shape, up, *rng.uniform(-0.04, 0.04, 2), rng.uniform(0, 360))
    azimuth = rng.uniform(0, 360)
    beside = np.radians(azimuth + rng.uniform((80, 200), (160, 280)))
    strangers = [place(toy(int(rng.integers(1000, 2000))), 0.2 * math.cos(at), 0.2 * math.sin(at)) for at in beside]
    path = arc((azimuth, azimuth + 10), rng.uniform(25, 70), rng.uniform(0.38, 0.55), rng.normal(0, 10))
    room, faults = int(rng.integers(1000, 2000)), Faults.drawn(rng, 0.2)
    return Clip([placed, *strangers], path, FRAMES, 30, SIZE, room=room, lamp=any_lamp(rng), faults=faults)


def outcome(recognizer, clip, shape_from_object):
    """Wrong if any frame has a wrong graspable pose; otherwise as the last frame has it."""
    recognizer.reset()
    [taught] = recognizer.model.classes
    # The truth's own symmetry, so that one that teaching has made up counts against it.
    symmetry = Symmetry.about_z(0 if taught.name == "can" else 1)
    for frame, truths in clip:
        truth, objects = truths[0].pose @ shape_from_object, recognizer.process(frame)
        for found in (found for found in objects if found.graspable):
            turn, shift = symmetry.turn_apart(found.pose, truth), math.dist(found.pose[:3, 3], truth[:3, 3])
            if math.degrees(turn) > DEGREES or 1000 * shift > MILLIMETRES:
                return "wrong"
    return "right" if any(found.graspable for found in objects) else "withheld" if objects else "missed"


def measure(kind, seed, scenes, folder):
    """The number of scenes with each outcome, by side."""
    shape, key = KINDS[kind](seed), [seed, *kind.encode()]
    shape_from_object = record_both_sides(shape, folder, np.random.default_rng(key))
    try:
        if not (path := folder / "model.vidrec").exists():
            vidrec.save_model(vidrec.teach(folder)[0], path)
        recognizer = vidrec.Recognizer(vidrec.load_model(path))
    except vidrec.VidrecError as error:
        print(f"{kind}: {error}")
        recognizer = None
    counts, sides = Counter(), sides_of(shape)
    for number in range(scenes):
        side = number % len(sides)
        clip = scene(shape, sides[side], np.random.default_rng([*key, number]))
        result = outcome(recognizer, clip, shape_from_object) if recognizer else "refused"
        counts["taught sides" if side < 2 else "other sides", result] += 1
    return counts


def line(title, counts):
    results = Counter()
    for (_, result), count in counts.items():
        results[result] += count
    others = ", ".join(f"{count} {result}" for result, count in sorted(results.items()) if result != "right")
    share = results["right"] / max(results.total(), 1)
    return f"{title:14} {results['right']:3} of {results.total():3} graspable and right ({share:.0%})  {others}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scenes", type=int, default=12, help="of each object")
    parser.add_argument("--only", nargs="+", choices=KINDS, default=KINDS)
    args = parser.parse_args()
    total = Counter()
    for kind in args.only:
        counts = measure(kind, args.seed, args.scenes, args.folder / f"{kind}-{args.seed}")
        print(line(kind, counts), flush=True)
        total += counts
    for sides in ("taught sides", "other sides"):
        print(line(sides, {key: count for key, count in total.items() if key[0] == sides}))
    print(line("all", total))


if __name__ == "__main__":
    main()
