#!/usr/bin/env python3
"""usage: check_inner_loops.py OBJDUMP OBJECT...

Read the disassembly of the microkernels for NEON, AVX2 or AVX-512. No inner loop may keep a vector on the stack. Those
of the panel kernel must load each weight once, and on NEON multiply by lane.
"""

import re
import subprocess
import sys
from collections.abc import Iterator

PANEL_KERNEL = "multiply_tiles"
KERNELS = [PANEL_KERNEL, "multiply_strips", "convolve_run"]
BRANCH = re.compile(r"(?:b\.\w+|cbn?z|tbn?z|j(?!mp)\w+)\s.*?([0-9a-f]+) <")
SPILL = re.compile(r".*\[sp|.*%[yz]mm.*\(%r[sb]p\)|.*\(%r[sb]p\).*%[yz]mm")


def inner_loops(listing: str) -> Iterator[list[str]]:
    """The runs of instructions that end in a conditional branch back to their start, and hold no other such."""
    code = {int(address, 16): text for address, text in re.findall(r"^ *([0-9a-f]+):\t(.+)$", listing, re.MULTILINE)}
    last_end = -1
    for end, text in code.items():
        branch = BRANCH.match(text)
        if branch and (start := int(branch[1], 16)) <= end:
            body = [code[address] for address in code if start <= address <= end]
            if start > last_end and not any(line.startswith(("ret", "b\t", "jmp")) for line in body):
                yield body
            last_end = end


def is_lean(product: str) -> bool:
    """Whether it multiplies by lane, or else reads no more from memory than an element to broadcast."""
    if product.startswith("fmla"):
        return product.endswith("]")
    return "(" not in product or "{1to16}" in product


def main() -> int:
    dump = subprocess.check_output([sys.argv[1], "-dC", "--no-show-raw-insn", *sys.argv[2:]], text=True)
    counts = dict.fromkeys(KERNELS, 0)
    faults = []
    for listing in dump.split("\n\n"):
        name = re.match(rf"[0-9a-f]+ <.*?::(({'|'.join(KERNELS)})<[^>]*>)\(", listing)
        if not name:
            continue
        for loop in inner_loops(listing):
            products = [line for line in loop if line.startswith(("fmla", "vfmadd"))]
            counts[name[2]] += bool(products)
            if products and any(SPILL.match(line) for line in loop):
                faults.append(f"{name[1]} spills")
            if name[2] == PANEL_KERNEL and not all(map(is_lean, products)):
                faults.append(f"{name[1]} does not multiply by lane, or from registers")
    faults += [f"found no loop in {kernel}" for kernel, count in counts.items() if count == 0]
    print("\n".join(faults) if faults else f"{sum(counts.values())} inner loops keep their sums in registers")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
