#!/usr/bin/env python3
"""Times minirt beside ONNX Runtime, OpenVINO and ncnn on the networks of zoo.py, and prints a Markdown table.

Needs the targets minirt_cli and bench_kernels, and:
    pip install torch torchvision timm onnx onnxruntime pnnx ncnn && pip install --no-deps openvino

The runtimes take turns, and each figure is the median over the rounds, since a machine's speed drifts. A peer that is
not installed, cannot load a network or computes something else gets a dash. minirt must be right.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import zoo

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

Runner = Callable[[], np.ndarray]
SECONDS_PER_TURN = 0.15


def onnxruntime_runner(folder: Path, x: np.ndarray, threads: int) -> Runner:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, providers=["CPUExecutionProvider"])
    feed = {session.get_inputs()[0].name: x}
    return lambda: session.run(None, feed)[0]


def openvino_runner(folder: Path, x: np.ndarray, threads: int) -> Runner:
    import openvino

    config = {"INFERENCE_NUM_THREADS": threads, "PERFORMANCE_HINT": "LATENCY", "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(str(folder / "model.onnx"), "CPU", config).create_infer_request()
    return lambda: request.infer([x], share_inputs=True, share_outputs=True)[0]


def ncnn_runner(folder: Path, x: np.ndarray, threads: int) -> Runner:
    import ncnn
    import pnnx

    if not (folder / "model.ncnn.param").exists():
        command = [pnnx.EXEC_PATH, "model.onnx", f"inputshape={list(x.shape)}".replace(" ", ""), "fp16=0"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    net = ncnn.Net()
    net.opt.num_threads = threads
    for option in ("vulkan_compute", "fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage"):
        setattr(net.opt, f"use_{option}", False)
    if net.load_param(str(folder / "model.ncnn.param")) or net.load_model(str(folder / "model.ncnn.bin")):
        raise RuntimeError("the converted network does not load")

    def run() -> np.ndarray:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(x[0]))
            return extractor.extract("out0")[1].numpy()

    return run


PEERS = {"ONNX Runtime": onnxruntime_runner, "OpenVINO": openvino_runner, "ncnn": ncnn_runner}


def is_right(result: np.ndarray, folder: Path) -> bool:
    expected = np.load(folder / "expected.npy").ravel()
    return result.size == expected.size and np.abs(result.ravel() - expected).max() <= 1e-3 * np.abs(expected).max()


def median_ms(run: Runner, runs: int) -> float:
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    time.sleep(0.1)  # Lets the peer's workers stop spinning.
    return 1e3 * statistics.median(times[1:])


def load_peers(folder: Path, threads: int) -> dict[str, Runner]:
    runners = {}
    for name, load in PEERS.items():
        try:
            run = load(folder, np.load(folder / "input.npy"), threads)
            if not is_right(run(), folder):
                raise RuntimeError("its result is wrong")
            runners[name] = run
        except Exception as error:
            print(f"{folder.name}: no figure for {name}: {error}", file=sys.stderr)
    return runners


def race(folder: Path, build: Path, threads: int, rounds: int) -> dict[str, float]:
    """Prints the network's row, and returns minirt's speed-up over each peer."""

    def minirt(command: str, *flags: str) -> bytes:
        files = [folder / "model.onnx", folder / "input.npy"]
        return subprocess.check_output([build / "minirt", command, *files, "--threads", str(threads), *flags])

    minirt("run", "-o", str(folder / "output.npy"))
    if not is_right(np.load(folder / "output.npy"), folder):
        sys.exit(f"{folder.name}: minirt's result is wrong")
    profile = json.loads(minirt("bench", "--json", "--profile", "--runs", "3"))
    megaflops = sum(step["flops"] for step in profile["profile"]["steps"]) / 1e6
    runs = max(3, round(1e3 * SECONDS_PER_TURN / profile["median_ms"]))

    runners = load_peers(folder, threads)
    ours, shares = [], []
    ratios: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds):
        peak = threads * float(subprocess.check_output([build / "tests/bench_kernels", "--peak"]))
        ours.append(json.loads(minirt("bench", "--json", "--runs", str(runs)))["median_ms"])
        shares.append(megaflops / ours[-1] / peak)
        for name, run in runners.items():
            ratios[name].append(median_ms(run, runs) / ours[-1])
    speedups = {name: statistics.median(values) for name, values in ratios.items()}
    print_row(folder.name, f"{statistics.median(ours):.1f}", f"{statistics.median(shares):.0%}", speedups)
    return speedups


def print_row(title: str, milliseconds: str, share: str, speedups: dict[str, float]) -> None:
    cells = [f"{speedups[name]:.2f}" if name in speedups else "–" for name in PEERS]
    print("|", " | ".join([title, milliseconds, share, *cells]), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("networks", nargs="*", default=list(zoo.RECIPES))
    parser.add_argument("--build", type=Path, default=Path("build"), help="where minirt is, and the networks go")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()

    folders = [arguments.build / "zoo" / name for name in arguments.networks]
    for folder in folders:
        if not (folder / "expected.npy").exists():
            zoo.export(folder.name, folder)
    print(f"| Network | ms | Of FMA peak | {' | '.join(PEERS)} |\n| --- |{' ---: |' * (2 + len(PEERS))}")
    rows = [race(folder, arguments.build, arguments.threads, arguments.rounds) for folder in folders]
    columns = {name: [row[name] for row in rows if name in row] for name in PEERS}
    means = {name: statistics.geometric_mean(column) for name, column in columns.items() if column}
    print_row("Geometric mean", "", "", means)


if __name__ == "__main__":
    main()
