#!/usr/bin/env python3
"""usage: tidy.py BUILD_FOLDER

Run clang-tidy once on each tracked source that the build compiles with the host compiler. That includes the CUDA
kernels, which the emulator compiles as C++.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The build may pass options that only GCC knows.
IGNORED_WARNINGS = ["ignored-optimization-argument", "unknown-warning-option", "unused-command-line-argument"]


def commands_by_file(build: Path) -> dict[str, dict[str, str]]:
    """One command for each file, though the SIMD kernels are compiled once for each instruction set."""
    listed = subprocess.check_output(["git", "ls-files", "-z"], text=True).split("\0")
    tracked = {Path(name).resolve() for name in listed}
    commands: dict[str, dict[str, str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        if Path(entry["file"]).resolve() in tracked and " -x cu " not in entry["command"]:
            commands.setdefault(entry["file"], entry)
    return commands


def passes(source: str, database: str) -> bool:
    quiet = [f"--extra-arg=-Wno-{warning}" for warning in IGNORED_WARNINGS]
    command = ["clang-tidy-19", "--quiet", "-p", database, *quiet, source]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    commands = commands_by_file(Path(sys.argv[1]))
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        verdicts = list(pool.map(lambda source: passes(source, database), commands))
    print(f"clang-tidy: {verdicts.count(True)} of {len(verdicts)} files pass")
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
