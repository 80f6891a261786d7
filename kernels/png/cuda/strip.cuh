/* Makes a strip of an image's filtered bytes: by Paeth, or by Up for packed bits, which have no slopes to follow. */
#pragma once

#include "kernels/cuda/layout.h"
#include "kernels/png/cuda/block.cuh"
#include "kernels/png/filter.h"

/* A thread filters this much of a row at a time. */
constexpr int GROUP_BYTES = 16, GROUP_WORDS = GROUP_BYTES / 4;
static_assert(GROUP_BYTES == ROW_ALIGNMENT, "a group never passes a row's padding");

/* The words of a group, after the two before it. */
struct Group {
    uint32_t words[2 + GROUP_WORDS];
};

/* Word `index` of a row of a bilevel image as PNG stores it. The product gathers a bit from each of four bytes. */
DEVICE uint32_t pack_bits(const uint8_t *row, uint32_t width, uint32_t index) {
    if (32 * index >= width) return 0;
    const uint4 *pixels = (const uint4 *)row + 2 * index;
    uint32_t bits = 0, count = min(width - 32 * index, 32u);
    uint4 low = __ldg(pixels), high = count > 16 ? __ldg(pixels + 1) : uint4{};
    uint32_t fours[] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (uint32_t four : fours) bits = bits << 4 | (four & 0x01010101) * 0x80402010u >> 28;
    return __byte_perm(bits & ~0u << (32 - count), 0, 0x0123);
}

DEVICE Group load_group(const uint8_t *row, uint32_t index) {
    const uint4 *group = (const uint4 *)row + index;
    uint2 before = index ? __ldg((const uint2 *)group - 1) : uint2{};
    uint4 own = __ldg(group);
    return {{before.x, before.y, own.x, own.y, own.z, own.w}};
}

/* The word that lies `step` bytes before the group's word `index`. */
DEVICE uint32_t word_before(const Group &group, int index, int step) {
    const uint32_t *words = group.words + index;
    return __funnelshift_r(step > 4 ? words[0] : words[1], step > 4 ? words[1] : words[2], -8 * step);
}

/* Of each byte. The top bits are kept out of it, so that none borrows from the next. */
DEVICE uint32_t subtract_bytes(uint32_t a, uint32_t b) {
    constexpr uint32_t TOPS = 0x80808080;
    return ((a | TOPS) - (b & ~TOPS)) ^ ((a ^ ~b) & TOPS);
}

DEVICE void filter_group(const PngImage &image, int step, uint32_t y, uint32_t index, uint32_t *filtered) {
    const uint8_t *row = band_row(&image.pixels, y), *above = row - image.pixels.stride;
    if (image.header.depth == 1) {
#pragma unroll
        for (uint32_t i = 0, width = (uint32_t)image.header.width; i < GROUP_WORDS; i++)
            filtered[i] = subtract_bytes(pack_bits(row, width, GROUP_WORDS * index + i),
                                         y ? pack_bits(above, width, GROUP_WORDS * index + i) : 0);
        return;
    }
    Group own = load_group(row, index), up = y ? load_group(above, index) : Group{};
#pragma unroll
    for (int i = 0; i < GROUP_WORDS; i++) {
        uint32_t left = word_before(own, i, step), corner = word_before(up, i, step), predicted = 0;
#pragma unroll
        for (int k = 0; k < 4; k++)
            predicted |= (uint32_t)png_paeth(byte_of(left, k), byte_of(up.words[2 + i], k), byte_of(corner, k))
                         << 8 * k;
        filtered[i] = subtract_bytes(own.words[2 + i], predicted);
        if (image.header.depth == 16) filtered[i] = swap_samples(filtered[i]);
    }
}

/* Makes `size` of the filtered bytes, from `start` on. A block of STRIP_SEGMENTS threads calls it. */
DEVICE void filter_strip(const PngImage &image, uint32_t start, uint32_t size, uint8_t *bytes) {
    uint32_t row_size = (uint32_t)png_row_bytes(&image.header), pitch = row_size + 1;
    uint32_t groups = (row_size + GROUP_BYTES - 1) / GROUP_BYTES;
    int step = png_filter_step(&image.header);
    for (uint32_t at = (pitch - start % pitch) % pitch + threadIdx.x * pitch; at < size; at += STRIP_SEGMENTS * pitch)
        bytes[at] = image.header.depth == 1 ? FILTER_UP : FILTER_PAETH;
    uint32_t y = start / pitch, index = (max(start % pitch, 1u) - 1) / GROUP_BYTES + threadIdx.x;
    for (;; index += STRIP_SEGMENTS) {
        if (index >= groups) y += index / groups, index %= groups;
        int at = (int)(y * pitch + 1 + GROUP_BYTES * index - start);
        if (at >= (int)size) break;
        uint32_t filtered[GROUP_WORDS], wanted = min(row_size - GROUP_BYTES * index, size - at);
        filter_group(image, step, y, index, filtered);
        uint32_t mask = ~(~0u << min(wanted, (uint32_t)GROUP_BYTES)) & ~0u << max(-at, 0);
#pragma unroll
        for (int i = 0; i < GROUP_BYTES; i++)
            if (mask >> i & 1) bytes[at + i] = (uint8_t)byte_of(filtered[i / 4], i % 4);
    }
}
