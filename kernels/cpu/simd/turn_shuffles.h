/* Bilinear rotation without gathers, for pixels that alpha need not weigh. Each 16 bytes of a vector, a piece, make a
 * few neighbouring pixels of the result. At any angle their sources lie within 16 bytes of a few rows, from which byte
 * shuffles pick them. */
#pragma once

#include "kernels/cpu/simd/kernels.h"
#include "kernels/math/turn.h"

enum {
    PIECE_BYTES = 16,
    PIECES = VECTOR_BYTES / PIECE_BYTES,
    WORDS = VECTOR_BYTES / 2,
    PIECE_WORDS = PIECE_BYTES / 2,
    FEWEST_SOURCE_ROWS = 3, /* of a piece at small angles, unless it is a single pixel */
};

/* A piece has a slot of two samples' size for each sample that it makes. */
INLINE int piece_pixels(int channels, int size) {
    return PIECE_BYTES / (2 * size) / channels;
}

INLINE int vector_pixels(int channels, int size) {
    return PIECES * piece_pixels(channels, size);
}

/* What is the same for all of a task. */
typedef struct {
    U16s pattern;    /* the bytes of a slot's pair of samples, if its pixel is the first of the source */
    U16s next_pixel; /* what a pixel further on adds to those */
    U16s alpha;      /* a mask of the slots of alpha */
    U16s opaque;     /* what they hold where there is nothing to weigh */
    /* For each word of a vector, how far its pixel, and the pixel of its piece that has the least term, lie from the
     * first pixel in the input. These are in the fixed point of a Turn. */
    int64_t own_x[WORDS], own_y[WORDS], least_x[WORDS], least_y[WORDS];
    int source_rows; /* of a piece */
    bool bilevel;
} TurnPlan;

static TurnPlan turn_plan(const Stage *stage) {
    const Turn *turn = &stage->turn;
    int channels = stage->in.channels;
    int size = sample_bytes(&stage->in);
    int pixels = piece_pixels(channels, size);
    TurnPlan plan = {.next_pixel = (U16s)((U8s){0} + (uint8_t)(channels * size)), .bilevel = stage->out.bilevel};
    for (int word = 0; word < WORDS; word++) {
        int slot = word % PIECE_WORDS / size;
        int channel = slot % channels;
        int first = size == 1 ? channel : 2 * (channel + word % 2 * channels);
        plan.pattern[word] = (uint16_t)(first | (first + (size == 1 ? channels : 1)) << 8);
        int64_t left = word / PIECE_WORDS * pixels;
        int64_t right = left + pixels - 1;
        int64_t own = min64(left + slot / channels, right);
        plan.own_x[word] = own * turn->cosine;
        plan.own_y[word] = -own * turn->sine;
        plan.least_x[word] = min64(left * turn->cosine, right * turn->cosine);
        plan.least_y[word] = min64(-left * turn->sine, -right * turn->sine);
        if (channel != colour_channels(&stage->in)) continue;
        plan.alpha[word] = 0xFFFF;
        plan.opaque[word] = (uint16_t)(stage->in.maxval * (size == 1 ? 257 : 1));
    }
    /* Rounding can set two terms a step further apart than the first is from that of column 0. */
    int64_t reach = min64(llabs(turn_column_term(turn, pixels - 1).y) + 1, (pixels - 1) * TURN_STEPS);
    plan.source_rows = (int)divide_up(reach, TURN_STEPS) + 2;
    return plan;
}

/* The column terms of one vector of the result. */
typedef struct {
    U16s least_x, least_y;   /* in each slot, the low bits of its piece's least term */
    U16s beyond_x, beyond_y; /* and by how much its own term exceeds that */
} VectorTerms;

INLINE VectorTerms vector_terms(const Turn *turn, const TurnPlan *plan, int64_t left) {
    int64_t x = left * turn->cosine;
    int64_t y = -left * turn->sine;
    uint16_t own_x[WORDS], own_y[WORDS], least_x[WORDS], least_y[WORDS];
    for (int word = 0; word < WORDS; word++) {
        TurnPlace own = turn_rounded(x + plan->own_x[word], y + plan->own_y[word]);
        TurnPlace least = turn_rounded(x + plan->least_x[word], y + plan->least_y[word]);
        own_x[word] = (uint16_t)own.x;
        own_y[word] = (uint16_t)own.y;
        least_x[word] = (uint16_t)least.x;
        least_y[word] = (uint16_t)least.y;
    }
    VectorTerms terms = {.least_x = (U16s)load(least_x), .least_y = (U16s)load(least_y)};
    terms.beyond_x = (U16s)load(own_x) - terms.least_x;
    terms.beyond_y = (U16s)load(own_y) - terms.least_y;
    return terms;
}

INLINE Native load_pieces(const uint8_t *data, const int64_t *offsets) {
    __m128i pieces[PIECES];
    UNROLLED for (int i = 0; i < PIECES; i++) pieces[i] = _mm_loadu_si128((const void *)(data + offsets[i]));
    __m256i first = _mm256_set_m128i(pieces[1], pieces[0]);
#if VECTOR_BYTES == 64
    return _mm512_inserti32x4(_mm512_inserti32x4(_mm512_castsi256_si512(first), pieces[2], 2), pieces[3], 3);
#else
    return first;
#endif
}

