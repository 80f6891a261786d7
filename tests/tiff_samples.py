"""What TIFF's samples mean, against tifffile and Pillow: tiff_samples.py CHECK, in an empty folder."""

import io
import itertools
import os
import random
import struct
import subprocess
import sys
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image, ImageCms

Array = Any
SEED = int(os.environ.get("SEED", "1"))
RANDOM = np.random.default_rng(SEED)
UNSPECIFIED, ASSOCIATED, STRAIGHT = 0, 1, 2
BYTE, ASCII, SHORT, LONG = 1, 2, 3, 4
OME = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06"></OME>'
STORAGES: list[dict[str, Any]] = [
    {"rowsperstrip": 5},
    {"rowsperstrip": 1000, "byteorder": ">"},
    {"rowsperstrip": 7, "compression": "zlib", "predictor": True, "byteorder": ">"},
    {"tile": (16, 16)},
    {"tile": (32, 16), "compression": "zlib", "predictor": True},
    {"tile": (16, 32), "compression": "lzma"},
    {"rowsperstrip": 4, "compression": "lzma"},
]


def gpuimg(*arguments: str, status: int = 0) -> str:
    """Returns what it said on standard error."""
    done = subprocess.run(["gpuimg", *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, (arguments, done.returncode, done.stderr)
    return done.stderr


def noise(shape: tuple[int, ...], dtype: str) -> Array:
    limits = np.iinfo(dtype)
    return RANDOM.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def same(actual: Array, expected: Array, tolerance: int = 0) -> None:
    assert np.shape(actual) == np.shape(expected), (np.shape(actual), np.shape(expected))
    worst = np.abs(np.asarray(actual, "i4") - np.asarray(expected, "i4")).max()
    assert worst <= tolerance, f"samples differ by up to {worst}"


def save(name: str, pixels: Array, planar: bool = False, **options: Any) -> None:
    if pixels.ndim == 3:
        options["planarconfig"] = "separate" if planar else "contig"
    tifffile.imwrite(name, np.moveaxis(pixels, 2, 0) if planar else pixels, metadata=None, **options)


def build(name: str, chunks: list[bytes], tags: dict[int, Any], tiled: bool = False) -> None:
    """Writes what tifffile would not. A tag is a number, a list of them, text or bytes. An empty chunk is left out."""
    data = bytearray(b"II*\0\0\0\0\0")
    offsets = []
    for chunk in chunks:
        offsets.append(len(data) if chunk else 0)
        data += chunk + bytes(len(chunk) % 2)
    lists = {324 if tiled else 273: offsets, 325 if tiled else 279: [len(chunk) for chunk in chunks]}
    entries = []
    for tag, value in sorted({**lists, **tags}.items()):
        if value is None:
            continue
        if isinstance(value, str):
            kind, count, stored = ASCII, len(value) + 1, value.encode() + b"\0"
        elif isinstance(value, bytes):
            kind, count, stored = BYTE, len(value), value
        else:
            numbers = np.ravel(value)
            kind = SHORT if numbers.max() < 65536 else LONG
            count, stored = len(numbers), numbers.astype("<u2" if kind == SHORT else "<u4").tobytes()
        field = stored.ljust(4, b"\0") if len(stored) <= 4 else struct.pack("<I", len(data))
        data += stored + bytes(len(stored) % 2)
        entries.append(struct.pack("<HHI", tag, kind, count) + field)
    data[4:8] = struct.pack("<I", len(data))
    Path(name).write_bytes(data + struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4))


def build_plain(name: str, pixels: Array, photometric: int, tags: dict[int, Any]) -> None:
    samples = pixels.shape[2] if pixels.ndim == 3 else 1
    basic = {256: pixels.shape[1], 257: pixels.shape[0], 258: [8 * pixels.itemsize] * samples, 277: samples}
    build(name, [pixels.tobytes()], {**basic, 262: photometric, **tags})


class Result:
    """The first page of what `convert` makes of a file, with its samples as the last axis."""

    def __init__(self, name: str) -> None:
        self.said = gpuimg("convert", "-f", name, "-o", "result.tif")
        with tifffile.TiffFile("result.tif") as file:
            page: Any = file.pages[0]
            self.tags = {tag.code: tag.value for tag in page.tags.values()}
            self.planar = page.planarconfig == 2
            self.kinds = [int(kind) for kind in page.extrasamples]
            self.pixels = np.moveaxis(page.asarray(), 0, 2) if self.planar else page.asarray()


def as_png(name: str) -> Array:
    gpuimg("convert", "-f", name, "-o", "result.png")
    return Image.open("result.png")


def check_bands() -> None:
    forms = [
        ("minisblack", [UNSPECIFIED]),
        ("minisblack", [UNSPECIFIED] * 300),
        ("minisblack", [UNSPECIFIED, UNSPECIFIED, STRAIGHT, UNSPECIFIED, ASSOCIATED]),
        ("rgb", [UNSPECIFIED]),
        ("rgb", [STRAIGHT, UNSPECIFIED]),
    ]
    for (photometric, kinds), planar in itertools.product(forms, [False, True]):
        storages = STORAGES[:5] if len(kinds) > 10 else STORAGES  # LZMA is slow to start for each plane.
        for storage, dtype in zip(storages, itertools.cycle(RANDOM.permutation(["u1", "u2"]))):
            pixels = noise((21, 37, len(kinds) + (3 if photometric == "rgb" else 1)), dtype)
            save("in.tif", pixels, planar, photometric=photometric, extrasamples=kinds, **storage)
            result = Result("in.tif")
            same(result.pixels, pixels)
            assert (result.kinds, result.planar, result.said) == (kinds, planar, ""), (photometric, storage)


def check_large_planes() -> None:
    """Planes take several turns, with one decoder for all and with one each."""
    pixels = noise((700, 500, 5), "u1")
    for rows, compression in itertools.product([3, 500, 700], [None, "zlib"]):
        save("in.tif", pixels, True, photometric="minisblack", rowsperstrip=rows, compression=compression)
        same(Result("in.tif").pixels, pixels)


def check_beside_colour() -> None:
    pixels = noise((9, 300, 4), "u1")
    build_plain("untagged.tif", pixels, 2, {})
    assert Result("untagged.tif").kinds == [STRAIGHT]
    same(as_png("untagged.tif"), pixels)

    build_plain("white.tif", pixels, 0, {338: [UNSPECIFIED, STRAIGHT, UNSPECIFIED]})
    same(Result("white.tif").pixels, np.dstack([255 - pixels[..., 0], pixels[..., 1:]]))

    build_plain("associated.tif", np.array([[[50, 7, 102]]], "u1"), 1, {338: [UNSPECIFIED, ASSOCIATED]})
    result = Result("associated.tif")
    same(result.pixels, [[[125, 7, 102]]])
    assert result.kinds == [UNSPECIFIED, STRAIGHT]

    build_plain("inks.tif", np.array([[[255, 0, 55, 0, 7, 9]]], "u1"), 5, {338: [UNSPECIFIED, STRAIGHT]})
    result = Result("inks.tif")
    same(result.pixels, [[[0, 255, 200, 7, 9]]])
    assert result.kinds == [UNSPECIFIED, STRAIGHT]

    for dtype, scale in [("u1", 1), ("u2", 257)]:
        pixels = noise((9, 30, 2), dtype)
        table = noise((3, np.iinfo(dtype).max + 1), "u1").astype("u2")
        build_plain("palette.tif", pixels, 3, {320: table * 257, 338: UNSPECIFIED})
        result = Result("palette.tif")
        same(result.pixels, np.dstack([table.T[pixels[..., 0]] * scale, pixels[..., 1]]))
        assert result.kinds == [UNSPECIFIED]
        assert "indices became colours" in result.said


def check_signed() -> None:
    for dtype, storage in itertools.product(["i1", "i2"], STORAGES):
        gray = noise((21, 37), dtype)
        save("gray.tif", gray, **storage)
        same(Result("gray.tif").pixels, gray)
        colour = noise((21, 37, 4), dtype)
        save("colour.tif", colour, "tile" in storage, photometric="rgb", extrasamples=[ASSOCIATED], **storage)
        result = Result("colour.tif")
        same(result.pixels, colour)
        assert result.kinds == [ASSOCIATED]
    build_plain("white.tif", np.array([[-128, 0, 127]], "i1"), 0, {339: 2})
    same(Result("white.tif").pixels, [[127, -1, -128]])


def check_palettes() -> None:
    for dtype, storage in itertools.product(["u1", "u2"], STORAGES[1:5]):
        indices = noise((21, 37), dtype)
        table = noise((3, np.iinfo(dtype).max + 1), "u2")
        save("in.tif", indices, photometric="palette", colormap=table, **storage)
        result = Result("in.tif")
        same(result.pixels, indices)
        same(result.tags[320], table)
    same(as_png("in.tif"), np.rint(table.T[indices] / 257))

    colours = noise((3, 16), "u1").astype("u2")
    for widening in [1, 256, 257]:
        build("packed.tif", [b"\x0f\x70"], {256: 3, 257: 1, 258: 4, 262: 3, 320: colours * widening})
        png = as_png("packed.tif")
        assert png.mode == "P"
        same(png, [[0, 15, 7]])
        same(png.getpalette()[:48], colours.T.ravel())


def check_display_tables() -> None:
    table = noise((3, 256), "u2")
    imagej = "ImageJ=1.54\n"
    for dtype, photometric, description in [
        ("u1", 3, imagej),
        ("u1", 3, OME),
        ("u1", 1, None),
        ("u2", 1, imagej),
        ("u2", 0, imagej),
    ]:
        values = noise((9, 30), dtype)
        build_plain("in.tif", values, photometric, {270: description, 320: table})
        png = as_png("in.tif")
        assert png.mode != "P"
        same(png, values)
        result = Result("in.tif")
        same(result.pixels, values)
        same(result.tags[320], table)
        same(as_png("result.tif"), values)

    values = noise((9, 30), "u1")
    build_plain("inverted.tif", values, 0, {270: imagej})
    result = Result("inverted.tif")
    same(result.pixels, values)
    same(result.tags[320], [65535 - 257 * np.arange(256)] * 3)

    stack = noise((3, 9, 30), "u1")
    tifffile.imwrite("stack.tif", stack, imagej=True, photometric="palette", colormap=table)
    gpuimg("invert", "stack.tif", "-o", "negative.tif")
    same(tifffile.imread("negative.tif"), 255 - stack)


def check_lab() -> None:
    colours = noise((9, 300, 3), "u1")
    srgb, lab = ImageCms.createProfile("sRGB"), ImageCms.createProfile("LAB")
    image = ImageCms.profileToProfile(Image.fromarray(colours), srgb, lab, outputMode="LAB")
    assert image
    signed = np.frombuffer(image.tobytes(), "u1").reshape(colours.shape)
    without_table: Any = 0x100  # Little CMS would otherwise approximate.
    back = ImageCms.buildTransform(lab, srgb, "LAB", "RGB", flags=without_table)
    expected = np.asarray(ImageCms.applyTransform(image, back))
    unsigned = signed ^ np.array([0, 128, 128], "u1")
    alpha = noise((9, 300), "u1")
    for photometric, stored, widening in [(8, signed, [257, 256, 256]), (9, unsigned, [256, 256, 256])]:
        build_plain("lab.tif", np.dstack([stored, alpha]), photometric, {338: STRAIGHT})
        result = Result("lab.tif")
        same(result.pixels[..., :3], expected, 2)
        same(result.pixels[..., 3], alpha)
        build_plain("deep.tif", (stored * np.array(widening)).astype("u2"), photometric, {})
        same(np.rint(Result("deep.tif").pixels / 257), expected, 2)
        build_plain("lightness.tif", np.array([[0, 128, 255]], "u1"), photometric, {})
        same(Result("lightness.tif").pixels, [[0, 119, 255]], 1)
    assert "Lab colours" in gpuimg("blur", "--in-place", "lab.tif", status=1)


def press_profile() -> bytes:
    """An ICC profile whose table gives a Lab colour for each of the 16 corners of the inks' space."""
    corners = b""
    for cyan, magenta, yellow, black in itertools.product([0, 1], repeat=4):
        lightness = (255 - 90 * cyan - 100 * magenta - 20 * yellow) // (1 + 5 * black)
        # Versions of Little CMS disagree on the black point if the darkest colour is not neutral.
        tint = [128, 128] if black else [128 - 30 * cyan + 60 * magenta, 128 - 40 * cyan + 70 * yellow]
        corners += bytes([lightness, *tint])
    identity = struct.pack(">9i", 65536, 0, 0, 0, 65536, 0, 0, 0, 65536)
    ramp = bytes(range(256))
    table = b"mft1" + bytes(4) + bytes([4, 3, 2, 0]) + identity + ramp * 4 + corners + ramp * 3
    d50 = struct.pack(">3i", 63190, 65536, 54061)
    header = struct.pack(">I", 144 + len(table)) + bytes(4) + b"\2\0\0\0scnrCMYKLab " + bytes(12) + b"acsp"
    return (
        (header.ljust(68, b"\0") + d50).ljust(128, b"\0") + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table
    )


def check_inks() -> None:
    inks = noise((9, 300, 4), "u1")
    profile = press_profile()
    image = Image.frombytes("CMYK", (300, 9), inks.tobytes())
    expected = ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")
    for pixels, scale, planar in [(inks, 1, False), (inks, 1, True), (inks.astype("u2") * 257, 257, False)]:
        save("inks.tif", pixels, planar, photometric="separated", extratags=[(34675, 7, len(profile), profile)])
        result = Result("inks.tif")
        assert np.abs(result.pixels / scale - np.asarray(expected)).mean() < 1
        assert 34675 not in result.tags
    assert "CMYK inks" in gpuimg("blur", "--in-place", "inks.tif", status=1)


def packed_bits(bits: str) -> bytes:
    bits += "0" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8, "big")


