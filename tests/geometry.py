"""rotate, deskew and trim: geometry.py CHECK DEVICE, in an empty folder."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image, ImageDraw
from scan_samples import SCRIPTS, Array, scanned, sheet, turned, writing
from scipy import ndimage

RANDOM = np.random.default_rng(int(os.environ.get("SEED", "7")))
DEVICE = sys.argv[2]


def gpuimg(command: str, status: int = 0) -> str:
    done = subprocess.run(
        ["gpuimg", *command.split(), "--force", "--device", DEVICE], check=False, capture_output=True, text=True
    )
    assert done.returncode == status, f"{command}: {done.stderr}"
    return done.stderr


def write(samples: Array, name: str = "in.tif") -> None:
    channels = samples.shape[2] if samples.ndim == 3 else 1
    extras = ["unassalpha"] if channels in (2, 4) else None
    tifffile.imwrite(name, samples, photometric="rgb" if channels > 2 else "minisblack", extrasamples=extras)


def result(steps: str, samples: Array) -> Array:
    write(samples)
    gpuimg(f"{steps} in.tif -o out.tif")
    return np.asarray(tifffile.imread("out.tif"))


def same(actual: Array, expected: Array, what: object) -> None:
    assert actual.shape == expected.shape, f"{what}: {actual.shape}, not {expected.shape}"
    assert np.array_equal(actual, expected), f"{what}: other samples"


def bilinear(samples: Array, degrees: float, shape: tuple[int, ...], background: float) -> Array:
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    matrix = np.array([[cosine, -sine], [sine, cosine]])
    offset = (np.array(samples.shape) - 1) / 2 - matrix @ ((np.array(shape[:2]) - 1) / 2)
    return np.asarray(
        ndimage.affine_transform(samples, matrix, offset, shape[:2], float, 1, "grid-constant", background)
    )


def rotate() -> None:
    for degrees in (0.3, -3, 30, 45, 89.5, 135, -200.25):
        for kind in (np.uint8, np.uint16, np.int16):
            limits = np.iinfo(kind)
            samples = RANDOM.integers(limits.min, limits.max, (37, 90), kind)
            made = result(f"rotate --angle {degrees}", samples)
            cosine, sine = abs(np.cos(np.radians(degrees))), abs(np.sin(np.radians(degrees)))
            assert made.shape == (np.ceil(37 * cosine + 90 * sine), np.ceil(90 * cosine + 37 * sine))
            error = abs(made - bilinear(samples, degrees, made.shape, limits.max)) / (limits.max - limits.min)
            assert made.dtype == kind and error.max() < 2 / 255 and error.mean() < 0.4 / 255, (degrees, kind)


def backgrounds() -> None:
    colour = np.full((30, 40, 4), (10, 200, 30, 255), np.uint8)
    same(result("rotate --angle 20 --background red", colour[..., :3])[0, 0], np.array([255, 0, 0]), "red")
    same(result("rotate --angle 20 --background red", colour)[0, 0], np.array([255, 0, 0, 255]), "red, with alpha")
    made = result("rotate --angle 20", colour)
    assert made[0, 0, 3] == 0 and (made[made[..., 3] > 0][:, :3] == (10, 200, 30)).all(), "transparent, with no fringe"
    assert abs(made[..., 3].sum() / 255 - 30 * 40) < 3, "the canvas holds all of it"
    assert "--max-pixels" in gpuimg("rotate --angle 45 --max-pixels 1500 in.tif -o out.tif", 1)
    Image.fromarray(colour[..., :3]).quantize(4).save("palette.png")
    gpuimg("rotate --angle 20 palette.png -o out.png")
    assert Image.open("out.png").mode == "RGB"


def metadata() -> None:
    samples = np.zeros((60, 80), np.uint8)
    samples[9:12, 59:62] = 255
    place = [(33550, "d", 3, (2, 2, 0)), (33922, "d", 6, (0, 0, 0, 1000, 5000, 0))]
    tifffile.imwrite("in.tif", samples, extratags=place, resolution=(300, 300))
    assert gpuimg("rotate --angle 25 --background black in.tif -o out.tif") == ""
    with tifffile.TiffFile("out.tif") as tiff:
        page = tiff.pages[0]
        y, x = ndimage.center_of_mass(page.asarray())
        model = np.reshape(page.tags[34264].value, (4, 4)) @ (x + 0.5, y + 0.5, 0, 1)
        assert np.allclose(model[:2], (1000 + 2 * 60.5, 5000 - 2 * 10.5), rtol=0, atol=0.1), model
        assert np.allclose(page.resolution, 300)
    tifffile.imwrite("in.tif", samples, resolution=(204, 98))
    assert "not square" in gpuimg("rotate --angle 2 in.tif -o out.tif")
    assert gpuimg("resize --width 80 --height 125 + rotate --angle 2 in.tif -o out.tif") == ""


def slope_of_marks(page: Array) -> float:
    """In degrees, of the line between two red marks."""
    red = page[..., 0] - page[..., 1]
    places = np.argwhere(red > 20)
    is_left = places[:, 1] < places[:, 1].mean()
    left, right = (np.average(mark, 0, red[tuple(mark.T)]) for mark in (places[is_left], places[~is_left]))
    return float(np.degrees(np.arctan2(*(right - left))))


def deskew() -> None:
    errors = []
    for script, columns, lines, bed in (
        *((script, 1, 99, 20) for script in SCRIPTS),
        ("upright", 2, 99, 230),
        ("upright", 3, 99, 255),
        ("upright", 1, 2, 20),
    ):
        ink = writing(RANDOM, 150, script, columns, lines).crop((0, 0, 1240, 950))
        marks = Image.new("L", ink.size)
        for x in (100, 1140):
            ImageDraw.Draw(marks).rectangle((x, 900, x + 3, 903), 255)
        degrees = RANDOM.uniform(-15, 15)
        # The writing is not in line with the edges of the sheet.
        page = turned(sheet(ink.rotate(2, Image.Resampling.BILINEAR)), degrees + 2, bed)
        gray = scanned(RANDOM, page, specks=50)
        red = np.asarray(turned(marks.rotate(2, Image.Resampling.BILINEAR), degrees + 2, 0)) // 2
        colour = np.dstack([gray, gray - np.minimum(gray, red), gray])
        made = result("deskew", colour)
        assert made.shape == colour.shape
        errors.append(abs(slope_of_marks(made)))
    assert np.mean(errors) < 0.05 and max(errors) < 0.15, errors


def small_page(degrees: float, paper: int = 230) -> Array:
    return np.asarray(turned(sheet(writing(RANDOM, 120).crop((60, 60, 960, 600)), paper), degrees, paper))


def untouched() -> None:
    blank = sheet(Image.new("L", (600, 800)))
    clouds = ndimage.gaussian_filter(RANDOM.normal(128, 900, (500, 700)), 6).clip(0, 255)
    for name, samples in {
        "blank": scanned(RANDOM, blank, specks=40),
        "blank on a bed": scanned(RANDOM, turned(blank, 4, 20, 30)),
        "clouds": scanned(RANDOM, clouds),
        "noise": RANDOM.integers(0, 255, (300, 300), np.uint8),
        "level": small_page(0),
        "one pixel": np.zeros((1, 1), np.uint8),
        "one row": RANDOM.integers(0, 255, (1, 5000), np.uint8),
    }.items():
        same(result("deskew", samples), samples, name)
    steep = small_page(9)
    same(result("deskew --max 5", steep), steep, "beyond --max")
    steep = small_page(-33)
    assert (result("deskew --max 40", steep).min(axis=1) < 128).sum() < 520 < (steep.min(axis=1) < 128).sum()


def corners() -> None:
    gray = small_page(5, 150)
    assert result("deskew", gray)[0, 0] == 150
    assert result("deskew", 255 - gray)[0, 0] == 105
    assert result("deskew", gray.astype(np.uint16) * 4 + 1000)[0, 0] == 1600
    assert result("deskew", gray.astype(np.int16) - 200)[0, 0] == -50
    assert result("deskew --background white", gray)[0, 0] == 255
    same(result("deskew", np.dstack([gray + 40, gray, gray // 2]))[0, 0], np.array([190, 150, 75]), "colour")
    on_bed = np.pad(gray, 12, constant_values=15)
    assert result("deskew", on_bed)[0, 0] == 15
    assert result("deskew", np.dstack([on_bed + 5, on_bed, on_bed]))[0, 0, 0] == 20
    assert result("deskew", on_bed[12:, 12:-12])[0, 0] == 15
    sliver = np.pad(np.pad(gray, 20, constant_values=150), ((0, 0), (0, 1)), constant_values=15)
    same(result("deskew", np.dstack([sliver + 5, sliver, sliver]))[0, 0], np.array([20, 15, 15]), "a sliver")
    tifffile.imwrite("bands.tif", np.dstack([sliver, sliver + 9]), photometric="minisblack", planarconfig="contig")
    gpuimg("deskew bands.tif -o out.tif")
    same(tifffile.imread("out.tif")[0, 0], np.array([15, 24]), "a sliver, with an extra band")
    assert result("deskew", np.pad(sliver, ((0, 0), (0, 3)), constant_values=150))[0, 0] == 150, "a rule"
    for name, columns in (("a page number at the edge", slice(5, 12)), ("a tab", slice(0, 30))):
        page = sliver.copy()
        page[300:330, columns] = 30
        assert result("deskew", page)[0, 0] == 150, name
    Image.fromarray(gray > 100).save("bilevel.png")
    gpuimg("deskew bilevel.png -o out.png")
    made = Image.open("out.png")
    assert made.mode == "1" and made.getpixel((0, 0)) and not np.array_equal(np.asarray(made), gray > 100)


def askew_on_bed() -> None:
    """Nothing is left of the sheet's edges, wherever the bed shows and however the print lies on the sheet."""
    text = writing(RANDOM, 120)
    for sheet_degrees, print_degrees, bed, shown in (
        (0, 3, 20, np.s_[:, :]),
        (0.3, -3.5, 20, np.s_[:, :]),
        (-2, 0.5, 60, np.s_[:-75, :-90]),
        (0.2, 1.5, 20, np.s_[40:-40, 25:-40]),
    ):
        page = turned(sheet(text.rotate(-print_degrees, Image.Resampling.BILINEAR)), sheet_degrees, bed, 30)
        scan = scanned(RANDOM, ndimage.gaussian_filter(np.asarray(page), 0.6)[shown])
        ink = result("trim + deskew + threshold --method document + despeckle", scan) == 0
        inside = ink[70:-70, 60:-60].sum()
        assert inside > 0.9 * (np.asarray(text) > 0).sum(), (sheet_degrees, print_degrees)
        assert ink.sum() - inside < 200, (sheet_degrees, print_degrees, ink.sum() - inside)


