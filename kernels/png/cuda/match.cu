/* Filters a strip of an image, and turns it into literals and matches with their counts. A match is a run, or repeats
 * the first place in the strip that has the same bytes; it is taken only where it is cheaper than its literals. */
#include "kernels/png/cuda/block.cuh"
#include "kernels/png/filter.h"

constexpr int THREADS = STRIP_SEGMENTS;
#ifndef X_SLOT_BITS
#define X_SLOT_BITS 11
#endif
#ifndef X_RUN
#define X_RUN 10
#endif
#ifndef X_FAR
#define X_FAR 26
#endif
#ifndef X_KEY
#define X_KEY 0xFFFFFFFF
#endif
#ifndef X_BILEVEL
#define X_BILEVEL FILTER_UP
#endif
constexpr int SLOT_BITS = X_SLOT_BITS;
constexpr uint32_t EMPTY_SLOT = ~0u;

/* Estimates, in quarters of a bit. */
constexpr uint32_t RUN_COST = 4 * X_RUN, REPEAT_COST = 4 * X_FAR, LEAST_COST = 4;

struct Shared {
    uint32_t words[STRIP_BYTES / 4 + 4]; /* the filtered bytes, and zeros for the loads that pass their end */
    uint32_t slots[1 << SLOT_BITS];      /* by the top of a hash: its first position, above 16 more bits of it */
    uint32_t counts[BLOCK_SYMBOLS];
    uint32_t warp_sums[THREADS / WARP];
    uint8_t costs[256]; /* of each literal */
};

