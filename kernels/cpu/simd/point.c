/* The stages that look at one pixel: plain loops for the compiler to vectorise, run on short pieces of a row. */
#include "kernels/cpu/simd/gray.h"

/* Pieces are short enough that the prefetches between them overlap with computing. */
enum { PIECE_PIXELS = 512, PREFETCH_BYTES = 4096 };

typedef struct {
    const uint8_t *in, *side;
    uint8_t *out;
    int64_t pixels;
} Piece;

INLINE void gray_pixels(const Stage *stage, Piece piece, bool mean, int channels, int size) {
    const uint8_t *restrict in = piece.in;
    uint8_t *restrict out = piece.out;
    uint32_t wr = stage->weights[0], wg = stage->weights[1], wb = stage->weights[2];
    for (int64_t x = size == 1 ? gray_vectors(stage, in, out, piece.pixels, channels) : 0; x < piece.pixels; x++) {
        int64_t i = x * channels;
        uint32_t r = get(in, i, size), g = get(in, i + 1, size), b = get(in, i + 2, size);
        put(out, x * (channels - 2), size, mean ? gray_mean(r, g, b) : gray_weighted(r, g, b, wr, wg, wb));
        if (channels == 4) put(out, 2 * x + 1, size, get(in, i + 3, size));
    }
}

INLINE void gray(const Stage *stage, Piece piece, bool mean, int size) {
    if (stage->in.channels == 3)
        gray_pixels(stage, piece, mean, 3, size);
    else
        gray_pixels(stage, piece, mean, 4, size);
}

/* With `usual`, maxval is 255, which the compiler divides by in 16-bit lanes. */
INLINE void flatten_pixels(const Stage *stage, Piece piece, int channels, int colours, bool usual, int size) {
    const uint8_t *restrict in = piece.in;
    uint8_t *restrict out = piece.out;
    uint32_t maxval = usual ? 255 : stage->in.maxval, background[3];
    float inverse = 1.0f / (float)maxval;
    memcpy(background, stage->background, sizeof background);
    for (int64_t x = 0; x < piece.pixels; x++) {
        uint32_t alpha = get(in, x * channels + channels - 1, size);
        UNROLLED for (int c = 0; c < colours; c++) {
            uint32_t colour = get(in, x * channels + (channels == 2 ? 0 : c), size);
            uint32_t mixed = colour * alpha + background[c] * (maxval - alpha);
            put(out, x * colours + c, size,
                usual ? (uint16_t)(mixed + 127) / 255 : divide_by_inverse(mixed, maxval, inverse));
        }
    }
}

INLINE void flatten(const Stage *stage, Piece piece, bool usual, int size) {
    if (stage->in.channels == 4)
        flatten_pixels(stage, piece, 4, 3, usual, size);
    else if (stage->out.channels == 3)
        flatten_pixels(stage, piece, 2, 3, usual, size);
    else
        flatten_pixels(stage, piece, 2, 1, usual, size);
}

/* stretch_sample on every sample, to the output's maxval; rescaling is stretching the whole range. */
INLINE void stretch(const Stage *stage, Piece piece, uint32_t low, uint32_t high, int out_size, int size) {
    const uint8_t *restrict in = piece.in;
    uint8_t *restrict out = piece.out;
    uint32_t maxval = stage->out.maxval;
    float inverse = 1.0f / (float)(high - low), scale = (float)maxval / (float)(high - low),
          bias = rounding_bias(high - low);
    for (int64_t i = 0, count = piece.pixels * stage->in.channels; i < count; i++) {
        uint32_t sample = get(in, i, size), above = sample > low ? sample : low, inside = above < high ? above : high;
        /* From bytes to bytes always divides_in_floats. */
        put(out, i, out_size,
            size == 1 && out_size == 1 ? (uint32_t)(int32_t)((float)(int32_t)(inside - low) * scale + bias)
                                       : divide_by_inverse((inside - low) * maxval, high - low, inverse));
    }
}

INLINE void invert(const Stage *stage, Piece piece, int size) {
    const uint8_t *restrict in = piece.in;
    uint8_t *restrict out = piece.out;
    uint32_t maxval = stage->in.maxval;
    for (int64_t i = 0, count = piece.pixels * stage->in.channels; i < count; i++)
        put(out, i, size, maxval - get(in, i, size));
}

