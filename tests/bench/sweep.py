#!/usr/bin/env python3
"""Times every op and format on the CPU, to find the combinations that are much slower than their neighbours.

Each cell gives milliseconds of CPU time for a megapixel of input, then the peak memory in MB. All inputs are made from
one photo. Folders hold enough copies of an input to hide the start of the process, which a single file includes.
It needs ImageMagick, to write them as other programs do, and GNU time.
"""

import argparse
import math
import os
import resource
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER_PIXELS = 8_000_000
MOST_FILES = 100

# ImageMagick's options for each kind of picture. Resizing has filled the low bits of the 16-bit ones.
ALPHA = "( +clone -colorspace gray -level 20%,60% ) -alpha off -compose copy-opacity -composite"
KINDS = {
    "bilevel": "-colorspace gray -threshold 50% -depth 1",
    "gray": "-colorspace gray -depth 8",
    "gray+alpha": f"-colorspace gray {ALPHA} -depth 8",
    "rgb": "-depth 8",
    "rgba": f"{ALPHA} -depth 8",
    "gray16": "-colorspace gray -depth 16",
    "rgb16": "-depth 16",
    "rgba16": f"{ALPHA} -depth 16",
}

OPS = [
    *("convert", "grayscale", "invert", "srgb", "normalize", "clahe", "clahe --tiles 32"),
    *(f"threshold --method {method}" for method in ("otsu", "sauvola", "mean", "document")),
    *(f"{op} -k {size}" for op in ("blur", "gradient", "open") for size in (3, 31, 501)),
    *(f"blur --sigma {sigma}" for sigma in (1, 10, 100)),
    *(f"median -k {size}" for size in (3, 9, 11, 101)),
    *("tophat", "sharpen", "sobel", "canny", "unshade", "trim", "deskew", "threshold + despeckle"),
    *(f"resize --scale {scale}" for scale in (0.02, 0.5, 0.9, 1.5)),
    *(f"resize --scale 0.3 --filter {name}" for name in ("lanczos", "nearest")),
    *("crop --box 8x8", "pad --margin 9", "flip --horizontal", "flip --vertical"),
    *(f"rotate --angle {angle}" for angle in (90, 3)),
    *("info --stats", "threshold + objects"),
]

# The extension of each form of input, and ImageMagick's options for it.
INPUTS = [
    ("png", "-quality 15"),
    ("png", "-quality 15 -interlace PNG"),
    ("jpg", "-quality 90"),
    ("jpg", "-quality 90 -interlace JPEG"),
    *(("tif", f"-compress {name}") for name in ("none", "lzw", "zip -quality 10", "rle")),
    ("tif", "-compress lzw -define tiff:tile-geometry=256x256"),
    ("tif", "-compress lzw -interlace plane"),
    ("tif", "-compress none -orient right-top"),
    ("webp", "-define webp:method=0"),
    ("pam", ""),
    ("pnm", "-compress none"),
    ("bmp", ""),
    ("tga", ""),
]

OUTPUTS = [
    *("png", "jpg", "tif", "webp", "pdf", "pnm", "pam", "bmp", "tga"),
    *(f"{name} --compression {effort}" for name in ("png", "tif") for effort in ("none", "small")),
    *("jpg --compression small", "jpg --quality 100", "webp --quality 80", "pdf --quality 80"),
]

# Shell commands, in which {gpuimg} includes the op.
ROUTES = {
    "file": "{gpuimg} {input} -o out/",
    "folder": "{gpuimg} copies -o out/",
    "pipe": "cat {input} | {gpuimg} - | cat > out/piped",
}


