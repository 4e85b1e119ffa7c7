#!/usr/bin/env python3
"""Measures `minirt optimize`: beside onnxsim on folders of cases, or with --scaling on long graphs.

Needs `pip install onnx onnxruntime onnxsim`. Times are CPU times, the least of several runs, and cover reading,
optimizing and writing. Those of minirt include starting the process; those of onnxsim leave out starting Python.
The exit status is 1 if a result is invalid or computes something else, or if onnxsim is ahead in all.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def cpu_seconds(action: Callable[[], object], who: int, runs: int) -> float:
    def used() -> float:
        usage = resource.getrusage(who)
        return usage.ru_utime + usage.ru_stime

    times = []
    for _ in range(runs):
        start = used()
        action()
        times.append(used() - start)
    return min(times)


def time_minirt(minirt: str, source: Path, target: Path, runs: int) -> float:
    command = [minirt, "optimize", str(source), "-o", str(target), "--freeze-initializers"]
    return cpu_seconds(
        partial(subprocess.run, command, check=True, capture_output=True), resource.RUSAGE_CHILDREN, runs
    )


def time_onnxsim(source: Path, target: Path, runs: int) -> float:
    import onnxsim

    return cpu_seconds(lambda: onnx.save(onnxsim.simplify(onnx.load(source))[0], target), resource.RUSAGE_SELF, runs)


def count_nodes(graph: onnx.GraphProto) -> int:
    inner = (attribute.g for node in graph.node for attribute in node.attribute if attribute.HasField("g"))
    return len(graph.node) + sum(map(count_nodes, inner))


def nodes_in(path: Path) -> int:
    return count_nodes(onnx.load(path).graph)


def passes_checker(path: Path, full: bool) -> bool:
    try:
        onnx.checker.check_model(path, full_check=full)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def results_of(path: Path, data_set: Path) -> dict[str, Any]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(path, options)
    tensors = [onnx.load_tensor(data_set / f"input_{k}.pb") for k in range(len(list(data_set.glob("input_*.pb"))))]
    names = [entry.name for entry in session.get_inputs()]
    feeds = dict(zip(names, map(numpy_helper.to_array, tensors), strict=False))
    return dict(zip((output.name for output in session.get_outputs()), session.run(None, feeds), strict=True))


def fault_of(source: Path, result: Path) -> str | None:
    if any(passes_checker(source, full) and not passes_checker(result, full) for full in (False, True)):
        return "fails onnx.checker"
    for data_set in source.parent.glob("test_data_set_*"):
        expected, got = results_of(source, data_set), results_of(result, data_set)
        if list(got) != list(expected):
            return "has other outputs"
        for name, want in expected.items():
            slack = 1e-4 * np.abs(want).max(initial=0) if want.dtype.kind == "f" else 0
            if got[name].shape != want.shape or not np.allclose(got[name], want, rtol=0, atol=slack):
                return f"changes output {name} in ONNX Runtime"
    return None


def print_row(name: str, row: list[float]) -> None:
    print(f"| {name} | " + " | ".join(f"{number:,.0f}" for number in row) + " |", flush=True)


def compare(minirt: str, folders: list[Path], scratch: Path, runs: int) -> bool:
    print("| Model | Nodes | After minirt | After onnxsim | minirt, ms | onnxsim, ms |\n| --- |" + " ---: |" * 5)
    ours, theirs = scratch / "minirt.onnx", scratch / "onnxsim.onnx"
    rows: list[list[float]] = []
    faults = 0
    for source in (path for folder in folders for path in sorted(folder.rglob("model.onnx"))):
        times = [1000 * time_minirt(minirt, source, ours, runs), 1000 * time_onnxsim(source, theirs, runs)]
        rows.append([nodes_in(source), nodes_in(ours), nodes_in(theirs), *times])
        print_row(source.parent.name, rows[-1])
        if fault := fault_of(source, ours):
            print(f"{source}: the optimized model {fault}", file=sys.stderr)
            faults += 1
    if not rows:
        sys.exit("no folder holds a model.onnx")
    total = [sum(column) for column in zip(*rows, strict=True)]
    print_row("**all**", total)
    return faults == 0 and total[1] <= total[2] and total[3] < total[4]


# Each gives the nodes that compute `y` from `x`, with names of their own that start with `y`.
Link = Callable[[str, str, int], list[onnx.NodeProto]]


def constant(name: str, value: Any) -> onnx.NodeProto:
    return helper.make_node("Constant", [], [name], value=numpy_helper.from_array(np.asarray(value)))


def layer(x: str, y: str, index: int) -> list[onnx.NodeProto]:
    return [
        constant(y + "w", np.full((2, 2, 1, 1), index, np.float32)),
        helper.make_node("Conv", [x, y + "w"], [y + "c"]),
        helper.make_node("BatchNormalization", [y + "c", "ones", "ones", "ones", "ones"], [y + "b"]),
        helper.make_node("Identity", [y + "b"], [y + "i"]),
        helper.make_node("Relu", [y + "i"], [y]),
    ]


def shape_fold(x: str, y: str, _: int) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Shape", [x], [y + "s"]),
        helper.make_node("Abs", [y + "s"], [y + "t"]),
        helper.make_node("Reshape", [x, y + "t"], [y + "r"]),
        helper.make_node("Neg", [y + "r"], [y]),
    ]


def shared_input(x: str, y: str, index: int) -> list[onnx.NodeProto]:
    return [
        helper.make_node("Elu", ["t0"], [y + "e"], alpha=float(index // 2)),
        helper.make_node("Add", [x, y + "e"], [y]),
    ]


LINKS: dict[str, Link] = {
    "Conv, BatchNormalization, Identity, Relu": layer,
    "shapes, each known only once the last is folded": shape_fold,
    "readers of one input, half of them repeats": shared_input,
    "nested Concats": lambda x, y, _: [helper.make_node("Concat", [x, "t0"], [y], axis=0)],
    "Transposes": lambda x, y, _: [helper.make_node("Transpose", [x], [y], perm=[0, 2, 3, 1])],
}


def chain(link: Link, length: int) -> onnx.ModelProto:
    count = length // len(link("x", "y", 0))
    nodes = [node for index in range(count) for node in link(f"t{index}", f"t{index + 1}", index)]
    inputs = [helper.make_tensor_value_info("t0", onnx.TensorProto.FLOAT, [1, 2, 2, 2])]
    outputs = [helper.make_tensor_value_info(f"t{count}", onnx.TensorProto.FLOAT, None)]
    ones = numpy_helper.from_array(np.ones(2, np.float32), "ones")
    graph = helper.make_graph(nodes, "chain", inputs, outputs, [ones])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def measure_scaling(minirt: str, scratch: Path, runs: int) -> None:
    print("| A chain of | 5,000 nodes, ms | 50,000 nodes, ms | Ratio |\n| --- |" + " ---: |" * 3)
    for name, link in LINKS.items():
        times = []
        for length in (5_000, 50_000):
            onnx.save(chain(link, length), scratch / "chain.onnx")
            times.append(1000 * time_minirt(minirt, scratch / "chain.onnx", scratch / "result.onnx", runs))
        print_row(name, [*times, times[1] / times[0]])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="searched for cases in ONNX's test-data layout")
    parser.add_argument("--scaling", action="store_true", help="time graphs of 5,000 and 50,000 nodes")
    parser.add_argument("--minirt", default="build/minirt")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if not arguments.folders and not arguments.scaling:
        parser.error("give folders, or --scaling")
    with tempfile.TemporaryDirectory() as scratch:
        if arguments.scaling:
            measure_scaling(arguments.minirt, Path(scratch), arguments.runs)
        holds = not arguments.folders or compare(arguments.minirt, arguments.folders, Path(scratch), arguments.runs)
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
