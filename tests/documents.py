"""threshold --method document on drawn pages: documents.py CHECK, in an empty folder. `pages` only writes some to in/."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from tiff_samples import RANDOM, Array

WIDTH, HEIGHT = 900, 700


def writing(scale: float = 1) -> Array:
    """Lines of rings and strokes, as a mask of the ink."""
    sheet = Image.new("1", (int(WIDTH * scale), int(HEIGHT * scale)))
    draw = ImageDraw.Draw(sheet)
    for top in range(120, HEIGHT - 140, 56):
        for left in range(120, WIDTH - 140, 27):
            box = [round(scale * value) for value in (left, top, left + 20, top + int(RANDOM.integers(20, 34)))]
            if RANDOM.random() < 0.5:
                draw.ellipse(box, outline=1, width=round(4 * scale))
            else:
                draw.line(box, fill=1, width=round(4 * scale))
    return np.asarray(sheet)


def scanned(ink: Array, paper: Array | float = 225, depth: float = 0.85, noise: float = 3, blur: float = 0.8) -> Array:
    page = paper * (1 - depth * ndimage.gaussian_filter(ink.astype(float), blur))
    return np.clip(np.rint(page + RANDOM.normal(0, noise, ink.shape)), 0, 255).astype(np.uint8)


def shadow() -> Array:
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    return np.asarray(235 - 150 / (1 + np.exp((400 - x + y / 3) / 70)))


def on_bed(page: Array) -> Array:
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    bed = (x + y / 30 < 60) | (y - x / 30 < 35) | (x + y / 30 > WIDTH - 30)
    return np.where(bed, scanned(np.zeros_like(bed), 25, noise=5), page)


def found_ink(page: Array) -> tuple[Array, bool]:
    """The result's black pixels, and whether the page is reported as blank."""
    Image.fromarray(page).save("page.png", compress_level=1)
    command = "gpuimg threshold --method document --device cpu --json --force page.png -o result.pgm"
    report = json.loads(subprocess.run(command.split(), check=True, stdout=subprocess.PIPE).stdout)
    return np.asarray(Image.open("result.pgm")) == 0, report["pages"][0]["steps"][0]["blank"]


def check_score(name: str, page: Array, ink: Array, least: float) -> None:
    found, blank = found_ink(page)
    score = 200 * (found & ink).sum() / (found.sum() + ink.sum())
    assert score >= least and not blank, f"{name}: the F-measure is {score:.1f}"


def conditions() -> None:
    ink = writing()
    check_score("clean", scanned(ink), ink, 95)
    check_score("faded", scanned(ink, depth=0.12, noise=1.5), ink, 93)
    check_score("in a shadow", scanned(ink, shadow()), ink, 95)
    check_score("on a bed", on_bed(scanned(ink)), ink, 95)
    check_score("in a shadow that lifts the black", 50 + scanned(ink, (shadow() - 68) * 1.1, 1, 1.5), ink, 93)
    back = 225 * (1 - 0.3 * ndimage.gaussian_filter(np.roll(writing()[:, ::-1], 25, 0).astype(float), 2.5))
    check_score("with the back showing", scanned(ink, back), ink, 95)
    for scale in (0.5, 2):
        ink = writing(scale)
        check_score(f"at {scale} times the resolution", scanned(ink, blur=0.4 + 0.4 * scale), ink, 93)


def solids() -> None:
    """Squares of any width stay solid, alone or among writing, and so does a band with white print at the border."""
    for others in (np.zeros((HEIGHT, WIDTH), bool), writing()):
        for depth in (0.9, 0.4):
            ink = others.copy()
            ink[230:650] = False
            left = 30
            for side in (13, 22, 35, 60, 130, 370):
                ink[260 : 260 + side, left : left + side] = True
                left += side + 35
            found, _ = found_ink(scanned(ink, depth=depth))
            assert found[ndimage.binary_erosion(ink, iterations=3)].all(), f"a hole at depth {depth}"
            assert not found[~ndimage.binary_dilation(ink, iterations=3)].any(), f"stray ink at depth {depth}"
    band = np.zeros((HEIGHT, WIDTH), bool)
    band[:180] = ~np.roll(writing(), -60, 0)[:180]
    band[105:180] = True
    check_score("white print on black", scanned(band), band, 98)


def tinted_box() -> None:
    """Print on a dark box is print, and the box is paper."""
    ink = writing()
    paper = np.full(ink.shape, 230.0)
    paper[100:330, 90:800] = 115
    check_score("a tinted box", scanned(ink, paper), ink, 92)


def slivers() -> None:
    """What trim leaves of a bed goes, however thin, but a line of text at the border stays."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    for slope in (1 / 300, 1 / 100, 1 / 30):
        bed = (x < slope * y) | (y < slope * (WIDTH - x)) | (WIDTH - 1 - x < slope * (HEIGHT - y))
        found, blank = found_ink(scanned(bed))
        assert blank, f"at a slope of {slope:.3f}: {found.sum()} black pixels"
    for slope in (1 / 400, 1 / 150):
        page = scanned((x < 12 + slope * y) | (y < 1 + slope * x), noise=5)
        assert found_ink(page)[1], f"a nearly even strip at a slope of {slope:.3f}"
    heading = np.zeros((HEIGHT, WIDTH), bool)
    heading[:17, :450] = writing(0.5)[60:77]
    check_score("a heading at the border", scanned(heading, blur=0.6), heading, 90)


def wedges() -> None:
    """The corners that a turn uncovers go, thick or thin, and with writing near them too. A printed tab stays."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    ink = writing()
    found, _ = found_ink(scanned(ink | (x < (250 - y) / 12)))
    assert not found[:, :100].any(), "a thick wedge"
    near = np.roll(ink, -95, 1)
    found, _ = found_ink(scanned(near | (x < (350 - y) / 50)))
    assert not found[:, :20].any() and found[near].mean() > 0.95, "a thin wedge beside writing"
    tab = (x < 40) & (y < 250)
    check_score("a tab in the corner", scanned(ink | tab), ink | tab, 95)


