"""The networks that teaching runs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from vidrec_ros.features.learned import Network
from vidrec_ros.geometry import Arrays
from vidrec_ros.objects.model import Model
from vidrec_ros.settings import TeachSettings
from vidrec_ros.teaching.masks.by_contrast import masks_by_contrast
from vidrec_ros.teaching.masks.outcome import Masker


class Networks:
    """The paper preset has none, and makes its masks by contrast."""

    def __init__(self, arrays: Arrays | None, weights: Path | None) -> None:
        self._arrays, self._weights = arrays, weights
        self.parts = {"network": arrays} if arrays else {}  # as a model holds them
        self.network = Network(arrays) if arrays else None
        self.masker: Masker = masks_by_contrast
        if arrays:
            from vidrec_ros.teaching.masks.by_segmenter import SegmenterMasks  # ONNX takes long to load

            self.masker = SegmenterMasks(weights)

    @classmethod
    def load(cls, settings: TeachSettings, weights: Path | None, base: Model | None) -> Networks:
        if not settings.uses_network:
            return cls(None, None)
        from vidrec_ros.features.network import build_network

        return cls(base.network if base else build_network(weights), weights)

    def __reduce__(self) -> tuple[Any, ...]:
        """Inference sessions cannot travel, so a worker opens its own."""
        return Networks, (self._arrays, self._weights)
