#!/usr/bin/env python3
"""usage: plugin_and_requant.py FOLDER

Export Conv, a `Plugin` node and `Requant` with both of PyTorch's exporters, as cases for `minirt test FOLDER`. Both
operators are in ONNX's own domain, where its checker rejects them.
"""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from reference import save_data

INFO = json.dumps({"note": "handed to the operator", "sizes": [1, 2, 3]})


class MySelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor) -> torch.Tensor:
        if torch.compiler.is_exporting():
            attributes = {"name": "MYSELU", "info": INFO}
            return torch.onnx.ops.symbolic("::Plugin", (x,), attributes, dtype=x.dtype, shape=x.shape)
        return x * torch.sigmoid(x)

    @staticmethod
    def symbolic(g: Any, x: Any) -> Any:
        return g.op("Plugin", x, name_s="MYSELU", info_s=INFO).setType(x.type())


class Requant(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, scale: float, shift: int) -> torch.Tensor:
        if torch.compiler.is_exporting():
            attributes = {"scale": scale, "shift": shift}
            return torch.onnx.ops.symbolic("::Requant", (x,), attributes, dtype=torch.float32, shape=x.shape)
        return torch.floor(x.double() * scale / 2**shift).float()

    @staticmethod
    def symbolic(g: Any, x: Any, scale: float, shift: int) -> Any:
        return g.op("Requant", x, scale_f=scale, shift_i=shift).setType(x.type())


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv = torch.nn.Conv2d(3, 4, 3)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        return Requant.apply(MySelu.apply(self.conv(image)), 100.0, 2)


def main() -> None:
    torch.manual_seed(0)
    model, image = Network().eval(), torch.randn(1, 3, 8, 8)
    exporters: dict[str, dict[str, Any]] = {
        # ONNX_ATEN_FALLBACK turns the checker off.
        "torchscript": {"dynamo": False, "operator_export_type": torch.onnx.OperatorExportTypes.ONNX_ATEN_FALLBACK},
        "dynamo": {"dynamo": True},
    }
    for name, options in exporters.items():
        folder = Path(sys.argv[1]) / name
        folder.mkdir(parents=True, exist_ok=True)
        torch.onnx.export(model, (image,), folder / "model.onnx", input_names=["image"], **options)
        save_data(folder, model, image)


if __name__ == "__main__":
    main()
