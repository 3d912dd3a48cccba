"""Assemble DINOv2-small as an int8 ONNX graph from its published weights, without PyTorch."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np
from onnx import TensorProto, helper

from vidrec_ros.features.graph import RGB_MEAN, RGB_SPREAD, Graph
from vidrec_ros.features.learned import PATCH, Network
from vidrec_ros.features.weights import Weights, reading
from vidrec_ros.geometry import Array, Arrays

DINOV2 = Weights("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", "model.safetensors")
BLOCKS, HEADS, WIDTH = 6, 6, 384  # the first six of twelve blocks tell views apart as well as any
PLACE_AXES = 8


def build_network(folder: Path | None = None) -> Arrays:
    """The network as a model stores it, from a folder of weights or else from the model hub."""
    with reading(DINOV2, folder) as weights:
        places = weights["embeddings.position_embeddings"][0, 1:]
        side = round(len(places) ** 0.5)
        arrays: Arrays = {
            "graph": np.frombuffer(assemble(weights), np.uint8),
            "places": places.reshape(side, side, WIDTH).astype(np.float16),
            "place_axes": np.zeros((0, WIDTH), np.float32),
        }
    return arrays | {"place_axes": place_axes(Network(arrays))}


def place_axes(network: Network) -> Array:
    """The few directions in which tokens tell where they are in the image, not what they show."""
    rng, side = np.random.default_rng(0), 12 * PATCH
    blotches = (rng.integers(0, 256, (n, n, 3), np.uint8) for n in range(4, 52, 3))
    mean = np.mean([network.tokens(cv2.resize(image, (side, side))) for image in blotches], 0).reshape(-1, WIDTH)
    return np.linalg.svd(mean - mean.mean(0), full_matrices=False)[2][:PLACE_AXES]


def assemble(weights: Arrays) -> bytes:
    """patches (1, N, 14*14*3) of BGR bytes and places (N, 384) to tokens (1, 1 + N, 384)."""
    graph = Graph()

    def linear(x: str, name: str, gain: Array | float = 1.0) -> str:
        return graph.linear(x, (weights[f"{name}.weight"].T * gain).T, weights[f"{name}.bias"] * gain)

    def norm(x: str, name: str) -> str:
        return graph.op("LayerNormalization", x, weights[f"{name}.weight"], weights[f"{name}.bias"], epsilon=1e-6)

    # The input's normalisation and channel order are folded into the first layer.
    kernel = weights["embeddings.patch_embeddings.projection.weight"].transpose(2, 3, 1, 0) / RGB_SPREAD[:, None]
    bias = weights["embeddings.patch_embeddings.projection.bias"] - (kernel * RGB_MEAN[:, None]).sum((0, 1, 2))
    x = graph.op("Cast", "patches", to=TensorProto.FLOAT)
    x = graph.op("MatMul", x, kernel[:, :, ::-1].reshape(-1, WIDTH).astype(np.float32))
    x = graph.op("Add", graph.op("Add", x, bias.astype(np.float32)), "places")
    summary = weights["embeddings.cls_token"] + weights["embeddings.position_embeddings"][:, :1]
    x = graph.op("Concat", summary, x, axis=1)
    for block in (f"encoder.layer.{n}" for n in range(BLOCKS)):
        y = norm(x, f"{block}.norm1")
        query, key, value = (linear(y, f"{block}.attention.attention.{part}") for part in ("query", "key", "value"))
        y = graph.attention(query, key, value, HEADS)
        x = graph.op("Add", x, linear(y, f"{block}.attention.output.dense", weights[f"{block}.layer_scale1.lambda1"]))
        y = graph.gelu(linear(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1"))
        x = graph.op("Add", x, linear(y, f"{block}.mlp.fc2", weights[f"{block}.layer_scale2.lambda1"]))
    inputs = [
        helper.make_tensor_value_info("patches", TensorProto.UINT8, [1, "n", kernel[..., 0].size]),
        helper.make_tensor_value_info("places", TensorProto.FLOAT, ["n", WIDTH]),
    ]
    return graph.serialised("dinov2", inputs, [norm(x, "layernorm")])
