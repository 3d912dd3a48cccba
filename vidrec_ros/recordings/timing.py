"""What the times at which images and TF arrive say about the images' stamps."""

from __future__ import annotations

import math
from array import array
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from vidrec_ros.geometry import Array, Pose, turn_between
from vidrec_ros.tf.buffer import TransformBuffer, frame_name, stamp_of

MAX_LAG, MAX_LEAD = 0.25, 0.05  # seconds by which a stamp may lie before its image's arrival, and after it
BUNCHED_NS = 10**6  # no camera takes images this close together
STILL_TURN, STILL_SHIFT = math.radians(0.3), 0.002
JUST_BEFORE_NS = 100_000_000
TF_SAMPLING_NS = 100_000_000
FIX = "fix the camera's driver or the clocks"


@dataclass(frozen=True)
class Timing:
    lag: float = 0.0  # seconds by which an image's stamp is behind TF's when it arrives: its error, and its latency
    fault: str = ""  # why the stamps cannot be taken on trust
    bunched: bool = False  # no one offset would put them right

    @classmethod
    def of(cls, stamps: Array, arrivals: Array, tf_stamps: Array) -> Timing:
        """`tf_stamps` is how far TF had come at each arrival, or NaN. All are nanoseconds."""
        steps = np.abs(np.diff(stamps))
        if len(steps) > 1 and (np.mean((steps > 0) & (steps < BUNCHED_NS)) > 1 / 3 or np.mean(steps == 0) > 3 / 4):
            cause = "as if they held microseconds in place of nanoseconds, or only whole seconds"
            return cls(1.0, f"the images' stamps are bunched, {cause}; fix the camera's driver", bunched=True)
        if not (known := np.isfinite(tf_stamps)).any():
            return cls()
        lag = float(np.median(tf_stamps[known] - stamps[known])) / 1e9
        if lag > MAX_LAG:
            return cls(lag, f"the images' stamps are {lag * 1e3:.0f} ms behind TF's when they arrive; {FIX}")
        # Ahead of TF alone, it may be TF that is slow. Ahead of the clock alone, TF shares the error.
        if (lead := min(-lag, float(np.median(stamps - arrivals)) / 1e9)) > MAX_LEAD:
            return cls(lag, f"the images' stamps lie {lead * 1e3:.0f} ms in the future; {FIX}")
        return cls(lag)

    def doubt(self, tf: TransformBuffer, fixed_frame: str, camera: str, stamp_ns: int) -> str:
        """The fault, unless the camera stood still, so that it does not matter when the image was taken."""
        if not self.fault or (newest := tf.newest(fixed_frame, camera)) is None:
            return ""
        taken_ns = min(stamp_ns + round(self.lag * 1e9), newest)
        between = (min(stamp_ns + round(share * self.lag * 1e9), newest) for share in (0, 0.25, 0.5, 0.75))
        # TF may not reach the stamp, and one pose alone would always look still.
        moments = {taken_ns, taken_ns - JUST_BEFORE_NS, *between}
        poses = [pose for moment in sorted(moments) if (pose := tf.find(fixed_frame, camera, moment)) is not None]
        still = len(poses) > 1 and all(_is_same(poses[0], pose) for pose in poses)
        return "" if still else f"{self.fault}, or hold the camera still"


def _is_same(a: Pose, b: Pose) -> bool:
    return turn_between(a, b) < STILL_TURN and math.dist(a[:3, 3], b[:3, 3]) < STILL_SHIFT


class TfArrivals:
    """When a bag's recorder heard each moving link, and with what stamp."""

    def __init__(self) -> None:
        self._heard: dict[str, array] = defaultdict(lambda: array("q"))  # by child: arrival, stamp, arrival, ...

    def add(self, message: Any, arrival_ns: int) -> None:
        for link in message.transforms:
            heard = self._heard[frame_name(link.child_frame_id)]
            if not heard or arrival_ns - heard[-2] >= TF_SAMPLING_NS:
                heard.extend((arrival_ns, stamp_of(link)))

    def stamps_at(self, arrivals: Array, children: list[str]) -> Array:
        """How far these links had come at each of these times; NaN outside what was heard.

        Of several links the lower median, since a mounting may be stamped ahead.
        """
        links = [np.reshape(self._heard[child], (-1, 2)).T for child in children if len(self._heard[child]) > 2]
        reached = np.sort([np.interp(arrivals, heard, stamps, np.nan, np.nan) for heard, stamps in links], axis=0)
        return reached[(len(links) - 1) // 2] if links else np.full(len(arrivals), np.nan)
