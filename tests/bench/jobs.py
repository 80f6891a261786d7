#!/usr/bin/env python3
"""Times whole jobs, files in to files out, and prints a Markdown table of seconds and megabytes written.

gpuimg is timed from the start of its process to its exit. A peer runs in one Python process a core, and is timed only
once those have started and loaded it. The peer NVIDIA runs only if --peers names it, and needs PyTorch and the wheels
nvidia-nvimgcodec-cu13 and nvidia-nvtiff-cu13. All use the cores that taskset allows, with the files in memory.

With --cold the inputs are dropped from the page cache before each run, so --folder must be on a disk. With --latency
each of gpuimg's file calls is delayed by tests/bench/slow_storage.c, which `make test-programs` builds.
"""

import argparse
import multiprocessing
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import cv2
from job_inputs import JOBS, MAIN_JOBS, OTHER_JOBS, Job, make_inputs
from job_peers import PEERS

ROOT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0))
FORK = multiprocessing.get_context("fork")


def start_worker(peer: str, threads: int) -> None:
    cv2.setNumThreads(threads)
    os.environ["VIPS_CONCURRENCY"] = str(threads)
    if peer == "libvips":
        __import__("pyvips")


def time_nvidia(job: Job, inputs: Path, outputs: Path) -> float:
    import job_nvidia  # only in a process of its own, which frees the GPU when it ends

    return job_nvidia.seconds_for(job, inputs, outputs)


def can_do(peer: str, job: Job) -> bool:
    """libvips' wheel has no Netpbm, and NVIDIA's PNG codec is OpenCV's."""
    if peer == "NVIDIA":
        return job.extension in ("jpg", "tif")
    return peer != "libvips" or job.extension != "pgm"


def time_peer(peer: str, job: Job, inputs: Path, outputs: Path) -> float:
    if peer == "NVIDIA":
        with ProcessPoolExecutor(1, FORK) as process:
            return process.submit(time_nvidia, job, inputs, outputs).result()
    files = [(job, path, outputs / job.output_name(path)) for path in sorted(inputs.iterdir())]
    workers = min(CORES, len(files))
    with FORK.Pool(workers, start_worker, (peer, CORES // workers)) as pool:
        pool.map(time.sleep, [0.2] * workers, 1)
        start = time.perf_counter()
        pool.starmap(PEERS[peer], files, 1 + len(files) // (32 * workers))
        return time.perf_counter() - start


def slow_storage(settings: argparse.Namespace, folder: Path) -> dict[str, str]:
    """The environment in which the folder is as slow as the settings ask."""
    if not settings.latency:
        return {}
    library = settings.gpuimg.resolve().parent / "tests/bench/slow_storage.so"
    assert library.exists(), f"{library} is missing"
    delay = {"SLOW_PATH": str(folder), "SLOW_MICROSECONDS": str(round(settings.latency * 1000))}
    return {"LD_PRELOAD": str(library)} | delay | ({"SLOW_NFS": "1"} if settings.nfs else {})


def time_gpuimg(settings: argparse.Namespace, device: str, job: Job, inputs: Path, outputs: Path) -> float:
    options = {"threshold": ["--level=128"], "resize": [f"--fit={job.fit}x{job.fit}"]}.get(job.op, [])
    options += ["--format=jpg"] if job.to_jpeg else []
    command = [str(settings.gpuimg), job.op, *options, "--device", device, str(inputs), "-o", str(outputs)]
    environment = os.environ | slow_storage(settings, inputs.parent)
    start = time.perf_counter()
    subprocess.run(command, env=environment, check=True)
    return time.perf_counter() - start


def evict(folder: Path) -> None:
    """Only pages that have been written to the disk can be dropped."""
    os.sync()
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def measure(tool: Callable[[Path, Path], float], inputs: Path, runs: int, cold: bool) -> tuple[float, float]:
    """The least seconds of several runs, and the megabytes written."""
    seconds, outputs = [], inputs.with_name("out")
    for _ in range(runs):
        outputs.mkdir()
        if cold:
            evict(inputs)
        seconds.append(tool(inputs, outputs))
        sizes = [path.stat().st_size for path in outputs.iterdir()]
        assert len(sizes) == len(os.listdir(inputs))
        shutil.rmtree(outputs)
    return min(seconds), sum(sizes) / 1e6


def row(name: str, settings: argparse.Namespace) -> list[str]:
    job = JOBS[name]
    files = job.files if job.files == 1 else max(1, round(job.files * settings.scale))
    cells, fastest = [name, f"{files:,}"], float("inf")
    with tempfile.TemporaryDirectory(dir=settings.folder) as folder:
        inputs = Path(folder, "in").resolve()
        inputs.mkdir()
        with ProcessPoolExecutor(1, FORK) as maker:  # keeps libraries' threads out of the process that forks peers
            maker.submit(make_inputs, job, settings.scans if job.scans else settings.photos, files, inputs).result()
        for peer in settings.peers:
            if not can_do(peer, job):
                cells.append("")
                continue
            runs = settings.runs if peer == "copy" or files == 1 else 1
            seconds, megabytes = measure(partial(time_peer, peer, job), inputs, runs, settings.cold)
            cells.append(f"{seconds:.3g} ({megabytes:.4g})")
            fastest = fastest if peer == "copy" else min(fastest, seconds)
        for device in settings.devices:
            tool = partial(time_gpuimg, settings, device, job)
            seconds, megabytes = measure(tool, inputs, settings.runs, settings.cold)
            speedup = f", **{fastest / seconds:.1f}x**" if fastest < float("inf") else ""
            cells.append(f"{seconds:.3g} ({megabytes:.4g}){speedup}")
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"main (the default), other, or some of: {' '.join(JOBS)}")
    parser.add_argument("--photos", type=Path, default=ROOT / "samples", help="a folder of PNG and JPEG photos")
    parser.add_argument("--scans", type=Path, default=ROOT / "samples", help="a folder of scanned pages")
    parser.add_argument("--gpuimg", type=Path, default=ROOT / "build/gpuimg")
    parser.add_argument("--devices", nargs="*", default=["cpu", "auto"])
    parser.add_argument("--peers", nargs="*", default=list(PEERS), choices=[*PEERS, "NVIDIA"])
    parser.add_argument("--scale", type=float, default=1, help="a factor for the numbers of files")
    parser.add_argument("--runs", type=int, default=3, help="for gpuimg and brief jobs; a peer's batch runs once")
    parser.add_argument("--folder", default="/dev/shm", help="where the files go")
    parser.add_argument("--cold", action="store_true", help="read the inputs from the disk")
    parser.add_argument("--latency", type=float, default=0, help="milliseconds for each of gpuimg's file calls")
    parser.add_argument("--nfs", action="store_true", help="with --latency: no nameless files or exclusive renames")
    settings = parser.parse_args()
    if settings.cold and settings.folder == parser.get_default("folder"):
        parser.error("--cold needs a --folder on a disk")

    groups = {"main": list(MAIN_JOBS), "other": list(OTHER_JOBS)}
    headings = ["job", "files", *settings.peers, *(f"`--device {device}`" for device in settings.devices)]
    print(f"Seconds (megabytes written) on {CORES} cores, and the speed-up over the fastest peer.\n")
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|", flush=True)
    for word in settings.jobs or ["main"]:
        for name in groups.get(word, [word]):
            print(f"| {' | '.join(row(name, settings))} |", flush=True)


if __name__ == "__main__":
    main()
