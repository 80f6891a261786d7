#!/usr/bin/env python3
"""Time and peak memory at the extremes: a tiny image, a gigapixel one, a stream and a million files. Needs GNU time."""

import argparse
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from job_inputs import JOBS, Job, make_inputs
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
LIBVIPS = """
import sys, pyvips
image = pyvips.Image.new_from_file(sys.argv[1], access="sequential")
image = image.conv(pyvips.Image.new_from_list([[1] * 3] * 3, scale=9), precision="integer") > 128
image.write_to_file(sys.argv[2], bitdepth=1, compression="ccittfax4" if sys.argv[2].endswith("tif") else 2)
"""


def seconds_of(*command: object) -> float:
    start = time.perf_counter()
    subprocess.run([str(word) for word in command], check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def report(name: str, folder: Path, *command: object) -> None:
    seconds = seconds_of("time", "-f", "%M", "-o", folder / "peak", *command)
    print(f"| {name} | {seconds:.3g} | {int((folder / 'peak').read_text()) / 1024:.0f} |", flush=True)


def tiny(settings: argparse.Namespace, folder: Path) -> None:
    make_inputs(Job(1, (64, 64), "blur"), settings.photos, 1, folder)
    [image] = folder.iterdir()
    for name, command in ("gpuimg blur", [settings.gpuimg, "blur", "-f"]), ("cat", ["cat"]):
        median = statistics.median(seconds_of(*command, image) for _ in range(200))
        print(f"| one 64x64 PNG, `{name}`, median of 200 | {median:.2g} | |")


def gigapixel(settings: argparse.Namespace, folder: Path) -> None:
    side = settings.side
    make_inputs(Job(1, (side, 1000), "blur", "L", "pgm"), settings.scans, 1, folder)
    strip = np.asarray(Image.open(next(folder.iterdir())))
    with open(folder / "in.pgm", "wb") as file:
        file.write(f"P5 {side} {side} 255\n".encode())
        file.writelines(strip[: side - top].tobytes() for top in range(0, side, len(strip)))
    for kind in "pgm", "png", "tif":
        source, target, name = folder / f"in.{kind}", folder / f"out.{kind}", f"{side:,} x {side:,} {kind.upper()}"
        if kind != "pgm":
            seconds_of(settings.gpuimg, "convert", "--device=cpu", folder / "in.pgm", "-o", source)
        for level in [], ["-t", "128"]:
            chain = ["blur", "+", "threshold", *level]
            report(
                f"{name}, `{' '.join(chain)}`", folder, settings.gpuimg, *chain, "--device=cpu", source, "-o", target
            )
            target.unlink()
        if kind != "pgm" and settings.libvips:
            report(f"{name}, libvips at level 128", folder, sys.executable, "-c", LIBVIPS, source, target)


def stream(settings: argparse.Namespace, folder: Path) -> None:
    make_inputs(JOBS["frames"], settings.photos, 500, folder)
    for name, command in ("gpuimg gradient -", '"$1" gradient -'), ("cat", "cat"):
        pipeline = f'cat "$2"/*.pgm | {command} | cat'
        report(f"500 1080p frames between pipes, `{name}`", folder, "sh", "-c", pipeline, "sh", settings.gpuimg, folder)


def many(settings: argparse.Namespace, folder: Path) -> None:
    inputs, outputs = folder / "in", folder / "out"
    inputs.mkdir()
    make_inputs(Job(1, (32, 32), "blur"), settings.photos, 1, inputs)
    image, made = next(inputs.iterdir()).read_bytes(), 1
    for count in settings.counts:
        for index in range(made, count):
            (inputs / f"{index:06}.png").write_bytes(image)
        made = count
        for extra in [], ["--skip-existing"]:
            command = [settings.gpuimg, "blur", *extra, "--device=cpu", inputs, "-o", f"{outputs}/"]
            report(f"{count:,} 32x32 PNG, `{' '.join(['blur', *extra])}`", folder, *command)
        shutil.rmtree(outputs)


def photos(settings: argparse.Namespace, folder: Path) -> None:
    (folder / "in").mkdir()
    make_inputs(JOBS["photos"], settings.photos, 200, folder / "in")
    report("200 1080p PNG, `blur`", folder, settings.gpuimg, "blur", "--device=cpu", folder / "in")


def main() -> None:
    parts = {part.__name__: part for part in (tiny, photos, stream, gigapixel, many)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"some of: {' '.join(parts)}")
    parser.add_argument("--photos", type=Path, default=ROOT / "samples")
    parser.add_argument("--scans", type=Path, default=ROOT / "samples")
    parser.add_argument("--gpuimg", type=Path, default=ROOT / "build/gpuimg")
    parser.add_argument("--side", type=int, default=50000)
    parser.add_argument("--counts", type=int, nargs="+", default=[20000, 100000, 200000, 1000000])
    parser.add_argument("--no-libvips", dest="libvips", action="store_false")
    parser.add_argument("--folder", default="/dev/shm")
    settings = parser.parse_args()
    print("| job | seconds | peak MB |\n|---|---|---|")
    for name in settings.parts or parts:
        with tempfile.TemporaryDirectory(dir=settings.folder) as folder:
            parts[name](settings, Path(folder))


if __name__ == "__main__":
    main()
