#include "codec/png/encode.h"

#include <stdlib.h>

#ifdef __SSE2__
#include <immintrin.h>
#endif

/* A bit for each of ENCODE_BLOCK bytes, the first lowest, that is set if it is 0. */
static inline uint64_t zero_mask(const uint8_t *bytes) {
    uint64_t mask = 0;
#if defined __AVX512BW__
    mask = _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes), (__m512i){0});
#elif defined __SSE2__
    for (int i = 0; i < ENCODE_BLOCK; i += 16)
        mask |= (uint64_t)_mm_movemask_epi8(_mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)(bytes + i)), (__m128i){0}))
                << i;
#else
    const uint64_t low_bits = 0x7F7F7F7F7F7F7F7F, gather_top_bits = 0x0002040810204081;
    for (int i = 0; i < ENCODE_BLOCK; i += 8) {
        uint64_t word = word_at(bytes + i);
        mask |= ~(((word & low_bits) + low_bits) | word | low_bits) * gather_top_bits >> 56 << i;
    }
#endif
    return mask;
}

static void pack(const uint8_t *samples, size_t count, uint8_t *to) {
    for (size_t i = 0; i < count; i += ENCODE_BLOCK) {
        uint64_t bits = ~zero_mask(samples + i);
        if (count - i < ENCODE_BLOCK) bits &= ~(UINT64_MAX << (count - i));
        memcpy(to + i / 8, &(uint64_t){htole64(bits)}, sizeof bits);
    }
    for (size_t i = 0, end = (size_t)round_up((int64_t)(count + 7) / 8, ENCODE_BLOCK); i < end;
         i++) { /* the first pixel belongs in the highest bit */
        uint8_t byte = (uint8_t)(to[i] << 4 | to[i] >> 4);
        byte = (uint8_t)((byte & 0x33) << 2 | (byte >> 2 & 0x33));
        to[i] = (uint8_t)((byte & 0x55) << 1 | (byte >> 1 & 0x55));
    }
}

static inline __attribute__((always_inline)) void filter_bytes(PngFilter filter, const uint8_t *restrict row,
                                                               const uint8_t *restrict above, size_t bytes, size_t step,
                                                               uint8_t *restrict to) {
    for (size_t i = 0; i < step; i++) to[i] = row[i] - png_predict(filter, 0, above[i], 0);
    size_t end = step + (size_t)round_up((int64_t)(bytes - step), ENCODE_BLOCK); /* leaves no scalar tail */
    for (size_t i = step; i < end; i++) to[i] = row[i] - png_predict(filter, row[i - step], above[i], above[i - step]);
}

static void filter_row(PngFilter filter, const uint8_t *row, const uint8_t *above, size_t bytes, int step,
                       uint8_t *to) {
    switch (filter) {
    case FILTER_SUB: filter_bytes(FILTER_SUB, row, row, bytes, (size_t)step, to); break;
    case FILTER_UP: filter_bytes(FILTER_UP, row, above, bytes, 0, to); break;
    case FILTER_AVERAGE: filter_bytes(FILTER_AVERAGE, row, above, bytes, (size_t)step, to); break;
    case FILTER_PAETH: filter_bytes(FILTER_PAETH, row, above, bytes, (size_t)step, to); break;
    default: memcpy(to, row, bytes);
    }
}

static uint64_t magnitude(const uint8_t *bytes, size_t count) {
    enum { PART = 1 << 16 };
    uint64_t total = 0;
    for (size_t start = 0; start < count; start += PART) {
        int sum = 0;
        for (size_t i = start, end = (size_t)min64((int64_t)count, (int64_t)start + PART); i < end; i++)
            sum += abs((uint8_t)(bytes[i] ^ 128) - 128);
        total += (uint64_t)sum;
    }
    return total;
}

static size_t zeros_end(const uint8_t *bytes, size_t count, size_t at) {
    uint64_t others = 0;
    while (at < count && !(others = ~zero_mask(bytes + at))) at += ENCODE_BLOCK;
    return others ? (size_t)min64((int64_t)at + __builtin_ctzll(others), (int64_t)count) : count;
}

