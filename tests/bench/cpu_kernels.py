#!/usr/bin/env python3
"""Times the CPU's kernels beside OpenCV and a copy, on noise, and prints a Markdown table in milliseconds.

The target on one thread is half OpenCV's time or 1.3 times a copy of the same bytes, whichever is larger; with all
threads it is OpenCV's time. Both sides write into memory that is already mapped. GPUIMG_ISA limits our instruction
set. OpenCV does not weight colour by alpha, and its Lanczos does not widen when it shrinks, so it does less work in
those rows. The row marked Pillow has its approximate Gaussian in OpenCV's place. Needs numpy, OpenCV and Pillow.
"""

import argparse
import math
import os
import re
import subprocess
import time
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image
import PIL.ImageFilter

Image = Any  # OpenCV's type stubs do not follow numpy's through `dst`
EDGE = cv2.BORDER_REPLICATE
MARGIN = 100  # that crop takes off each side, and that pad adds

# The cases that are whole ops, with places for the parameter and the result's size. The others are single stages.
OPS = {
    "crop": "crop --box {1}x{2}",
    "pad": f"pad --margin {MARGIN}",
    "flip": "flip --horizontal",
    "rotate": "rotate --angle {0:g}",
    "sharpen": "sharpen --sigma {0:g}",
    "tophat": "tophat -k {0:g}",
    "clahe": "clahe",
    "canny": "canny",
    "despeckle": "despeckle --area {0:g}",
    "blur": "blur --sigma {0:g}",
}


class Case(NamedTuple):
    kind: str
    parameter: float = 0
    channels: int = 1
    maxval: int = 255

    def __str__(self) -> str:
        words = [self.kind, f"{self.parameter:g}" if self.parameter else ""]
        words += [["", "", "gray+alpha", "RGB", "RGBA"][self.channels], "16-bit" if self.maxval > 255 else ""]
        words += ["(Pillow)" if self.kind == "blur" else ""]
        return " ".join(word for word in words if word)


def cases(kind: str, *parameters: float, channels: int = 1, maxval: int = 255) -> list[Case]:
    return [Case(kind, parameter, channels, maxval) for parameter in parameters or (0,)]


HEADLINE = [
    *cases("threshold"),
    *cases("gray", channels=3),
    *cases("box", 3, channels=3),
    *cases("box", 3, 51),
    *cases("range", 5),
    *cases("gauss", 2, 8),
    *cases("median", 3, 5),
    *cases("blur", 100, channels=3),
    *cases("crop", channels=3),
    *cases("pad", channels=3),
    *cases("flip", channels=3),
    *cases("rotate", 90, channels=3),
    *cases("sharpen", 1, channels=3),
    *cases("tophat", 51),
    *cases("clahe"),
    *cases("canny"),
    *cases("despeckle", 8, maxval=1),
]
OTHERS = [
    *cases("box", 5, 7, 255, 1023),
    *cases("box", 15, channels=3),
    *cases("box", 3, 51, channels=4),
    *cases("box", 3, 51, 1023, maxval=65535),
    *cases("local-mean", 31, 1023),
    *cases("sauvola", 31, 1023),
    *cases("min", 3, 7, 51, 255, 1023),
    *cases("range", 15),
    *cases("range", 5, channels=3),
    *cases("range", 5, maxval=65535),
    *cases("gauss", 1, 30, 100),
    *cases("gauss", 2, channels=3),
    *cases("gauss", 2, channels=4),
    *cases("gauss", 2, maxval=65535),
    *cases("median", 7, 9, 11, 51, 255),
    *cases("median", 3, 5, 11, 51, 255, maxval=65535),
    *cases("sobel", 3),
    *cases("area", 0.5, 0.25, 0.3),
    *cases("area", 0.5, 0.25, 0.3, channels=3),
    *cases("area", 0.3, channels=4),
    *cases("resample", 1.5, 0.3),
    *cases("resample", 1.5, 0.3, channels=3),
    *cases("gray", channels=4),
    *cases("gray", channels=3, maxval=65535),
    *cases("flatten", channels=4),
    *cases("rescale", 255, maxval=65535),
    *cases("rescale", 65535),
    *cases("invert"),
    *cases("stretch"),
    *cases("divide"),
    *cases("histogram"),
    *cases("histogram", maxval=65535),
    *cases("flip"),
    *cases("rotate", 90, 180, 270),
    *cases("rotate", 270, channels=3),
    *cases("rotate", 90, 270, channels=4),
    *cases("rotate", 3, 45),
    *cases("rotate", 3, 45, channels=3),
    *cases("rotate", 3, 45, channels=4),
    *cases("rotate", 3, 45, maxval=65535),
    *cases("rotate", 3, 45, channels=3, maxval=65535),
    *cases("sharpen", 1),
    *cases("sharpen", 1, channels=4),
    *cases("clahe", maxval=65535),
]


