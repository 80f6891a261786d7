/* Turns a strip of filtered bytes into literals and matches, and counts them. A match is a run, or repeats the first
 * place in the strip that has the same bytes; it is taken only where it is cheaper than its literals. Photographs gain
 * little from either, so a strip that looks like one is parsed a word at a time, for runs alone. */
#include "kernels/png/cuda/strip.cuh"

constexpr int THREADS = STRIP_SEGMENTS;
constexpr int SLOT_BITS = 11;
constexpr uint32_t EMPTY_SLOT = ~0u;

/* Estimates, in quarters of a bit. */
constexpr uint32_t RUN_COST = 4 * 10, REPEAT_COST = 4 * 26, LEAST_COST = 4;

struct Shared {
    uint32_t words[STRIP_BYTES / 4 + 4]; /* the filtered bytes, and zeros for the loads that pass their end */
    uint32_t slots[1 << SLOT_BITS];      /* by the top of a hash: its first position, above 16 more bits of it */
    uint32_t counts[BLOCK_SYMBOLS];
    uint32_t warp_sums[THREADS / WARP];
    uint8_t costs[256]; /* of each literal */
};

DEVICE uint32_t byte_at(const Shared &s, uint32_t at) {
    return ((const uint8_t *)s.words)[at];
}

DEVICE uint32_t four_of(uint32_t byte) {
    return byte * 0x01010101;
}

/* Where the eight bytes at a position belong among the slots, and what they would put there. */
struct Key {
    uint32_t slot, value;
};

DEVICE Key key_of(uint32_t position, uint32_t low, uint32_t high) {
    uint32_t hash = (low * 0x9E3779B1 + high) * 0x85EBCA6B + (low >> 15) * 0xC2B2AE35;
    return {hash >> (32 - SLOT_BITS), position << 16 | (hash >> (16 - SLOT_BITS) & 0xFFFF)};
}

DEVICE Key key_at(const Shared &s, uint32_t at) {
    return key_of(at, word_at(s.words, at), word_at(s.words, at + 4));
}

DEVICE void remember(Shared &s, Key key) {
    atomicMin(&s.slots[key.slot], key.value);
}

/* The distance back to what are very likely the same eight bytes, or 0. */
DEVICE uint32_t recall(const Shared &s, Key key) {
    uint32_t apart = key.value - s.slots[key.slot];
    return apart % 65536 == 0 && apart >> 16 <= min(key.value >> 16, (uint32_t)MAX_DISTANCE) ? apart >> 16 : 0;
}

/* Sums the bytes for Adler-32. Of each word outside a run it counts one byte, and remembers its start. */
DEVICE AdlerSums survey(Shared &s, uint32_t start, uint32_t size) {
    AdlerSums sums = {};
#pragma unroll 4
    for (uint32_t at = 4 * threadIdx.x; at < size; at += 4 * THREADS) {
        uint32_t low = s.words[at / 4], high = s.words[at / 4 + 1];
        adler_add(&sums, start + at, __dp4a(low, 0x01010101u, 0u));
        sums.weighted += __dp4a(low, 0x03020100u, 0u);
        if (low == high && low == four_of(low & 255)) continue;
        atomicAdd(&s.counts[byte_of(low, at / 4 % 4)], 1);
        remember(s, key_of(at, low, high));
    }
    return sums;
}

/* Four times the base-2 logarithm, nearly. */
DEVICE uint32_t quarter_bits(uint32_t value) {
    return 4 * top_bit(value) + (value << 2 >> top_bit(value) & 3);
}

/* Turns the sample's counts into costs, clears them, and returns their total. */
DEVICE uint32_t estimate_costs(Shared &s) {
    uint32_t own = 0, total;
    for (int byte = threadIdx.x; byte < 256; byte += THREADS) own += s.counts[byte];
    block_exclusive_sum<THREADS>(own, s.warp_sums, &total);
    for (int byte = threadIdx.x; byte < 256; byte += THREADS) {
        s.costs[byte] = (uint8_t)max(quarter_bits(total + 16) - quarter_bits(s.counts[byte] + 1), LEAST_COST);
        s.counts[byte] = 0;
    }
    return total;
}

