#!/usr/bin/env python3
"""Times the padding of web-sized JPEG files to 640x640 beside a plain resize, in processor seconds on one thread.

The pictures already fit the box, so the plain resize copies their coded data unless it is given a quality.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from job_inputs import JOBS, make_inputs

ROOT = Path(__file__).resolve().parents[2]
PADDED = "resize --fit 640 + pad --to 640x640"
PLAIN = ["resize --fit 640", "resize --fit 640 --quality 95"]


def processor_seconds(program: Path, recipe: str, inputs: Path, outputs: Path) -> float:
    shutil.rmtree(outputs, ignore_errors=True)
    command = [str(program), *recipe.split(), "-j1", "--device=cpu", str(inputs), "-o", f"{outputs}/"]
    _, status, usage = os.wait4(os.posix_spawn(program, command, os.environ), 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=Path, required=True, help="a folder of photos")
    parser.add_argument("--gpuimg", type=Path, default=ROOT / "build/gpuimg")
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=5)
    settings = parser.parse_args()
    recipes = [PADDED, *PLAIN]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        inputs, outputs = Path(folder, "in"), Path(folder, "out")
        inputs.mkdir()
        make_inputs(JOBS["web"], settings.photos, settings.files, inputs)
        runs = [
            [processor_seconds(settings.gpuimg, recipe, inputs, outputs) for recipe in recipes]
            for _ in range(settings.runs)
        ]
    least = [min(seconds) for seconds in zip(*runs, strict=True)]
    print("| command | seconds | padding over it |\n|---|---|---|")
    for recipe, seconds in zip(recipes, least, strict=True):
        print(f"| `{recipe}` | {seconds:.3f} | {least[0] / seconds:.2f} |")


if __name__ == "__main__":
    main()
