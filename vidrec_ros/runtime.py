"""Setting up a process that works on one frame after another."""

from __future__ import annotations

import os

import cv2
import numpy as np
from threadpoolctl import threadpool_limits


def use_one_thread() -> None:
    """Per-frame work is too small to share out, and idle pool threads would spin on the planner's cores."""
    cv2.setNumThreads(1)
    threadpool_limits(1)
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # for SciPy's own copy, which is loaded later


def keep_freed_memory() -> None:
    """Once glibc has freed a block this large, it keeps images' memory, instead of paging it in for every frame."""
    np.empty(2**24, np.uint8)