DEVICE uint32_t match_length(const Shared &s, uint32_t at, uint32_t distance, uint32_t most) {
    for (uint32_t length = 0; length < most; length += 4) {
        uint32_t different = word_at(s.words, at + length) ^ word_at(s.words, at + length - distance);
        if (different) return min(length + (__ffs(different) - 1) / 8, most);
    }
    return most;
}

DEVICE bool repeat_pays(const Shared &s, uint32_t at, uint32_t length) {
    uint32_t cost = 0;
    for (uint32_t i = 0; i < length && cost <= REPEAT_COST; i++) cost += s.costs[byte_at(s, at + i)];
    return cost > REPEAT_COST;
}

/* Each thread tries four positions in a row, since a repeat's source was remembered at only one of them. A repeat
 * counts if it is long enough not to be chance. */
DEVICE bool repeats_are_common(const Shared &s, uint32_t size) {
    constexpr uint32_t LONG_ENOUGH = 24, COMMON = THREADS / 8;
    bool found = false;
    for (uint32_t first = size / THREADS * threadIdx.x, at = first; at < first + 4 && at + LONG_ENOUGH <= size; at++) {
        uint32_t distance = recall(s, key_at(s, at));
        found |= distance && match_length(s, at, distance, LONG_ENOUGH) == LONG_ENOUGH &&
                 match_length(s, at, 1, LONG_ENOUGH / 2) < LONG_ENOUGH / 2;
    }
    return __syncthreads_count(found) >= (int)COMMON;
}

/* Remembers the positions at which a byte changes: those inside runs would crowd the slots. The whole block calls it.
 */
DEVICE void remember_changes(Shared &s, uint32_t size) {
    for (uint32_t i = threadIdx.x; i < COUNT_OF(s.slots); i += THREADS) s.slots[i] = EMPTY_SLOT;
    __syncthreads();
    for (uint32_t at = 1 + threadIdx.x; at < size; at += THREADS)
        if (byte_at(s, at) != byte_at(s, at - 1)) remember(s, key_at(s, at));
    __syncthreads();
}

/* A segment's items on their way out. */
struct Items {
    uint64_t *next; /* where the quad goes once it is full */
    uint64_t quad;
    uint32_t count;
};

DEVICE void add_item(Items &items, uint32_t item) {
    items.quad = items.quad >> 16 | (uint64_t)item << 48;
    if (++items.count % QUAD_ITEMS) return;
    *items.next = items.quad;
    items.next += STRIP_SEGMENTS;
}

/* Only where a quad has just ended. */
DEVICE void add_quad(Items &items, uint32_t low, uint32_t high) {
    *items.next = (uint64_t)high << 32 | low;
    items.next += STRIP_SEGMENTS, items.count += QUAD_ITEMS;
}

DEVICE void add_literal(Shared &s, Items &items, uint32_t byte) {
    atomicAdd(&s.counts[byte], 1);
    add_item(items, byte);
}

DEVICE void add_four_literals(Shared &s, Items &items, uint32_t word) {
#pragma unroll
    for (int i = 0; i < 4; i++) atomicAdd(&s.counts[byte_of(word, i)], 1);
    add_quad(items, __byte_perm(word, 0, 0x4140), __byte_perm(word, 0, 0x4342));
}

/* Returns the match's two items. */
DEVICE uint32_t count_match(Shared &s, uint32_t length, uint32_t distance) {
    atomicAdd(&s.counts[END_OF_BLOCK + 1 + length_symbol(length)], 1);
    atomicAdd(&s.counts[LITLEN_SYMBOLS + distance_symbol(distance)], 1);
    return (ITEM_DISTANCE + distance) << 16 | (ITEM_LENGTH + length);
}

/* The byte before a position; at the strip's start, one that makes no run. */
DEVICE uint32_t byte_before(const Shared &s, uint32_t at) {
    return at ? byte_at(s, at - 1) : byte_at(s, 0) ^ 1;
}

