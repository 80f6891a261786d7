/* Gets the samples of a tile's blocks from the pixels. A tile is TILE_WIDTH pixels of a row of MCUs.
 *
 * The edges are libjpeg's. Across, it repeats the last pixel before it subsamples. Down, it repeats the last row only
 * to complete a pair, and then repeats each component's last row. */
#pragma once

#include "kernels/deflate/cuda/threads.cuh"
#include "kernels/jpeg/colour.h"
#include "kernels/jpeg/cuda/encode.h"

/* A thread takes a run of 8 pixels at a time, so a warp takes a row of the tile. */
constexpr int RUN = JPEG_BLOCK_SIDE;
constexpr int TILE_WIDTH = WARP * RUN;
constexpr int CHANNELS = 3; /* of a picture in colour */

/* The pixels of a row of MCUs. */
struct Interval {
    const uint8_t *pixels;
    size_t stride;
    uint32_t width, height;
};

/* A tile's planes of Y, Cb and Cr, in runs. The rows below the image are not filled. */
template <JpegForm FORM> struct Planes {
    static constexpr int SHRINK = FORM == JPEG_FORM_420 ? 2 : 1;
    uint2 luma[JPEG_BLOCK_SIDE * SHRINK][WARP];
    uint2 chroma[2][JPEG_BLOCK_SIDE][WARP / SHRINK];
};

template <> struct Planes<JPEG_FORM_GRAY> {};

/* The bytes of the run of RGB pixels at x, which is a multiple of RUN and may be past the right edge. */
DEVICE void load_run(const Interval &interval, uint32_t x, uint32_t y, uint2 *bytes) {
    const uint8_t *row = interval.pixels + y * interval.stride;
    if (x + RUN <= interval.width) {
        UNROLL
        for (int i = 0; i < CHANNELS; i++) bytes[i] = __ldg((const uint2 *)(row + x * CHANNELS) + i);
        return;
    }
    uint32_t words[2 * CHANNELS] = {};
    UNROLL
    for (int i = 0; i < RUN * CHANNELS; i++) {
        uint32_t byte = __ldg(row + min(x + i / CHANNELS, interval.width - 1) * CHANNELS + i % CHANNELS);
        words[i / 4] |= byte << i % 4 * 8;
    }
    UNROLL
    for (int i = 0; i < CHANNELS; i++) bytes[i] = {words[2 * i], words[2 * i + 1]};
}

DEVICE uint32_t byte_of_run(const uint2 *bytes, int index) {
    return __byte_perm(index % 8 < 4 ? bytes[index / 8].x : bytes[index / 8].y, 0, 0x4440 + index % 4);
}

DEVICE uint32_t pack_four(const uint32_t *samples) {
    return samples[0] + (samples[1] << 8) + (samples[2] << 16) + (samples[3] << 24);
}

DEVICE uint2 pack_run(const uint32_t *samples) {
    return {pack_four(samples), pack_four(samples + 4)};
}

struct ConvertedRun {
    uint32_t luma[RUN], chroma[2][RUN];
};

DEVICE ConvertedRun convert_run(const Interval &interval, uint32_t x, uint32_t y) {
    uint2 bytes[CHANNELS];
    load_run(interval, x, y, bytes);
    ConvertedRun run;
    UNROLL
    for (int i = 0; i < RUN; i++) {
        uint32_t red = byte_of_run(bytes, 3 * i);
        uint32_t green = byte_of_run(bytes, 3 * i + 1);
        uint32_t blue = byte_of_run(bytes, 3 * i + 2);
        run.luma[i] = jpeg_component_of(red, green, blue, 0);
        run.chroma[0][i] = jpeg_component_of(red, green, blue, 1);
        run.chroma[1][i] = jpeg_component_of(red, green, blue, 2);
    }
    return run;
}

/* Each of these makes what row y of the chroma planes covers, for this lane's run, which is at x in the image. */
DEVICE void convert_rows(const Interval &interval, uint32_t x, uint32_t y, Planes<JPEG_FORM_444> &planes) {
    int lane = threadIdx.x % WARP;
    ConvertedRun run = convert_run(interval, x, y);
    planes.luma[y][lane] = pack_run(run.luma);
    UNROLL
    for (int plane = 0; plane < 2; plane++) planes.chroma[plane][y][lane] = pack_run(run.chroma[plane]);
}

