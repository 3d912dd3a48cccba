"""SAM 2.1's image encoder and mask decoder as ONNX graphs. Images are (rows, columns, channels) throughout."""

from __future__ import annotations

import math

import cv2
import numpy as np
from onnx import TensorProto, helper

from vidrec_ros.features.graph import RGB_MEAN, RGB_SPREAD, Graph
from vidrec_ros.geometry import Array, Arrays
from vidrec_ros.virtual_camera import cell_centres

STAGE_ENDS = (0, 2, 9, 11)  # the last block of each stage of Hiera-tiny
HEAD_WIDTH, WIDTH, DECODER_HEADS = 96, 256, 8
WIDEST_WINDOW = 16  # of the third stage. It was trained as 14, which would need padding.
GLOBAL_BLOCKS = (5, 7, 9)
MASKS = 4  # one for a prompt that leaves no doubt, then three readings of one that does


class Layers(Graph):
    def __init__(self, weights: Arrays, quantised: bool) -> None:
        super().__init__()
        self.weights, self._quantised = weights, quantised

    def affine(self, x: str, weight: Array, bias: Array) -> str:
        if self._quantised:
            return self.linear(x, weight, bias)
        return self.op("Add", self.op("MatMul", x, np.ascontiguousarray(weight.T)), bias)

    def dense(self, x: str, name: str, rows: slice = slice(None)) -> str:
        return self.affine(x, self.weights[f"{name}.weight"][rows], self.weights[f"{name}.bias"][rows])

    def norm(self, x: str, name: str, epsilon: float = 1e-6) -> str:
        gain, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return self.op("LayerNormalization", x, gain, bias, epsilon=epsilon)

    def add(self, a: str, b: str | Array) -> str:
        return self.op("Add", a, b)

    def regroup(self, x: str, shape: tuple[int, int, int, int, int]) -> str:
        """Swap the second and third of these five axes: image to windows, and back."""
        return self.op("Transpose", self.reshape(x, *shape), perm=[0, 2, 1, 3, 4])

    def pooled(self, x: str, side: int, width: int) -> str:
        """The maximum of each 2x2 block, of one image or a batch of windows."""
        rows = self.op("ReduceMax", self.reshape(x, -1, 2, side * width), axes=[1], keepdims=0)
        blocks = self.op("ReduceMax", self.reshape(rows, -1, 2, width), axes=[1], keepdims=0)
        return self.reshape(blocks, -1, side**2 // 4, width)


def encoder(weights: Arrays, size: int) -> bytes:
    """A (size, size, 3) BGR image to features at a quarter, an eighth and a sixteenth of its size."""
    graph, side = Layers(weights, quantised=True), size // 4
    stages: list[str] = []
    x = graph.op("Sub", graph.op("Cast", "image", to=TensorProto.FLOAT), RGB_MEAN[::-1].astype(np.float32))
    x = graph.op("Transpose", graph.reshape(x, 1, size, size, 3), perm=[0, 3, 1, 2])
    stem = "vision_encoder.backbone.patch_embed.projection"
    kernel = (weights[f"{stem}.weight"] / RGB_SPREAD[:, None, None])[:, ::-1].astype(np.float32)
    x = graph.op("Conv", x, kernel, weights[f"{stem}.bias"], strides=[4, 4], pads=[3] * 4)
    x = graph.add(graph.reshape(graph.op("Transpose", x, perm=[0, 2, 3, 1]), 1, side**2, -1), _places(weights, side))
    third = size // 16 // math.ceil(size / 16 / WIDEST_WINDOW)
    windows = (8, 4, third, third // 2)
    for number in range(STAGE_ENDS[-1] + 1):
        pools = number - 1 in STAGE_ENDS
        stage = len(stages) - pools  # a stage's first block still has the last one's window
        x = _block(graph, x, number, side, side if number in GLOBAL_BLOCKS else windows[stage], pools)
        side //= 1 + pools
        if number in STAGE_ENDS:
            stages.append(x)

    def lateral(stage: int) -> tuple[Array, Array]:
        name = f"vision_encoder.neck.convs.{3 - stage}"
        return weights[f"{name}.weight"][..., 0, 0], weights[f"{name}.bias"]

    outputs = []
    for stage in (0, 1):  # two linear maps in a row are one
        weight, bias = lateral(stage)
        second = weights[f"mask_decoder.conv_s{stage}.weight"][..., 0, 0]
        bias = second @ bias + weights[f"mask_decoder.conv_s{stage}.bias"]
        outputs.append(graph.linear(stages[stage], second @ weight, bias))
    fine = graph.reshape(graph.linear(stages[2], *lateral(2)), side, 2, side, 2, WIDTH)
    coarse = graph.reshape(graph.linear(stages[3], *lateral(3)), side, 1, side, 1, WIDTH)
    absent = weights["no_memory_embedding"].ravel() + weights["prompt_encoder.no_mask_embed.weight"].ravel()
    outputs.append(graph.reshape(graph.add(graph.add(fine, coarse), absent), 1, -1, WIDTH))
    image = helper.make_tensor_value_info("image", TensorProto.UINT8, [size, size, 3])
    return graph.serialised("encoder", [image], outputs)


def _places(weights: Arrays, side: int) -> Array:
    whole, window = (weights[f"vision_encoder.backbone.{name}"][0] for name in ("pos_embed", "pos_embed_window"))
    resized = np.array([cv2.resize(plane, (side, side), interpolation=cv2.INTER_CUBIC) for plane in whole])
    return np.ascontiguousarray((resized + np.tile(window, (side // 8, side // 8))).reshape(len(whole), -1).T)


def _block(graph: Layers, x: str, number: int, side: int, window: int, pools: bool) -> str:
    name, count = f"vision_encoder.backbone.blocks.{number}", side // window
    width = len(graph.weights[f"{name}.attn.proj.bias"])
    y = graph.norm(x, f"{name}.layer_norm1")
    if pools:
        x = graph.pooled(graph.dense(y, f"{name}.proj"), side, width)
    y = graph.reshape(graph.regroup(y, (count, window, count, window, -1)), count**2, window**2, -1)
    query, key, value = (graph.dense(y, f"{name}.attn.qkv", slice(n * width, (n + 1) * width)) for n in range(3))
    if pools:
        query, window = graph.pooled(query, window, width), window // 2
    y = graph.dense(graph.attention(query, key, value, width // HEAD_WIDTH), f"{name}.attn.proj")
    x = graph.add(x, graph.reshape(graph.regroup(y, (count, count, window, window, width)), 1, -1, width))
    y = graph.gelu(graph.dense(graph.norm(x, f"{name}.layer_norm2"), f"{name}.mlp.proj_in"))
    return graph.add(x, graph.dense(y, f"{name}.mlp.proj_out"))


def fourier(frequencies: Array, places: Array) -> Array:
    """(N, WIDTH) codes of (N, 2) crop coordinates."""
    phases = 2 * np.pi * places @ frequencies
    return np.hstack([np.sin(phases), np.cos(phases)]).astype(np.float32)


def decoder(weights: Arrays, size: int) -> bytes:
    """The features and a (1, N, WIDTH) prompt, to MASKS logits for each of the finest cells, and their qualities."""
    graph, side = Layers(weights, quantised=False), size // 16
    codes = fourier(weights["shared_image_embedding.positional_embedding"], cell_centres(side))[None]

    def attend(name: str, *inputs: str) -> str:
        query, key, value = (graph.dense(x, f"{name}.{part}_proj") for x, part in zip(inputs, "qkv", strict=True))
        return graph.dense(graph.attention(query, key, value, DECODER_HEADS), f"{name}.o_proj")

    def head(token: int, name: str) -> str:
        x = graph.op("Gather", tokens, np.array(token, np.int64), axis=1)
        for layer in ("proj_in", "layers.0"):
            x = graph.op("Relu", graph.dense(x, f"mask_decoder.{name}.{layer}"))
        return graph.dense(x, f"mask_decoder.{name}.proj_out")

    def doubled(x: str, name: str, side: int) -> str:
        kernel = weights[f"{name}.weight"].transpose(2, 3, 1, 0)
        x = graph.affine(x, kernel.reshape(-1, kernel.shape[-1]), np.tile(weights[f"{name}.bias"], 4))
        return graph.reshape(graph.regroup(x, (side, side, 2, 2, -1)), 1, 4 * side**2, -1)

    learnt = np.vstack(
        [weights[f"mask_decoder.{name}.weight"] for name in ("obj_score_token", "iou_token", "mask_tokens")]
    )
    asked = tokens = graph.op("Concat", learnt[None], "prompt", axis=1)
    image = "sixteenth"
    for number in range(2):
        name = f"mask_decoder.transformer.layers.{number}"
        query = graph.add(tokens, asked) if number else tokens
        update = attend(f"{name}.self_attn", query, query, tokens)
        tokens = graph.norm(graph.add(tokens, update) if number else update, f"{name}.layer_norm1", 1e-5)
        placed = graph.add(image, codes)
        update = attend(f"{name}.cross_attn_token_to_image", graph.add(tokens, asked), placed, image)
        tokens = graph.norm(graph.add(tokens, update), f"{name}.layer_norm2", 1e-5)
        update = graph.dense(graph.op("Relu", graph.dense(tokens, f"{name}.mlp.proj_in")), f"{name}.mlp.proj_out")
        tokens = graph.norm(graph.add(tokens, update), f"{name}.layer_norm3", 1e-5)
        update = attend(f"{name}.cross_attn_image_to_token", placed, graph.add(tokens, asked), tokens)
        image = graph.norm(graph.add(image, update), f"{name}.layer_norm4", 1e-5)
    name = "mask_decoder.transformer"
    update = attend(f"{name}.final_attn_token_to_image", graph.add(tokens, asked), graph.add(image, codes), image)
    tokens = graph.norm(graph.add(tokens, update), f"{name}.layer_norm_final_attn", 1e-5)

    cells = graph.add(doubled(image, "mask_decoder.upscale_conv1", side), "eighth")
    cells = graph.gelu(graph.norm(cells, "mask_decoder.upscale_layer_norm"))
    cells = graph.gelu(graph.add(doubled(cells, "mask_decoder.upscale_conv2", 2 * side), "quarter"))
    readers = graph.op("Concat", *(head(2 + n, f"output_hypernetworks_mlps.{n}") for n in range(MASKS)), axis=0)
    logits = graph.op("MatMul", cells, graph.op("Transpose", readers))
    shapes = {"quarter": 32, "eighth": 64, "sixteenth": WIDTH, "prompt": WIDTH}
    inputs = [
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, width]) for name, width in shapes.items()
    ]
    return graph.serialised("decoder", inputs, [logits, graph.op("Sigmoid", head(1, "iou_prediction_head"))])
