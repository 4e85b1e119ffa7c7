#!/usr/bin/env python3
"""usage: check_neon_loops.py OBJDUMP OBJECT...

Read the disassembly of the NEON microkernels. No inner loop may touch the stack, and those of the panel kernel must
multiply by lane.
"""

import re
import subprocess
import sys
from collections.abc import Iterator

BY_LANE = "multiply_tiles"
KERNELS = [BY_LANE, "multiply_strips", "convolve_run"]


def inner_loops(listing: str) -> Iterator[list[str]]:
    """The runs of instructions that end in a conditional branch back to their start, and hold no other such."""
    code = {int(address, 16): text for address, text in re.findall(r"^ *([0-9a-f]+):\t(.+)$", listing, re.MULTILINE)}
    last_end = -1
    for end, text in code.items():
        branch = re.match(r"(?:b\.\w+|cbn?z|tbn?z)\t.*?([0-9a-f]+) <", text)
        if branch and (start := int(branch[1], 16)) <= end:
            body = [code[address] for address in code if start <= address <= end]
            if start > last_end and not any(line.startswith(("ret", "b\t")) for line in body):
                yield body
            last_end = end


def main() -> int:
    dump = subprocess.check_output([sys.argv[1], "-dC", "--no-show-raw-insn", *sys.argv[2:]], text=True)
    counts = dict.fromkeys(KERNELS, 0)
    faults = []
    for listing in dump.split("\n\n"):
        name = re.match(rf"[0-9a-f]+ <.*?::(({'|'.join(KERNELS)})<[^>]*>)\(", listing)
        if not name:
            continue
        for loop in inner_loops(listing):
            products = [line for line in loop if line.startswith("fmla")]
            counts[name[2]] += bool(products)
            if products and any("[sp" in line for line in loop):
                faults.append(f"{name[1]} spills")
            if name[2] == BY_LANE and not all(line.endswith("]") for line in products):
                faults.append(f"{name[1]} does not multiply by lane")
    faults += [f"found no loop in {kernel}" for kernel, count in counts.items() if count == 0]
    print("\n".join(faults) if faults else f"{sum(counts.values())} inner loops keep their sums in registers")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
