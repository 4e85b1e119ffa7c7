#!/usr/bin/env python3
"""usage: tidy.py BUILD_FOLDER ARM_BUILD_FOLDER [PATTERN...]

Run clang-tidy on every tracked source, or on the units whose path holds a pattern. That includes the CUDA kernels,
which the emulator compiles as C++.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import nanobind

# The build may pass options that only GCC knows.
IGNORED_WARNINGS = ["ignored-optimization-argument", "unknown-warning-option", "unused-command-line-argument"]
GCC_ONLY_OPTIONS = r"-(mstringop-strategy|fno-align|fno-reorder-blocks|freorder-blocks|flto|ffat-lto|fno-tree-ter)"
# Only nvcc compiles these.
UNCHECKED = ["apps/examples/my_ops/warp_perspective.cu", "tests/cuda/layouts/check_layouts.cpp"]
# For the sources that neither build has, beside the options of their nearest neighbour.
EXTRA_OPTIONS = [
    "-Iinclude",
    "-DMINIRT_FUZZ_TARGET=try_model",
    f"-isystem{nanobind.include_dir()}",
    f"-isystem{sysconfig.get_path('include')}",
]


@dataclass
class Unit:
    file: Path
    compiler_and_options: list[str]
    sources: set[Path]


def units_of(build: Path) -> list[Unit]:
    """A unit that CMake generated stands for the sources that it includes."""
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"])
        names = re.findall(r'#include "(.+)"', file.read_text()) if file.parent.name == "Unity" else [file]
        words = shlex.split(entry["command"])
        options = [word for word in words[: words.index("-o")] if not re.match(GCC_ONLY_OPTIONS, word)]
        if " -x cu " not in entry["command"]:
            units.append(Unit(file, options, {Path(name).resolve() for name in names}))
    return units


def covering(sources: set[Path], units: list[Unit]) -> list[Unit]:
    """Enough units to cover each source once, though some are compiled for several instruction sets."""
    uncovered, chosen = set(sources), []
    for unit in units:
        if unit.sources & uncovered:
            chosen.append(unit)
            uncovered -= unit.sources
    return chosen


def not_in(units: list[Unit], sources: set[Path]) -> set[Path]:
    return sources.difference(*(unit.sources for unit in units))


def like_its_neighbour(source: Path, units: list[Unit]) -> Unit:
    def nearness(unit: Unit) -> int:
        alike = [other for other in unit.sources if other.suffix == source.suffix]
        return max((len(os.path.commonpath([source, other])) for other in alike), default=0)

    return Unit(source, max(units, key=nearness).compiler_and_options + EXTRA_OPTIONS, {source})


def all_units(build: Path, arm_build: Path) -> list[Unit]:
    listed = subprocess.check_output(["git", "ls-files", "-z", "*.c", "*.cpp", "*.cu"], text=True).split("\0")
    sources = {Path(name).resolve() for name in listed if name and name not in UNCHECKED}
    native = covering(sources, units_of(build))
    with_arm_code = {source for source in sources if re.search("__aarch64__|__ARM_", source.read_text())}
    built = native + covering(not_in(native, sources) | with_arm_code, units_of(arm_build))
    return built + [like_its_neighbour(source, native) for source in sorted(not_in(built, sources))]


def passes(unit: Unit) -> bool:
    quiet = [f"-Wno-{warning}" for warning in IGNORED_WARNINGS]
    arguments = [*unit.compiler_and_options, *quiet, "-c", str(unit.file)]
    with tempfile.TemporaryDirectory() as database:
        entry = {"directory": os.getcwd(), "file": str(unit.file), "arguments": arguments}
        Path(database, "compile_commands.json").write_text(json.dumps([entry]))
        command = ["clang-tidy-19", "--quiet", "--config-file=.clang-tidy", "-p", database, str(unit.file)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    patterns = sys.argv[3:] or [""]
    units = all_units(Path(sys.argv[1]), Path(sys.argv[2]))
    units = [unit for unit in units if any(pattern in str(unit.file) for pattern in patterns)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(passes, units))
    print(f"clang-tidy: {verdicts.count(True)} of {len(verdicts)} units pass")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
