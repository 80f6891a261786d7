"""A page of the book benchmark by Leptonica and by OpenCV: trimmed, levelled, made bilevel, despeckled, and written as
Group 4 unless it is blank.

Each takes its quickest way, such as a fixed level after dividing by the paper. Neither joins its pages into a PDF.
"""

import ctypes
import ctypes.util
import math
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

REDUCTION = 8
SHEET_LEVEL = 100
SPECK_AREA = 8

# From Leptonica's pix.h and imageio.h.
L_ROTATE_SHEAR, L_BRING_IN_WHITE, L_SELECT_IF_GTE, IFF_TIFF_G4 = 2, 1, 4, 8
L_SEVERITY_ERROR = 5  # from its environ.h


@cache
def leptonica_library() -> ctypes.CDLL:
    library = ctypes.CDLL(ctypes.util.find_library("lept") or ctypes.util.find_library("leptonica"))
    library.setMsgSeverity(L_SEVERITY_ERROR)
    return library


def leptonica(source: Path, result: Path) -> None:
    library = leptonica_library()
    pictures = []
    real = ctypes.c_float

    def picture(name: str, *arguments: Any) -> ctypes.c_void_p:
        function = getattr(library, name)
        function.restype = ctypes.c_void_p
        pictures.append(ctypes.c_void_p(function(*arguments)))
        return pictures[-1]

    gray = picture("pixRead", bytes(source))
    bed = picture("pixThresholdToBinary", picture("pixScaleByIntSampling", gray, REDUCTION), SHEET_LEVEL)
    sheet = picture("pixOpenBrick", None, picture("pixInvert", None, bed), 3, 3)
    small_box = ctypes.c_void_p()
    library.pixClipToForeground(sheet, None, ctypes.byref(small_box))
    library.boxTransform.restype = ctypes.c_void_p
    box = ctypes.c_void_p(library.boxTransform(small_box, 0, 0, real(REDUCTION), real(REDUCTION)))
    even = picture("pixBackgroundNormSimple", picture("pixClipRectangle", gray, box, None), None, None)
    ink = picture("pixRemoveBorderConnComps", picture("pixThresholdToBinary", even, 130), 4)
    angle, confidence = real(), real()
    library.pixFindSkewSweepAndSearch(
        ink, ctypes.byref(angle), ctypes.byref(confidence), 4, 2, real(16), real(1), real(0.01)
    )
    level = picture("pixRotate", ink, real(math.radians(angle.value)), L_ROTATE_SHEAR, L_BRING_IN_WHITE, 0, 0)
    clean = picture("pixSelectByArea", level, real(SPECK_AREA), 8, L_SELECT_IF_GTE, None)
    count = ctypes.c_int()
    library.pixCountPixels(clean, ctypes.byref(count), None)
    if count.value > 1000:
        library.pixWrite(bytes(result), clean, IFF_TIFF_G4)
    for each in pictures:
        library.pixDestroy(ctypes.byref(each))
    for each in (small_box, box):
        library.boxDestroy(ctypes.byref(each))


def skew_degrees(ink: NDArray[Any]) -> float:
    """The shear under which a sample of the ink falls into the fewest rows, by ever finer sweeps."""
    rows, columns = np.nonzero(ink[::2, ::16])

    def sharpness(degrees: float) -> float:
        sheared = rows - columns * 8 * math.tan(math.radians(degrees)) + len(ink)
        return float((np.diff(np.bincount(sheared.astype(np.int32))) ** 2).sum())

    best = 0.0
    for step, count in ((1, 15), (0.2, 3), (0.04, 3)):
        best = max((best + step * i for i in range(-count, count + 1)), key=sharpness)
    return best


def opencv(source: Path, result: Path) -> None:
    gray: Any = cv2.imread(str(source), cv2.IMREAD_GRAYSCALE)
    paper = cv2.morphologyEx(gray[::REDUCTION, ::REDUCTION], cv2.MORPH_CLOSE, np.ones((5, 5), np.uint8))
    left, top, width, height = cv2.boundingRect(cv2.compare(paper, np.array(SHEET_LEVEL, float), cv2.CMP_GT))
    paper = cv2.erode(paper[top : top + height, left : left + width], np.ones((3, 3), np.uint8))
    gray = gray[top * REDUCTION : (top + height) * REDUCTION, left * REDUCTION : (left + width) * REDUCTION]
    size = gray.shape[1], gray.shape[0]
    ink = cv2.compare(gray, cv2.resize(cv2.convertScaleAbs(paper, alpha=0.6), size), cv2.CMP_LT)
    turn = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), skew_degrees(ink), 1)
    ink = cv2.warpAffine(ink, turn, size, flags=cv2.INTER_NEAREST)
    _, labels, figures, _ = cv2.connectedComponentsWithStats(ink)
    areas = figures[1:, cv2.CC_STAT_AREA]
    if areas[areas >= SPECK_AREA].sum() > 1000:
        white = np.concatenate(([True], areas < SPECK_AREA))
        Image.fromarray(white.take(np.asarray(labels, np.int32))).save(result, compression="group4")


PEERS = {"Leptonica": leptonica, "OpenCV": opencv}
