"""Writes models and their expected results as ONNX test-data folders, once, and runs minirt on them.

An element passes within 1e-3 * |expected| + 1e-4 * max|expected|, and tolerance.txt replaces the 1e-4, as in
`minirt test`.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

Arrays = dict[str, np.ndarray]
# The inputs of one call, and the outputs that are expected for them.
Sample = tuple[Arrays, list[np.ndarray]]
# Writes a model to the path.
Recipe = Callable[[Path], list[Sample]]


def samples_from_onnxruntime(path: Path, calls: Iterable[Arrays]) -> list[Sample]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options)
    return [(inputs, session.run(None, inputs)) for inputs in calls]


def write_case(case: Path, recipe: Recipe) -> None:
    """The folder gets its name only once it is complete."""
    partial = case.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    for number, (inputs, outputs) in enumerate(recipe(partial / "model.onnx")):
        data = partial / f"test_data_set_{number}"
        data.mkdir()
        for index, (name, array) in enumerate(inputs.items()):
            onnx.save_tensor(numpy_helper.from_array(array, name), data / f"input_{index}.pb")
        for index, array in enumerate(outputs):
            onnx.save_tensor(numpy_helper.from_array(array), data / f"output_{index}.pb")
    partial.rename(case)


def read(path: Path) -> np.ndarray:
    return numpy_helper.to_array(onnx.load_tensor(path))


def judge(got: np.ndarray, expected: np.ndarray, tolerance: float) -> tuple[bool, str]:
    if got.shape != expected.shape:
        return False, f"{list(got.shape)}, expected {list(expected.shape)}"
    got, exact, expected = got.astype(np.float64), expected.dtype.kind != "f", expected.astype(np.float64)
    largest, error = np.abs(expected).max(initial=0), np.abs(got - expected).max(initial=0)
    passed = error == 0 if exact else np.allclose(got, expected, rtol=1e-3, atol=tolerance * largest)
    return passed, f"{list(got.shape)} differs by {error:.1e}, in values up to {largest:.3g}"


def check_data_set(command: list[str], data: Path) -> bool:
    """Prints a line for each output."""
    label = f"{data.parent.name}/{data.name}"
    override = data.parent / "tolerance.txt"
    tolerance = float(override.read_text()) if override.exists() else 1e-4
    with tempfile.TemporaryDirectory() as out:
        files = [data.parent / "model.onnx", *sorted(data.glob("input_*.pb"))]
        if subprocess.run([*command, *files, "-o", out, "--format", "pb"], check=False).returncode != 0:
            print(f"FAIL {label}: minirt refused it")
            return False
        outputs = sorted(data.glob("output_*.pb"))
        verdicts = [judge(read(Path(out) / path.name), read(path), tolerance) for path in outputs]
    for passed, description in verdicts:
        print(f"{'ok  ' if passed else 'FAIL'} {label}: {description}")
    return all(passed for passed, _ in verdicts)


def main(description: str, recipes: dict[str, Recipe]) -> int:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--minirt", default="build/minirt")
    parser.add_argument("--flags", default="", help="more flags for `minirt run`")
    parser.add_argument("--only", nargs="+", choices=recipes, default=list(recipes))
    args = parser.parse_args()

    verdicts = []
    for name in args.only:
        case = args.folder / name
        if not case.exists():
            write_case(case, recipes[name])
        command = [args.minirt, "run", *shlex.split(args.flags)]
        verdicts += [check_data_set(command, data) for data in sorted(case.glob("test_data_set_*"))]
    return 0 if verdicts and all(verdicts) else 1