def check_fax() -> None:
    end, white4, black3, white9, nonsense = "000000000001", "1011", "10", "10100", "000000001111"
    whole = white4 + black3 + white9
    sound = np.array([[1] * 4 + [0] * 3 + [1] * 9] * 40)

    def group3(lines: dict[int, str], count: int = 40, photometric: int = 0) -> None:
        data = packed_bits("".join(end + lines.get(y, whole) for y in range(count)) + end * 6)
        build("fax.tif", [data], {256: 16, 257: 40, 258: 1, 259: 3, 262: photometric})

    def expect(pixels: Array, white_from: dict[int, int]) -> None:
        pixels = pixels.copy()
        for y, x in white_from.items():
            pixels[y, x:] = 1
        said = gpuimg("convert", "-f", "fax.tif", "-o", "fax.png")
        assert f"warning: line {min(white_from) + 1} of the fax" in said, said
        same(Image.open("fax.png"), pixels)

    group3({20: white4, 25: white4 + nonsense, 30: white4 + black3 + "00111"})
    expect(sound, {20: 4, 25: 4, 30: 7})
    group3({20: white4}, photometric=1)
    expect(1 - sound, {20: 4})
    group3({}, count=38)
    expect(sound, {38: 0, 39: 0})
    group3({}, count=10)
    assert "too many lines" in gpuimg("convert", "fax.tif", "-o", "no.png", status=1)
    group3({y: nonsense for y in range(5, 35)})
    assert "too many lines" in gpuimg("convert", "fax.tif", "-o", "no.png", status=1)

    build("uncoded.tif", [packed_bits(whole * 40)], {256: 16, 257: 40, 258: 1, 259: 3, 262: 0})  # No line has its code.
    same(as_png("uncoded.tif"), sound)

    def group4(bits: str) -> None:
        horizontal, same_again = "001", "111"
        data = packed_bits(horizontal + white4 + black3 + "1" + same_again * 37 + bits + end * 2)
        build("fax.tif", [data], {256: 16, 257: 40, 258: 1, 259: 4, 262: 0})

    group4("111" + "1")
    expect(sound, {39: 4})
    group4("")
    expect(sound, {38: 0, 39: 0})
    group4("001" + nonsense)
    assert "damaged TIFF" in gpuimg("convert", "fax.tif", "-o", "no.png", status=1)


