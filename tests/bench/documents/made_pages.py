"""Synthetic pages with their true ink, and ways to spoil a page, for fitting threshold --method document."""

import io
import string
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Gray = NDArray[np.uint8]
Plane = NDArray[np.floating[Any]]
Page = tuple[Gray, NDArray[np.bool_]]
Random = np.random.Generator

FONTS = sorted(
    path
    for folder in ("truetype/dejavu", "truetype/liberation", "opentype/urw-base35")
    for path in Path("/usr/share/fonts", folder).glob("*.[ot]tf")
    if not any(word in path.name for word in ("Math", "Symbol", "D05"))
)


def blur(plane: Plane, sigma: float) -> Plane:
    return np.asarray(cv2.GaussianBlur(plane, (0, 0), sigma), np.float32)


def clouds(random: Random, shape: tuple[int, ...], size: float) -> Plane:
    """Noise of about unit deviation whose features are `size` pixels wide."""
    coarse = random.standard_normal((int(shape[0] / size) + 2, int(shape[1] / size) + 2), np.float32)
    return np.asarray(cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC), np.float32)


def words(random: Random, count: int) -> str:
    letters = list(
        string.ascii_lowercase * 3 + "eeeetttaaaoooiinn" * 3 + string.ascii_uppercase + string.digits + ".,.,;-"
    )
    return " ".join("".join(random.choice(letters, random.integers(1, 9))) for _ in range(count))