def bed_beside_filled_corners() -> None:
    """Print at the left edge makes deskew fill its corners with paper, which parts half of the bed from the border."""
    text = writing(RANDOM, 120)
    for degrees, bed in ((0.4, ((0, 50), (0, 40))), (-3, ((0, 0), (0, 80))), (2, ((70, 70), (0, 70)))):
        page = np.asarray(sheet(text.rotate(degrees, Image.Resampling.BILINEAR)))[:, 200:]
        scan = scanned(RANDOM, ndimage.gaussian_filter(np.pad(page, bed, constant_values=25), 0.6))
        assert result("deskew", scan)[[0, 0, -1, -1], [0, -1, 0, -1]].max() > 150, degrees
        ink = result("deskew + threshold --method document + despeckle", scan) == 0
        assert ink[:, :100].any() and not ink[:, -60:].any() and not ink[-60:].any(), degrees


def lost_ink(steps: str, page: Array) -> float:
    """In pixels, on paper of level 230 with ink of 30."""
    return float((230 - page.astype(int)).sum() - (230 - result(steps, page).astype(int)).sum()) / 200


def print_in_corners() -> None:
    """The bounding box of skewed print need not hold it once it is level, unless it fills a rectangle."""
    text = writing(RANDOM, 120)
    for layout in ("two sides", "opposite corners", "rule and picture"):
        ink = text.copy()
        draw = ImageDraw.Draw(ink)
        draw.rectangle((360, 360, *ink.size), 0)
        if layout != "two sides":
            draw.rectangle((0, 0, 500, 1000), 0)
        if layout == "rule and picture":
            draw.rectangle((920, 60, 921, 500), 255)
            draw.rectangle((60, 1250, 200, 1340), 255)
        for degrees in (-12, -3, -0.6, 0.6, 3, 12):
            page = np.asarray(turned(sheet(ink), degrees, 230, 60))
            assert result("trim", page).size < 0.85 * page.size
            assert lost_ink("trim + deskew", page) < 15, (layout, degrees, lost_ink("trim + deskew", page))
    # Writing with no margin beside it is moved onto the page, but not so far as to lose a rule on the other side.
    ink = Image.new("L", (700, 1200))
    ink.paste(text.crop((120, 120, 620, 420)).rotate(-6, Image.Resampling.BILINEAR, expand=True), (0, 40))
    page = np.array(sheet(ink))
    assert lost_ink("deskew", page) < 15 and lost_ink("deskew", page[::-1, ::-1]) < 15
    page[500:560, 690:693] = 30
    assert (result("deskew", page)[450:] < 130).sum() > 170, "the rule is lost"