def check_sparse() -> None:
    tile = noise((16, 16), "i2")
    tags = {256: 32, 257: 16, 258: 16, 262: 1, 322: 16, 323: 16, 339: 2}
    for compression, stored in [(1, tile.tobytes()), (8, zlib.compress(tile.tobytes()))]:
        build("map.tif", [b"", stored], {**tags, 259: compression, 34735: [1, 1, 0, 0], 42113: "-9999"}, tiled=True)
        result = Result("map.tif")
        same(result.pixels, np.hstack([np.full((16, 16), -9999), tile]))
        assert result.said == ""
    build("strips.tif", [tile.tobytes(), b""], {256: 16, 257: 32, 258: 16, 262: 1, 278: 16, 339: 2})
    result = Result("strips.tif")
    same(result.pixels, np.vstack([tile, 0 * tile]))
    assert "1 of its strips are not stored" in result.said
    build(
        "uncounted.tif", [zlib.compress(tile.tobytes())], {256: 16, 257: 16, 258: 16, 259: 8, 262: 1, 279: None, 339: 2}
    )
    same(Result("uncounted.tif").pixels, tile)
    build("nibbles.tif", [b""], {256: 3, 257: 2, 258: 4, 262: 1, 42113: "5"})
    same(Result("nibbles.tif").pixels, np.full((2, 3), 5 * 17))
    build("short.tif", [tile.tobytes()], tags, tiled=True)
    assert "too short" in gpuimg("convert", "short.tif", "-o", "no.tif", status=1)
    build("vast.tif", [b""], {**tags, 277: 60000, 322: 4096, 323: 4096}, tiled=True)
    assert "impossible size" in gpuimg("convert", "vast.tif", "-o", "no.tif", status=1)


