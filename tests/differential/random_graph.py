"""A graph that grows node by node, while ONNX Runtime computes each."""

import os
import random
from collections.abc import Iterable
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime as ort  # noqa: E402

Values = dict[str, np.ndarray]

OPTIONS = ort.SessionOptions()
OPTIONS.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
OPTIONS.intra_op_num_threads, OPTIONS.log_severity_level = 1, 4


class Unsuitable(ValueError):
    """A pattern does not suit the tensor that it was given."""


class Graph:
    """A graph under construction, with the value of every tensor in each data set."""

    def __init__(self, seed: int) -> None:
        self.random, self.numbers = random.Random(seed), np.random.default_rng(seed)
        self.pick, self.between = self.random.choice, self.random.randint
        self.opset, self.quantized = self.pick([17, 18, 19, 21]), self.chance(0.2)
        self.sets: list[Values] = [{} for _ in range(self.pick([1, 1, 2, 3]))]
        self.constants: Values = {}
        self.nodes: list[tuple[onnx.NodeProto, ort.InferenceSession]] = []
        self.pool: list[str] = []
        self.outputs: list[str] = []

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def feed(self, shapes: Iterable[tuple[int, ...]]) -> str:
        name = f"x{len(self.sets[0])}"
        for values, shape in zip(self.sets, shapes, strict=True):
            values[name] = self.numbers.standard_normal(shape).astype(np.float32)
        return name

    def constant(self, value: Any) -> str:
        name, array = f"c{len(self.sets[0])}", np.asarray(value)
        for values in [self.constants, *self.sets]:
            values[name] = array.astype(np.float32) if array.dtype == np.float64 else array
        return name

    def weight(self, *shape: int, terms: int = 1, axis: int = 0) -> str:
        """Numbers of such a size that a sum of `terms` products with them is about 1."""
        if 0 in shape:
            raise Unsuitable("a length varies")
        if self.quantized and terms > 1:
            scale = 2.0 ** -self.numbers.integers(7, 9, self.pick([(), (shape[axis],)])) / round(terms**0.5)
            codes = self.numbers.integers(-128, 128, shape, np.int8)
            return self.op("DequantizeLinear", codes, scale, np.zeros(np.shape(scale), np.int8), axis=axis)
        if self.chance(0.05):
            return self.feed([shape] * len(self.sets))
        return self.constant(self.numbers.standard_normal(shape) / terms**0.5)

    def code(self, x: str) -> str:
        """In a quantized graph, most tensors pass through 8 bits."""
        if not self.quantized or self.chance(0.15):
            return x
        shape = self.pick([(), (), (), (1,)])
        scale = self.constant(np.full(shape, self.pick([0.0317, 0.0317, 0.0531, 0.0173])))
        zeros = [np.uint8(128), np.uint8(128), np.uint8(0), np.uint8(97), np.int8(0), np.int8(-20)]
        zero = self.constant(np.full(shape, self.pick(zeros)))
        return self.op("DequantizeLinear", self.op("QuantizeLinear", x, scale, zero), scale, zero)

    def dims(self, x: str) -> list[int]:
        """The shape of x, with 0 for a length that varies."""
        return [
            sizes[0] if len(set(sizes)) == 1 else 0
            for sizes in zip(*(values[x].shape for values in self.sets), strict=True)
        ]

    def axis(self, x: str) -> int:
        return self.random.randrange(-len(self.dims(x)), len(self.dims(x)))

    def like(self, x: str) -> str:
        """Another tensor of the shape of x."""
        twins = [y for y in self.pool if all(values[y].shape == values[x].shape for values in self.sets)]
        return self.pick(twins) if twins and self.chance(0.8) else self.code(self.feed(v[x].shape for v in self.sets))

    def model(self, nodes: list[onnx.NodeProto], outputs: list[str], ranked: bool = True) -> onnx.ModelProto:
        made = {name for node in nodes for name in node.output}
        free = list(dict.fromkeys(name for node in nodes for name in node.input if name and name not in made))

        def info(name: str) -> onnx.ValueInfoProto:
            shape = [size or None for size in self.dims(name)] if ranked else None
            return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(self.sets[0][name].dtype), shape)

        graph = helper.make_graph(
            nodes,
            "random",
            [info(name) for name in free if name not in self.constants],
            [info(name) if ranked else onnx.ValueInfoProto(name=name) for name in outputs],
            [numpy_helper.from_array(self.constants[n], n) for n in free if n in self.constants],
        )
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", self.opset)], ir_version=10)

    def op(self, kind: str, *operands: Any, outputs: int = 1, **attributes: Any) -> str:
        """Add a node, compute it, and return one of its outputs. An operand that is no name becomes a constant."""
        inputs = [operand if isinstance(operand, str) else self.constant(operand) for operand in operands]
        node = helper.make_node(kind, inputs, [f"t{len(self.sets[0]) + k}" for k in range(outputs)], **attributes)
        try:
            session = ort.InferenceSession(self.model([node], node.output, False).SerializeToString(), OPTIONS)
            results = [
                session.run(None, {i.name: values[i.name] for i in session.get_inputs()}) for values in self.sets
            ]
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise Unsuitable(kind) from error
        if not all(0 < y.size < 120_000 and np.abs(y.astype(np.float64)).max() < 1e5 for ys in results for y in ys):
            raise Unsuitable("empty, too large or not finite")
        for values, result in zip(self.sets, results, strict=True):
            values.update(zip(node.output, result, strict=True))
        self.nodes.append((node, session))
        return self.pick(node.output)

    def reduce(self, kind: str, x: str, axes: list[int], keep: int = 1) -> str:
        listed = self.opset >= 18 or kind == "ReduceSum"
        return self.op(kind, x, axes, keepdims=keep) if listed else self.op(kind, x, axes=axes, keepdims=keep)