def even_borders() -> None:
    for case in range(40):
        height, width = RANDOM.integers(12, 150, 2)
        kind = np.uint16 if case % 4 == 3 else np.uint8
        channels = (3,) if case % 3 == 2 else ()
        picture = RANDOM.integers(0, np.iinfo(kind).max, (height, width, *channels), kind)
        if case % 5 == 4:
            picture[:] = 77
        shade = RANDOM.choice((0, 80, 128, np.iinfo(kind).max))
        borders = RANDOM.integers(1, RANDOM.choice((8, 40, 120)), (2, 2))
        if channels and case % 5 != 4 and case % 2:
            borders[case // 6 % 2] = 0
        framed = np.pad(picture, (*borders, *[(0, 0)] * len(channels)), constant_values=shade)
        same(result("trim", framed), picture, (case, shade, borders.tolist()))
    framed = np.pad(np.zeros((20, 30), np.uint8), ((3, 50), (40, 9)), constant_values=200)
    same(result("trim --margin 5", framed), framed[:28, 35:75], "--margin")
    logo = np.full((20, 30, 4), 255, np.uint8)
    same(result("trim", np.pad(logo, ((33, 7), (5, 60), (0, 0)))), logo, "transparent")
    indices = Image.fromarray(np.pad(np.arange(600, dtype=np.uint8).reshape(20, 30) % 2 + 2, 25), "P")
    indices.putpalette([255] * 6 + [0, 0, 0, 90, 0, 0])
    indices.paste(1, (0, 0, 80, 20))
    indices.save("palette.png")
    gpuimg("trim palette.png -o out.png")
    assert Image.open("out.png").size == (30, 20)


def box_of(mask: Array) -> Array:
    rows, columns = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1])


