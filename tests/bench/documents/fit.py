"""fit.py CASES FOLDER OUTPUT: fits the network of threshold --method document, and writes its weights as C.

CASES is the program that gives a page's features, and FOLDER holds the contests' pages. An example is a square of
pixels between the centres of four cells. The loss is that of the rule of kernels/math/cells.h on its pixels, so the
network learns whatever levels and weights put the ink right, and needs no labels of its own.
"""

import subprocess
import sys
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import contests
import cv2
import jax
import jax.numpy as jnp
import made_pages
import numpy as np
import optax
from contests import Gray, Ink
from numpy.typing import NDArray

# These follow kernels/math/ink_rules.h and kernels/math/cells.h.
SIZES = (42, 32, 24, 5)
CELL = 8
LARGEST_WEIGHT = 127 / 64

STEPS = 30000
BATCH = 512
# Ink that is lost counts for more than paper that turns black, since only the first cannot be mended. Faint print
# cannot be read once its hairlines are gone.
INK_WEIGHT = 1.4
FAINT_INK_WEIGHT = 2.5
# A lone mark on a contest's page is dirt, so without this the network learns to erase page numbers.
LONE_INK_WEIGHT = 6
# Between lines of print, a black pixel hinders reading more than one at the edge of a stroke does.
PRINT_SPECK_WEIGHT = 3
WEIGHT_DECAY = 0.05
# Noise on the features, in their deviations, keeps the network from learning its few real pages by heart. The last
# features describe the page as a whole, and so get more.
CELL_NOISE = 0.12
PAGE_NOISE = 0.35
PAGE_FEATURES = 9

Array = NDArray[Any]
Layers = list[tuple[Any, Any]]

# How much each of an example's four cells counts at each of its pixels, for the level and for the weights.
ALONG = (np.arange(CELL, dtype=np.float32) + 0.5) / CELL
BILINEAR = np.stack([np.outer(down, across).ravel() for down in (1 - ALONG, ALONG) for across in (1 - ALONG, ALONG)])
NEAREST = (BILINEAR == BILINEAR.max(0)).astype(np.float32)


class Lesson(NamedTuple):
    gray: Gray
    ink: Ink
    examples: int
    weight: float
    ink_weight: float = INK_WEIGHT
    speck_weight: float = 1


def real_pages(folder: Path, collections: tuple[str, ...]) -> list[tuple[Gray, Ink]]:
    sources = [source for collection in collections for source in contests.sources(folder, collection)]
    return [(contests.read_gray(source), contests.true_ink(source)) for source in sources]


def lessons(random: np.random.Generator, folder: Path) -> Iterator[Lesson]:
    real = real_pages(folder, contests.FITTED)
    for page in real:
        yield Lesson(*page, 5000, 1)
        for other in random.integers(len(real), size=12):
            yield Lesson(*made_pages.spoiled(random, page, real[other]), 600, 0.4)
        for _ in range(5):
            yield Lesson(*made_pages.darkened(random, page), 500, 0.18)
    # These weigh less, as their strokes are marked thinner or less carefully.
    for page in real_pages(folder, contests.FITTED_OTHERS):
        yield Lesson(*page, 5000, 0.35)
        for other in random.integers(len(real), size=4):
            yield Lesson(*made_pages.spoiled(random, page, real[other]), 600, 0.14)
    for _ in range(400):
        yield Lesson(*made_pages.printed_page(random), 400, 0.25, speck_weight=PRINT_SPECK_WEIGHT)
    for _ in range(200):
        yield Lesson(*made_pages.shadowed_page(random), 500, 0.25, speck_weight=PRINT_SPECK_WEIGHT)
    for _ in range(200):
        yield Lesson(*made_pages.faint_page(random), 400, 0.4, FAINT_INK_WEIGHT)
    for _ in range(500):
        yield Lesson(*made_pages.sparse_page(random), 500, 0.12, LONE_INK_WEIGHT)


def textures(gray: Gray) -> list[Array]:
    """The five parts of each pixel's Texture."""

    def filtered(across: list[int], down: list[int]) -> Array:
        return cv2.sepFilter2D(gray, cv2.CV_16S, np.array(across), np.array(down), borderType=cv2.BORDER_REPLICATE)

    near, far, slope = [1, 2, 1], [1, 1, 1, 2, 1, 1, 1], [-1, 0, 1]
    smooth = filtered(near, near)
    across, down = abs(filtered(slope, near)), abs(filtered(near, slope))
    gradient = across + down + np.maximum(across, down)
    samples = gray.astype(np.int16) * 16
    darkest = cv2.erode(samples, np.ones((3, 3), np.uint8))
    return [smooth, samples - smooth, smooth - (filtered(far, far) >> 2), gradient, darkest - smooth]


