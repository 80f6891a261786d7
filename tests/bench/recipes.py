#!/usr/bin/env python3
"""Times the recipes for data sets on folders of JPEG files, each beside the plain resize that it begins with.

A plain resize copies a file that fits already, so it is also timed with a quality, which makes it encode.
"""

import argparse
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from job_inputs import JOBS, make_inputs
from jobs import ROOT, measure

RECIPES = [
    ("srgb + resize --short 256 + crop --box 224x224", "resize --short 256"),
    ("resize --fit 640 + pad --to 640x640", "resize --fit 640"),
    ("resize --fit 640 + pad --to 640x640", "resize --fit 640 --quality 95"),
    ("resize --filter nearest --fill 512x512", "resize --fill 512x512"),
    ("resize --short 512 + canny", "resize --short 512"),
]


def time_command(program: Path, device: str, words: str, inputs: Path, outputs: Path) -> float:
    start = time.perf_counter()
    subprocess.run([str(program), *words.split(), "--device", device, str(inputs), "-o", str(outputs)], check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, default=ROOT / "samples", help="a folder of PNG and JPEG photos")
    parser.add_argument("--gpuimg", type=Path, default=ROOT / "build/gpuimg")
    parser.add_argument("--jobs", nargs="*", default=["web", "camera"], choices=["web", "jpegs", "camera"])
    parser.add_argument("--devices", nargs="*", default=["cpu", "auto"])
    parser.add_argument("--scale", type=float, default=1, help="a factor for the numbers of files")
    parser.add_argument("--runs", type=int, default=2)
    parser.add_argument("--folder", default="/dev/shm", help="where the files go")
    settings = parser.parse_args()

    print("Seconds for the recipe and for the plain resize, and their ratio.\n")
    print("| files | recipe | plain |", *(f"`--device {device}` |" for device in settings.devices))
    for name in settings.jobs:
        with tempfile.TemporaryDirectory(dir=settings.folder) as folder:
            inputs = Path(folder, "in")
            inputs.mkdir()
            make_inputs(JOBS[name], settings.photos, max(1, round(JOBS[name].files * settings.scale)), inputs)
            for pair in RECIPES:
                cells = []
                for device in settings.devices:
                    tools = (partial(time_command, settings.gpuimg, device, words) for words in pair)
                    whole, plain = (measure(tool, inputs, settings.runs, cold=False)[0] for tool in tools)
                    cells.append(f"{whole:.3g} / {plain:.3g} = {whole / plain:.2f} |")
                print(f"| {name} | `{pair[0]}` | `{pair[1]}` |", *cells, flush=True)


if __name__ == "__main__":
    main()
