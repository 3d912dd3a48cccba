"""A promptable segmenter: from a crop, and a box or some points in it, to the masks that they may mean."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vidrec_ros.features.learned import open_session
from vidrec_ros.features.weights import Weights, reading
from vidrec_ros.geometry import Array, Arrays, Box
from vidrec_ros.teaching.crops import SIZE, PosedCrop, box_of, places_of
from vidrec_ros.teaching.masks.sam_graphs import decoder, encoder, fourier
from vidrec_ros.teaching.morphology import depth_inside, grown, main_region, overlap

SAM = Weights(
    "facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5", "sam2.1-hiera-tiny/model.safetensors"
)
WIDE_SIZE = 384  # for crops of a whole scene. At SIZE, a point alone is not understood.
LOOSE = 0.12  # of its longer side, added round a box
SETTLING, SETTLED = 3, 0.8  # rounds, and the overlap between two that ends them
INSIDE, TOP_LEFT, BOTTOM_RIGHT = 1, 2, 3  # kinds of point


class Reading(NamedTuple):
    """One thing that a prompt may mean."""

    logits: Array  # a quarter of the image's size, and above zero on it
    quality: float  # the segmenter's own guess of its overlap with the true mask

    @property
    def mask(self) -> Array:
        return self.logits > 0

    @property
    def merit(self) -> float:
        """Its quality, less if the mask changes much with the threshold."""
        stability = overlap(self.logits > 0.5, self.logits > -0.5)
        return self.quality * stability


class Segmenter:
    def __init__(self, folder: Path | None = None) -> None:
        with reading(SAM, folder) as weights:
            self._sessions = {
                size: (open_session(encoder(weights, size)), open_session(decoder(weights, size)))
                for size in (SIZE, WIDE_SIZE)
            }
            self._frequencies = weights["shared_image_embedding.positional_embedding"]
            self._kinds = weights["prompt_encoder.point_embed.weight"]
            self._end = weights["prompt_encoder.not_a_point_embed.weight"]

    def encode(self, image: Array) -> Arrays:
        """The slow part, done once for any number of prompts."""
        return dict(
            zip(
                ("quarter", "eighth", "sixteenth"),
                self._sessions[len(image)][0].run(None, {"image": image}),
                strict=True,
            )
        )

    def readings(self, features: Arrays, box: Box | None = None, points: Array | None = None) -> list[Reading]:
        """The box and the (N, 2) points are in crop coordinates."""
        places, kinds = [], []
        if box is not None:
            places, kinds = [(box.x, box.y), (box.x + box.width, box.y + box.height)], [TOP_LEFT, BOTTOM_RIGHT]
        if points is not None:
            places, kinds = [*places, *points], [*kinds, *[INSIDE] * len(points)]
        prompt = np.vstack([fourier(self._frequencies, np.array(places)) + self._kinds[kinds], self._end])
        side = math.isqrt(features["quarter"].shape[1])
        logits, qualities = self._sessions[4 * side][1].run(None, features | {"prompt": prompt[None]})
        planes = np.ascontiguousarray(logits[0].T).reshape(-1, side, side)
        return [Reading(plane, float(quality)) for plane, quality in zip(planes, qualities[0], strict=True)]


class Prompter:
    """One crop, encoded."""

    def __init__(self, segmenter: Segmenter, crop: PosedCrop, size: int = SIZE) -> None:
        self.crop, self._segmenter = crop, segmenter
        self.unseen = crop.unseen(size // 4)
        self._features = segmenter.encode(crop.virtual.crop(crop.keyframe.frame, size))

    def readings(self, box: Box | None = None, points: Array | None = None) -> list[Reading]:
        readings = self._segmenter.readings(self._features, box, points)
        return [Reading(np.where(self.unseen, np.minimum(logits, 0), logits), quality) for logits, quality in readings]

    def settled(self, mask: Array) -> Reading | None:
        """Prompt with a loose box round the mask until it stays as it is. An object does; a mere patch grows on."""
        for _ in range(SETTLING):
            if not mask.any():
                break
            depth = depth_inside(mask)
            readings = self.readings(loosened(box_of(mask)), places_of(depth == depth.max())[:1])
            best = max(readings, key=lambda reading: reading.merit)
            best = best._replace(logits=np.where(main_region(grown(best.mask, 1)), best.logits, -9))
            if overlap(mask, best.mask) > SETTLED:
                return best
            mask = best.mask
        return None


def loosened(box: Box, share: float = LOOSE) -> Box:
    margin = share * max(box[2:])
    return Box(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)
