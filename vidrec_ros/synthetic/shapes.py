"""Generated objects. Each seed gives another member of the category, with its own shape, size and print."""

from __future__ import annotations

import cv2
import numpy as np

from vidrec_ros.geometry import Array
from vidrec_ros.synthetic.solids import TILE, Hull, Shape, Solid, prism
from vidrec_ros.synthetic.textures import mottled, patch, random_colour, scatter

X, Y, Z = range(3)
SQUARE = np.array([(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)])


def _circle(corners: int) -> Array:
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def carton(seed: int = 0) -> Shape:
    """A box with a different print on each side."""
    rng = np.random.default_rng([1, seed])
    depth, width, height = np.array([0.065, 0.11, 0.15]) * rng.uniform(0.85, 1.15, 3)
    prints = [scatter(rng, mottled(rng, random_colour(rng, 170, 240), TILE), 24, 22) for _ in range(6)]
    return Shape.centred("carton", Solid(prism(SQUARE * (depth / 2, width / 2), Z, 0, height), prints))


def mug(seed: int = 0) -> Shape:
    """Hollow and printed, with its handle toward +x."""
    rng = np.random.default_rng([2, seed])
    radius, height, reach = np.array([0.042, 0.105, 0.036]) * rng.uniform(0.85, 1.15, 3)
    glaze, taper = random_colour(rng, 190, 210), rng.uniform(0.8, 1)
    plain, inside = mottled(rng, glaze, TILE), mottled(rng, (225, 230, 235), TILE)
    prints = [scatter(rng, plain.copy(), 15, 26, saturation=90) for _ in range(4)]
    rim, bore = _circle(32) * radius, _circle(32) * (radius - 0.005)
    cup = Solid(prism(rim, Z, height, 0, taper), [*prints, plain, inside], prism(bore, Z, height + 1e-3, 0.01, taper))
    root = radius * (1 + taper) / 2 - 0.003
    loop = _circle(16)[np.r_[12:16, 0:5]]  # the half toward +x
    lean = np.array([(1, 0), (radius * (1 - taper) / height, 1)])  # with the cup's wall
    outer = loop * (reach, height * 0.36) @ lean + (root, height / 2)
    inner = loop * (reach - 0.01, height * 0.36 - 0.011) @ lean + (root - 0.001, height / 2)
    handle = Solid(prism(outer, Y, -0.008, 0.008), [plain] * 6, prism(inner, Y, -0.01, 0.01))
    return Shape.centred("mug", cup, handle)


def can(seed: int = 0) -> Shape:
    """It looks the same after any turn about z."""
    rng = np.random.default_rng([3, seed])
    radius, height = np.array([0.038, 0.125]) * rng.uniform(0.85, 1.15, 2)
    label, lid = np.full((2, TILE, TILE, 3), 185, np.uint8)
    for index, top in enumerate(np.linspace(0.05, 0.8, 6) + rng.uniform(0, 0.07, 6)):
        patch(label, 0, top, 1, 0.95, random_colour(rng, 220, 240 if index % 2 else 110))
    for ring in (TILE // 5, TILE * 2 // 5):
        cv2.circle(lid, (TILE - 1, TILE - 1), 2 * ring, (100, 100, 100), 3, cv2.LINE_AA, shift=1)
    return Shape.centred("can", Solid(prism(_circle(48) * radius, Z, 0, height), [label] * 4 + [lid] * 2))


def car(seed: int = 0) -> Shape:
    """A toy car: a saloon, an estate or something between, with its bonnet toward +x."""
    rng = np.random.default_rng([4, seed])
    nose, side, waist, roof, wheel = np.array([0.1, 0.042, 0.046, 0.028, 0.017]) * rng.uniform(0.85, 1.15, 5)
    paint = mottled(rng, random_colour(rng, int(rng.integers(40, 230)), int(rng.integers(130, 250))), TILE)
    front, back, flank, glazed, pillared = (paint.copy() for _ in range(5))
    for left in (0.06, 0.74):
        patch(front, left, 0.25, left + 0.2, 0.55, (215, 250, 255))
        patch(back, left, 0.15, left + 0.2, 0.45, (20, 20, 200))
    patch(front, 0.33, 0.3, 0.67, 0.7, (30, 30, 30))
    patch(back, 0.36, 0.45, 0.64, 0.7, (235, 235, 235))
    patch(flank, 0, 0.4, 1, rng.uniform(0.42, 0.6), random_colour(rng))
    patch(glazed, 0.12, 0.15, 0.88, 0.9, (70, 50, 35))
    for left in (0.17, 0.53):
        patch(pillared, left, 0.2, left + 0.3, 0.85, (70, 50, 35))
    flanks = [scatter(rng, flank.copy(), 6, 16) for _ in range(2)]
    top = scatter(rng, paint.copy(), 6, 16)

    profile = [(-nose, wheel * 0.7), (nose, wheel * 0.7), (nose, waist * 0.8), (nose * 0.5, waist), (-nose, waist)]
    body = Solid(prism(np.array(profile), Y, -side, side), [front, back, *flanks, top, paint])
    rear, screen = -nose * rng.uniform(0.55, 0.98), nose * rng.uniform(0.3, 0.5)
    base = np.array([(rear, -side, waist), (screen, -side, waist), (screen, side, waist), (rear, side, waist)])
    rake = roof * np.array([rng.uniform(0.1, 0.7), -rng.uniform(0.6, 0.95)])
    lid = base * (1, 0.82, 1) + np.column_stack([rake[[0, 1, 1, 0]], np.zeros(4), np.full(4, roof)])
    cabin = Solid(Hull.between(base, lid), [glazed, glazed, pillared, pillared, paint, paint])

    tyre = np.full((TILE, TILE, 3), 28, np.uint8)
    hub = cv2.circle(tyre.copy(), (TILE // 2, TILE // 2), TILE // 4, (200, 200, 200), -1)
    axles = [
        Solid(
            prism(_circle(12) * wheel + (x, wheel), Y, -side - 0.003, side + 0.003), [tyre, tyre, hub, hub, tyre, tyre]
        )
        for x in nose * rng.uniform(0.55, 0.68) * np.array([-1, 1])
    ]
    return Shape.centred("car", body, cabin, *axles)


def fingers() -> Shape:
    """A gripper's two fingers, which reach along z."""
    rng = np.random.default_rng(5)
    metal = [scatter(rng, mottled(rng, (70, 70, 70), TILE), 9, 20, saturation=0)] * 6
    tips = (SQUARE * (0.007, 0.009) + (x, 0) for x in (-0.035, 0.035))
    return Shape.centred("fingers", *(Solid(prism(tip, Z, 0, 0.07, 0.7), metal) for tip in tips))
