"""More generated objects, each with something that teaching could get wrong."""

from dataclasses import replace

import cv2
import numpy as np

from vidrec_ros.geometry import invert, transform
from vidrec_ros.synthetic import Clip
from vidrec_ros.synthetic.shapes import SQUARE, X, Z
from vidrec_ros.synthetic.solids import TILE, Hull, Shape, Solid, prism


def painted(hull, colour):
    return Solid(hull, [np.full((TILE, TILE, 3), colour, np.uint8)] * 6)


def plain(shape):
    return replace(
        shape, solids=tuple(replace(painted(one.hull, (200, 110, 40)), hole=one.hole) for one in shape.solids)
    )


def resized(shape, factor, name=None):
    def hull_of(solid):
        return Hull(solid.hull.corners * factor, solid.hull.planes * (1, 1, 1, factor))

    return Shape.centred(name or shape.name, *(replace(solid, hull=hull_of(solid)) for solid in shape.solids))


def polygon(corners, radius):
    angles = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return radius * np.column_stack([np.cos(angles), np.sin(angles)])


def column(corners):
    """Of one colour. With an odd number of corners, its axis misses the middle of its box."""
    return Shape.centred("column", painted(prism(polygon(corners, 0.05), Z, 0, 0.075), (40, 130, 220)))


def brick():
    return Shape.centred("brick", painted(prism(SQUARE * (0.06, 0.04), Z, 0, 0.05), (50, 60, 190)))


def bowl():
    """Narrow at its foot, so that its shadow runs in beneath it."""
    return Shape.centred("bowl", painted(prism(polygon(32, 0.05), Z, 0.07, 0, 0.5), (40, 40, 200)))


def cup():
    """Plain, with a thin wall."""
    outside = painted(prism(polygon(32, 0.045), Z, 0, 0.06), (40, 40, 200))
    return Shape.centred("cup", replace(outside, hole=prism(polygon(32, 0.042), Z, 0.004, 0.061)))


def ball():
    """Of slices, so that no view from above sees where it touches the table."""
    angles = np.linspace(0.2, np.pi - 0.2, 11)
    radii, heights = 0.04 * np.sin(angles), -0.04 * np.cos(angles)
    slices = (prism(polygon(24, radii[n]), Z, heights[n], heights[n + 1], radii[n + 1] / radii[n]) for n in range(10))
    return Shape.centred("ball", *(painted(one, (40, 40, 200)) for one in slices))


def cube():
    return Shape.centred("cube", painted(prism(SQUARE * 0.04, Z, 0, 0.08), (60, 170, 60)))


def roll():
    """A plain cylinder, lying along x."""
    return Shape.centred("roll", painted(prism(polygon(40, 0.03), X, 0, 0.14), (190, 90, 30)))


def mallet():
    """A red head, a thin dark shaft and a steel grip."""
    head = painted(prism(SQUARE * (0.03, 0.02), X, 0, 0.04), (30, 30, 200))
    shaft = painted(prism(polygon(12, 0.005), X, 0.04, 0.13), (30, 30, 30))
    grip = painted(prism(polygon(16, 0.012), X, 0.13, 0.19), (175, 170, 165))
    return Shape.centred("mallet", head, shaft, grip)


def radio():
    """With a thin aerial at one corner."""
    body = painted(prism(SQUARE * (0.06, 0.04), Z, 0, 0.05), (30, 30, 200))
    aerial = painted(prism(polygon(8, 0.003) + np.array([0.05, 0.03]), Z, 0.05, 0.09), (175, 170, 165))
    return Shape.centred("radio", body, aerial)


def signpost():
    """A post that holds up a green and a yellow arm."""
    post = painted(prism(SQUARE * 0.015, Z, 0, 0.05), (30, 30, 200))
    left, right = (prism(SQUARE * (0.04, 0.02) + (x, 0), Z, 0.05, 0.07) for x in (-0.04, 0.04))
    return Shape.centred("signpost", post, painted(left, (40, 160, 30)), painted(right, (30, 210, 230)))


class Sunny(Clip):
    """Its one convex object casts a shadow."""

    def shadow(self, frame):
        [placed] = self.objects
        corners = transform(placed.pose, placed.shape.solids[0].hull.corners)
        cast = corners + (corners[:, 2:] - corners[:, 2].min()) * (0.9, 0.6, -1)
        pixels = frame.lens.project(transform(invert(frame.fixed_from_camera), cast)).astype(np.int32, "C")
        return cv2.fillConvexPoly(np.zeros(frame.image.shape[:2]), cv2.convexHull(pixels), 1) > 0

    def render(self, index):
        frame, [truth] = super().render(index)
        light = 1 - 0.5 * (self.shadow(frame) & ~truth.mask)
        return replace(frame, image=(frame.image * light[..., None]).astype(np.uint8)), [truth]