DEVICE void convert_rows(const Interval &interval, uint32_t x, uint32_t y, Planes<JPEG_FORM_420> &planes) {
    int lane = threadIdx.x % WARP;
    ConvertedRun upper = convert_run(interval, x, 2 * y);
    ConvertedRun lower = convert_run(interval, x, min(2 * y + 1, interval.height - 1));
    planes.luma[2 * y][lane] = pack_run(upper.luma);
    planes.luma[2 * y + 1][lane] = pack_run(lower.luma);
    UNROLL
    for (int plane = 0; plane < 2; plane++) {
        const uint32_t *above = upper.chroma[plane];
        const uint32_t *below = lower.chroma[plane];
        uint32_t means[RUN / 2];
        /* Halves are rounded down and up in turn. */
        UNROLL
        for (int i = 0; i < RUN / 2; i++)
            means[i] = (above[2 * i] + above[2 * i + 1] + below[2 * i] + below[2 * i + 1] + 1 + i % 2) / 4;
        ((uint32_t *)planes.chroma[plane][y])[lane] = pack_four(means);
    }
}

template <JpegForm FORM> DEVICE uint32_t chroma_rows(const Interval &interval) {
    return (interval.height + Planes<FORM>::SHRINK - 1) / Planes<FORM>::SHRINK;
}

/* Fills the planes of the tile that starts at `left`. The whole block of threads calls it. */
template <JpegForm FORM> DEVICE void convert_tile(const Interval &interval, uint32_t left, Planes<FORM> &planes) {
    uint32_t x = left + threadIdx.x % WARP * RUN;
    if (x - x % jpeg_mcu_side(FORM) >= interval.width) return;
    for (uint32_t y = threadIdx.x / WARP; y < chroma_rows<FORM>(interval); y += blockDim.x / WARP)
        convert_rows(interval, x, y, planes);
}

/* One block of a tile. */
struct BlockPlace {
    uint32_t component;
    uint32_t column, row; /* among the tile's blocks of its component */
    /* A block of luma that lies wholly outside the image has only a DC coefficient, which repeats the one before. Its
     * column and row are those of the block that this comes from. */
    bool is_dummy;
};

/* Of the block that has this index among the tile's, in the order of the scan. */
template <JpegForm FORM> DEVICE BlockPlace block_place(const Interval &interval, uint32_t left, uint32_t index) {
    uint32_t mcu = index / jpeg_mcu_blocks(FORM);
    uint32_t within = index % jpeg_mcu_blocks(FORM);
    if (FORM != JPEG_FORM_420) return {within, mcu, 0, false};
    if (within >= 4) return {within - 3, mcu, 0, false};
    uint32_t source = within;
    if (interval.height <= JPEG_BLOCK_SIDE) source = min(source, 1u);
    if (left + (2 * mcu + 1) * JPEG_BLOCK_SIDE >= interval.width) source -= source % 2;
    return {0, 2 * mcu + source % 2, source / 2, source != within};
}

template <JpegForm FORM>
DEVICE void load_colour_block(const Interval &interval, const Planes<FORM> &planes, BlockPlace place, uint2 *rows) {
    bool is_luma = place.component == 0;
    const uint2 *plane = is_luma ? planes.luma[0] : planes.chroma[place.component - 1][0];
    uint32_t stride = is_luma ? WARP : WARP / Planes<FORM>::SHRINK;
    uint32_t last = (is_luma ? interval.height : chroma_rows<FORM>(interval)) - 1;
    UNROLL
    for (int y = 0; y < JPEG_BLOCK_SIDE; y++)
        rows[y] = plane[min(place.row * JPEG_BLOCK_SIDE + y, last) * stride + place.column];
}

/* Gray needs no planes, since a row of a block is a run of the image. A run that starts in the image ends within its
 * row's padding, so it is loaded whole, and the last pixel then replaces those after it. */
DEVICE void load_gray_block(const Interval &interval, uint32_t x, uint2 *rows) {
    uint32_t last = min(interval.width - 1 - x, RUN - 1u);
    uint32_t kept = lowest_bits(4 * last);
    uint32_t picks = (0x76543210 & kept) | (0x11111111 * last & ~kept);
    UNROLL
    for (uint32_t y = 0; y < JPEG_BLOCK_SIDE; y++) {
        uint2 run = __ldg((const uint2 *)(interval.pixels + min(y, interval.height - 1) * interval.stride + x));
        rows[y] = {__byte_perm(run.x, run.y, picks), __byte_perm(run.x, run.y, picks >> 16)};
    }
}
