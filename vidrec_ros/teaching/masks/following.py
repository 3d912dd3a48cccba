"""Without TF: follow what a few loose boxes hold through the other frames, by the look of its patches."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from vidrec_ros.features.learned import PATCH, Network
from vidrec_ros.frame import Frame
from vidrec_ros.geometry import Array, Box
from vidrec_ros.teaching.masks.contrast import split
from vidrec_ros.teaching.morphology import grown
from vidrec_ros.teaching.work import Work

ACROSS, MOST_ACROSS = 6, 36  # patches along the object's longer side, and along a window's at most
NEARBY = 2.6  # the side of the window round its last place, over its own
MIN_NOVELTY = 0.1  # by which a box's content must differ from its surroundings
MIN_PATCHES = 3
FILLED = 0.8  # of a loose box's side
RIM, CORE = 0.2, 0.4  # shares of the best patch's lead
FAINT = 0.4  # of the usual lead
RESCALING = 0.3  # the weight of the newest frame
TRIAL = 7  # frames, after which a search that finds nothing distinct is given up
RECENT, EARLIER = 4, 10  # the frames that are remembered, besides those with a box


@dataclass(frozen=True, eq=False)
class Window:
    """A part of a frame, cut into patches."""

    bounds: Box
    patches: Array  # (rows, columns, D)

    @classmethod
    def of(cls, frame: Frame, bounds: Box, object_side: float, network: Network) -> Window:
        left, top, width, height = (round(value) for value in bounds.intersection(frame.bounds))
        image = frame.image[top : top + height, left : left + width]
        patch_side = max(object_side / ACROSS, max(width, height) / MOST_ACROSS)
        columns, rows = (max(2, round(side / patch_side)) for side in (width, height))
        method = cv2.INTER_AREA if patch_side > PATCH else cv2.INTER_LINEAR
        resized = cv2.resize(image, (columns * PATCH, rows * PATCH), interpolation=method)
        return cls(Box(left, top, width, height), network.tokens(resized))

    @property
    def step(self) -> Array:
        return np.divide(self.bounds[2:], self.patches.shape[1::-1])

    def within(self, box: Box) -> Array:
        cells = np.indices(self.patches.shape[:2])[::-1].transpose(1, 2, 0)
        return box.contains((cells + 0.5) * self.step + self.bounds[:2])

    def box_of(self, region: Array) -> Box:
        corner, size = np.reshape(cv2.boundingRect(region.astype(np.uint8)), (2, 2)) * self.step
        return Box(*(corner + self.bounds[:2]), *size)


@dataclass(frozen=True, eq=False)
class Patches:
    """(N, D) patches of the object, and of what surrounds it."""

    own: Array
    other: Array

    @classmethod
    def of_all(cls, finds: Sequence[Find]) -> Patches:
        return cls(np.vstack([find.patches.own for find in finds]), np.vstack([find.patches.other for find in finds]))

    def lead(self, patches: Array) -> Array:
        """By how much each patch is more like the object than like the rest."""
        return _likeness(patches, self.own) - _likeness(patches, self.other)


@dataclass(frozen=True, eq=False)
class Find:
    """The object in one frame."""

    box: Box
    side: float  # its longer one, steadied over the frames, since a neighbour may hide a part
    patches: Patches
    lead: float  # of its best patch


def followed(frames: Sequence[Frame], given: Mapping[Frame, Box], network: Network, work: Work) -> dict[Frame, Box]:
    """Rough boxes, in those of the frames where it is found."""
    pointed = {frames.index(frame): _in_box(frame, box, network) for frame, box in given.items()}
    if not (seeds := {number: find for number, find in pointed.items() if find}):
        return {}
    taught = Patches.of_all(list(seeds.values()))
    nearest_seed = {number: min(seeds, key=lambda seed: abs(seed - number)) for number in range(len(frames))}
    outward = sorted(nearest_seed.keys() - seeds.keys(), key=lambda number: abs(number - nearest_seed[number]))
    latest, found = dict(seeds), dict[int, Find]()
    for done, number in enumerate(outward):
        work.reached(0.2 + 0.3 * done / len(outward))
        last = latest[number - 1 if number > nearest_seed[number] else number + 1]
        remembered = Patches.of_all([*seeds.values(), *_worth_remembering(list(found.values()))])
        if find := _search(frames[number], last, remembered, taught, network):
            found[number] = find
        latest[number] = find or last
        if done >= TRIAL and not _is_distinct(list(found.values()), taught):
            break
    if not _is_distinct(list(found.values()), taught):
        return {}
    # Where the object is hidden or out of the image, something else is a little like it.
    usual = np.median([find.lead for find in found.values()])
    kept = seeds | {number: find for number, find in found.items() if find.lead > FAINT * usual}
    return {frames[number]: kept[number].box for number in sorted(kept)}


def _is_distinct(finds: list[Find], taught: Patches) -> bool:
    """A piece of the table can be followed too, but in other frames the rest of the table is just as like it."""
    leads = [taught.lead(find.patches.own).max() for find in finds]
    return bool(leads and np.median(leads) > MIN_NOVELTY)


def _worth_remembering(finds: list[Find]) -> list[Find]:
    """The latest show it as it is now. The earlier ones keep a neighbour from taking its place."""
    earlier = finds[: -RECENT : 1 + len(finds) // EARLIER]
    return [*earlier, *finds[-RECENT:]]


def _in_box(frame: Frame, box: Box, network: Network) -> Find | None:
    """The object is what the box holds and the rest of the frame lacks."""
    box = box.intersection(frame.bounds)
    if min(box[2:]) < 1:
        return None
    window = Window.of(frame, frame.bounds, FILLED * max(box[2:]), network)
    inside = window.within(box)
    if inside.all() or not inside.any():
        return None
    other = window.patches[~inside]
    novelty = 1 - _likeness(window.patches, other)
    threshold = max(MIN_NOVELTY, 0.8 * split(novelty[inside]))
    region = _heaviest(inside & (novelty > threshold), novelty)
    if region.sum() < MIN_PATCHES:
        return None
    tight = window.box_of(region)
    return Find(tight, max(tight[2:]), Patches(window.patches[region], other), float(novelty.max()))


def _search(frame: Frame, last: Find, remembered: Patches, taught: Patches, network: Network) -> Find | None:
    """Round its last place, and in the whole frame if it is not all there."""
    reach = max(NEARBY * last.side, PATCH)
    left, top = last.box.centre - reach / 2
    for bounds in (Box(left, top, reach, reach), frame.bounds):
        window = Window.of(frame, bounds, last.side, network)
        lead = remembered.lead(window.patches)
        region = _heaviest(lead > 0, lead)
        if region.sum() < MIN_PATCHES or _runs_on(region, window, frame):
            continue
        whole, best = window.box_of(region), float(lead[region].max())
        if max(whole[2:]) > NEARBY * last.side:  # it has run into a background that was not seen before
            continue
        # Learning from its rim would make it swell, and learning a missed part as background would make it shrink.
        core = region & (lead > CORE * best)
        beside = ~grown(window.within(whole), 1) & (taught.lead(window.patches) < RIM * best)
        side = (1 - RESCALING) * last.side + RESCALING * max(whole[2:])
        box = window.box_of(region & (lead > RIM * best))
        return Find(box, side, Patches(window.patches[core], window.patches[beside]), best)
    return None


def _likeness(patches: Array, known: Array) -> Array:
    """Of each of (..., D) patches, to the nearest of (N, D) others."""
    return np.tensordot(patches, known.T, 1).max(-1, initial=0)


def _runs_on(region: Array, window: Window, frame: Frame) -> bool:
    """Whether it reaches an edge of the window beyond which the frame goes on."""
    reached = np.array([region[:, 0].any(), region[0].any(), region[:, -1].any(), region[-1].any()])
    left, top, width, height = window.bounds
    room = np.array([left, top, frame.bounds.width - left - width, frame.bounds.height - top - height])
    return bool((reached & (room > 1)).any())


def _heaviest(mask: Array, weights: Array) -> Array:
    """The connected region that weighs the most."""
    count, labels = cv2.connectedComponents(mask.astype(np.uint8), connectivity=4)
    if count == 1:
        return mask
    return labels == 1 + np.bincount(labels.ravel(), weights.ravel())[1:].argmax()
