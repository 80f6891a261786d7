/* How kernels find their part of an image, and move its pixels in and out of registers.
 *
 * Arrays are indexed only by numbers that unrolling makes constant, which keeps them in registers. Rows, and bytes
 * along a row, are counted in 32 bits (see MAX_SIDE); only their product needs 64. */
#pragma once

#include "kernels/cuda/device.cuh"
#include "kernels/cuda/pass.h"

/* A pixel's form as a type, so that a kernel is compiled for each. */
template <class T, int C> struct Layout {
    using Sample = T;
    static constexpr int CHANNELS = C;
    static constexpr int COLOURS = C < 3 ? 1 : 3;
    static constexpr int BYTES = C * sizeof(T);
    static constexpr bool ALPHA = C % 2 == 0;
};

/* In a run of whole pixels, the alpha that belongs to sample `index`, or `index` itself if there is no alpha. */
template <class L> DEVICE int alpha_index(int index) {
    return L::ALPHA ? index / L::CHANNELS * L::CHANNELS + L::COLOURS : index;
}

/* Bytes of a row, as they lie in memory. */
template <int BYTES> struct Words {
    static constexpr int COUNT = BYTES / 4;
    static constexpr int UNIT = BYTES % 16 == 0 ? 16 : BYTES % 8 == 0 ? 8 : 4; /* what they are aligned to */
    uint32_t at[COUNT];

    template <class T> METHOD uint32_t sample(int index) const {
        if constexpr (sizeof(T) == 1) return __byte_perm(at[index / 4], 0, 0x4440 + index % 4);
        return index % 2 ? at[index / 2] >> 16 : at[index / 2] & 0xFFFF;
    }

    /* The four bytes from any offset, with garbage for those that lie outside. */
    METHOD uint32_t from_byte(int offset) const {
        if (offset < 0) return at[0] << -offset * 8;
        if (offset % 4 == 0) return at[offset / 4];
        return __funnelshift_r(at[offset / 4], at[min(offset / 4 + 1, COUNT - 1)], offset % 4 * 8);
    }
};

/* Packs the sample that starts at byte FROM of each value. */
template <class T, int FROM = 0, int N> DEVICE Words<N * sizeof(T)> pack(const uint32_t (&values)[N]) {
    Words<N * sizeof(T)> words;
    UNROLL
    for (int w = 0; w < words.COUNT; w++) {
        const uint32_t *v = &values[w * 4 / sizeof(T)];
        if constexpr (sizeof(T) == 1)
            words.at[w] = __byte_perm(__byte_perm(v[0], v[1], 0x40 + 0x11 * FROM),
                                      __byte_perm(v[2], v[3], 0x40 + 0x11 * FROM), 0x5410);
        else
            words.at[w] = __byte_perm(v[0], v[1], 0x5410 + 0x1111 * FROM);
    }
    return words;
}

/* Overwrites the alpha of whole pixels with that of others. */
template <class L, int BYTES> DEVICE void copy_alpha(Words<BYTES> &to, const Words<BYTES> &from) {
    UNROLL
    for (int w = 0; w < to.COUNT; w++) {
        uint32_t alpha = L::BYTES == 2 ? 0xFF00FF00 : sizeof(typename L::Sample) == 1 ? 0xFF000000 : 0xFFFF0000;
        if (L::BYTES < 8 || w % 2) to.at[w] = (to.at[w] & ~alpha) | (from.at[w] & alpha);
    }
}

DEVICE int clamp(int value, int low, int high) {
    return min(max(value, low), high);
}

/* Shifts a history by one, so that the last place is free. */
template <class T, int N> DEVICE T &advance(T (&history)[N]) {
    UNROLL
    for (int i = 1; i < N; i++) history[i - 1] = history[i];
    return history[N - 1];
}

/* How far ahead of its loads a thread that walks down a strip prefetches. Half as far is too late, and twice is no
 * better. */
constexpr int ROWS_AHEAD = 4;

/* The output rows from `top` to `bottom` - 1, which one thread makes. */
struct Strip {
    int top, bottom;

    METHOD bool empty() const {
        return top >= bottom;
    }
};

DEVICE int thread_column() {
    return blockIdx.x * blockDim.x + threadIdx.x;
}

DEVICE int strip_index(const KernelPass &pass) {
    return (pass.first_block_y + blockIdx.y) * blockDim.y + threadIdx.y;
}

/* The strip is empty if the grid was made for a taller image. */
DEVICE Strip strip_at(const KernelPass &pass, int index) {
    int top = (int)pass.task.out.rows.top + index * pass.strip;
    return {top, min(top + pass.strip, (int)pass.task.out.rows.bottom)};
}

DEVICE Strip thread_strip(const KernelPass &pass) {
    return strip_at(pass, strip_index(pass));
}

/* The same in a block one thread high. The compiler then knows that a warp keeps together, and can hold what its lanes
 * share in uniform registers. */
DEVICE Strip block_strip(const KernelPass &pass) {
    return strip_at(pass, pass.first_block_y + blockIdx.y);
}

/* A band, seen from one thread's place along its rows. */
struct Cursor {
    uint8_t *data;
    uint32_t stride;
    int top;  /* the image's row at which the band starts */
    int last; /* the band's last row, counted from `top` */
    int room; /* the bytes from here to the row's end */

