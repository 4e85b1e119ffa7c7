#!/usr/bin/env python3
"""Write the model that `make run` runs, with an input and the expected output, beside this script.

The model tells which way the stripes of a grey image run. Its four scores stand for the directions | - \\ and /.
The weights are edge filters, set here and not trained. Needs onnx and numpy.
"""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

EDGE_FILTERS = [
    [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]],
    [[-1, -2, -1], [0, 0, 0], [1, 2, 1]],
    [[0, 1, 2], [-1, 0, 1], [-2, -1, 0]],
    [[-2, -1, 0], [-1, 0, 1], [0, 1, 2]],
]


def make_model() -> onnx.ModelProto:
    constants = {
        "filters": np.array(EDGE_FILTERS, np.float32).reshape(4, 1, 3, 3),
        # Each direction's edges count for it, and against the others.
        "votes": 6 * np.eye(4, dtype=np.float32) - 1.5,
    }
    nodes = [
        helper.make_node("Conv", ["image", "filters"], ["edges"], "find_edges"),
        helper.make_node("Relu", ["edges"], ["rising"], "keep_rising"),
        helper.make_node("GlobalAveragePool", ["rising"], ["pooled"], "average"),
        helper.make_node("Flatten", ["pooled"], ["strength"], "flatten"),
        helper.make_node("Gemm", ["strength", "votes"], ["logits"], "vote"),
        helper.make_node("Softmax", ["logits"], ["direction"], "normalize"),
    ]
    graph = helper.make_graph(
        nodes,
        "stripes",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 1, 32, 32])],
        [helper.make_tensor_value_info("direction", TensorProto.FLOAT, ["batch", 4])],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def main() -> None:
    folder = Path(__file__).parent
    model = make_model()
    onnx.checker.check_model(model, full_check=True)
    onnx.save(model, folder / "model.onnx")

    vertical_stripes = np.tile(np.arange(32) // 2 % 2, (1, 1, 32, 1)).astype(np.float32)
    np.save(folder / "input.npy", vertical_stripes)

    (direction,) = ReferenceEvaluator(model).run(None, {"image": vertical_stripes})
    data = folder / "test_data_set_0"
    data.mkdir(exist_ok=True)
    onnx.save_tensor(numpy_helper.from_array(vertical_stripes, "image"), data / "input_0.pb")
    onnx.save_tensor(numpy_helper.from_array(np.asarray(direction), "direction"), data / "output_0.pb")
    print(direction)


if __name__ == "__main__":
    main()
