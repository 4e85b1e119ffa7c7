#!/usr/bin/env python3
"""usage: torchscript_exporter.py FOLDER

Export my_ops::fps with PyTorch's older, TorchScript-based exporter, as a case for `minirt test FOLDER`.
"""

import sys
from pathlib import Path
from typing import Any

import torch
from reference import Sampler, farthest_points, save_data


class Fps(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, xyz: torch.Tensor, count: int) -> torch.Tensor:
        return farthest_points(xyz, count)

    @staticmethod
    def symbolic(g: Any, xyz: Any, count: int) -> Any:
        node = g.op("my_ops::fps", xyz, g.op("Constant", value_t=torch.tensor(count)))
        return node.setType(xyz.type().with_dtype(torch.int64).with_sizes([None, count]))


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    model = Sampler(Fps.apply).eval()
    torch.onnx.export(
        model,
        (torch.rand(2, 64, 3),),
        folder / "model.onnx",
        dynamo=False,
        input_names=["xyz"],
        output_names=["centres"],
        dynamic_axes={"xyz": {0: "batch", 1: "points"}},
        custom_opsets={"my_ops": 1},
    )
    save_data(folder, model, torch.rand(3, 100, 3))


if __name__ == "__main__":
    main()
