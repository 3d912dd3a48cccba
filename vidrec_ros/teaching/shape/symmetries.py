"""Find the turns, about any axis, after which an object has the same shape and the same look."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import combinations, product

import numpy as np
from scipy.spatial import KDTree

from vidrec_ros.geometry import UP, Array, rotation_from_vector, rotation_vector, sphere_points, unit
from vidrec_ros.objects.symmetry import Axis, Symmetry, as_vector
from vidrec_ros.teaching.shape.painting import Painted

ANY_TURN = np.radians([23, 50, 110])  # no small order has these
ORDERS = (8, 7, 6, 5, 4, 3, 2)
PROBES = 1500
BASE = 0.06  # of the diameter
SAME_SPREAD = 0.8  # two principal axes whose variances have this ratio could point anywhere in their plane
SAME_AXIS, SNAP = math.radians(12), math.radians(4)
# The mean and the worst distance to the turned surface, as shares of how far the object reaches from the axis.
MEAN_MISS, WORST_MISS = 0.022, 0.09
SAME_HUE, SAME_BRIGHTNESS, DEEPEST_SHADE = 0.1, 0.15, 0.8  # differences of log colours
MARK = 0.01  # the share of the surface that may differ
MIN_COMPARED = 0.4  # of what was seen


def detect_symmetry(painted: Painted, voxel: float) -> Symmetry:
    surface = Surface(painted, voxel)
    axes: list[Axis] = []
    judged: list[Array] = []
    fitting: list[Array] = []  # by shape alone
    for guess, order in surface.guesses():
        if _is_known(guess, axes) or any(abs(guess @ other) > math.cos(SAME_AXIS) for other in fitting):
            continue
        direction = _snapped(surface.refined(guess, math.tau / order))
        if _is_known(direction, axes) or any(abs(direction @ other) > math.cos(SNAP) for other in judged):
            continue
        judged.append(direction)
        if (order := surface.order_about(direction)) != 1:
            axes.append(Axis(as_vector(direction), order))
        if surface.same_shape(direction, math.tau / max(order, 2)):
            fitting.append(direction)
    return Symmetry(_as_group(axes), as_vector(surface.centre)) if axes else Symmetry()


def _as_group(found: list[Axis]) -> tuple[Axis, ...]:
    """Each axis was found alone, and some by chance. The main one, and one across it, say where all others lie."""
    if len(round_axes := [axis for axis in found if not axis.order]) > 1:
        return tuple(round_axes[:2])
    main = max(found, key=lambda axis: (not axis.order, axis.order, axis.direction[2]))
    along = np.array(main.direction)
    across = [axis for axis in found if axis.order % 2 == 0 and abs(along @ axis.direction) < math.sin(SAME_AXIS)]
    if not across:
        return (main,)
    other = max(across, key=lambda axis: (axis.order, axis.direction[2]))
    first = unit(other.direction - (along @ other.direction) * along)
    if main.order == other.order == 4:
        return _of_a_cube(np.array([along, first, np.cross(along, first)]))
    count = max(main.order, 1)
    turns = (rotation_from_vector(along * math.pi * k / count) for k in range(count))
    return main, *(Axis(as_vector(turn @ first), 2) for turn in turns)


def _of_a_cube(faces: Array) -> tuple[Axis, ...]:
    """Through its faces, its edges and its corners."""
    steps = [np.array(step) for step in product((-1, 0, 1), repeat=3) if step > (0, 0, 0)]
    return tuple(Axis(as_vector(unit(step @ faces)), (4, 2, 3)[np.count_nonzero(step) - 1]) for step in steps)


def shared_by(symmetries: Sequence[Symmetry]) -> Symmetry:
    """What several shapes in one frame have in common, with the first one's axes."""
    axes = []
    for axis in symmetries[0].axes:
        order = math.gcd(*(_order_along(np.array(axis.direction), other) for other in symmetries))
        axes += [axis._replace(order=order)] if order != 1 else []
    return Symmetry(tuple(axes), symmetries[0].centre) if axes else Symmetry()


def _order_along(direction: Array, symmetry: Symmetry) -> int:
    return next((axis.order for axis in symmetry.axes if abs(direction @ axis.direction) > math.cos(SAME_AXIS)), 1)


def _is_known(direction: Array, axes: list[Axis]) -> bool:
    round_axes = [axis.direction for axis in axes if not axis.order]
    if len(round_axes) == 1 and len(axes) > 1 and abs(direction @ round_axes[0]) < math.sin(SAME_AXIS):
        return True
    return len(round_axes) > 1 or _order_along(direction, Symmetry(tuple(axes))) != 1


def _snapped(direction: Array) -> Array:
    """An axis that is nearly upright, or nearly level, is so because the object rests on a table."""
    direction = direction * math.copysign(1, direction[np.abs(direction).argmax()])
    if direction[2] > math.cos(SNAP):
        return UP
    return unit(direction * (1, 1, 0)) if abs(direction[2]) < math.sin(SNAP) else direction


