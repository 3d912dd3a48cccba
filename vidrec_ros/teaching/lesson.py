"""What teaching works out from one recording."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from vidrec_ros.geometry import Box, Viewpoint
from vidrec_ros.recordings import Recording

# Told the share that is done, and the step. It may raise `Cancelled`.
Progress = Callable[[float, str], None]


@dataclass(eq=False)
class Lesson:
    recording: Recording
    boxes: dict[int, Box] = field(default_factory=dict)  # by frame; frames without a box teach nothing
    viewpoints: dict[int, Viewpoint] = field(default_factory=dict)  # by frame; all, a few or none
