"""Every zoo network, as peer.py deploys it, stays on its device and in its type. The meta device stands for the GPU."""

import unittest
from typing import Any

import peer
import steps
import torch
import zoo
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


class Strays(TorchDispatchMode):
    """Lists the operators that read a tensor from another device, or floats of two types. Reading a tensor's value,
    which the capture of a CUDA graph forbids, fails on the meta device by itself."""

    def __init__(self) -> None:
        super().__init__()
        self.found: list[str] = []

    def __torch_dispatch__(self, operator: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, Tensor)]
        if not all(t.is_meta for t in tensors) or len({t.dtype for t in tensors if t.is_floating_point()}) > 1:
            self.found.append(str(operator))
        return operator(*args, **(kwargs or {}))


@torch.no_grad()
def strays_in(model: nn.Module, shape: tuple[int, ...], dtype: torch.dtype) -> list[str]:
    forward = peer.deploy(model.eval(), "meta", dtype)
    x = torch.empty(shape, device="meta")
    with Strays() as strays:
        forward(x)
    return strays.found


class Indexing(nn.Module):
    def __init__(self, follows_device: bool) -> None:
        super().__init__()
        self.follows_device = follows_device

    def forward(self, x: Tensor) -> Tensor:
        return x * torch.arange(4.0, device=x.device if self.follows_device else None)


class DeploymentTest(unittest.TestCase):
    def test_no_network_strays(self) -> None:
        for name in zoo.RECIPES:
            model = zoo.untrained(name, tiny=False)
            for dtype in peer.DTYPES.values():
                with self.subTest(name=name, dtype=dtype):
                    self.assertEqual(strays_in(model, zoo.input_shape(name, tiny=False), dtype), [])

    def test_an_index_on_the_cpu_is_caught(self) -> None:
        with self.assertRaisesRegex(RuntimeError, "device"):
            strays_in(Indexing(follows_device=False), (1, 4), torch.float32)

    def test_an_index_in_float32_is_caught(self) -> None:
        self.assertIn("aten.mul.Tensor", strays_in(Indexing(follows_device=True), (1, 4), torch.float16))

    def test_the_steps_name_the_whole_zoo(self) -> None:
        self.assertEqual(steps.ZOO, list(zoo.RECIPES))
