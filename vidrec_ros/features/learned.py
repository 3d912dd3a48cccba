"""Learned descriptors: one DINOv2 token for each 14-pixel patch of an image."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np

from vidrec_ros.errors import VidrecError
from vidrec_ros.geometry import Array, Arrays, Box, unit
from vidrec_ros.objects.model import Model

PATCH = 14
BOX_TOKENS, IMAGE_TOKENS = 8, 26  # along the longer side


def open_session(graph: bytes, provider: str = "CPUExecutionProvider") -> Any:
    import onnxruntime

    from vidrec_ros.features.portable import portable

    if provider not in (available := onnxruntime.get_available_providers()):
        raise VidrecError(f"this ONNX Runtime has no provider {provider}: choose one of {', '.join(available)}")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        runnable = graph if provider == "CPUExecutionProvider" else portable(graph)
        session = onnxruntime.InferenceSession(runnable, options, providers=[provider])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise VidrecError("the model's network is damaged: teach the model again") from error
    if provider not in session.get_providers():  # ONNX Runtime falls back to the CPU
        raise VidrecError(f"ONNX Runtime could not start {provider}: check its libraries, or use CPUExecutionProvider")
    return session


class Network:
    def __init__(self, arrays: Arrays, provider: str = "CPUExecutionProvider") -> None:
        self.session = open_session(arrays["graph"].tobytes(), provider)
        self.trained_places, self.place_axes = arrays["places"], arrays["place_axes"]
        self._arrays, self._provider = arrays, provider
        self.places: dict[tuple[int, int], Array] = {}

    @classmethod
    def from_model(cls, model: Model, provider: str = "CPUExecutionProvider") -> Network:
        return cls(model.network, provider)

    def __reduce__(self) -> tuple[Any, ...]:
        """An inference session cannot travel, so another process opens its own."""
        return Network, (self._arrays, self._provider)

    def tokens(self, image: Array) -> Array:
        """A BGR image whose sides are multiples of PATCH to (rows, columns, 384) unit vectors."""
        rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
        patches = image.reshape(rows, PATCH, columns, PATCH, 3).swapaxes(1, 2).reshape(1, rows * columns, -1)
        found = self.session.run(None, {"patches": patches, "places": self._places(rows, columns)})[0][0, 1:]
        return unit(found - found @ self.place_axes.T @ self.place_axes).reshape(rows, columns, -1)

    def describe_box(self, image: Array, box: Box) -> Array:
        """The tokens, in place, of the box scaled to a square."""
        crop = cv2.getRectSubPix(image, (max(1, round(box.width)), max(1, round(box.height))), tuple(box.centre - 0.5))
        return self.tokens(cv2.resize(crop, (BOX_TOKENS * PATCH,) * 2, interpolation=cv2.INTER_AREA)).ravel()

    def describe_points(self, image: Array, positions: Array) -> Array:
        """The token under each of (N, 2) pixels."""
        size = np.array(image.shape[1::-1])
        grid = np.maximum(1, np.round(size * IMAGE_TOKENS / size.max())).astype(int)
        tokens = self.tokens(cv2.resize(image, tuple(grid * PATCH), interpolation=cv2.INTER_AREA))
        columns, rows = np.clip(positions * grid / size, 0, grid - 1).astype(int).T
        return tokens[rows, columns]

    def _places(self, rows: int, columns: int) -> Array:
        if (rows, columns) not in self.places:
            planes = np.split(self.trained_places.astype(np.float32), self.trained_places.shape[2] // 4, 2)
            resized = [cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC) for plane in planes]
            self.places[rows, columns] = np.dstack(resized).reshape(rows * columns, -1)
        return self.places[rows, columns]