static size_t find_runs(const uint8_t *bytes, size_t count, Run *runs) {
    size_t found = 0;
    for (size_t at = 0; at < count;) {
        uint64_t starts = zero_mask(bytes + at);
        for (int length = 1; length < SHORTEST_RUN; length *= 2) starts &= starts >> length;
        starts &= starts >> 1;
        if (!starts) {
            at += ENCODE_BLOCK - SHORTEST_RUN;
            continue;
        }
        size_t start = at + (size_t)__builtin_ctzll(starts) + 1;
        if (start + SHORTEST_RUN > count) break;
        at = zeros_end(bytes, count, start + SHORTEST_RUN);
        runs[found++] = (Run){(uint32_t)start, (uint32_t)at};
    }
    return found;
}

#ifdef __AVX512BW__

static inline __m512i look_up_words(const uint16_t table[256], __m512i indices) {
    __mmask32 odd = _mm512_test_epi16_mask(indices, _mm512_set1_epi16(64));
    __m512i quarters[4];
    for (int i = 0; i < 4; i++)
        quarters[i] = _mm512_permutex2var_epi16(_mm512_loadu_si512(table + 64 * i), indices,
                                                _mm512_loadu_si512(table + 64 * i + 32));
    return _mm512_mask_blend_epi16(_mm512_test_epi16_mask(indices, _mm512_set1_epi16(128)),
                                   _mm512_mask_blend_epi16(odd, quarters[0], quarters[1]),
                                   _mm512_mask_blend_epi16(odd, quarters[2], quarters[3]));
}

/* Joins marked codes in pairs, and those again. Adding the second less 1 at the first's mark replaces that mark. */
static inline __m512i join_fours(__m512i codes) {
    __m512i first = codes & _mm512_set1_epi32(UINT16_MAX);
    __m512i second = _mm512_sub_epi32(_mm512_srli_epi32(codes, 16), _mm512_set1_epi32(1));
    codes = _mm512_add_epi32(first, _mm512_sllv_epi32(second, _mm512_lzcnt_epi32(first) ^ _mm512_set1_epi32(31)));
    first = codes & UINT32_MAX;
    return first + _mm512_sllv_epi64(_mm512_srli_epi64(codes, 32) - 1, _mm512_lzcnt_epi64(first) ^ 63);
}

/* Vectors make words of four codes each, a batch at a time, and only appending those is serial. */
static void put_literals(BitWriter *writer, const LiteralCode *code, const uint8_t *bytes, size_t count) {
    enum { GROUP = 32, BATCH = 4 * GROUP };
    const __m512i nothing = _mm512_set1_epi16(1);
    BitWriter local = *writer;
    for (size_t done = 0; done < count; done += BATCH) {
        uint64_t bits[BATCH / 4], lengths[BATCH / 4];
        size_t batch = (size_t)min64(BATCH, (int64_t)(count - done));
        for (size_t i = 0; i < batch; i += GROUP) {
            __m512i codes = look_up_words(
                code->marked, _mm512_cvtepu8_epi16(_mm256_loadu_si256((const __m256i *)(bytes + done + i))));
            __m512i fours = join_fours(_mm512_mask_mov_epi16(nothing, _bzhi_u32(UINT32_MAX, batch - i), codes));
            __m512i length = _mm512_lzcnt_epi64(fours) ^ 63;
            _mm512_storeu_si512(bits + i / 4, fours ^ _mm512_sllv_epi64(_mm512_set1_epi64(1), length));
            _mm512_storeu_si512(lengths + i / 4, length);
        }
        for (size_t i = 0; i < batch; i += GROUP)
            for (size_t j = 0; j < GROUP / 4; j++) put_bits(&local, bits[i / 4 + j], lengths[i / 4 + j]);
    }
    *writer = local;
}

#else

static void put_literals(BitWriter *writer, const LiteralCode *code, const uint8_t *bytes, size_t count) {
    const uint16_t *codes = code->codes;
    const uint8_t *lengths = code->lengths;
    BitWriter local = *writer; /* stays in registers, as no store can alias it */
    for (; count >= 4; count -= 4, bytes += 4) {
        uint64_t bits = 0, length = 0;
        for (int i = 0; i < 4; i++) {
            bits |= (uint64_t)codes[bytes[i]] << length;
            length += lengths[bytes[i]];
        }
        put_bits(&local, bits, length);
    }
    for (size_t i = 0; i < count; i++) put_bits(&local, codes[bytes[i]], lengths[bytes[i]]);
    *writer = local;
}

#endif

const EncodeLoops PER_ISA(png_encode_loops) = {pack, filter_row, magnitude, find_runs, put_literals};
