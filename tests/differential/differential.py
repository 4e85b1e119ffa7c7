#!/usr/bin/env python3
"""Compares minirt with ONNX Runtime on seeded random graphs.

    differential.py --count 100 "build/minirt test" "build/minirt test --provider dnnl"

Each graph is made from its seed alone, so `--seed S --count 1` repeats a finding. Each command gets it as a test-data
folder, with up to three sets of input shapes for one Session. A difference is excused if rounding noise in the nodes
explains it, or if onnx's ReferenceEvaluator sides with minirt. Any other is shrunk to the nodes that it needs.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from patterns import make_graph
from random_graph import Graph, Values


def differ(got: np.ndarray, expected: np.ndarray) -> bool:
    """By the rule of `minirt test`."""
    if got.shape != expected.shape or expected.dtype.kind != "f":
        return not np.array_equal(got, expected)
    return not np.allclose(got, expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max())


def ancestors(nodes: list[onnx.NodeProto], outputs: list[str]) -> list[onnx.NodeProto]:
    needed, kept = set(outputs), []
    for node in reversed(nodes):
        if needed.intersection(node.output):
            needed.update(node.input)
            kept.append(node)
    return kept[::-1]


def noise(g: Graph, outputs: list[str]) -> float:
    """How far the outputs move, against their largest values, when each computed tensor is a little off."""
    worst = 0.0
    for exact in g.sets * 4:
        values = dict(exact)
        for node, session in g.nodes:
            for name, y in zip(
                node.output, session.run(None, {i.name: values[i.name] for i in session.get_inputs()}), strict=True
            ):
                size = 1e-5 if node.op_type == "Conv" else 5e-7
                off = size * np.abs(y).max() * g.numbers.uniform(-1, 1, y.shape) if y.dtype == np.float32 else 0
                values[name] = np.asarray(y + off).astype(y.dtype)
        for name in outputs:
            want = exact[name].astype(np.float64)
            moved = np.abs(values[name] - want).max() if values[name].shape == want.shape else 0
            if moved and exact[name].dtype.kind != "f":
                return np.inf  # `minirt test` allows an integer no tolerance
            worst = max(worst, moved / (np.abs(want).max() + 1e-30))
    return worst


def trial(
    g: Graph,
    nodes: list[onnx.NodeProto],
    outputs: list[str],
    case: Path,
    test: list[str],
    tolerance: float = 1e-4,
    answers: list[Values] | None = None,
) -> str | None:
    """Write a part of the graph as a case, and say how minirt fails it."""
    model = g.model(ancestors(nodes, outputs), outputs)
    shutil.rmtree(case, ignore_errors=True)
    for number, (values, wanted) in enumerate(zip(g.sets, answers or g.sets, strict=True)):
        (data := case / f"test_data_set_{number}").mkdir(parents=True)
        for kind, infos, source in (("input", model.graph.input, values), ("output", model.graph.output, wanted)):
            for k, info in enumerate(infos):
                (data / f"{kind}_{k}.pb").write_bytes(
                    numpy_helper.from_array(source[info.name], info.name).SerializeToString()
                )
    onnx.save(model, case / "model.onnx")
    (case / "tolerance.txt").write_text(f"{tolerance:.2g}\n")
    done = subprocess.run(["timeout", "300", *test, case], capture_output=True, text=True, errors="replace")
    return f"exit {done.returncode}: {' '.join((done.stdout + done.stderr).split())[:240]}" if done.returncode else None


def judge(g: Graph, case: Path, test: list[str]) -> tuple[str, str]:
    """The verdict and, for a disagreement, the message of its shrunk case, which is left in `case`."""
    nodes, outputs = [node for node, _ in g.nodes], g.outputs

    def fails(part: list[onnx.NodeProto], names: list[str]) -> str | None:
        message = trial(g, part, names, case, test)
        if not message or " differ" not in message:
            return message
        slack = noise(g, names)
        return trial(g, part, names, case, test, 1e-4 + 2 * slack) if slack < np.inf else None

    if not outputs or not trial(g, nodes, outputs, case, test):
        return "agree" if outputs else "empty", ""
    if not (first_message := fails(nodes, outputs)):
        return "within noise", ""
    outputs = next(([name] for node in nodes for name in node.output if fails(nodes, [name])), outputs)
    for node in ancestors(nodes, outputs)[::-1]:
        rest = [other for other in nodes if other is not node]
        nodes = rest if not set(node.output) & set(outputs) and fails(rest, outputs) else nodes
    model = g.model(ancestors(nodes, outputs), outputs)
    try:
        arbiter = ReferenceEvaluator(model)
        answers: list[dict[str, Any]] = [
            dict(zip(outputs, arbiter.run(None, {i.name: values[i.name] for i in model.graph.input}), strict=True))
            for values in g.sets
        ]
        disputed = any(
            differ(answer[name], values[name])
            for answer, values in zip(answers, g.sets, strict=True)
            for name in outputs
        )
        if disputed and not trial(g, nodes, outputs, case, test, answers=answers):
            return "side with the reference", ""
    except Exception:  # where the arbiter fails, ONNX Runtime's word stands
        pass
    message = fails(nodes, outputs) or f"{first_message}, but not every time"
    return "disagree", f"{' '.join(node.op_type for node in model.graph.node)}: {message}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commands", nargs="+", metavar="COMMAND", help="`minirt test` and its flags, as one word")
    parser.add_argument("--seed", type=int, default=0, help="of the first graph")
    parser.add_argument("--count", type=int, default=500)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to save the disagreements")
    args = parser.parse_args()

    totals: dict[str, Counter[str]] = {command: Counter(agree=0, disagree=0) for command in args.commands}
    with tempfile.TemporaryDirectory() as scratch:
        case = Path(scratch) / "case"
        for seed in range(args.seed, args.seed + args.count):
            graph = make_graph(seed)
            for number, command in enumerate(args.commands):
                verdict, message = judge(graph, case, shlex.split(command))
                totals[command][verdict] += 1
                if message:
                    print(f"FAIL seed {seed} with {command}: {message}", flush=True)
                if message and args.keep:
                    shutil.copytree(case, args.keep / f"seed_{seed}_command_{number}", dirs_exist_ok=True)
    for command, verdicts in totals.items():
        print(f"{command}: " + ", ".join(f"{count} {verdict}" for verdict, count in verdicts.items()))
    return 1 if any(verdicts["disagree"] or not verdicts["agree"] for verdicts in totals.values()) else 0


if __name__ == "__main__":
    sys.exit(main())
