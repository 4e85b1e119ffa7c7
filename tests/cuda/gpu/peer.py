"""Times a zoo network in PyTorch at its best: cuDNN's tuned kernels, channels-last, and one CUDA graph."""

import statistics
import time
from itertools import pairwise

import torch
import zoo
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

WARM_UP_RUNS = 10


def fold_batch_norms(model: nn.Module) -> nn.Module:
    """In the zoo, a batch norm that is listed right after a convolution is applied right after it."""
    for parent in list(model.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d):
                setattr(parent, conv_name, fuse_conv_bn_eval(conv, norm))
                setattr(parent, norm_name, nn.Identity())
    return model


def median_ms(name: str, precision: str, runs: int) -> float:
    """From float32 input on the host to float32 output on the host, as `minirt bench` measures."""
    torch.backends.cudnn.benchmark = True
    # minirt's fp32 is not TensorFloat-32.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.matmul.allow_tf32 = False
    build, shape = zoo.RECIPES[name]
    dtype = torch.float16 if precision == "fp16" else torch.float32
    layout = torch.channels_last if len(shape) == 4 else torch.contiguous_format
    model = fold_batch_norms(build().eval()).to("cuda", dtype).to(memory_format=torch.channels_last)
    host_input = torch.randn(shape)
    device_input = host_input.cuda()

    def forward() -> Tensor:
        return zoo.sole_output(model(device_input.to(dtype, memory_format=layout))).float().contiguous()

    graph = torch.cuda.CUDAGraph()
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.no_grad():
        with torch.cuda.stream(stream):
            for _ in range(3):
                forward()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph, stream=stream):
            device_output = forward()
    host_output = device_output.cpu()

    times = []
    for _ in range(WARM_UP_RUNS + runs):
        start = time.perf_counter()
        device_input.copy_(host_input)
        graph.replay()
        host_output.copy_(device_output)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[WARM_UP_RUNS:])
