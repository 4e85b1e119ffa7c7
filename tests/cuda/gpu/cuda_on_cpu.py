"""The part of torch.cuda that peer.py uses, on the CPU, for a rehearsal."""

import time
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

Stream, stream, synchronize = torch.cpu.Stream, torch.cpu.stream, torch.cpu.synchronize


class Event:
    def __init__(self, enable_timing: bool) -> None:
        assert enable_timing

    def record(self) -> None:
        self.seconds = time.perf_counter()

    def elapsed_time(self, end_event: "Event") -> float:
        return 1000 * (end_event.seconds - self.seconds)


class CUDAGraph(TorchDispatchMode):
    """Records the operators that are called within it, and replays them on the same memory."""

    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Callable[..., Any], Any, Any, Any]] = []

    def __torch_dispatch__(self, operator: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        results = operator(*args, **(kwargs or {}))
        if not operator.is_view:
            self.calls.append((operator, args, kwargs or {}, results))
        return results

    def replay(self) -> None:
        for operator, args, kwargs, results in self.calls:
            for old, new in zip(tree_leaves(results), tree_leaves(operator(*args, **kwargs)), strict=True):
                if old is not None:
                    old.copy_(new)


def graph(cuda_graph: CUDAGraph, stream: Any) -> CUDAGraph:
    assert isinstance(stream, Stream)
    return cuda_graph
