"""Build ONNX graphs from plain arrays, so that published weights run without PyTorch."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from vidrec_ros.geometry import Array

RGB_MEAN, RGB_SPREAD = np.array([123.675, 116.28, 103.53]), np.array([58.395, 57.12, 57.375])  # of ImageNet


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

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, np.array(shape, np.int64))

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, domain="com.microsoft")

    def attention(self, query: str, key: str, value: str, heads: int) -> str:
        return self.op("MultiHeadAttention", query, key, value, domain="com.microsoft", num_heads=heads)

    def serialised(self, name: str, inputs: list[ValueInfoProto], outputs: list[str]) -> bytes:
        results = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None) for output in outputs]
        return helper.make_model(
            helper.make_graph(self.nodes, name, inputs, results, self.constants),
            opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
            ir_version=8,
        ).SerializeToString()