    METHOD Cursor(const Band &band, const Shape &shape, int byte)
        : data(opaque(band.data + byte)), stride((uint32_t)band.stride), top((int)band.rows.top),
          last((int)row_count(band.rows) - 1), room((int)row_bytes(&shape) - byte) {}

    METHOD uint8_t *row(int y) const {
        return data + (uint64_t)(uint32_t)(y - top) * stride;
    }
};

/* A band holds every row that a stage needs, so clamping to the band replicates the image's edge. */
struct Source : Cursor {
    using Cursor::Cursor;

    METHOD const uint8_t *row(int y) const {
        return data + (uint64_t)(uint32_t)max(min(y - top, last), 0) * stride;
    }

    /* The same band, seen from further along its rows. */
    METHOD Source moved(int bytes) const {
        Source source = *this;
        source.data = opaque(data + bytes);
        source.room -= bytes;
        return source;
    }

    /* Keeps reading ahead from fetching rows after `y`. */
    METHOD void stop_at(int y) {
        last = min(last, y - top);
    }

    /* The first bytes must be inside the row. What lies beyond its padding comes back as garbage. */
    template <int BYTES> METHOD Words<BYTES> load(int y) const {
        return load_at<BYTES>(row(y), room);
    }

    template <int BYTES> DEVICE Words<BYTES> load_at(const uint8_t *from, int room = BYTES) {
        constexpr int UNIT = Words<BYTES>::UNIT;
        Words<BYTES> words = {};
        UNROLL
        for (int offset = 0; offset < BYTES; offset += UNIT) {
            uint32_t *to = &words.at[offset / 4];
            if (offset && offset >= room) continue;
            if constexpr (UNIT == 16) {
                uint4 unit = __ldg((const uint4 *)(from + offset));
                to[0] = unit.x;
                to[1] = unit.y;
                to[2] = unit.z;
                to[3] = unit.w;
            } else if constexpr (UNIT == 8) {
                uint2 unit = __ldg((const uint2 *)(from + offset));
                to[0] = unit.x;
                to[1] = unit.y;
            } else {
                to[0] = __ldg((const uint32_t *)(from + offset));
            }
        }
        return words;
    }
};

/* threshold_sample() for four bytes: one is above the level when adding the headroom over that carries. */
DEVICE uint32_t threshold_bytes(uint32_t word, uint32_t headroom) {
    uint32_t low = (word & 0x7F7F7F7F) + (headroom & 0x7F7F7F7F);
    uint32_t carries = (word & headroom) | (low & (word | headroom));
    return (carries >> 7 & 0x01010101) * 255;
}

/* 255 - level, in each byte. */
PORTABLE uint32_t headroom_over(uint32_t level) {
    return (level < 255 ? 255 - level : 0) * 0x01010101;
}

/* A pass's output. Whatever is stored goes through its finish. */
struct Target : Cursor {
    Finish finish;

    METHOD Target(const KernelPass &pass, int byte)
        : Cursor(pass.task.out, pass.task.stage.out, byte), finish(pass.finish) {}

    /* Garbage in the padding can borrow only from later bytes, which are padding too. */
    METHOD uint32_t finished(uint32_t word) const {
        return ((finish.threshold ? threshold_bytes(word, finish.headroom) : word) ^ finish.flip) - finish.gap;
    }

    template <int BYTES> METHOD void store(int y, Words<BYTES> words) const {
        if (finish.threshold | finish.flip) {
            UNROLL
            for (uint32_t &word : words.at) word = finished(word);
        }
        store_at(row(y), words, room);
    }

    template <int BYTES> DEVICE void store_at(uint8_t *to, const Words<BYTES> &words, int room = BYTES) {
        constexpr int UNIT = Words<BYTES>::UNIT;
        UNROLL
        for (int offset = 0; offset < BYTES; offset += UNIT) {
            const uint32_t *from = &words.at[offset / 4];
            if (offset && offset >= room) continue;
            if constexpr (UNIT == 16)
                *(uint4 *)(to + offset) = make_uint4(from[0], from[1], from[2], from[3]);
            else if constexpr (UNIT == 8)
                *(uint2 *)(to + offset) = make_uint2(from[0], from[1]);
            else
                *(uint32_t *)(to + offset) = from[0];
        }
    }

    template <class T> METHOD void store_sample(int y, int index, uint32_t value) const {
        ((T *)row(y))[index] = (T)finished(value);
    }

    /* Stores pixel x of each of a strip's rows, which may be fewer than ROWS. */
    template <class L, int ROWS>
    METHOD void store_pixels_down(Strip rows, int x, uint32_t (&samples)[ROWS][L::CHANNELS]) const {
        using T = typename L::Sample;
        if (finish.threshold | finish.flip) {
            UNROLL
            for (int i = 0; i < ROWS * L::CHANNELS; i++) {
                uint32_t &sample = samples[i / L::CHANNELS][i % L::CHANNELS];
                sample = finished(sample);
            }
        }
        uint8_t *pixel = row(rows.top) + (uint32_t)x * L::BYTES;
        UNROLL
        for (int i = 0; i < ROWS; i++, pixel += stride) {
            UNROLL
            for (int c = 0; c < L::CHANNELS; c++)
                if (rows.top + i < rows.bottom) ((T *)pixel)[c] = (T)samples[i][c];
        }
    }
};
