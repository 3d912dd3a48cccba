"""Assemble DINOv2-small as an int8 ONNX graph from its published weights, without PyTorch."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors import SafetensorError
from safetensors.numpy import load_file

from vidrec_ros.errors import VidrecError
from vidrec_ros.features.learned import PATCH, Network
from vidrec_ros.geometry import Array, Arrays

REPOSITORY, WEIGHTS_FILE = "facebook/dinov2-small", "model.safetensors"
BLOCKS, HEADS, WIDTH = 6, 6, 384  # the first six of twelve blocks tell views apart as well as any
PLACE_AXES = 8
RGB_MEAN, RGB_SPREAD = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])


def build_network(folder: Path | None = None) -> Arrays:
    """The network as a model stores it, from a folder of weights or else from the model hub."""
    path = Path(folder) / WEIGHTS_FILE if folder else download()
    try:
        weights = load_file(path)
        places = weights["embeddings.position_embeddings"][0, 1:]
        side = round(len(places) ** 0.5)
        arrays: Arrays = {
            "graph": np.frombuffer(assemble(weights), np.uint8),
            "places": places.reshape(side, side, WIDTH).astype(np.float16),
            "place_axes": np.zeros((0, WIDTH), np.float32),
        }
    except (OSError, SafetensorError, KeyError, ValueError) as error:
        raise VidrecError(f"{path} is missing or is not {WEIGHTS_FILE} of {REPOSITORY}: download it again") from error
    return arrays | {"place_axes": place_axes(Network(arrays))}


def place_axes(network: Network) -> Array:
    """The few directions in which tokens tell where they are in the image, not what they show."""
    rng, side = np.random.default_rng(0), 12 * PATCH
    blotches = (rng.integers(0, 256, (n, n, 3), np.uint8) for n in range(4, 52, 3))
    mean = np.mean([network.tokens(cv2.resize(image, (side, side))) for image in blotches], 0).reshape(-1, WIDTH)
    return np.linalg.svd(mean - mean.mean(0), full_matrices=False)[2][:PLACE_AXES]


def download() -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(REPOSITORY, WEIGHTS_FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(REPOSITORY, WEIGHTS_FILE))
    except Exception as error:  # the hub's errors share no base class across its versions
        raise VidrecError(
            f"cannot download {REPOSITORY} ({type(error).__name__}): put its {WEIGHTS_FILE} in a folder "
            "and name that with --weights, or use --preset paper, which needs no download"
        ) from error


class Graph:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | Array, domain: str = "", **attributes: Any) -> str:
        """Append a node; arrays become constants. Returns its output's name."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, f"constant{len(self.constants)}"))
                value = self.constants[-1].name
            names.append(value)
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], None, None, domain, **attributes))
        return output

    def linear(self, x: str, weight: Array, bias: Array) -> str:
        # Seven bits: eight overflow in the int8 kernels of processors without VNNI.
        step = np.maximum(np.abs(weight).max(1), 1e-12).astype(np.float32) / 63
        levels = np.round(weight.T / step).astype(np.int8)
        zero = np.zeros(len(step), np.int8)
        return self.op("DynamicQuantizeMatMul", x, levels, step, zero, bias.astype(np.float32), domain="com.microsoft")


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
        parts = [linear(y, f"{block}.attention.attention.{part}") for part in ("query", "key", "value")]
        y = graph.op("MultiHeadAttention", *parts, domain="com.microsoft", num_heads=HEADS)
        x = graph.op("Add", x, linear(y, f"{block}.attention.output.dense", weights[f"{block}.layer_scale1.lambda1"]))
        y = graph.op("Gelu", linear(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1"), domain="com.microsoft")
        x = graph.op("Add", x, linear(y, f"{block}.mlp.fc2", weights[f"{block}.layer_scale2.lambda1"]))
    inputs = [
        helper.make_tensor_value_info("patches", TensorProto.UINT8, [1, "n", kernel[..., 0].size]),
        helper.make_tensor_value_info("places", TensorProto.FLOAT, ["n", WIDTH]),
    ]
    output = helper.make_tensor_value_info(norm(x, "layernorm"), TensorProto.FLOAT, [1, None, WIDTH])
    return helper.make_model(
        helper.make_graph(graph.nodes, "dinov2", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    ).SerializeToString()