/* Word `index` of a row of a bilevel image as PNG stores it. The product gathers a bit from each of four bytes. */
DEVICE uint32_t pack_bits(const PngImage &image, uint32_t y, uint32_t index) {
    const uint4 *pixels = (const uint4 *)band_row(&image.pixels, y) + 2 * index;
    uint32_t bits = 0, count = min((uint32_t)image.header.width - 32 * index, 32u);
    uint4 low = pixels[0], high = count > 16 ? pixels[1] : uint4{};
    uint32_t fours[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (uint32_t four : fours) bits = bits << 4 | (four & 0x01010101) * 0x80402010u >> 28;
    return __byte_perm(bits & ~0u << (32 - count), 0, 0x0123);
}

/* The word `step` bytes before word `index`, with zeros before the row. */
DEVICE uint32_t word_before(const uint32_t *row, int index, int step) {
    int high = index - (step - 1) / 4;
    return __funnelshift_r(high > 0 ? row[high - 1] : 0, high >= 0 ? row[high] : 0, -8 * step);
}

DEVICE PngFilter filter_for(const PngHeader &header) {
    return header.depth == 1 ? X_BILEVEL : FILTER_PAETH;
}

DEVICE uint32_t filter_word(const PngImage &image, int step, uint32_t y, uint32_t index) {
    uint32_t own, predicted = 0;
    if (image.header.depth == 1) {
        own = pack_bits(image, y, index);
        if (y && X_BILEVEL) predicted = pack_bits(image, y - 1, index);
    } else {
        const uint32_t *row = (const uint32_t *)band_row(&image.pixels, y), *above = row - image.pixels.stride / 4;
        uint32_t left = word_before(row, index, step), up = y ? above[index] : 0;
        uint32_t corner = y ? word_before(above, index, step) : 0;
        own = row[index];
#pragma unroll
        for (int i = 0; i < 4; i++)
            predicted |= (uint32_t)png_paeth(byte_of(left, i), byte_of(up, i), byte_of(corner, i)) << 8 * i;
    }
    /* Subtracts each byte, with the top bits kept out of it so that none borrows from the next. */
    constexpr uint32_t TOPS = 0x80808080;
    uint32_t filtered = ((own | TOPS) - (predicted & ~TOPS)) ^ ((own ^ ~predicted) & TOPS);
    return image.header.depth == 16 ? swap_samples(filtered) : filtered;
}

/* Makes `size` of the image's filtered bytes, from `start` on. */
DEVICE void filter_strip(const PngImage &image, uint32_t start, uint32_t size, uint8_t *bytes) {
    uint32_t row_size = (uint32_t)png_row_bytes(&image.header), pitch = row_size + 1, row_words = (row_size + 3) / 4;
    int step = png_filter_step(&image.header);
    for (uint32_t at = (pitch - start % pitch) % pitch + threadIdx.x * pitch; at < size; at += THREADS * pitch)
        bytes[at] = filter_for(image.header);
    uint32_t y = start / pitch, index = (max(start % pitch, 1u) - 1) / 4 + threadIdx.x;
    for (;; index += THREADS) {
        if (index >= row_words) y += index / row_words, index %= row_words;
        int at = (int)(y * pitch + 1 + 4 * index - start);
        if (at >= (int)size) break;
        uint32_t word = filter_word(image, step, y, index);
#pragma unroll
        for (int i = 0; i < 4; i++)
            if ((uint32_t)(at + i) < size && 4 * index + i < row_size) bytes[at + i] = (uint8_t)byte_of(word, i);
    }
}

/* Of the eight bytes at a position. */
DEVICE uint32_t hash(uint32_t low, uint32_t high) {
    return (low * 0x9E3779B1 + (high & X_KEY)) * 0x85EBCA6B + (low >> 15) * 0xC2B2AE35;
}

DEVICE uint32_t slot_of(uint32_t hashed) {
    return hashed >> (32 - SLOT_BITS);
}

DEVICE uint32_t slot_value(uint32_t position, uint32_t hashed) {
    return position << 16 | (hashed >> (16 - SLOT_BITS) & 0xFFFF);
}

/* Fills the slots, but not from inside runs, which would crowd them; counts a sample of the literals; and sums the
 * bytes for Adler-32. */
DEVICE AdlerSums survey(Shared &s, uint32_t start, uint32_t size) {
    AdlerSums sums = {};
    for (uint32_t at = 4 * threadIdx.x; at < size; at += 4 * THREADS) {
        const uint32_t *words = s.words + at / 4;
        uint32_t low = words[0], middle = words[1], high = words[2], sum = __dp4a(low, 0x01010101u, 0u);
        adler_add(&sums, start + at, sum);
        sums.weighted += __dp4a(low, 0x03020100u, 0u);
        if (low == middle && low == byte_of(low, 0) * 0x01010101) continue;
        atomicAdd(&s.counts[byte_of(low, at / 4 % 4)], 1);
#pragma unroll
        for (int i = 1; i <= 4; i++) {
            uint32_t first = i < 4 ? __funnelshift_r(low, middle, 8 * i) : middle;
            uint32_t hashed = hash(first, i < 4 ? __funnelshift_r(middle, high, 8 * i) : high);
            if (byte_of(first, 0) != byte_of(low, i - 1)) atomicMin(&s.slots[slot_of(hashed)], slot_value(at + i, hashed));
        }
    }
    return sums;
}

/* Four times the base-2 logarithm, nearly. */
DEVICE uint32_t quarter_bits(uint32_t value) {
    return 4 * top_bit(value) + (value << 2 >> top_bit(value) & 3);
}

/* Turns the sample's counts into costs, and clears them. */
DEVICE void estimate_costs(Shared &s) {
    uint32_t own = 0, total;
    for (int byte = threadIdx.x; byte < 256; byte += THREADS) own += s.counts[byte];
    block_exclusive_sum<THREADS>(own, s.warp_sums, &total);
    for (int byte = threadIdx.x; byte < 256; byte += THREADS) {
        s.costs[byte] = (uint8_t)max(quarter_bits(total + 16) - quarter_bits(s.counts[byte] + 1), LEAST_COST);
        s.counts[byte] = 0;
    }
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
    for (uint32_t i = 0; i < length && cost <= REPEAT_COST; i++) cost += s.costs[((const uint8_t *)s.words)[at + i]];
    return cost > REPEAT_COST;
}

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

DEVICE void parse_segment(Shared &s, uint32_t at, uint32_t end, Items &items) {
    const uint8_t *bytes = (const uint8_t *)s.words;
    uint32_t low = word_at(s.words, at), high = word_at(s.words, at + 4), last = at ? bytes[at - 1] : ~low & 255;
    while (at < end) {
        uint32_t byte = low & 255, hashed = hash(low, high), distance = 0;
        uint32_t apart = slot_value(at, hashed) - s.slots[slot_of(hashed)];
        if (byte == last)
            distance = low == byte * 0x01010101;
        else if (apart % 65536 == 0 && apart >> 16 <= min(at, (uint32_t)MAX_DISTANCE))
            distance = apart >> 16;
        uint32_t length = distance ? match_length(s, at, distance, end - at) : 0;
        if (length >= MIN_MATCH && (distance == 1 ? length * s.costs[byte] > RUN_COST : repeat_pays(s, at, length))) {
            atomicAdd(&s.counts[END_OF_BLOCK + 1 + length_symbol(length)], 1);
            atomicAdd(&s.counts[LITLEN_SYMBOLS + distance_symbol(distance)], 1);
            add_item(items, ITEM_LENGTH + length);
            add_item(items, ITEM_DISTANCE + distance);
            at += length;
            low = word_at(s.words, at), high = word_at(s.words, at + 4), last = bytes[at - 1];
        } else {
            atomicAdd(&s.counts[byte], 1);
            add_item(items, byte);
            low = __funnelshift_r(low, high, 8), high = __funnelshift_r(high, bytes[at + 8], 8), last = byte;
            at++;
        }
    }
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
    estimate_costs(s);
    __syncthreads();

    Items items = {&strip.quads[0][thread], 0, 0};
    parse_segment(s, min(thread * SEGMENT_BYTES, size), min((thread + 1) * SEGMENT_BYTES, size), items);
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
