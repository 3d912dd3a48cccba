"""Grasps of one class, as arrays, before they meet a scene."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vidrec_ros.geometry import Array


class Candidates(NamedTuple):
    names: Array  # (N,); empty for those that were proposed
    hands: Array  # (N, 4, 4): object_from_hand
    widths: Array  # of the object between the fingers; NaN if they miss its shape
    scores: Array
    slack: Array  # by how much the hand may stop short, and still hold
    headroom: Array  # between the palm and the object

    @classmethod
    def joined(cls, parts: Sequence[Candidates]) -> Candidates:
        none = cls(np.zeros(0, str), np.zeros((0, 4, 4)), *np.zeros((4, 0)))
        return cls(*map(np.concatenate, zip(none, *parts, strict=True)))

    def taken(self, which: Array) -> Candidates:
        return Candidates(*(column[which] for column in self))

    @property
    def are_named(self) -> Array:
        return self.names != ""