def zlib_accepts(stream: bytearray) -> bool:
    try:
        zlib.decompress(stream)
    except zlib.error:
        return False
    return True


def check_sums() -> None:
    """Damage inside a chunk that has a checksum is refused, or else changes no pixel."""
    choices = random.Random(SEED)
    pixels = (noise((40, 50, 3), "u1") // 64 * 60).repeat(2, axis=0)
    storages: list[dict[str, Any]] = [{"tile": (32, 32)}, {"rowsperstrip": 24}, {"tile": (32, 32), "planar": True}]
    forms = [{"compression": compression, **storage} for compression in ["zlib", "lzma"] for storage in storages]
    forms.append({"compression": "zlib", "photometric": "ycbcr", "subsampling": (1, 1), "tile": (32, 32)})
    forms.append({"compression": "zlib", "photometric": "ycbcr", "subsampling": (1, 1), "rowsperstrip": 24})
    for number, form in enumerate(forms):
        folder = Path(str(number))
        folder.mkdir()
        save(str(folder / "sound.tif"), pixels, **{"photometric": "rgb", **form})
        with tifffile.TiffFile(folder / "sound.tif") as file:
            chunks = list(zip(file.pages[0].dataoffsets, file.pages[0].databytecounts))
        for case in range(int(os.environ.get("CASES", "80"))):
            data = bytearray((folder / "sound.tif").read_bytes())
            offset, size = choices.choice(chunks)
            data[offset + choices.randrange(size)] ^= 1 << choices.randrange(8)
            if not zlib_accepts(data[offset : offset + size]):  # Adler's sum misses a flip now and then.
                (folder / f"{case}.tif").write_bytes(data)
        said = gpuimg("convert", str(folder), "--format", "ppm", "-o", f"out{number}/", status=1)
        sound = Path(f"out{number}/sound.ppm").read_bytes()
        for output in Path(f"out{number}").iterdir():
            assert output.read_bytes() == sound, (form, output)
        assert "damaged TIFF" in said

    # A Zstandard frame with a checksum, whose one block repeats a byte more often than the tile needs.
    zstd_tags = {256: 16, 257: 16, 258: 8, 259: 50000, 262: 1, 322: 16, 323: 16}
    frame = bytes.fromhex("28b52ffd 04 00 030a00 07")
    build("sound.tif", [frame + bytes.fromhex("7353cc0a")], zstd_tags, tiled=True)
    same(Result("sound.tif").pixels, np.full((16, 16), 7))
    build("wrong.tif", [frame + b"oops"], zstd_tags, tiled=True)
    assert "checksum" in gpuimg("convert", "wrong.tif", "-o", "no.png", status=1)

    surplus = zlib.compress(bytes(16 * 16 + 64))
    tags = {256: 16, 257: 16, 258: 8, 259: 8, 262: 1, 322: 16, 323: 16}
    build("surplus.tif", [surplus], tags, tiled=True)
    same(Result("surplus.tif").pixels, np.zeros((16, 16)))
    build("wrong.tif", [surplus[:-4] + b"oops"], tags, tiled=True)
    assert "checksum" in gpuimg("convert", "wrong.tif", "-o", "no.png", status=1)
    build("endless.tif", [zlib.compress(bytes(1 << 20))], tags, tiled=True)
    assert "far more" in gpuimg("convert", "endless.tif", "-o", "no.png", status=1)


if __name__ == "__main__":
    globals()["check_" + sys.argv[1]]()
