"""What other tools do with one file. They get their fastest route that still compresses."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np


def copy(_op: str, source: Path, target: Path) -> None:
    target.write_bytes(source.read_bytes())


def opencv(op: str, source: Path, target: Path) -> None:
    image = cv2.imread(str(source), cv2.IMREAD_UNCHANGED)
    assert image is not None
    ops: dict[str, Callable[[], cv2.typing.MatLike]] = {
        "blur": lambda: cv2.blur(image, (3, 3)),
        "grayscale": lambda: cv2.cvtColor(image, cv2.COLOR_BGR2GRAY),
        "threshold": lambda: cv2.compare(image, np.array([128.0]), cv2.CMP_GT),
        "gradient": lambda: cv2.morphologyEx(image, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)),
    }
    assert cv2.imwrite(str(target), ops[op]())


def libvips(op: str, source: Path, target: Path) -> None:
    import pyvips  # its threads would not survive the fork of a worker

    pyvips.cache_set_max(0)
    image = pyvips.Image.new_from_file(str(source), access="sequential")
    bilevel = op == "threshold"
    if op == "blur":
        image = image.conv(pyvips.Image.new_from_list([[1] * 3] * 3, scale=9), precision="integer")
    else:
        image = image > 128 if bilevel else image.colourspace("b-w")
    options: dict[str, dict[str, object]] = {
        ".png": {"compression": 2, "filter": "up"},
        ".tif": {"compression": "ccittfax4"} if bilevel else {"compression": "deflate", "level": 1},
        ".jpg": {"Q": 95},
    }
    image.write_to_file(str(target), **options[target.suffix], **({"bitdepth": 1} if bilevel else {}))


PEERS = {"copy": copy, "OpenCV": opencv, "libvips": libvips}