def examples(random: np.random.Generator, program: str, lesson: Lesson) -> list[Array]:
    """The cases, textures, ink, pixels' weights and weights of some of a page's squares, most near its ink."""
    gray, ink, count, weight, ink_weight, speck_weight = lesson
    height, width = gray.shape
    written = subprocess.run(
        [program, str(width), str(height)], input=gray.tobytes(), stdout=subprocess.PIPE, check=True
    )
    cases = np.frombuffer(written.stdout, np.float32).reshape(-(-height // CELL), -(-width // CELL), SIZES[0] + 3)
    down, across = height // CELL - 1, width // CELL - 1

    def squares(plane: Array) -> Array:
        inner = plane[CELL // 2 :, CELL // 2 :][: down * CELL, : across * CELL]
        return inner.reshape(down, CELL, across, CELL).swapaxes(1, 2)

    corners = [cases[y : y + down, x : x + across] for y in (0, 1) for x in (0, 1)]
    marked = sum(corner[..., -1] for corner in corners) > 0
    near_ink = cv2.dilate(np.asarray(squares(ink).any((2, 3)), np.uint8), np.ones((3, 3)))
    chance = marked * (0.3 + 0.7 * near_ink)
    chance = np.minimum(chance * count / max(chance.sum(), 1), 1)
    chosen = random.random(chance.shape) < chance
    # A page's F-measure falls by its wrong pixels over its ink, so this makes the loss follow the mean F-measure.
    weights = weight / chance[chosen] / max(ink.sum(), 0.03 * ink.size)
    beside_ink = cv2.dilate(ink.astype(np.uint8), np.ones((5, 5)))
    pixel_weights = np.array([speck_weight, 1, ink_weight], np.float16)[squares(beside_ink + ink)[chosen]]
    return [
        np.stack([corner[chosen] for corner in corners], 1).astype(np.float16),
        np.stack([squares(plane)[chosen].reshape(-1, CELL * CELL) for plane in textures(gray)], 1),
        squares(ink)[chosen].reshape(-1, CELL * CELL),
        pixel_weights.reshape(-1, CELL * CELL),
        weights,
    ]


def loss(layers: Layers, batch: list[Array], hardness: float) -> Any:
    """Cross entropy, which trains well, giving way with `hardness` to a count of wrong pixels, which is what matters."""
    cases, texture, ink = batch[0].astype(np.float32), batch[1].astype(np.float32) / 16, batch[2]
    units, paper, contrast, marked = cases[..., :-3], cases[..., -3], cases[..., -2], cases[..., -1]
    for weights, biases in layers[:-1]:
        units = jax.nn.relu(units @ weights + biases)
    outputs = units @ layers[-1][0] + layers[-1][1]
    level = (jnp.maximum(paper - contrast * outputs[..., 0], 0) * marked) @ BILINEAR
    rule = jnp.clip(outputs[..., 1:], -LARGEST_WEIGHT, LARGEST_WEIGHT) * marked[..., None]
    value = texture[:, 0] + sum((rule[..., k] @ NEAREST) * texture[:, k + 1] for k in range(SIZES[-1] - 1))
    margin = (level - value) / (contrast @ BILINEAR) * (10 + 7 * hardness) * jnp.where(ink, 1, -1)
    wrong = (1 - hardness) * jax.nn.softplus(-margin) + hardness * 2 * jax.nn.sigmoid(-margin)
    return (wrong * batch[3]).mean()


def fit(random: np.random.Generator, data: list[Array]) -> Layers:
    features = data[0][::20, :, :-3].astype(np.float32)
    mean, deviation = features.mean((0, 1)), features.std((0, 1)) + 1e-3
    spread = deviation * np.where(np.arange(SIZES[0]) < SIZES[0] - PAGE_FEATURES, CELL_NOISE, PAGE_NOISE)
    noise = (random.standard_normal((100 * BATCH, 1, SIZES[0])) * spread).astype(np.float32)

    def for_raw_features(layers: Layers) -> Layers:
        """The network is fitted on standardized features, which its first layer then takes over."""
        weights, biases = layers[0]
        return [(weights / deviation[:, None], biases - (mean / deviation) @ weights), *layers[1:]]

    layers: Layers = [
        (random.standard_normal((inputs, units), np.float32) * inputs**-0.5, np.zeros(units, np.float32))
        for inputs, units in pairwise(SIZES)
    ]
    # It starts near a plain level halfway between paper and ink.
    layers[-1] = (layers[-1][0] / 10, np.array([0.5, 0, 0, 0, 0], np.float32))
    rate = optax.warmup_cosine_decay_schedule(0, 1e-2, 200, STEPS)
    optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.adamw(rate, weight_decay=WEIGHT_DECAY))

    def step(layers: Layers, state: Any, batch: list[Array], hardness: float) -> tuple[Layers, Any]:
        slopes = jax.grad(lambda at: loss(for_raw_features(at), batch, hardness))(layers)
        updates, state = optimizer.update(slopes, state, layers)
        return optax.apply_updates(layers, updates), state

    compiled_step = jax.jit(step)
    state = optimizer.init(layers)
    for number, chosen in enumerate(random.choice(len(data[4]), (STEPS, BATCH), p=data[4] / data[4].sum())):
        batch = [data[0][chosen].astype(np.float32), data[1][chosen], data[2][chosen], data[3][chosen]]
        batch[0][..., :-3] += noise[random.integers(len(noise) - BATCH) :][:BATCH]
        layers, state = compiled_step(layers, state, batch, min(0.85, 1.5 * number / STEPS))
    return for_raw_features(layers)


def as_c(layers: Layers) -> str:
    text = '/* Written by tests/bench/documents/fit.py. */\n#include "ops/document/network.h"\n'
    text += "\nconst Network document_network = {\n"
    for name, (weights, biases) in zip(("first", "second", "last"), layers):
        numbers = ", ".join(f"{number:.4f}f" for number in np.vstack([weights, biases]).ravel())
        text += f".{name} = {{{numbers}}},\n"
    return text + "};\n"


def main() -> None:
    program, folder, output = sys.argv[1:]
    if not contests.sources(Path(folder), contests.FITTED[0]):
        sys.exit(f"{folder} has no pages of {contests.FITTED[0]}")
    random = np.random.default_rng(1)
    by_page = [examples(random, program, lesson) for lesson in lessons(random, Path(folder))]
    Path(output).write_text(as_c(fit(random, [np.concatenate(part) for part in zip(*by_page)])))


if __name__ == "__main__":
    main()
