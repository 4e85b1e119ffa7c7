#!/usr/bin/env python3
"""Runs the fuzzers in turn for a given CPU time in all, and prints a table of all runs in that build folder so far.

The corpora stay in BUILD/fuzzing, so a later run goes on where this one ends. The exit status is 1 after a finding.
To use more cores, start it several times, with different campaigns for --only.
"""

import argparse
import fcntl
import json
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import seeds

KEPT_INPUTS = Path(__file__).parent / "inputs"


@dataclass
class Campaign:
    target: str
    share: int
    longest_input: int
    first_inputs: Callable[[], Iterable[seeds.Seed]] = list


CAMPAIGNS = {
    "model": Campaign("model", 45, seeds.LARGEST_SEED, seeds.of_all_cases),
    "extensions": Campaign("model", 25, seeds.LARGEST_SEED, seeds.of_extensions),
    "edits": Campaign("edits", 14, 128),
    "frame": Campaign("frame", 7, 96),
    "cache": Campaign("cache", 3, 64),
    "npy": Campaign("npy", 2, 1024),
    "npz": Campaign("npz", 2, 2048),
    "plugin_info": Campaign("plugin_info", 2, 1024),
}


def corpus_of(name: str, folder: Path) -> list[Path]:
    """The folder that the fuzzer adds to, and any that it only reads."""
    corpus = folder / name
    if not corpus.exists():
        corpus.mkdir(parents=True)
        for case, seed in CAMPAIGNS[name].first_inputs():
            (corpus / case).write_bytes(seed)
    kept = KEPT_INPUTS / name
    return [corpus, kept] if kept.exists() else [corpus]


def fuzz(name: str, build: Path, seconds: int) -> tuple[float, int, bool]:
    """Gives the CPU seconds that it took, the number of inputs, and whether it found nothing."""
    campaign, folder = CAMPAIGNS[name], build / "fuzzing"
    command: list[str | Path] = [
        build / "tests" / f"fuzz_{campaign.target}",
        *corpus_of(name, folder),
        f"-max_len={campaign.longest_input}",
        f"-artifact_prefix={folder}/{name}-",
        "-entropic_scale_per_exec_time=1",
        # With counters, libFuzzer's bookkeeping takes as long as the models do.
        "-use_counters=0",
        "-len_control=0",
        "-print_final_stats=1",
        "-print_funcs=0",
        "-reload=0",
        "-timeout=120",
    ]
    log_path = folder / f"{name}.log"
    with log_path.open("w") as log, tempfile.TemporaryDirectory() as scratch:
        with subprocess.Popen(command, stderr=log, env=os.environ | {"TMPDIR": scratch}) as fuzzer:
            used = wait_for_cpu_time(fuzzer.pid, seconds)
    text = log_path.read_text(errors="replace")
    counts = re.findall(r"stat::number_of_executed_units: (\d+)", text)
    is_clean = "exiting as requested" in text and "ERROR" not in text
    if not is_clean:
        print(f"{name}: a finding, see {log_path}", file=sys.stderr)
    return used, int(counts[-1]) if counts else 0, is_clean


def wait_for_cpu_time(pid: int, seconds: int) -> float:
    """Asks libFuzzer to end once it has had that much, and gives what it has used by its end."""
    is_asked = False
    while True:
        ended, _, usage = os.wait4(pid, os.WNOHANG)
        if ended:
            return usage.ru_utime + usage.ru_stime
        user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        if not is_asked and int(user) + int(system) >= seconds * os.sysconf("SC_CLK_TCK"):
            os.kill(pid, signal.SIGUSR1)
            is_asked = True
        time.sleep(0.2)


def add_to_totals(path: Path, name: str, seconds: float, inputs: int) -> dict[str, tuple[float, int]]:
    """Reads the file anew each time, since other campaigns may be running beside these."""
    with path.open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        totals: dict[str, tuple[float, int]] = json.loads(file.read() or "{}")
        earlier_seconds, earlier_inputs = totals.get(name, (0, 0))
        totals[name] = (earlier_seconds + seconds, earlier_inputs + inputs)
        file.truncate(0)
        json.dump(totals, file)
    return totals


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("minutes", type=float, help="of CPU time, which the campaigns share")
    parser.add_argument("--only", nargs="+", choices=CAMPAIGNS, default=list(CAMPAIGNS))
    parser.add_argument("--build", type=Path, default=Path("build-fuzz"))
    options = parser.parse_args()

    seconds_per_share = 60 * options.minutes / sum(CAMPAIGNS[name].share for name in options.only)
    status = 0
    for name in options.only:
        seconds, inputs, is_clean = fuzz(name, options.build, math.ceil(seconds_per_share * CAMPAIGNS[name].share))
        totals = add_to_totals(options.build / "fuzzing" / "totals.json", name, seconds, inputs)
        status |= not is_clean

    print("| Campaign | CPU minutes | Inputs | Inputs a CPU second |\n| --- | ---: | ---: | ---: |")
    for name, (seconds, inputs) in totals.items():
        print(f"| `{name}` | {seconds / 60:.1f} | {inputs:,} | {inputs / seconds:,.0f} |")
    return status


if __name__ == "__main__":
    sys.exit(main())
