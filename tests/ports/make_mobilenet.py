#!/usr/bin/env python3
"""usage: make_mobilenet.py FOLDER

Write a test case with the operators of PyTorch's export of MobileNetV2, and one of its blocks. The expected output is
that of ONNX's reference evaluator.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator

GRAPH = """
<ir_version: 8, opset_import: ["" : 17]>
mobilenet (float[1,3,32,32] image) => (float[1,5] scores) {
    zero = Constant <value = float {0}> ()
    six = Constant <value = float {6}> ()
    first = Conv <strides = [2,2], pads = [1,1,1,1]> (image, stem)
    x = Clip (first, zero, six)
    expanded = Conv (x, expand)
    wide = Clip (expanded, zero, six)
    filtered = Conv <group = 48, pads = [1,1,1,1]> (wide, depthwise)
    clipped = Clip (filtered, zero, six)
    projected = Conv (clipped, project)
    sum = Add (x, projected)
    pooled = GlobalAveragePool (sum)
    features = Flatten (pooled)
    scores = Gemm <transB = 1> (features, classes, bias)
}
"""
WEIGHTS = {
    "stem": (8, 3, 3, 3),
    "expand": (48, 8, 1, 1),
    "depthwise": (48, 1, 3, 3),
    "project": (8, 48, 1, 1),
    "classes": (5, 8),
    "bias": (5,),
}


def main() -> None:
    random = np.random.default_rng(0)
    model = onnx.parser.parse_model(GRAPH)
    for name, shape in WEIGHTS.items():
        model.graph.initializer.append(numpy_helper.from_array(random.normal(0, 0.5, shape).astype(np.float32), name))
    image = random.normal(0, 1, (1, 3, 32, 32)).astype(np.float32)
    (scores,) = ReferenceEvaluator(model).run(None, {"image": image})

    data = Path(sys.argv[1], "test_data_set_0")
    data.mkdir(parents=True, exist_ok=True)
    onnx.save(model, data.parent / "model.onnx")
    onnx.save_tensor(numpy_helper.from_array(image), data / "input_0.pb")
    onnx.save_tensor(numpy_helper.from_array(np.asarray(scores)), data / "output_0.pb")


if __name__ == "__main__":
    main()