/* Takes `chosen` in the words where `rows` is `row`. */
INLINE U16s take_in_row(U16s rows, int row, Native chosen, U16s otherwise) {
#if VECTOR_BYTES == 64
    return (U16s)_mm512_mask_mov_epi16((Native)otherwise,
                                       _mm512_cmpeq_epi16_mask((Native)rows, _mm512_set1_epi16((int16_t)row)), chosen);
#else
    return (U16s)blend((U8s)(rows == (uint16_t)row), (U8s)chosen, (U8s)otherwise);
#endif
}

/* All that the blend of a vector needs. */
typedef struct {
    U16s top, bottom; /* in each slot, the pair of samples above its place and the pair below */
    U16s x, y;        /* the low bytes weigh them */
} SlotCorners;

/* Does turn_blend in each slot. */
INLINE U8s blend_slots(SlotCorners corners, int size) {
    U16s top = corners.top;
    U16s bottom = corners.bottom;
    U16s right = corners.x & (TURN_STEPS - 1);
    if (size == 2) {
        /* x86 multiplies signed numbers, so 2^15 is taken from each sample, and 2^31 is added to the sum. */
        U16s is_left = (U16s)((U32s){0} + 0xFFFF);
        Native weights = (Native)((right ^ is_left) + (is_left & (TURN_STEPS + 1)));
        U32s upper = (U32s)X86(madd_epi16)((Native)(top ^ 0x8000), weights);
        U32s lower = (U32s)X86(madd_epi16)((Native)(bottom ^ 0x8000), weights);
        U32s down = (U32s)corners.y & (TURN_STEPS - 1);
        return (U8s)(((upper << 8) + (lower - upper) * down + 0x80008000) >> 16);
    }
    Native second_less_first = X86(set1_epi16)(0x01FF);
    U16s upper = (top << 8) + (U16s)X86(maddubs_epi16)((Native)top, second_less_first) * right;
    U16s lower = (bottom << 8) + (U16s)X86(maddubs_epi16)((Native)bottom, second_less_first) * right;
    /* The high half of this product is (lower - upper) * down / 256, but too large by `down` if the difference wraps.
     */
    U16s down = corners.y << 8;
    U16s change = (U16s)X86(mulhi_epu16)((Native)(lower - upper), (Native)down) - ((U16s)(lower < upper) & down);
    return (U8s)((upper + 128 + change) >> 8);
}

/* Brings the samples of all slots together at the start of the vector. */
INLINE U8s join_slots(U8s slots, int channels, int size) {
    Native packed =
        size == 1 ? X86(packus_epi16)((Native)slots, (Native)slots) : X86(packus_epi32)((Native)slots, (Native)slots);
    U8s samples = order_packed(packed, 2);
    if (channels != 3) return samples;
    /* Only the first six of every eight bytes are pixels. */
    U8s place = byte_numbers() % 16;
    samples = (U8s)X86(shuffle_epi8)((Native)samples, (Native)(place + place / 6 * 2));
    return (U8s)permute((U32s)samples, lane_numbers() + lane_numbers() / 3);
}

/* Picks a vector's corners from the sources of its pieces, which start at `offsets` in the band. */
INLINE SlotCorners pick_corners(const TurnPlan *plan, const VectorTerms *terms, TurnPlace row, const Band *in,
                                const int64_t *offsets, int source_rows) {
    int64_t stride = (int64_t)in->stride;
    SlotCorners corners;
    corners.x = ((terms->least_x + (uint16_t)row.x) & (TURN_STEPS - 1)) + terms->beyond_x;
    corners.y = ((terms->least_y + (uint16_t)row.y) & (TURN_STEPS - 1)) + terms->beyond_y;
    Native picks = (Native)((corners.x >> TURN_STEP_BITS) * plan->next_pixel + plan->pattern);
    U16s rows = corners.y >> TURN_STEP_BITS;
    corners.top = (U16s)X86(shuffle_epi8)(load_pieces(in->data, offsets), picks);
    Native above = X86(shuffle_epi8)(load_pieces(in->data + stride, offsets), picks);
    corners.bottom = (U16s)above;
    for (int k = 2; k < source_rows; k++) {
        Native below = X86(shuffle_epi8)(load_pieces(in->data + k * stride, offsets), picks);
        corners.top = take_in_row(rows, k - 1, above, corners.top);
        corners.bottom = take_in_row(rows, k - 1, below, corners.bottom);
        above = below;
    }
    return corners;
}

INLINE bool are_opaque(const TurnPlan *plan, const SlotCorners *corners) {
    U16s missing = ((corners->top ^ plan->opaque) | (corners->bottom ^ plan->opaque)) & plan->alpha;
    return equal_lanes((U32s)missing, (U32s){0}) == (1 << LANES) - 1;
}

INLINE void store_slots(const TurnPlan *plan, U8s slots, uint8_t *out, int channels, int size) {
    U8s samples = join_slots(slots, channels, size);
    if (channels == 1 && size == 1 && plan->bilevel) samples = (U8s)(samples > TURN_BILEVEL_LEVEL);
#if VECTOR_BYTES == 64
    /* A copy of these 24 bytes would go by way of the stack. */
    if (channels == 3) {
        _mm256_mask_storeu_epi32(out, 0x3F, _mm512_castsi512_si256((Native)samples));
        return;
    }
#endif
    memcpy(out, &samples, (size_t)vector_pixels(channels, size) * channels * size);
}