def trimmed_box(samples: Array) -> Array:
    """Left, top, right and bottom, from where the georeferencing says that the result lies."""
    tifffile.imwrite("in.tif", samples, extratags=[(33550, "d", 3, (1, 1, 0)), (33922, "d", 6, (0,) * 6)])
    gpuimg("trim in.tif -o out.tif --compression none")
    with tifffile.TiffFile("out.tif") as tiff:
        page = tiff.pages[0]
        left, top = page.tags[33922].value[3], -page.tags[33922].value[4]
        return np.array([left, top, left + page.shape[1], top + page.shape[0]]).round()


def keeps(samples: Array, mask: Array, slack: int, what: object) -> None:
    beyond = (trimmed_box(samples) - box_of(mask)) * (-1, -1, 1, 1)
    assert beyond.min() >= -1 and beyond.max() <= slack, f"{what}: {beyond} pixels beyond it"


def beds() -> None:
    ink = writing(RANDOM, 75)
    whole = Image.new("L", ink.size, 255)
    for degrees, bed in ((0, 20), (0.7, 0), (-4, 60), (13, 20), (2, 255)):
        on_sheet = np.asarray(turned(whole, degrees, 0, 70)) > 127
        for page in (ink, Image.new("L", ink.size)):
            # On a light bed, two specks side by side could be a page number.
            scan = scanned(RANDOM, turned(sheet(page), degrees, bed, 70), specks=40 if bed < 128 else 5)
            keeps(scan, on_sheet, 4, (degrees, bed))
    for borders in (((0, 90), (0, 50)), ((0, 0), (45, 0)), ((200, 0), (0, 0)), ((0, 950), (0, 750))):
        on_sheet = np.pad(np.asarray(whole), borders) > 0
        for page in (ink, Image.new("L", ink.size)):
            keeps(
                scanned(RANDOM, np.pad(np.asarray(sheet(page)), borders, constant_values=25), specks=15),
                on_sheet,
                2,
                borders,
            )
    narrow = scanned(RANDOM, np.pad(np.asarray(sheet(ink)), ((0, 0), (6, 0)), constant_values=25))
    keeps(narrow, np.pad(np.asarray(whole), ((0, 0), (6, 0))) > 0, 2, "a bed that is narrower than a block")


