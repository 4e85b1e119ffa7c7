"""The models that fuzz_model starts from: each small test case, with its inputs as their defaults."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import onnx

# The name of a case, and its model.
Seed = tuple[str, bytes]

LARGEST_SEED = 16384
OWN_CASES = Path(__file__).parent.parent / "cases"
# Their operators are beyond the standard domain, or take weights of 4 bits.
EXTENSION_CASES = [OWN_CASES / name for name in ("custom", "deploy", "toolchains")]


def seed_from(case: Path) -> bytes:
    """The case's model with its first data set inside, or the file as it is if that cannot be made."""
    try:
        model = onnx.load(case / "model.onnx", load_external_data=False)
        has_default = {tensor.name for tensor in model.graph.initializer}
        inputs = [value for value in model.graph.input if value.name not in has_default]
        for index, value in enumerate(inputs):
            if value.type.HasField("tensor_type"):
                tensor = onnx.load_tensor(case / "test_data_set_0" / f"input_{index}.pb")
                tensor.name = value.name
                if tensor.ByteSize() < min(LARGEST_SEED // 4, LARGEST_SEED - model.ByteSize()):
                    model.graph.initializer.append(tensor)
        return bytes(model.SerializeToString())
    except Exception:  # The bad cases are broken in many ways.
        return (case / "model.onnx").read_bytes()


def seeds_in(folders: list[Path]) -> Iterator[Seed]:
    for folder in folders:
        for model in folder.rglob("model.onnx"):
            seed = seed_from(model.parent)
            if len(seed) <= LARGEST_SEED:
                yield model.parent.name, seed


def of_extensions() -> Iterator[Seed]:
    return seeds_in(EXTENSION_CASES)


def of_all_cases() -> Iterator[Seed]:
    """Ours, and ONNX's node tests."""
    with tempfile.TemporaryDirectory() as node_tests:
        subprocess.check_call([sys.executable, OWN_CASES.parent / "conformance/write_node_tests.py", node_tests])
        yield from seeds_in([OWN_CASES, Path(node_tests)])