def print_beside_a_bed() -> None:
    """Only the cells that hold the bed's edge are cleared."""
    for name, bed_width, left, right, width in (("a wide bed", 41, 50, 54, WIDTH), ("a sliver", 1, 20, 23, 2200)):
        ink = np.zeros((2200, width), bool)
        ink[:HEIGHT, :WIDTH] = writing()
        ink[:, left:right] = True
        bed = np.arange(width) < bed_width + (bed_width < 8) * np.arange(2200)[:, None] / 350
        found, _ = found_ink(scanned(ink | bed, blur=0.5))
        assert not found[bed].any() and found[:, left:right].mean() > 0.7, f"a rule beside {name}"


def rules_at_the_border() -> None:
    """After trim a rule may be at the very edge. It has a trace of paper outside it, or it stops short."""
    for thickness in (1, 3, 11):
        for name, outside, left, right, noise in (
            ("with paper outside", 3, 3, WIDTH - 3, 3),
            ("that stops short", 0, 200, 700, 3),
            ("from a corner, without noise", 0, 0, 700, 0),
        ):
            ink = writing().copy()
            ink[outside : outside + thickness, left:right] = True
            page = scanned(ink, noise=noise, blur=0.5)
            for turns in (0, 1):
                found = np.rot90(found_ink(np.rot90(page, turns))[0], -turns)
                assert found[:20][ink[:20]].mean() > 0.95, f"a rule of {thickness} pixels {name}"
        bed = np.zeros((HEIGHT, WIDTH), bool)
        bed[:thickness] = True
        assert not found_ink(scanned(bed | writing(), blur=0.5))[0][:20].any(), f"a bed of {thickness} pixels"


def hairline_at_the_border() -> None:
    """A few levels of noise or shading are a large share of so thin a rule's darkness."""
    ink = writing().astype(float)
    ink[11, 50:850] = np.linspace(1, 0.65, 800)
    assert found_ink(scanned(ink, blur=0.5))[0][11, 50:850].mean() > 0.9


def faint_on_bed() -> None:
    """The edge of a bed is much stronger than the writing, which must not count as faint beside it."""
    ink = writing()
    check_score("on a bed", on_bed(scanned(ink, depth=0.07, noise=1)), ink, 90)


def blanks() -> None:
    empty = np.zeros((HEIGHT, WIDTH), bool)
    dust = empty.copy()
    dust[[100, 333, 500], [700, 41, 420]] = True
    pages = {
        "even": scanned(empty, noise=0),
        "white": scanned(empty, 255, noise=0),
        "slightly noisy": scanned(empty, noise=0.7),
        "noisy": scanned(empty, noise=8),
        "in a shadow": scanned(empty, shadow()),
        "on a bed": on_bed(scanned(empty)),
        "dusty": scanned(dust, depth=1, blur=0.3),
        "one pixel": scanned(empty[:1, :1]),
    }
    for name, page in pages.items():
        found, blank = found_ink(page)
        assert blank and not found.any(), f"{name}: {found.sum()} black pixels"
    figure = empty.copy()
    figure[640:654, 450:452] = True
    for depth, noise in ((0.85, 3), (0.25, 3), (0.85, 0.5), (0.25, 0.5)):
        page = scanned(figure, depth=depth, noise=noise, blur=0.6)
        check_score(f"a lone figure 1 at depth {depth} in noise {noise}", page, figure, 60)
        found, _ = found_ink(scanned(figure | writing(), depth=depth, noise=noise, blur=0.6))
        assert found[figure].mean() > 0.8, f"a page number at depth {depth} in noise {noise}"


def depths() -> None:
    """Black and white stays as it is, and 12 bits in 16 give what 8 do."""
    ink = writing() ^ (RANDOM.random((HEIGHT, WIDTH)) < 0.02)
    assert (found_ink(np.where(ink, 0, 255).astype(np.uint8))[0] == ink).all()
    page = scanned(writing(), depth=0.15, noise=1)
    for white in (65535, 4095):
        deep = np.rint(page * (white / 255)).astype(np.uint16)
        assert (found_ink(deep)[0] == found_ink(page)[0]).all(), f"white at {white}"


def pages() -> None:
    Path("in").mkdir()
    ink = writing()
    for name, page in {
        "plain": scanned(ink, shadow())[100:301, 100:633],
        "bed": on_bed(scanned(ink))[:250, :300],
        "blank": scanned(ink)[:90, :70],
        "narrow": scanned(ink)[:, 130:133],
        "deep": scanned(ink)[100:200, 100:230].astype(np.uint16) * 16,
    }.items():
        Image.fromarray(page).save(f"in/{name}.png")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
