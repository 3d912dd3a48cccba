"""A mesh's views from all sides, as a camera would take them."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import ConvexHull

from vidrec_ros.frame import Frame
from vidrec_ros.geometry import UP, Array, Viewpoint, invert, rigid, rotation_between, sphere_points, transform, unit
from vidrec_ros.objects.views import VIEW_SIZE, View
from vidrec_ros.teaching.appearance.backgrounds import blend, plain
from vidrec_ros.teaching.appearance.posed_views import depth_map_of, outline_of, with_depth_image
from vidrec_ros.teaching.crops import Keyframe, PosedCrop, Silhouette
from vidrec_ros.teaching.meshes.rendering import Rendering, Triangles
from vidrec_ros.teaching.morphology import grown, shrink
from vidrec_ros.teaching.work import Work

VIEWS = 320  # about 11° apart
# Azimuths and zeniths. From above, each azimuth turns an upright crop another way, so even spacing has too few.
OVERHEAD = [(azimuth + zenith, zenith) for zenith in (7, 17) for azimuth in range(0, 360, 20)]
DISTANCE = 3.5  # diameters
FINE = 2 * VIEW_SIZE
LAMP = unit(np.array([0.0, -0.8, -0.6]))  # toward it: above the camera
AMBIENT = 0.6  # the share of the light
BLUR = 0.7  # pixels
UNEXPOSED = Frame(np.zeros((1, 1, 3), np.uint8), 0)


def crops_around(triangles: Triangles, sides: Array, up: Array = UP) -> list[PosedCrop]:
    """Upright, from each of (N, 3) directions of a frame in which it stands."""
    corners = triangles.vertices[ConvexHull(triangles.vertices, qhull_options="QJ").vertices]
    distance = DISTANCE * float(np.linalg.norm(np.ptp(corners, axis=0)))
    cameras = (Viewpoint.from_direction(side).upright_camera(distance) for side in sides)
    stood_up = rigid(rotation_between(up, UP))
    crops = (Keyframe(UNEXPOSED, invert(camera)).crop_around(transform(stood_up, corners)) for camera in cameras)
    laid_back = invert(stood_up)
    return [PosedCrop(Keyframe(UNEXPOSED, laid_back @ one.keyframe.fixed_from_camera), one.virtual) for one in crops]


def rendered_views(triangles: Triangles, up: Array, work: Work) -> list[View]:
    overhead = [Viewpoint.from_degrees(*angles).direction for angles in OVERHEAD]
    crops = crops_around(triangles, np.vstack([overhead, sphere_points(VIEWS)]), up)
    views = work.map(lambda number: _view_of(triangles, crops[number], number), range(len(crops)))
    return [view for view in views if view]


def with_true_shape(view: View, triangles: Triangles) -> View:
    """A recorded view in the mesh's frame, with the mesh's depth and outline in place of the carved ones."""
    return with_depth_image(view, triangles.render(Silhouette.in_view(view).crop, FINE).depth)


def _view_of(triangles: Triangles, crop: PosedCrop, number: int) -> View | None:
    """None for a sheet that is seen edge on."""
    rendering = triangles.render(crop, FINE)
    if not grown(outline_of(rendering.depth), -1).any():
        return None
    ground = plain(np.random.default_rng(number), FINE)
    image = blend(_lit(rendering), rendering.mask.astype(np.float32), ground)
    image = cv2.GaussianBlur(shrink(image, VIEW_SIZE, VIEW_SIZE), (0, 0), BLUR)
    if triangles.is_bare:  # recognition compares no colours with a grey view
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    return _as_view(image, rendering, crop, number)


def unlit_view(rendering: Rendering, crop: PosedCrop) -> View:
    return _as_view(shrink(rendering.colours.astype(np.uint8), VIEW_SIZE, VIEW_SIZE), rendering, crop, 0)


def _as_view(image: Array, rendering: Rendering, crop: PosedCrop, number: int) -> View:
    outline = outline_of(rendering.depth)
    depth = depth_map_of(rendering.depth, outline)
    return replace(View.of(image, outline, depth, crop.crop_from_fixed, crop.virtual.spread, number), rendered=True)


def _lit(rendering: Rendering) -> Array:
    light = AMBIENT + (1 - AMBIENT) * (rendering.normals @ LAMP)
    return (rendering.colours * light[..., None]).clip(0, 255).astype(np.uint8)
