"""Writes the installed onnx's node tests into a folder, as `minirt test` reads them. The wheel has only their code."""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper
from onnx.backend.test.case.node import collect_testcases
from onnx.backend.test.case.test_case import TestCase


def serialize(value: Any, info: onnx.ValueInfoProto) -> bytes:
    if info.type.HasField("sequence_type"):
        return bytes(numpy_helper.from_list(value, info.name).SerializeToString())
    if info.type.HasField("optional_type"):
        return bytes(numpy_helper.from_optional(value, info.name).SerializeToString())
    tensor = value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(np.asarray(value))
    tensor.name = info.name
    return bytes(tensor.SerializeToString())


def write_case(folder: Path, case: TestCase) -> None:
    assert case.model is not None and case.data_sets is not None
    graph = case.model.graph
    for number, (inputs, outputs) in enumerate(case.data_sets):
        data = folder / f"test_data_set_{number}"
        data.mkdir(parents=True, exist_ok=True)
        for role, values, infos in [("input", inputs, graph.input), ("output", outputs, graph.output)]:
            for index, (value, info) in enumerate(zip(values, infos, strict=False)):
                (data / f"{role}_{index}.pb").write_bytes(serialize(value, info))
    onnx.save(case.model, folder / "model.onnx")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    warnings.simplefilter("ignore")  # The generators overflow and divide by zero on purpose.
    for case in collect_testcases():
        write_case(folder / case.name, case)


if __name__ == "__main__":
    main()
