"""Pages with the ink that the organisers of binarization contests marked, as SauvolaNet's Dataset folder has them."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Gray = NDArray[np.uint8]
Ink = NDArray[np.bool_]

# The network is fitted to these collections alone.
FITTED = tuple(f"DIBCO{year}" for year in range(2009, 2014))
FITTED_OTHERS = ("Bickely2010", "Persian2019", "MCSset2019")


def sources(folder: Path, collection: str) -> list[Path]:
    return sorted(folder.glob(f"{collection}_*_source.png"))


def read_gray(path: Path) -> Gray:
    return np.asarray(Image.open(path).convert("L"))


def true_ink(source: Path) -> Ink:
    return read_gray(source.with_name(source.name.replace("_source", "_target"))) < 128


def f_measure(found: Ink, truth: Ink) -> float:
    return float(200 * (found & truth).sum() / (found.sum() + truth.sum()))