class Surface:
    """An even sample of a painted mesh, about its centroid."""

    def __init__(self, painted: Painted, voxel: float) -> None:
        mesh = painted.mesh
        self.centre, self._voxel, self._painted = mesh.centroid, voxel, painted
        self._points, self._normals = mesh.vertices - self.centre, mesh.normals
        self._logs, self._tree = np.log(mesh.colours + 20.0), KDTree(self._points)
        # At the base, a mark on the table or a shadow may have joined the hull.
        heights = self._points[:, 2] - self._points[:, 2].min()
        self._trust = np.where(heights < BASE * np.linalg.norm(mesh.size), 0.5, 1)
        self._probes = np.random.default_rng(0).permutation(len(self._points))[:PROBES]

    def guesses(self) -> list[tuple[Array, int]]:
        """Axes and orders that roughly fit, the best first. An axis of symmetry is always a principal one."""
        variances, principal = np.linalg.eigh(np.cov(self._points.T))
        directions = [UP, *principal.T]
        for first, second in combinations(range(3), 2):
            if variances[first] > SAME_SPREAD * variances[second]:
                angles = np.radians(np.arange(0, 180, 6))[:, None]
                ring = np.cos(angles) * principal[:, first] + np.sin(angles) * principal[:, second]
                directions += list(sphere_points(400)[:200] if second - first == 2 else ring)
        guesses = [(direction, order) for direction in directions for order in (2, 3, 5, 7)]
        misses = [self._misses(direction, math.tau / order, 40).mean() for direction, order in guesses]
        return [guesses[n] for n in np.argsort(misses)[:150] if misses[n] < 3 * MEAN_MISS]

    def refined(self, direction: Array, angle: float) -> Array:
        """The axis nearby about which this turn fits best, by closest points."""
        points, turn = self._points[self._probes[:300]], rotation_from_vector(direction * angle)
        for _ in range(5):
            turned = points @ turn.T
            nearest = self._tree.query(turned)[1]
            normals = self._normals[nearest]
            jacobian, misses = np.cross(turned, normals), np.sum((self._points[nearest] - turned) * normals, 1)
            damping = 0.002 * np.sum(turned**2) * np.eye(3)
            turn = rotation_from_vector(np.linalg.solve(jacobian.T @ jacobian + damping, jacobian.T @ misses)) @ turn
        return unit(rotation_vector(turn))

    def order_about(self, direction: Array) -> int:
        def survives(angles: Sequence[float]) -> bool:
            same_shape = all(self.same_shape(direction, angle) for angle in angles)
            return same_shape and all(self._same_look(rotation_from_vector(direction * angle)) for angle in angles)

        if survives(ANY_TURN.tolist()):
            return 0
        # After one small turn, much looks alike that doesn't after several.
        return next((n for n in ORDERS if survives([math.tau * k / n for k in range(1, n // 2 + 1)])), 1)

    def same_shape(self, direction: Array, angle: float) -> bool:
        misses = self._misses(direction, angle, PROBES)
        return bool(misses.mean() < MEAN_MISS and np.quantile(misses, 0.995) < WORST_MISS)

    def _misses(self, direction: Array, angle: float, count: int) -> Array:
        reach = np.linalg.norm(np.cross(self._points[self._probes], direction), axis=1).max() + 3 * self._voxel
        turned = self._points[self._probes[:count]] @ rotation_from_vector(direction * angle).T
        distances = np.minimum(self._tree.query(turned, distance_upper_bound=reach / 4)[0], reach / 4)
        misses = np.sqrt(np.maximum(distances**2 - self._voxel**2 / 4, 0))  # less the gaps between vertices
        return self._trust[self._probes[:count]] * misses / reach

    def _same_look(self, turn: Array) -> bool:
        seen = self._painted.seen
        probes = self._probes[seen[self._probes]]
        partners = self._tree.query(self._points[probes] @ turn.T, 12)[1]
        compared = seen[partners].mean(1) > 0.5
        if compared.sum() <= MIN_COMPARED * len(probes) or not self._is_plain(probes[~compared], probes[compared]):
            return False
        probes, partners = probes[compared], partners[compared]
        differences = self._logs[partners] - self._logs[probes, None]
        brightness = differences.mean(2)
        hue = differences - brightness[..., None]
        # The light stays put while the object turns, so brightness may differ by any smooth function of the normal.
        x, y, z = self._normals[probes].T
        terms = np.column_stack([x, y, z, x * x, y * y, z * z, x * y, x * z, y * z])
        shade = terms @ np.linalg.lstsq(terms, np.median(brightness, 1), rcond=1e-2)[0]
        unshaded = brightness - np.clip(shade, -DEEPEST_SHADE, DEEPEST_SHADE)[:, None]
        # At the edge of a print, a colour lies between those of its partners.
        excess = np.dstack([hue / SAME_HUE, unshaded / SAME_BRIGHTNESS])
        unlike = ((excess.min(1) > 1) | (excess.max(1) < -1)).any(1)
        return bool(unlike.mean() < MARK)

    def _is_plain(self, unmatched: Array, matched: Array) -> bool:
        """What a turn takes to the unseen underside must have no print, and be no hollow, to pass for its like."""
        if len(unmatched) < 0.05 * len(matched):
            return True
        logs, flicker = self._logs[unmatched], self._painted.flicker
        printed = np.abs(logs - np.median(logs, 0)).max(1) > 1.5 * SAME_BRIGHTNESS
        return bool(printed.mean() < 0.15 and np.median(flicker[unmatched]) < 1.5 * np.median(flicker[matched]) + 0.02)