def sobel(image: Image, out: Image, gx: Image, gy: Image) -> None:
    cv2.Sobel(image, cv2.CV_32F, 1, 0, gx, borderType=EDGE)
    cv2.Sobel(image, cv2.CV_32F, 0, 1, gy, borderType=EDGE)
    cv2.convertScaleAbs(cv2.magnitude(gx, gy, gx), out)


def sharpen(image: Image, out: Image, taps: tuple[int, ...], sigma: float) -> None:
    cv2.GaussianBlur(image, taps, sigma, out, borderType=EDGE)
    cv2.addWeighted(image, 2, out, -1, 0, out)


def despeckle(ink: Image, out: Image, labels: Image, area: int) -> None:
    stats = cv2.connectedComponentsWithStats(ink, labels)[2]
    shades = np.where(stats[:, cv2.CC_STAT_AREA] < area, 255, 0).astype(np.uint8)
    shades[0] = 255
    np.take(shades, labels, out=out, mode="clip")


def rotation(image: Image, out: Image, degrees: float, white: int) -> Callable[[], object]:
    if degrees % 90 == 0:
        return partial(cv2.rotate, image, int(degrees) // 90 - 1, out)
    old_centre, new_centre = ((np.array(array.shape[1::-1]) - 1) / 2 for array in (image, out))
    matrix = cv2.getRotationMatrix2D(old_centre, -degrees, 1)
    matrix[:, 2] += new_centre - old_centre
    return partial(cv2.warpAffine, image, matrix, out.shape[1::-1], out, cv2.INTER_LINEAR, borderValue=(white,) * 4)


def opencv_call(case: Case, image: Image, out: Image) -> Callable[[], object] | None:
    """OpenCV's nearest equivalent, if it has one."""
    size, top, shrunk = int(case.parameter), case.maxval, out.shape[1::-1]
    square, taps = np.ones((size, size), np.uint8), (2 * math.ceil(3 * case.parameter) + 1,) * 2
    calls: dict[str, Callable[[], object]] = {
        "threshold": lambda: cv2.threshold(image, top // 2, 255, cv2.THRESH_BINARY, out),
        "box": lambda: cv2.blur(image, (size, size), out, borderType=EDGE),
        "local-mean": lambda: cv2.adaptiveThreshold(image, 255, cv2.ADAPTIVE_THRESH_MEAN_C, 0, size, 0, out),
        "min": lambda: cv2.erode(image, square, out, borderType=EDGE),
        "range": lambda: cv2.morphologyEx(image, cv2.MORPH_GRADIENT, square, out, borderType=EDGE),
        "gauss": lambda: cv2.GaussianBlur(image, taps, case.parameter, out, borderType=EDGE),
        "area": lambda: cv2.resize(image, shrunk, out, interpolation=cv2.INTER_AREA),
        "resample": lambda: cv2.resize(image, shrunk, out, interpolation=cv2.INTER_LANCZOS4),
        "invert": lambda: cv2.bitwise_not(image, out),
        "stretch": lambda: cv2.convertScaleAbs(image, out, 4 / 3, -top / 6),
        "divide": lambda: cv2.divide(image, cv2.bitwise_not(image, out), out, top),
        "histogram": lambda: cv2.calcHist([image], [0], None, [top + 1], [0, top + 1]),
        "crop": lambda: np.copyto(out, image[MARGIN:-MARGIN, MARGIN:-MARGIN]),
        "pad": lambda: cv2.copyMakeBorder(image, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_CONSTANT, out),
        "flip": lambda: cv2.flip(image, 1, out),
        "sharpen": lambda: sharpen(image, out, taps, case.parameter),
        "tophat": lambda: cv2.morphologyEx(image, cv2.MORPH_TOPHAT, square, out, borderType=EDGE),
        "clahe": partial(cv2.createCLAHE(2, (8, 8)).apply, image, out),
        "canny": lambda: cv2.Canny(image, 100, 200, out),
    }
    if case.kind == "blur":
        return partial(PIL.Image.fromarray(image).filter, PIL.ImageFilter.GaussianBlur(case.parameter))
    if case.kind == "despeckle":
        return partial(despeckle, (image < 32).astype(np.uint8), out, np.ones(image.shape, np.int32), size)
    if case.kind == "rotate":
        return rotation(image, out, case.parameter, top)
    if case.kind == "sobel":
        return partial(sobel, image, out, *np.ones((2, *image.shape), np.float32))
    if case.channels == 3:
        calls["gray"] = lambda: cv2.cvtColor(image, cv2.COLOR_RGB2GRAY, out)
    if top == 255 or size <= 5:
        calls["median"] = lambda: cv2.medianBlur(image, size, out)
    if size == 255:
        calls["rescale"] = lambda: cv2.convertScaleAbs(image, out, 255 / top)
    return calls.get(case.kind)


class Bench:
    def __init__(self, options: argparse.Namespace, chosen: list[Case]) -> None:
        self.options = options
        most = max(array.nbytes for case in chosen for array in self.shapes(case))
        self.source = np.random.default_rng(1).integers(0, 1 << 64, most // 8 + 1, np.uint64).view(np.uint8)
        self.target = self.source.copy()

    def shapes(self, case: Case) -> tuple[Image, Image]:
        """An input and an output that take no memory."""
        scale = case.parameter if case.kind in ("area", "resample") else 1
        channels = case.channels - {"gray": 2, "flatten": 1}.get(case.kind, 0)
        maxval = int(case.parameter) if case.kind == "rescale" else case.maxval
        width, height = self.options.width, self.options.height
        growth = {"crop": -2 * MARGIN, "pad": 2 * MARGIN}.get(case.kind, 0)
        rows, columns = (int(side * scale + 0.5) + growth for side in (height, width))
        if case.kind == "rotate":
            cosine, sine = (abs(function(math.radians(case.parameter))) for function in (math.cos, math.sin))
            rows, columns = (math.ceil(a * cosine + b * sine - 1e-6) for a, b in ((height, width), (width, height)))
        before, after = (np.zeros((), np.min_scalar_type(top)) for top in (case.maxval, maxval))
        return (
            np.broadcast_to(before, (height, width, case.channels)),
            np.broadcast_to(after, (rows, columns, channels)),
        )

    def best(self, call: Callable[[], object], threads: int) -> float:
        clock = time.thread_time if self.options.cpu_time and threads == 1 else time.perf_counter
        times: list[float] = []
        while len(times) < self.options.runs and sum(times) < 0.5:
            start = clock()
            call()
            times.append(clock() - start)
        return min(times)

    def copy(self, case: Case) -> float:
        half = sum(array.nbytes for array in self.shapes(case)) // 2
        return self.best(partial(np.copyto, self.target[:half], self.source[:half]), 1)

    def opencv(self, case: Case, threads: int) -> float | None:
        image, out = (
            memory[: like.nbytes].view(like.dtype).reshape(like.shape)
            for memory, like in zip((self.source, self.target), self.shapes(case), strict=True)
        )
        call = opencv_call(case, image, out)
        cv2.setNumThreads(threads)
        return self.best(call, threads) if call else None

    def line(self, case: Case) -> str:
        if case.kind not in OPS:
            return f"{case.kind} {case.channels} {case.maxval} {case.parameter}\n"
        rows, columns, _ = self.shapes(case)[1].shape
        return f"op {case.channels} {case.maxval} {OPS[case.kind].format(case.parameter, columns, rows)}\n"

    def ours(self, chosen: list[Case], threads: int) -> list[float]:
        options = self.options
        clock = "cpu" if options.cpu_time and threads == 1 else "wall"
        command = [str(word) for word in (options.program, options.width, options.height, options.runs, threads, clock)]
        lines = "".join(self.line(case) for case in chosen)
        return [float(word) for word in subprocess.check_output(command, input=lines, text=True).split()]


def comparison(ours: float, theirs: float | None, target: float) -> list[str]:
    if theirs is None:
        return [f"{ours * 1e3:.4g}", "", "", ""]
    verdict = f"{target * 1e3:.4g} {'met' if ours <= target else 'missed'}"
    return [f"{ours * 1e3:.4g}", f"{theirs * 1e3:.4g}", f"{theirs / ours:.1f}x", verdict]


def print_row(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", help="the build's tests/bench/cpu_kernels")
    parser.add_argument("--all", action="store_true", help="every case, not only the headline ones")
    parser.add_argument("--only", default="", metavar="REGEX", help="only the cases whose names match")
    parser.add_argument("--width", type=int, default=8192)
    parser.add_argument("--height", type=int, default=8192)
    parser.add_argument("--runs", type=int, default=5, help="the best of this many, or of half a second's")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)), help="1 drops those columns")
    parser.add_argument("--cpu-time", action="store_true", help="time one thread by its CPU time, on a busy machine")
    options = parser.parse_args()
    chosen = [case for case in HEADLINE + OTHERS * options.all if re.search(options.only, str(case))]
    bench = Bench(options, chosen)
    times = {threads: bench.ours(chosen, threads) for threads in sorted({1, options.threads})}

    print(f"{options.width}x{options.height}, OpenCV {cv2.__version__}, milliseconds\n")
    head = ["stage", "copy"]
    for threads in times:
        head += [f"gpuimg, {threads} thread{'s' * (threads > 1)}", "OpenCV", "speed-up", "target"]
    print_row(head)
    print_row(["---"] * len(head))
    for index, case in enumerate(chosen):
        copy = bench.copy(case)
        cells = [str(case), f"{copy * 1e3:.4g}"]
        for threads, ours in times.items():
            theirs = bench.opencv(case, threads)
            cells += comparison(
                ours[index], theirs, max((theirs or 0) / 2, 1.3 * copy) if threads == 1 else theirs or 0
            )
        print_row(cells)


if __name__ == "__main__":
    main()
