"""Scores threshold --method document, and the chains that it replaces, as docs/documents.md tabulates them."""

import argparse
import os
import subprocess
import tempfile
from pathlib import Path

import contests
import numpy as np
from PIL import Image

CHAINS = (
    "threshold --method document",
    "threshold",
    "grayscale + unshade + threshold",
    "grayscale + unshade + threshold --method sauvola",
    "grayscale + unshade + normalize + threshold --method sauvola",
)
HELD_OUT = ("DIBCO2014", "DIBCO2016", "DIBCO2017", "DIBCO2018")
OTHERS = (*contests.FITTED_OTHERS, "MSI2015", "Nabuco")
# Tesseract's confidence in a word, of 100.
CONFIDENT = 80


def run_chain(gpuimg: str, chain: str, source: Path, result: Path) -> None:
    subprocess.run([gpuimg, *chain.split(), "--force", source, "-o", result], check=True)


def page_score(gpuimg: str, chain: str, source: Path, scale: float, work: Path) -> float:
    truth = contests.true_ink(source)
    if scale != 1:
        page = Image.open(source).convert("L")
        size = round(page.width * scale), round(page.height * scale)
        source = work / "scaled.pgm"
        page.resize(size, Image.Resampling.BICUBIC).save(source)
        truth = np.asarray(Image.fromarray(truth).convert("L").resize(size, Image.Resampling.BILINEAR)) >= 128
    run_chain(gpuimg, chain, source, work / "result.pgm")
    return contests.f_measure(contests.read_gray(work / "result.pgm") == 0, truth)


def print_scores(gpuimg: str, chains: list[str], folder: Path, work: Path, fitted_only: bool) -> None:
    rows: list[tuple[str, tuple[str, ...], float]] = [("DIBCO 2009 to 2013", contests.FITTED, 1)]
    if not fitted_only:
        rows += [("DIBCO 2014 to 2018", HELD_OUT, 1), ("all DIBCO", contests.FITTED + HELD_OUT, 1)]
        rows += [(f"DIBCO 2014 to 2018, x{scale}", HELD_OUT, scale) for scale in (0.5, 2)]
        rows += [(collection, (collection,), 1) for collection in OTHERS]
    print("Mean F-measure (worst page)")
    for name, collections, scale in rows:
        sources = [source for collection in collections for source in contests.sources(folder, collection)]
        scores = [[page_score(gpuimg, chain, source, scale, work) for source in sources] for chain in chains]
        print(f"| {name} | {len(sources)} |", *(f"{np.mean(each):.1f} ({min(each):.1f}) |" for each in scores))


def confident_words(gpuimg: str, chain: str, page: Path, work: Path) -> int:
    run_chain(gpuimg, chain, page, work / "result.png")
    command = ["tesseract", str(work / "result.png"), "-", "tsv"]
    one_thread = {**os.environ, "OMP_THREAD_LIMIT": "1"}
    table = subprocess.run(command, check=True, capture_output=True, text=True, env=one_thread).stdout
    words = [line.split("\t")[-2:] for line in table.splitlines()[1:]]
    return sum(float(confidence) >= CONFIDENT and any(map(str.isalnum, word)) for confidence, word in words)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpuimg")
    parser.add_argument("--dibco", type=Path, help="the folder of the contests' pages")
    parser.add_argument("--fitted-only", action="store_true", help="leave the held-out pages unseen, while tuning")
    parser.add_argument("--ocr", type=Path, nargs="*", default=[], help="pages whose words Tesseract is to count")
    parser.add_argument("--alone", action="store_true", help="leave out the other chains")
    arguments = parser.parse_args()
    chains = list(CHAINS[:1] if arguments.alone else CHAINS)
    print("Columns:", "; ".join(chains))
    with tempfile.TemporaryDirectory() as work:
        if arguments.dibco:
            print_scores(arguments.gpuimg, chains, arguments.dibco, Path(work), arguments.fitted_only)
        for page in arguments.ocr:
            print(f"| {page.name} |", *(f"{confident_words(arguments.gpuimg, c, page, Path(work))} |" for c in chains))


if __name__ == "__main__":
    main()
