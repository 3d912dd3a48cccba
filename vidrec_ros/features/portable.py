"""Rewrites a graph in ONNX's standard operators and floats. Only ONNX Runtime's CPU provider has all of ours."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import NodeProto, helper, numpy_helper

from vidrec_ros.features.graph import Graph
from vidrec_ros.geometry import Array


def portable(serialised: bytes) -> bytes:
    model = onnx.load_from_string(serialised)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    graph = Graph()
    renamed = {given.name: given.name for given in model.graph.input}
    for node in model.graph.node:
        inputs = [constants[name] if name in constants else renamed[name] for name in node.input]
        renamed[node.output[0]] = _standard(graph, node, inputs)
    outputs = [renamed[output.name] for output in model.graph.output]
    return graph.serialised(model.graph.name, list(model.graph.input), outputs)


def _standard(graph: Graph, node: NodeProto, inputs: list[Any]) -> str:
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
    if node.op_type in _REWRITES:
        return _REWRITES[node.op_type](graph, *inputs, **attributes)
    return graph.op(node.op_type, *inputs, domain=node.domain, **attributes)


def _linear(graph: Graph, x: str, levels: Array, step: Array, zero: Array, bias: Array) -> str:
    weight = (levels.astype(np.float32) - zero) * step
    return graph.op("Add", graph.op("MatMul", x, weight), bias)


def _gelu(graph: Graph, x: str) -> str:
    half = np.array(0.5, np.float32)
    erf = graph.op("Erf", graph.op("Div", x, np.array(math.sqrt(2), np.float32)))
    return graph.op("Mul", x, graph.op("Add", graph.op("Mul", erf, half), half))


def _attention(graph: Graph, query: str, key: str, value: str, num_heads: int) -> str:
    """Each is (batch, tokens, width). In a reshape, 0 keeps a size."""
    query, key, value = (graph.reshape(x, 0, 0, num_heads, -1) for x in (query, key, value))
    head_width = graph.op("Cast", graph.op("Shape", query, start=3), to=onnx.TensorProto.FLOAT)
    query, value = (graph.op("Transpose", x, perm=[0, 2, 1, 3]) for x in (query, value))
    scores = graph.op("MatMul", query, graph.op("Transpose", key, perm=[0, 2, 3, 1]))
    shares = graph.op("Softmax", graph.op("Div", scores, graph.op("Sqrt", head_width)), axis=-1)
    mixed = graph.op("Transpose", graph.op("MatMul", shares, value), perm=[0, 2, 1, 3])
    return graph.reshape(mixed, 0, 0, -1)


_REWRITES: dict[str, Callable[..., str]] = {
    "DynamicQuantizeMatMul": _linear,
    "Gelu": _gelu,
    "MultiHeadAttention": _attention,
}
