"""Writes a starting corpus for fuzz_model: each small test case, with its inputs as their defaults."""

import argparse
from pathlib import Path

import onnx

LARGEST_SEED = 8192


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
                if tensor.ByteSize() < LARGEST_SEED // 4:
                    model.graph.initializer.append(tensor)
        return bytes(model.SerializeToString())
    except Exception:  # The bad cases are broken in many ways.
        return (case / "model.onnx").read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder to write")
    corpus = parser.parse_args().corpus
    corpus.mkdir(parents=True, exist_ok=True)
    for folder in (Path(__file__).parent.parent / "cases", Path(onnx.__file__).parent / "backend/test/data"):
        for model in folder.rglob("model.onnx"):
            seed = seed_from(model.parent)
            if len(seed) <= LARGEST_SEED:
                (corpus / model.parent.name).write_bytes(seed)


if __name__ == "__main__":
    main()