def faint_print_at_the_edge() -> None:
    """Faint writing that runs off the picture is not the noise of a border, although there is darker writing too."""
    ink = np.asarray(writing(RANDOM, 100))[110:500, 110:500]
    page = np.array(sheet(Image.fromarray(ink), 200, 165))
    page[150:230, 150:230] = 200 - ink[150:230, 150:230] // 2
    scan = scanned(RANDOM, ndimage.gaussian_filter(page, 0.5), noise=1, shade=0)
    same(result("trim", scan), scan, "faint writing")


def print_in_margins() -> None:
    text = writing(RANDOM, 150)
    for what in ("nothing", "page number", "faint note", "fading stroke", "rule", "dotted rule"):
        ink = text.copy()
        draw = ImageDraw.Draw(ink)
        if what == "page number":
            draw.rectangle((620, 1690, 621, 1703), 255)
        if what == "faint note":
            draw.line([(30 + 5 * i, 700 + 14 * (i % 2)) for i in range(12)], 22, 2)
        if what == "fading stroke":
            for x in range(60, 160):
                draw.line((x, 700, x, 701), 12 + (x - 60) // 8)
        if what == "rule":
            draw.line((200, 60, 900, 60), 160)
        for x in range(200, 900, 5) if what == "dotted rule" else ():
            draw.rectangle((x, 130, x + 1, 131), 255)
        keeps(
            scanned(RANDOM, sheet(ink), specks=12),
            np.asarray(ink) > 0,
            64 if what in ("faint note", "fading stroke") else 32,
            what,
        )
    blank = sheet(Image.new("L", (600, 800)))
    shadowed = np.array(blank)
    shadowed[:, :4] = 60
    for name, samples in {
        "blank": scanned(RANDOM, blank, specks=20),
        "shadowed": scanned(RANDOM, shadowed),
        "even": np.asarray(blank),
        "ramp": np.tile(np.arange(256, dtype=np.uint8).repeat(9), (90, 1)),
        "noise": RANDOM.integers(0, 255, (200, 300), np.uint8),
        "one pixel": np.zeros((1, 1), np.uint8),
    }.items():
        same(result("trim", samples), samples, name)


def bands_and_stacks() -> None:
    page = np.pad(small_page(4), 40, constant_values=10)
    other = RANDOM.integers(0, 255, page.shape, np.uint8)
    tifffile.imwrite("bands.tif", np.dstack([page, other, page]), photometric="minisblack", planarconfig="contig")
    gpuimg("trim + deskew bands.tif -o made.tif")
    made = tifffile.imread("made.tif")
    for band in (0, 2):
        same(made[..., band], result("trim + deskew", page), f"band {band}")
    assert made[..., 1].std() < 0.8 * other.std(), "the band of noise is turned too"
    tifffile.imwrite("stack.tif", np.stack([page, page]), imagej=True)
    tifffile.imwrite("single.tif", page, imagej=True)
    for op in ("trim", "deskew"):
        assert "--scope page" in gpuimg(f"{op} stack.tif -o made.tif", 1)
        gpuimg(f"{op} --scope page stack.tif -o made.tif")
        same(tifffile.imread("made.tif")[1], result(op, page), op)
        gpuimg(f"{op} single.tif -o made.tif")


def samples() -> None:
    """Writes scans of several kinds into the folder `in`."""
    Path("in").mkdir()
    gray = scanned(RANDOM, np.pad(small_page(3)[:260, :520], 40, constant_values=10))
    Image.fromarray(gray).save("in/gray.png")
    Image.fromarray(gray > 128).save("in/bilevel.png")
    Image.fromarray(np.dstack([gray, gray, gray // 2])[::-1]).save("in/colour.png")
    Image.fromarray(np.dstack([gray, np.where(gray < 20, 0, 255).astype(np.uint8)])).save("in/alpha.png")
    Image.fromarray(gray.astype(np.uint16) * 200).save("in/deep.png")
    Image.fromarray(scanned(RANDOM, np.pad(small_page(3)[:260, :520], 60, constant_values=230))).save("in/margins.png")
    sliver = np.pad(np.pad(small_page(3)[:300, :520], 30, constant_values=230), ((0, 0), (0, 3)), constant_values=10)
    sliver[:100, -3:] = 230
    Image.fromarray(np.dstack([scanned(RANDOM, sliver)] * 2 + [sliver // 2])).save("in/sliver.png")
    Image.fromarray(np.full((50, 70), 200, np.uint8)).save("in/blank.png")


globals()[sys.argv[1]]()
