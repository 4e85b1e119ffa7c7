#!/usr/bin/env python3
"""usage: dynamo_exporter.py FOLDER

Export my_ops::fps with PyTorch's default, dynamo-based exporter, as a case for `minirt test FOLDER`. That exporter
ignores a Function's symbolic(), so the node is made in forward().
"""

import sys
from pathlib import Path
from typing import Any

import torch
from reference import Sampler, farthest_points, save_data


class Fps(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, xyz: torch.Tensor, count: int) -> torch.Tensor:
        if torch.compiler.is_exporting():
            inputs = (xyz, torch.tensor(count))
            shape = (xyz.shape[0], count)
            return torch.onnx.ops.symbolic("my_ops::fps", inputs, dtype=torch.int64, shape=shape, version=1)
        return farthest_points(xyz, count)


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    model = Sampler(Fps.apply).eval()
    torch.onnx.export(
        model,
        (torch.rand(2, 64, 3),),
        folder / "model.onnx",
        dynamo=True,
        input_names=["xyz"],
        output_names=["centres"],
        dynamic_shapes=({0: "batch", 1: "points"},),
    )
    save_data(folder, model, torch.rand(3, 100, 3))


if __name__ == "__main__":
    main()
