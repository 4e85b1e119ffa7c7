#!/usr/bin/env python3
"""Write the pictures beside this file with Pillow, so that the command's decoder is tested on another's encoder."""

from pathlib import Path

import numpy as np
from PIL import Image

ORIENTATION = 0x112


def main() -> None:
    folder = Path(__file__).parent
    # Three columns and two rows, in which sample i of red, green and blue is 10 * i, 100 + i and 255 - 50 * i.
    i = np.arange(6).reshape(2, 3)
    Image.fromarray(np.stack([10 * i, 100 + i, 255 - 50 * i], -1).astype(np.uint8)).save(folder / "colours.png")
    Image.fromarray(np.array([[0, 1], [40000, 65535]], np.uint16)).save(folder / "deep.png")

    # Six flat blocks of 8x8, which JPEG keeps exactly. The tests overwrite the orientation.
    exif = Image.Exif()
    exif[ORIENTATION] = 1
    blocks = np.kron(40 * i, np.ones((8, 8))).astype(np.uint8)
    Image.fromarray(blocks).save(folder / "blocks.jpg", quality=100, exif=exif)


if __name__ == "__main__":
    main()