@dataclass
class Sweep:
    program: Path
    photo: Path
    size: str
    kinds: list[str]
    folder: Path

    def make_input(self, kind: str, extension: str = "pam", options: str = "") -> Path:
        resized = self.folder / "resized.miff"
        if not resized.exists():
            subprocess.run(
                ["convert", self.photo, "-strip", "-resize", f"{self.size}!", "-depth", "16", resized], check=True
            )
        path = self.folder / f"{kind}{options.replace(' ', '').replace(':', '')}.{extension}"
        if not path.exists():
            subprocess.run(["convert", resized, *KINDS[kind].split(), *options.split(), path], check=True)
        return path

    def measure(self, words: str, source: Path, route: str = "folder") -> str:
        pixels = math.prod(int(side) for side in self.size.split("x"))
        files = min(math.ceil(FOLDER_PIXELS / pixels), MOST_FILES) if route == "folder" else 1
        with tempfile.TemporaryDirectory(dir=self.folder) as name:
            scratch = Path(name)
            (scratch / "out").mkdir()
            (scratch / "copies").mkdir()
            for number in range(files):
                os.link(source, scratch / f"copies/{number}{source.suffix}")
            gpuimg = f"command time -o peak -f %M {shlex.quote(str(self.program))} {words} --device cpu"
            is_report = words.endswith(("--stats", "objects"))
            template = "{gpuimg} copies > out/report" if is_report else ROUTES[route]
            command = template.format(gpuimg=gpuimg, input=shlex.quote(str(source)))
            start = cpu_seconds_of_children()
            done = subprocess.run(
                ["bash", "-o", "pipefail", "-c", command], cwd=scratch, capture_output=True, check=False
            )
            seconds = cpu_seconds_of_children() - start
            if done.returncode != 0:
                return "failed"
            return f"{seconds * 1e9 / (pixels * files):.1f} / {int((scratch / 'peak').read_text()) // 1024}"

    def time_ops(self) -> None:
        print_head("op, from PAM to PAM", self.kinds)
        for op in OPS:
            print_row(op, [self.measure(op, self.make_input(kind)) for kind in self.kinds])

    def time_outputs(self) -> None:
        print_head("output, from PAM", self.kinds)
        for form in OUTPUTS:
            print_row(form, [self.measure(f"convert --format {form}", self.make_input(kind)) for kind in self.kinds])

    def time_inputs(self) -> None:
        print_head("input, to PAM", self.kinds)
        for extension, options in INPUTS:
            sources = [self.make_input(kind, extension, options) for kind in self.kinds]
            print_row(f"{extension} {options}", [self.measure("convert --format pam", source) for source in sources])

    def time_routes(self) -> None:
        print_head("RGB, to the same format", list(ROUTES))
        for extension, options in INPUTS:
            source = self.make_input("rgb", extension, options)
            for op in ("blur", "threshold"):
                print_row(f"{op} {extension} {options}", [self.measure(op, source, route) for route in ROUTES])


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def print_row(title: str, cells: list[str]) -> None:
    print(f"| {title} |", *(f"{cell} |" for cell in cells), flush=True)


def print_head(title: str, columns: list[str]) -> None:
    print()
    print_row(title, columns)
    print("|---" * (len(columns) + 1) + "|")


def main() -> None:
    tables = {
        "ops": Sweep.time_ops,
        "outputs": Sweep.time_outputs,
        "inputs": Sweep.time_inputs,
        "routes": Sweep.time_routes,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photo", type=Path, default=ROOT / "samples/photo.png")
    parser.add_argument("--gpuimg", type=Path, default=ROOT / "build/gpuimg")
    parser.add_argument("--sizes", nargs="*", default=["64x64", "2000x1500"], help="also try 16x16000 and 16000x16")
    parser.add_argument("--kinds", nargs="*", default=list(KINDS), choices=list(KINDS))
    parser.add_argument("--tables", nargs="*", default=list(tables), choices=list(tables))
    parser.add_argument("--folder", default="/dev/shm", help="where the files go")
    settings = parser.parse_args()

    for size in settings.sizes:
        print(f"\n{size}: CPU milliseconds a megapixel / peak MB")
        with tempfile.TemporaryDirectory(dir=settings.folder) as folder:
            sweep = Sweep(settings.gpuimg.resolve(), settings.photo, size, settings.kinds, Path(folder).resolve())
            for table in settings.tables:
                tables[table](sweep)


if __name__ == "__main__":
    main()