DEVICE void parse_bytes(Shared &s, uint32_t at, uint32_t end, Items &items) {
    while (at < end) {
        uint32_t word = word_at(s.words, at), byte = word & 255;
        uint32_t distance = byte == byte_before(s, at) ? word == four_of(byte) : recall(s, key_at(s, at));
        uint32_t length = distance ? match_length(s, at, distance, end - at) : 0;
        if (length >= MIN_MATCH && (distance == 1 ? length * s.costs[byte] > RUN_COST : repeat_pays(s, at, length))) {
            uint32_t match = count_match(s, length, distance);
            add_item(items, match & 0xFFFF);
            add_item(items, match >> 16);
            at += length;
        } else {
            add_literal(s, items, byte);
            at++;
        }
    }
}

/* A quad stands for four bytes or more, so the segment has room for them. A run is taken if its first words pay. */
DEVICE void parse_words(Shared &s, uint32_t at, uint32_t end, Items &items) {
    constexpr uint32_t PADDING = ITEM_PADDING * 0x10001;
    uint32_t same = four_of(byte_before(s, at)), run = 0;
    for (; at + 4 <= end; at += 4) {
        uint32_t word = word_at(s.words, at);
        if (word == same &&
            (run || 4 * s.costs[word & 255] > RUN_COST ||
             (at + 12 <= end && word_at(s.words, at + 4) == same && word_at(s.words, at + 8) == same))) {
            run += 4;
            continue;
        }
        if (run) add_quad(items, count_match(s, run, 1), PADDING);
        add_four_literals(s, items, word);
        same = four_of(word >> 24), run = 0;
    }
    if (run) {
        uint32_t more = match_length(s, at, 1, end - at);
        add_quad(items, count_match(s, run + more, 1), PADDING);
        at += more;
    }
    for (; at < end; at++) add_literal(s, items, byte_at(s, at));
}

DEVICE uint32_t image_of_strip(const PngEncodings &all, uint32_t strip) {
    uint32_t low = 0, high = all.image_count;
    while (high - low > 1) {
        uint32_t middle = (low + high) / 2;
        (all.images[middle].first_strip <= strip ? low : high) = middle;
    }
    return low;
}

static __global__ __launch_bounds__(THREADS) void match_kernel(PngEncodings all) {
    Shared &s = *dynamic_shared<Shared>();
    PngStrip &strip = all.strips[blockIdx.x];
    uint32_t thread = threadIdx.x, index = image_of_strip(all, blockIdx.x);
    const PngImage image = all.images[index].image;
    uint32_t start = (blockIdx.x - all.images[index].first_strip) * STRIP_BYTES;
    uint32_t size = min((uint32_t)png_inflated_bytes(&image.header) - start, (uint32_t)STRIP_BYTES);

    for (uint32_t i = thread; i < COUNT_OF(s.slots); i += THREADS) s.slots[i] = EMPTY_SLOT;
    for (uint32_t i = thread; i < BLOCK_SYMBOLS; i += THREADS) s.counts[i] = i == END_OF_BLOCK;
    if (thread < 16) ((uint8_t *)s.words)[size + thread] = 0;
    filter_strip(image, start, size, (uint8_t *)s.words);
    __syncthreads();
    adler_gather(&all.images[index].sums, survey(s, start, size));
    __syncthreads();
    bool mostly_runs = estimate_costs(s) < size / 4 / 3; /* under a third of the words were counted */
    bool closely = repeats_are_common(s, size) || mostly_runs || image.header.depth == 1;
    if (closely) remember_changes(s, size);

    Items items = {&strip.quads[0][thread], 0, 0};
    uint32_t at = min(thread * SEGMENT_BYTES, size), end = min(at + SEGMENT_BYTES, size);
    if (closely)
        parse_bytes(s, at, end, items);
    else
        parse_words(s, at, end, items);
    if (thread == THREADS - 1) add_item(items, END_OF_BLOCK);
    while (items.count % QUAD_ITEMS) add_item(items, ITEM_PADDING);
    strip.quad_counts[thread] = (uint8_t)(items.count / QUAD_ITEMS);
    __syncthreads();
    for (uint32_t i = thread; i < BLOCK_SYMBOLS; i += THREADS) strip.counts[i] = s.counts[i];
    if (!thread) strip.image = index;
}

cudaError_t png_launch_match(const PngEncodings *all, cudaStream_t stream) {
    return launch(match_kernel, all->strip_count, THREADS, sizeof(Shared), stream, *all);
}