INLINE void threshold(const Stage *stage, Piece piece, int size) {
    const uint8_t *restrict in = piece.in;
    uint8_t *restrict out = piece.out;
    uint32_t level = min64(stage->level, stage->in.maxval);
    for (int64_t x = 0; x < piece.pixels; x++)
        out[x] = threshold_sample(get(in, x, size), size == 1 ? (uint8_t)level : (uint16_t)level);
}

/* divide_sample, clamping before it divides. */
INLINE void divide(const Stage *stage, Piece piece, int size) {
    const uint8_t *restrict in = piece.in, *restrict side = piece.side;
    uint8_t *restrict out = piece.out;
    uint32_t maxval = stage->in.maxval;
    for (int64_t i = 0, count = piece.pixels * stage->in.channels; i < count; i++) {
        int32_t sample = (int32_t)get(side, i, size), given = (int32_t)get(in, i, size), paper = given > 1 ? given : 1;
        put(out, i, size, divide_by_inverse((sample < paper ? sample : paper) * maxval, paper, 1.0f / (float)paper));
    }
}

static void restore_alpha(const Shape *shape, Piece piece) {
    Bytes mask = alpha_mask(shape);
    for (int64_t i = 0, bytes = piece.pixels * pixel_bytes(shape); has_alpha(shape) && i < bytes; i += VECTOR_BYTES)
        store_within(piece.out + i, blend(mask, load(piece.in + i), load(piece.out + i)), bytes - i);
}

INLINE void run_piece(const Stage *stage, Piece piece, int size) {
    switch (stage->kind) {
    case STAGE_GRAY: gray(stage, piece, false, size); break;
    case STAGE_GRAY_MEAN: gray(stage, piece, true, size); break;
    case STAGE_FLATTEN:
        if (size == 1 && stage->in.maxval == 255)
            flatten(stage, piece, true, size);
        else
            flatten(stage, piece, false, size);
        break;
    case STAGE_RESCALE:
        if (sample_bytes(&stage->out) == 1)
            stretch(stage, piece, 0, stage->in.maxval, 1, size);
        else
            stretch(stage, piece, 0, stage->in.maxval, 2, size);
        break;
    case STAGE_STRETCH:
        stretch(stage, piece, stage->span.low, stage->span.high, size, size);
        restore_alpha(&stage->in, piece);
        break;
    case STAGE_INVERT:
        invert(stage, piece, size);
        restore_alpha(&stage->in, piece);
        break;
    case STAGE_THRESHOLD: threshold(stage, piece, size); break;
    default: divide(stage, piece, size);
    }
}

void run_point(const StageTask *task, Scratch *scratch) {
    if (!scratch->base) return;
    const Stage *stage = &task->stage;
    const Band *side = stage->side ? &task->side : &task->in;
    int64_t in_bytes = pixel_bytes(&stage->in), out_bytes = pixel_bytes(&stage->out);
    Rows rows = task->out.rows;
    /* Rows without gaps are one long row. */
    bool packed = task->in.stride == row_bytes(&stage->in) && side->stride == task->in.stride &&
                  task->out.stride == row_bytes(&stage->out);
    int64_t joined = packed ? row_count(rows) : 1, length = stage->in.width * joined;
    for (int64_t y = rows.top; y < rows.bottom; y += joined) {
        const uint8_t *in_row = band_row(&task->in, y), *side_row = band_row(side, y);
        uint8_t *out_row = band_row(&task->out, y);
        for (int64_t x = 0; x < length; x += PIECE_PIXELS) {
            Piece piece = {in_row + x * in_bytes, side_row + x * in_bytes, out_row + x * out_bytes,
                           min64(PIECE_PIXELS, length - x)};
            prefetch_bytes(piece.in, PREFETCH_BYTES, piece.pixels * in_bytes);
            prefetch_bytes(piece.out, PREFETCH_BYTES, piece.pixels * out_bytes);
            BY_SIZE(&stage->in, run_piece, stage, piece);
        }
    }
}
