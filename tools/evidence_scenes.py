"""The generated recordings and crowded scenes that fit_evidence.py and fit_uncertainty.py fit to."""

from __future__ import annotations

import pickle
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidrec_ros import Frame, load_model, save_model, teach
from vidrec_ros.geometry import retract
from vidrec_ros.objects.model import Model
from vidrec_ros.synthetic import Clip, Truth, arc, can, car, carton, mug, orbit, place, write_bag, write_labels
from vidrec_ros.synthetic.faults import Faults
from vidrec_ros.synthetic.render import Lamp
from vidrec_ros.synthetic.solids import Shape
from vidrec_ros.synthetic.textures import random_colour
from vidrec_ros.synthetic.toys import tool, toy
from vidrec_ros.teaching.appearance.backgrounds import clutter

SIZE = (640, 480)
STRANGERS = 6  # in each scene
SPACING = 0.095  # metres between objects' centres, at least


class Shaken(Clip):
    """Its TF is a little off in every frame, as estimated poses are."""

    def render(self, index: int) -> tuple[Frame, list[Truth]]:
        error = np.random.default_rng(index).normal(0, (0.001,) * 3 + (0.0015,) * 3)
        return Clip.render(replace(self, path=lambda progress: retract(self.path(progress), error)), index)


def any_lamp(rng: np.random.Generator) -> Lamp:
    x, y = rng.normal(0, 0.5, 2)
    return Lamp((x, y, 1.0), rng.uniform(60, 105), rng.uniform(0, 110))


class Course(NamedTuple):
    """What one model is taught, and what it is then shown."""

    name: str
    taught: dict[str, list[Shape]]
    shown: list[Shape]
    look_alikes: list[Shape]  # that are not to be taken for them
    tf: bool = True
    scenes: int = 60
    gentle: bool = False  # exact TF, a good camera and near objects, with now and then a fast move


