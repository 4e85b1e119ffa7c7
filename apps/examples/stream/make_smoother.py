#!/usr/bin/env python3
"""Write the model that stream.cpp runs beside this script. Needs onnx and numpy.

It gives the mean of each sample and the three before it. Those of an earlier chunk come in as `tail`.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WINDOW = 4


def signal(name: str, length: int | str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 1, length])


def main() -> None:
    constants = [
        numpy_helper.from_array(np.full((1, 1, WINDOW), 1 / WINDOW, np.float32), "weights"),
        numpy_helper.from_array(np.array([1 - WINDOW], np.int64), "tail_start"),
        numpy_helper.from_array(np.array([np.iinfo(np.int64).max], np.int64), "end"),
        numpy_helper.from_array(np.array([2], np.int64), "time"),
    ]
    nodes = [
        helper.make_node("Concat", ["tail", "samples"], ["joined"], "join", axis=2),
        helper.make_node("Conv", ["joined", "weights"], ["smoothed"], "smooth"),
        helper.make_node("Slice", ["joined", "tail_start", "end", "time"], ["next_tail"], "remember"),
    ]
    inputs = [signal("samples", "length"), signal("tail", WINDOW - 1)]
    outputs = [signal("smoothed", "length"), signal("next_tail", WINDOW - 1)]
    graph = helper.make_graph(nodes, "smoother", inputs, outputs, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, Path(__file__).parent / "model.onnx")


if __name__ == "__main__":
    main()
