"""What the export scripts share: the operator in PyTorch, a model that uses it, and test data. Needs torch and onnx."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper


def farthest_points(xyz: torch.Tensor, count: int) -> torch.Tensor:
    """The indices [B, count] of points of xyz [B, N, 3], each the farthest from those before it, from point 0."""
    batch = torch.arange(xyz.shape[0])
    nearest = torch.full(xyz.shape[:2], torch.inf)
    picked = [torch.zeros_like(batch)]
    while len(picked) < count:
        nearest = torch.minimum(nearest, (xyz - xyz[batch, picked[-1]].unsqueeze(1)).square().sum(-1))
        picked.append(nearest.argmax(-1))
    return torch.stack(picked, 1)


class Sampler(torch.nn.Module):
    """Keeps eight well-spread points of each cloud."""

    def __init__(self, fps: Callable[[torch.Tensor, int], torch.Tensor]) -> None:
        super().__init__()
        self.fps = fps

    def forward(self, xyz: torch.Tensor) -> torch.Tensor:
        return xyz.gather(1, self.fps(xyz, 8).unsqueeze(-1).expand(-1, -1, 3))


def save_data(folder: Path, model: torch.nn.Module, x: torch.Tensor) -> None:
    """Write input.npy for `minirt run`, and the same input with PyTorch's result for `minirt test`."""
    np.save(folder / "input.npy", x.numpy())
    data = folder / "test_data_set_0"
    data.mkdir(exist_ok=True)
    onnx.save_tensor(numpy_helper.from_array(x.numpy()), data / "input_0.pb")
    onnx.save_tensor(numpy_helper.from_array(model(x).detach().numpy()), data / "output_0.pb")