def text(random: Random, side: int, size: float, fill: float) -> Plane:
    """How much of each pixel is covered by lines of print, a share `fill` of which are not left empty."""
    sheet = Image.new("L", (side, side))
    draw = ImageDraw.Draw(sheet)
    margin = int(random.choice([0, int(random.integers(0, side // 6))]))
    spacing = random.uniform(0.95, 1.4)
    y = float(margin)
    font = FONTS[random.integers(len(FONTS))]
    while y < side - margin - size / 2:
        height = size if random.random() < 0.93 else min(size * random.uniform(1.5, 5), 260)
        if random.random() < fill:
            if random.random() < 0.05:
                thickness = random.choice([1, 2, 3, 6, 15, 40, 70])
                draw.rectangle((margin + 20, y, random.uniform(side / 2, side - 20), y + (thickness - 1)), 255)
                height = thickness + 8
            else:
                count = int(side / height / 2) + 1 if fill > 0.3 else 1
                left = margin if fill > 0.3 else random.uniform(0, side * 0.8)
                draw.text((left, y), words(random, count), 255, ImageFont.truetype(str(font), int(height)))
        y += height * spacing
    sheet = sheet.rotate(random.normal(0, 1.5), Image.Resampling.BILINEAR)
    return np.asarray(sheet, np.float32) / 255


def add_bed(random: Random, page: Plane, ink: NDArray[np.bool_]) -> None:
    """Covers some sides of the page with a scanner's bed, dark or light, which is no ink."""
    height, width = page.shape
    y, x = np.mgrid[:height, :width].astype(np.float32)
    slope = random.normal(0, 0.02)
    ragged = clouds(random, page.shape, random.uniform(15, 150)) * random.choice([0, 1, 4])
    outside = np.zeros(page.shape, np.bool_)
    for depth, along in ((x, y), (y, x), (width - x, y), (height - y, x)):
        if random.random() < 0.6:
            beyond = depth + slope * along + ragged - random.uniform(3, min(height, width) / 7)
            outside |= beyond < 0
            # A book shows the edges of its other leaves, as lines along the sheet's.
            if random.random() < 0.4:
                lines = np.maximum(clouds(random, (1, 200), random.uniform(1.5, 5))[0], 0) * random.uniform(0.1, 0.3)
                leaves = np.interp(beyond, np.arange(200), lines * (np.arange(200) < random.uniform(10, 60)), 0, 0)
                page *= np.maximum(1 - leaves * fading(random, page.shape, 20, 200), 0.2)
                ink &= leaves < 0.1
    level = random.uniform(0, 70) if random.random() < 0.75 else random.uniform(70, 255)
    bed = level + clouds(random, page.shape, random.uniform(1.5, 30)) * random.uniform(0, 6)
    cover = blur(outside.astype(np.float32), random.uniform(0.6, 3))
    # A sheet's edge casts a shadow on a light bed.
    page += (bed - page) * cover
    page *= 1 - 4 * cover * (1 - cover) * random.choice([0, 0, 0.15, 0.4])
    ink &= cover < 0.5


def scan(random: Random, page: Plane, noise: float) -> Gray:
    """Adds a sensor's noise, and often JPEG's."""
    grain = clouds(random, page.shape, random.choice([1, 1, 1.5, 2.5]))
    gray: Gray = np.clip(page + noise * grain + 0.5, 0, 255).astype(np.uint8)
    if random.random() < 0.6:
        return gray
    coded = io.BytesIO()
    Image.fromarray(gray).save(coded, "JPEG", quality=int(random.integers(50, 95)))
    return np.asarray(Image.open(coded))


def shade(random: Random, page: Plane) -> Plane:
    light = clouds(random, page.shape, random.uniform(150, 900))
    shadow = random.uniform(0, 0.75) / (1 + np.exp(-light * random.uniform(1, 5)))
    # Stray light lifts the black, so that print in a shadow has less contrast than elsewhere.
    black = random.choice([0, random.uniform(0, 0.3)]) * float(np.median(page))
    return np.asarray(black + (1 - black / float(np.median(page))) * page * (1 - shadow), np.float32)


def deep_shade(random: Random, page: Plane, black: float) -> Plane:
    """Brings the paper down towards the level of the ink, which stays, as it does in a book's gutter."""
    light = clouds(random, page.shape, random.uniform(150, 700))
    shadow = random.uniform(0.4, 0.88) / (1 + np.exp((0.3 - light) * random.uniform(1.5, 5)))
    return np.asarray(black + (page - black) * (1 - shadow), np.float32)


def fading(random: Random, shape: tuple[int, ...], smallest: float, largest: float) -> Plane:
    """The share of the ink that is left, which varies over a distance between those two."""
    faded = 1 / (1 + np.exp(-3 * clouds(random, shape, random.uniform(smallest, largest))))
    return np.asarray(1 - random.uniform(0.3, 0.8) * faded, np.float32)


def printed_page(random: Random, side: int = 800) -> Page:
    """Print of any size and strength, or none, perhaps with its back showing."""
    size = float(np.exp(random.uniform(np.log(15), np.log(100))))
    fill = random.choice([0, 0.1, 0.1, 0.6, 0.9, 1, 1, 1])
    cover = text(random, side, size, fill)
    depth = random.choice([random.uniform(0.07, 0.3), random.uniform(0.3, 1), random.uniform(0.7, 1)])
    strength = fading(random, cover.shape, 40, 500) if random.random() < 0.4 else np.ones_like(cover)
    softness = random.uniform(0.3, 0.6 + size / 30)
    faintest = depth * float(strength.min())
    page = 1 - depth * strength * blur(cover, softness)
    if fill > 0.5 and depth > 0.3 and random.random() < 0.4:
        back = blur(text(random, side, size, 1)[:, ::-1].copy(), softness * random.uniform(1.8, 3) + 1)
        page *= 1 - faintest * random.uniform(0.1, 0.45) * back
    return on_paper(random, page, cover > 0.42, faintest if fill else 1)


def faint_page(random: Random, side: int = 600) -> Page:
    """Newsprint from microfilm: pale and soft, with letters that differ in strength, all of which are ink."""
    size = random.uniform(20, 45)
    cover = text(random, side, size, 1)
    strength = fading(random, cover.shape, size / 6, size) ** 0.8 * fading(random, cover.shape, 100, 500) ** 0.7
    tone = (strength * blur(cover, random.uniform(size / 35, size / 17))) ** random.uniform(1, 1.3)
    depth = random.uniform(0.1, 0.35)
    # Headings and frames are often much darker than the text beside them.
    darker = 1 + random.uniform(0, 1.5) * np.clip(3 * clouds(random, cover.shape, 120) - 3, 0, 1)
    page = 1 - np.minimum(tone * darker * depth / np.percentile(tone, 99), 1)
    return on_paper(random, page, blur(cover, 0.7) > 0.27, depth / 2)


def sparse_page(random: Random, side: int = 400) -> Page:
    """A few marks far from any other, such as page numbers, dashes and hairlines, perhaps below some text."""
    size = float(np.exp(random.uniform(np.log(16), np.log(60))))
    sheet = Image.new("L", (side, side))
    draw = ImageDraw.Draw(sheet)
    font = ImageFont.truetype(str(FONTS[random.integers(len(FONTS))]), int(size))
    for x, y in random.uniform(0, side - size, (random.choice([1, 1, 2, 3, 6]), 2)):
        if random.random() < 0.8:
            draw.text((x, y), random.choice(list("111234567890iIlvx-*")), 255, font)
        else:
            draw.line((x, y, *(random.normal((x, y), 50))), 255, int(random.integers(1, 4)))
    cover = np.asarray(sheet, np.float32) / 255
    if random.random() < 0.5:
        rows = int(random.integers(side // 6, side // 2))
        cover[:rows] = text(random, side, size, 1)[:rows]
    depth = random.uniform(0.12, 1)
    return on_paper(random, 1 - depth * blur(cover, random.uniform(0.3, 0.6 + size / 60)), cover > 0.42, depth)


def shadowed_page(random: Random, side: int = 600) -> Page:
    """Small print on grainy paper, with margins, partly in a deep shadow."""
    size = random.uniform(16, 40)
    cover = text(random, side, size, 0.9)
    cover[:, side - int(random.integers(side // 3)) :] = 0
    paper = random.uniform(170, 250)
    black = random.uniform(10, 70)
    grain = clouds(random, cover.shape, random.choice([1, 1.3, 2])) * random.uniform(0, 0.1)
    tone = blur(cover, random.uniform(0.4, 0.5 + size / 50))
    page = deep_shade(random, black + (paper - black) * (1 - tone) * (1 + grain), black)
    least_contrast = float(np.percentile(page[blur(cover, 2) < 0.05], 2)) - black
    return scan(random, page, random.random() * min(least_contrast / 7, 6)), cover > 0.42


def on_paper(random: Random, page: Plane, ink: NDArray[np.bool_], faintest: float) -> Page:
    """Takes a page whose paper is 1. Its noise stays well below the `faintest` ink."""
    side = len(page)
    if random.random() < 0.3:
        stain = np.clip(clouds(random, page.shape, random.uniform(40, 200)) * random.uniform(1, 3) - 2, 0, 1)
        page *= 1 - random.uniform(0.05, 0.35) * blur(stain, 3)
    paper = random.uniform(140, 265)
    page *= paper
    if random.random() < 0.4:
        page = shade(random, page)
    if random.random() < 0.3:
        add_bed(random, page, ink)
    most_noise = min(8, faintest * paper / 10)
    page += clouds(random, page.shape, random.uniform(3, 12)) * random.uniform(0, most_noise / 4)
    gray = scan(random, page, random.uniform(0, most_noise))
    if random.random() < 0.8:
        return gray, ink
    # Deskewing softens the page, and fills its corners with one level.
    turn = cv2.getRotationMatrix2D((side / 2, side / 2), random.uniform(-15, 15), 1)
    corners = [float(np.median(gray)) if random.random() < 0.7 else 255]
    turned = cv2.warpAffine(gray, turn, (side, side), borderValue=corners)
    return np.asarray(turned, np.uint8), cv2.warpAffine(ink.astype(np.float32), turn, (side, side)) > 0.45


def part_of(random: Random, page: Page, scale: float, side: int) -> tuple[Plane, Plane]:
    """A part of a real page and of its ink, at another resolution, and up to `side` pixels each way."""
    reach = int(side / scale)
    top, left = (int(random.integers(max(length - reach, 0) + 1)) for length in page[0].shape)
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    gray, cover = (
        cv2.resize(plane[top : top + reach, left : left + reach].astype(np.float32), None, None, scale, scale, method)
        for plane in page
    )
    return np.asarray(gray, np.float32), np.asarray(cover, np.float32)


def darkness(page: Plane) -> Plane:
    """How far each pixel lies below the paper, as a share of that."""
    paper = cv2.blur(cv2.morphologyEx(blur(page, 1.5), cv2.MORPH_CLOSE, np.ones((41, 41))), (21, 21))
    return np.asarray(1 - page / np.maximum(paper, 1), np.float32)


def weaken_ink(page: Plane, cover: Plane, left: Plane, scale: float) -> None:
    """Leaves that share of the ink's darkness, and the paper as it is."""
    front = darkness(page)
    lost = np.minimum(blur(cover, 2 * scale + 1) * 8, 1) * (1 - left)
    page *= (1 - front * (1 - lost)) / np.maximum(1 - front, 0.01)


def add_back(random: Random, page: Plane, cover: Plane, other: Page, scale: float) -> None:
    """Lets another page show through, mirrored. In places it may be all that is left."""
    strength = float(np.median(darkness(page)[cover > 0.5]))
    if random.random() < 0.5:
        kept = blur((clouds(random, page.shape, 400) > random.uniform(-0.5, 1)).astype(np.float32), 1)
        weaken_ink(page, cover, kept, scale)
        cover *= kept
    gray, marks = part_of(random, other, scale, max(page.shape))
    back = darkness(gray) * np.minimum(blur(marks, 2 * scale + 1) * 4, 1)
    back /= max(float(np.percentile(back, 98)), 0.1)
    back = np.tile(back[:, ::-1], [-(-a // b) for a, b in zip(page.shape, back.shape)])[: len(page), : page.shape[1]]
    back *= fading(random, page.shape, 10, 150) if random.random() < 0.6 else 1
    softness = random.uniform(0.7, 2.5) * max(scale, 0.8)
    page *= 1 - blur(back, softness) * strength * random.uniform(0.3, 0.6 + softness / scale / 6)


def spoiled(random: Random, real: Page, other: Page) -> Page:
    """A part of a real page at another resolution, perhaps faded, shaded, on a bed, or with `other` on its back."""
    scale = float(np.exp(random.uniform(np.log(0.5), np.log(2.2))))
    page, cover = part_of(random, real, scale, 1000)
    paper = float(np.median(page))
    contrast = 1 - float(page[cover > 0.5].mean()) / paper if cover.max() > 0.5 else 0
    if contrast > 0.15 and random.random() < 0.5:
        # Ink that soaks through is dark, and is often as dark as black.
        if contrast < 0.6 and random.random() < 0.6:
            page = paper * np.maximum(page / paper, 0.01) ** np.float32(random.uniform(1, 0.8 / contrast))
        add_back(random, page, cover, other, scale)
    elif random.random() < 0.4:
        page = paper + (page - paper) * random.uniform(min(0.25 / max(contrast, 0.01), 1), 1.2)
    elif random.random() < 0.3:
        page = paper + (page - paper) * fading(random, page.shape, 60, 600) ** 0.7
    if random.random() < 0.15:
        page = blur(page, random.uniform(0.6, 1.3) * scale)
    page *= random.uniform(0.7 * paper, 260) / paper
    ink = cover > 0.5
    if random.random() < 0.25:
        page = shade(random, page)
    if random.random() < 0.3:
        add_bed(random, page, ink)
    return scan(random, page, random.choice([0, 0, 0.7, 1.5, 4 * contrast])), ink


def add_stain(random: Random, page: Plane) -> None:
    """Water leaves a ragged patch with a darker rim."""
    outline = clouds(random, page.shape, random.uniform(60, 400))
    outline += clouds(random, page.shape, random.uniform(8, 40)) * random.uniform(0, 0.15)
    inside = blur((outline > random.uniform(0.2, 1.5)).astype(np.float32), random.uniform(1, 6))
    rim = inside * (1 - blur(inside, random.uniform(3, 10)))
    page *= 1 - random.uniform(0.05, 0.45) * inside * fading(random, page.shape, 20, 200)
    page *= 1 - random.uniform(0, 0.5) * rim


def add_gutter(random: Random, page: Plane, ink: NDArray[np.bool_]) -> None:
    """Puts a fold down the page, with a shadow and a margin on either side."""
    y, x = np.ogrid[: page.shape[0], : page.shape[1]]
    away = (x - random.uniform(0, page.shape[1]) + random.normal(0, 0.015) * y).astype(np.float32)
    kept = np.clip((abs(away) - random.uniform(30, 100)) / 2, 0, 1)
    weaken_ink(page, ink.astype(np.float32), kept, 1)
    ink &= kept > 0.5
    reach = np.where(away < 0, random.uniform(3, 50), random.uniform(3, 50))
    crease = np.exp(-((away / random.uniform(1, 5)) ** 2)) * fading(random, page.shape, 20, 200)
    page *= 1 - random.uniform(0.1, 0.6) * np.exp(-abs(away) / reach)
    page *= 1 - random.uniform(0, 0.6) * crease


def darkened(random: Random, real: Page) -> Page:
    """A part of a real page with a deep shadow, a stain or a fold."""
    page, cover = part_of(random, real, float(np.exp(random.uniform(np.log(0.6), np.log(1.7)))), 800)
    ink = cover > 0.5
    fault = random.random()
    if fault < 0.55 and ink.any():
        page = deep_shade(random, page, float(np.percentile(page[ink], 20)) * random.uniform(0.6, 1))
    elif fault < 0.78:
        add_stain(random, page)
    else:
        add_gutter(random, page, ink)
    return scan(random, page, random.choice([0, 0.7, 1.5])), ink
