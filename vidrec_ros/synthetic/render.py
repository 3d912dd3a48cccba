"""A ray caster for solids on a table in a room. The table's top is the plane z = 0 of the fixed frame."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from vidrec_ros.geometry import Array, Camera, Pose, invert, transform, unit
from vidrec_ros.synthetic.solids import Shape, Solid
from vidrec_ros.synthetic.textures import mottled, random_colour, scatter, softened

TABLE_CENTRE = np.array([0.5, 0.0, 0.0])
TABLE_SIDE, TABLE_HEIGHT, ROOM_SIDE = 1.3, 0.75, 5.0
BACKDROP_TEXELS = 640
BACKDROP_STEP = 4  # pixels between the rays that are cast at the table and the room


class Lamp(NamedTuple):
    direction: tuple[float, float, float] = (0.5, 0.3, 0.8)  # toward it, in the fixed frame
    contrast: float = 60.0  # levels by which a white face is brighter for facing it
    gloss: float = 0.0  # levels of a highlight


@lru_cache(maxsize=4)
def _rays(camera: Camera, size: tuple[int, int], step: int = 1) -> Array:
    """(3, H, W): a ray at depth one through the middle of each block of `step` pixels."""
    columns, rows = ((np.arange(side // step) + 0.5) * side / (side // step) - 0.5 for side in size)
    rays = camera.rays(np.stack(np.meshgrid(columns, rows), -1).reshape(-1, 2))
    return np.ascontiguousarray(rays.T, np.float32).reshape(3, len(rows), len(columns))


@lru_cache(maxsize=4)
def _ray_ranges(camera: Camera, size: tuple[int, int]) -> list[tuple[Array, Array]]:
    """The lowest and highest x of each column's rays, then y of each row's."""
    return [(rays.min(axis), rays.max(axis)) for axis, rays in enumerate(_rays(camera, size)[:2])]


@lru_cache(maxsize=16)
def _furnishings(room: int) -> tuple[Array, Array]:
    """Pictures of the table's top and of the room's floor and walls."""
    rng = np.random.default_rng([6, room])
    table = scatter(rng, mottled(rng, random_colour(rng, 50, 160), BACKDROP_TEXELS, 9), 300, 12, saturation=50)
    walls = scatter(rng, mottled(rng, random_colour(rng, 30, 150), BACKDROP_TEXELS, 9), 400, 20, saturation=90)
    return softened(table), softened(walls)


class Canvas:
    """One image being rendered, with each pixel's inverse depth and the number of the object that it shows."""

    def __init__(self, camera: Camera, size: tuple[int, int], fixed_from_camera: Pose, room: int, lamp: Lamp) -> None:
        self.camera, self.size, self.fixed_from_camera = camera, size, fixed_from_camera
        self.lamp, self.image = lamp, self._backdrop(room)
        self.nearness = np.zeros(size[::-1], np.float32)
        self.owner = np.zeros(size[::-1], np.uint8)

    def draw(self, shape: Shape, camera_from_object: Pose, number: int) -> None:
        for solid in shape.solids:
            window = self._window(transform(camera_from_object, solid.hull.corners))
            if window:
                self._draw_solid(solid, invert(camera_from_object), window, number)

    def depth(self) -> Array:
        """Metres along the optical axis; NaN beyond the table, where a wrist camera's range ends."""
        rays = np.tensordot(self.fixed_from_camera[:3, :3].astype(np.float32), _rays(self.camera, self.size), 1)
        eye = self.fixed_from_camera[:3, 3] - TABLE_CENTRE
        to_table = eye[2] / np.maximum(-rays[2], 1e-3)
        on_table = (np.abs(eye[:2, None, None] + rays[:2] * to_table) < TABLE_SIDE / 2).all(0) & (to_table > 0)
        behind = np.where(on_table, to_table, np.nan)
        return np.where(self.nearness > 0, 1 / np.maximum(self.nearness, 1e-6), behind).astype(np.float32)

    def _backdrop(self, room: int) -> Array:
        table, walls = _furnishings(room)
        rays = np.tensordot(self.fixed_from_camera[:3, :3], _rays(self.camera, self.size, BACKDROP_STEP), 1)
        eye = (self.fixed_from_camera[:3, 3] - TABLE_CENTRE)[:, None, None]

        def texels(shares: Array) -> Array:
            return cv2.resize(np.dstack(list((shares + 0.5) * BACKDROP_TEXELS)).astype(np.float32), self.size)

        # The walls are folded outward round the floor, so that one picture covers the room without a seam.
        to_wall = (rays[:2] / (np.copysign(ROOM_SIDE / 2, rays[:2]) - eye[:2])).max(0)
        spot = eye + rays / np.maximum(np.maximum(to_wall, -rays[2] / (eye[2] + TABLE_HEIGHT)), 0.05)
        unfolded = spot[:2] * (1 + (spot[2] + TABLE_HEIGHT) / 2.5) / ROOM_SIDE
        image = cv2.remap(walls, texels(unfolded), None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
        if eye[2] <= 0:
            return image
        on_table = texels((eye[:2] + rays[:2] * eye[2] / np.maximum(-rays[2], 0.01)) / TABLE_SIDE)
        within = cv2.inRange(on_table, (0, 0), (BACKDROP_TEXELS - 1,) * 2)
        return cv2.copyTo(cv2.remap(table, on_table, None, cv2.INTER_LINEAR), within, image)

    def _window(self, corners: Array) -> tuple[slice, slice] | None:
        """The rows and columns in which a hull with these corners, in the optical frame, may show."""
        if corners[:, 2].max() <= 0:
            return None
        flat = corners[:, :2] / np.maximum(corners[:, 2:], 1e-6)
        columns, rows = (
            np.flatnonzero((high >= along.min()) & (low <= along.max()))
            for (low, high), along in zip(_ray_ranges(self.camera, self.size), flat.T, strict=True)
        )
        return np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1] if len(rows) and len(columns) else None

    def _draw_solid(self, solid: Solid, solid_from_camera: Pose, window: tuple[slice, slice], number: int) -> None:
        rays = _rays(self.camera, self.size)[:, window[0], window[1]]
        nearness, face = (found.reshape(rays.shape[1:]) for found in solid.meet(solid_from_camera, rays.reshape(3, -1)))
        shows = nearness > self.nearness[window]

        maps = np.moveaxis(solid.texel_maps @ solid_from_camera, 0, 2).astype(np.float32).take(face, axis=2)
        texels = (maps[:, 0] * rays[0] + maps[:, 1] * rays[1] + maps[:, 2]) / np.maximum(nearness, 1e-3) + maps[:, 3]
        colours = cv2.remap(solid.atlas, *texels, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        colours = self._lit(colours, solid, solid_from_camera, face)

        np.copyto(self.image[window], colours, where=shows[..., None])
        np.copyto(self.nearness[window], nearness, where=shows)
        np.copyto(self.owner[window], number, where=shows)

    def _lit(self, colours: Array, solid: Solid, solid_from_camera: Pose, face: Array) -> Array:
        def by_face(levels: Array) -> Array:
            return np.repeat(np.clip(levels, 0, 255)[:, None], 3, 1).astype(np.uint8).take(face, axis=0)

        lamp = self.lamp
        toward_lamp = solid_from_camera[:3, :3] @ self.fixed_from_camera[:3, :3].T @ unit(np.array(lamp.direction))
        shades = 255 - lamp.contrast + lamp.contrast * solid.normals @ toward_lamp
        colours = cv2.multiply(colours, by_face(shades), scale=1 / 255)
        if not lamp.gloss:
            return colours
        mirroring = solid.normals @ unit(toward_lamp + unit(solid_from_camera[:3, 3]))
        return cv2.add(colours, by_face(lamp.gloss * np.maximum(mirroring, 0) ** 40))