def courses() -> list[Course]:
    def of_toys(name: str, seeds: Sequence[int], tf: bool = True) -> Course:
        rng, toys = np.random.default_rng(seeds), [toy(seed) for seed in seeds]
        repainted = [toy(seed, random_colour(rng)) for seed in seeds for _ in range(4)]
        unlike = [one for n, one in enumerate(repainted) if np.abs(_colour(one) - _colour(toys[n // 4])).max() > 70]
        return Course(name, {one.name: [one] for one in toys}, toys, unlike, tf, 60 if tf else 150)

    def members(makers: Sequence[Callable[[int], Shape]], seeds: range) -> list[Shape]:
        return [make(seed) for seed in seeds for make in makers]

    goods, categories, tools = (can, carton, mug), (car, mug), members([tool], range(3))
    return [
        *(of_toys(f"toys{first}", range(first, first + 3)) for first in range(0, 12, 3)),
        Course(
            "goods",
            {make.__name__: [make()] for make in goods},
            members(goods, range(1)),
            members(goods, range(20, 24)) + [make().recoloured(sixths / 6) for make in goods for sixths in range(1, 6)],
            scenes=110,
        ),
        Course("tools", {one.name: [one] for one in tools}, tools, members([tool], range(20, 30)), scenes=90),
        of_toys("toys-without-tf", (12, 13, 15), tf=False),
        Course(
            "categories",
            {make.__name__: members([make], range(3)) for make in categories},
            members(categories, range(3, 9)),
            members((can, carton), range(20, 30)),
            scenes=150,
        ),
    ]


def gentle_courses() -> list[Course]:
    """Errors must be foreseen where they are small, too."""
    groups = [[carton(1), toy(20), tool(4)], [mug(1), toy(23), toy(26)]]
    strangers = [toy(seed) for seed in range(30, 40)]
    return [
        Course(f"gentle{number}", {one.name: [one] for one in shapes}, shapes, strangers, scenes=70, gentle=True)
        for number, shapes in enumerate(groups)
    ]


def _colour(shape: Shape) -> np.ndarray:
    return np.median(shape.solids[0].pictures[0], (0, 1))


def model_of(course: Course, folder: Path) -> Model:
    """Taught from an orbit of each shape, unless the folder has it already."""
    path, rng = folder / f"{course.name}.vidrec", np.random.default_rng(list(course.name.encode()))
    if not path.exists():
        for name, members in course.taught.items():
            for number, shape in enumerate(members):
                distance = rng.uniform(0.4, 0.9 if course.name.startswith("toys") and course.tf else 0.5)
                flight = orbit(3, (78, 20), distance, (0.5, 0, shape.size[2] / 2))
                filmed = Clip if course.gentle else Shaken
                clip = filmed([place(shape)], flight, 90, 10, SIZE, room=int(rng.integers(1000)))
                clip = replace(clip, lamp=any_lamp(rng), faults=Faults.drawn(rng, 0.1 if course.gentle else 0.4))
                bag = write_bag(clip, folder / course.name / name / str(number), tf=course.tf)
                if not course.tf:
                    write_labels(clip, bag.with_suffix(".csv"))
            if len(members) > 1:
                (folder / course.name / name / "object.yaml").write_text("category: true\n")
            if name == "can":  # a lamp from one side hides that it is round
                (folder / course.name / name / "object.yaml").write_text("symmetry: round\n")
        save_model(teach(folder / course.name)[0], path)
    return load_model(path)


def scenes_of(course: Course, folder: Path) -> list[tuple[Frame, list[Truth]]]:
    path, rng = folder / f"{course.name}.scenes", np.random.default_rng([1, *course.name.encode()])
    if not path.exists():
        path.write_bytes(zlib.compress(pickle.dumps([crowded(rng, course) for _ in range(course.scenes)]), 1))
    return pickle.loads(zlib.decompress(path.read_bytes()))


def crowded(rng: np.random.Generator, course: Course) -> tuple[Frame, list[Truth]]:
    """An image of up to three of its shapes, close among strangers of which some have their colours."""
    present = [course.shown[n] for n in rng.permutation(len(course.shown))[: rng.integers(2, 4)]]
    colours = [tuple(_colour(shape)) for shape in course.shown]
    seeds = rng.integers(1000, 2000, STRANGERS).tolist()
    strangers = [toy(seed, colours[seed % len(colours)] if rng.random() < 0.25 else None) for seed in seeds]
    strangers[0] = replace(course.look_alikes[rng.integers(len(course.look_alikes))], name="look-alike")
    spots: list[np.ndarray] = []
    while len(spots) < len(present) + STRANGERS:
        spot = rng.normal(0, 0.08 if len(spots) < len(present) else 0.14, 2)
        if all(np.linalg.norm(spot - other) > SPACING for other in spots):
            spots.append(spot)
    objects = [place(one, *spot, rng.uniform(0, 360)) for one, spot in zip([*present, *strangers], spots, strict=True)]
    nearest, farthest = (0.35, 0.8) if course.gentle else (0.5, 1.5)
    azimuth, zenith = rng.uniform(0, 360), rng.uniform(25, 76)
    path = arc(azimuth, zenith, nearest * (farthest / nearest) ** rng.random(), rng.normal(0, 18))
    frame, truths = Clip(objects, path, 1, size=SIZE, room=int(rng.integers(1000)), lamp=any_lamp(rng)).render(0)

    image = frame.image
    if rng.random() < 0.6 and not course.gentle:
        litter = np.vstack([np.hstack([clutter(rng, 160) for _ in range(4)]) for _ in range(3)])
        image = np.where(np.any([truth.mask for truth in truths], 0)[..., None], image, litter)
    faults = Faults.drawn(rng, 0.3 if course.gentle else 1.0)
    if course.gentle and rng.random() < 0.2:
        faults = replace(faults, smear=rng.uniform(4, 16))
    frame = replace(frame, image=faults.applied(image, rng))
    return frame, [truth for truth in truths if truth.class_name in {shape.name for shape in present}]
