#!/usr/bin/env python3
"""Test and time the CUDA back end on a real GPU, from the folder that bundle.sh makes.

needs: torch with CUDA, torchvision, timm, onnx, numpy and compute-sanitizer
The exit status is 1 if a check fails or runs out of time. Speed is reported, and fails nothing.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import peer
import torch
import zoo

BUNDLE = Path(__file__).resolve().parent
# Of the largest expected value, besides 1e-3 of each.
TOLERANCES = {"fp32": 1e-4, "fp16": 1e-2}
SANITIZER_TOOLS = ["memcheck", "racecheck", "synccheck", "initcheck"]
TIMED_RUNS = 200


class Bench:
    def __init__(self, models: list[str], folder: Path, seconds: float) -> None:
        self.models = models
        self.folder = folder
        self.deadline = time.monotonic() + seconds

    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError("the time is up")
        return left

    def call(self, *command: str | Path) -> str:
        done = subprocess.run(
            command,
            env={**os.environ, "LD_LIBRARY_PATH": f"{BUNDLE / 'lib'}:{os.environ.get('LD_LIBRARY_PATH', '')}"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=self.seconds_left(),
        )
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(map(str, command))} ended with {done.returncode}:\n{done.stdout[-2000:]}")
        return done.stdout

    def minirt(self, verb: str, model: str, precision: str, *more: str | Path) -> str:
        files = [self.folder / model / "model.onnx", self.folder / model / "input.npy"]
        device = ["--device", "cuda", "--no-fallback", "--precision", precision]
        return self.call(BUNDLE / "minirt", verb, *files, *device, *more)

    def export(self) -> None:
        missing = [model for model in self.models if not (self.folder / model / "expected.npy").exists()]
        workers = max(1, (os.cpu_count() or 1) // 2)
        with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), torch.set_num_threads, (2,)) as pool:
            list(pool.map(zoo.export, missing, [self.folder / model for model in missing]))


def check_kernels(bench: Bench) -> bool:
    print(bench.call(BUNDLE / "test_cuda_kernels", "--no-intro"))
    return True


def check_zoo(bench: Bench) -> bool:
    bench.export()
    passed = True
    print(f"{'model':20} precision  error/allowed  process to first result")
    for model in bench.models:
        expected = np.load(bench.folder / model / "expected.npy")
        output = bench.folder / model / "output.npy"
        for precision, tolerance in TOLERANCES.items():
            start = time.perf_counter()
            bench.minirt("run", model, precision, "-o", output)
            seconds = time.perf_counter() - start
            allowed = 1e-3 * np.abs(expected) + tolerance * np.abs(expected).max()
            worst = (np.abs(np.load(output) - expected) / allowed).max()
            passed = passed and bool(worst <= 1)
            print(f"{model:20} {precision:9} {worst:14.3f} {seconds:8.2f} s {'' if worst <= 1 else 'FAILED'}")
    return passed


def report_speed(bench: Bench) -> bool:
    bench.export()
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, cuDNN {torch.backends.cudnn.version()}")
    for precision in reversed(TOLERANCES):
        print(f"{precision:20} minirt ms  PyTorch ms  ratio")
        ratios = []
        for model in bench.models:
            ours = json.loads(bench.minirt("bench", model, precision, "--json", "--runs", str(TIMED_RUNS)))["median_ms"]
            theirs = peer.median_ms(model, precision, TIMED_RUNS)
            ratios.append(ours / theirs)
            print(f"{model:20} {ours:9.3f} {theirs:11.3f} {ratios[-1]:6.2f}")
        print(f"{'geometric mean':42} {statistics.geometric_mean(ratios):6.2f}  (1 or less: minirt is as fast)")
    return True


def check_sanitizer(bench: Bench) -> bool:
    def run(tool: str) -> str:
        output = bench.call("compute-sanitizer", "--tool", tool, "--error-exitcode", "1", BUNDLE / "test_cuda_kernels")
        return f"{tool}: {output.strip().splitlines()[-1]}"

    with ThreadPoolExecutor() as pool:
        for line in pool.map(run, SANITIZER_TOOLS):
            print(line)
    return True


# The slowest comes last, so that the others have their results if time runs out.
STEPS: dict[str, Callable[[Bench], bool]] = {
    "kernels": check_kernels,
    "zoo": check_zoo,
    "speed": report_speed,
    "sanitizer": check_sanitizer,
}


def passes(step: str, bench: Bench) -> bool:
    print(f"\n==== {step}", flush=True)
    try:
        return STEPS[step](bench)
    except (OSError, RuntimeError, subprocess.TimeoutExpired) as error:
        print(error)
        return False


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=list(STEPS))
    parser.add_argument("--models", nargs="+", choices=zoo.RECIPES, default=list(zoo.RECIPES))
    parser.add_argument("--zoo", type=Path, help="a folder that keeps the exported models for the next run")
    parser.add_argument("--seconds", type=float, default=560, help="for all steps together")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(args.models, args.zoo or Path(temporary), args.seconds)
        failed = [step for step in args.steps if not passes(step, bench)]
    print(f"\nFAILED: {', '.join(failed)}" if failed else "\nAll steps passed.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
