/* Inflates one zlib stream in each block of threads.
 *
 * A deflate block is read in rounds, in which each thread has a stretch of bits. Only the first knows where a token
 * starts; the others guess, since a Huffman decoder that starts anywhere soon falls into step. A thread whose guess was
 * not where its neighbour ended scans again, until all agree. Their output then goes through a window of cells, where
 * all matches are resolved at once. */
#include "kernels/png/cuda/block.cuh"
#include "kernels/png/inflate.h"

/* Only the threads whose output falls in the window write cells, so stretches are short; but a guess needs some
 * hundreds of bits to fall into step, so shorter ones would only be scanned more often. An odd number of words spreads
 * them over the banks. */
constexpr int THREADS = 512;
constexpr uint32_t STRETCH_BITS = 7 * 32, WINDOW = 16384;
constexpr uint32_t ROUND_WORDS = (THREADS * STRETCH_BITS + MAX_TOKEN_BITS) / 32 + 2;
constexpr uint32_t HEADER_WORDS = (31 + MAX_HEADER_BITS) / 32 + 2;

/* That the registers must allow on one multiprocessor. */
#if __CUDA_ARCH__ == 750
constexpr int RESIDENT_BLOCKS = 1;
#else
constexpr int RESIDENT_BLOCKS = 3;
#endif

/* A step is one scan of the stretches, and a photograph needs one for every 2 KB. A stream is given up at twenty times
 * that: one of tiny blocks, or whose codes are so alike in length that guesses hardly ever fall into step. */
constexpr int FREE_STEPS = 8192, BYTES_PER_STEP = 96, HEADER_STEPS = 8;

/* A cell stands for a byte of output: CELL_BYTE plus its value, the distance back to an equal byte, or 0 for the same
 * distance as the cell before. */
constexpr uint32_t CELL_BYTE = 0xFF00;
constexpr uint32_t NO_EXIT = ~0u;

struct Shared {
    union {
        __align__(16) uint16_t cells[WINDOW];
        uint32_t exits[THREADS];
    };
    uint32_t words[ROUND_WORDS]; /* the stream, from the word that holds the position */
    uint32_t warp_sums[THREADS / WARP];
    Tables tables;
    BlockHeader header;
    AdlerSums sums;
    uint32_t first_stop; /* the first thread whose stretch was cut short */
    uint32_t end;        /* of the header or the round, in `words` */
    Stop stop;
};

/* All threads hold the same values, but for `sums`, and so take the same branches around barriers. */
struct Inflater {
    Shared *shared;
    const uint32_t *stream;
    uint32_t at, bits; /* the position, and where the blocks must end */
    uint8_t *out;
    uint32_t made, size;
    int steps_left;
    AdlerSums sums;
};

DEVICE void load_words(Inflater &z, uint32_t count) {
    __syncthreads();
#pragma unroll 8
    for (uint32_t i = threadIdx.x; i < count; i += THREADS) {
        uint32_t word = z.at / 32 + i;
        z.shared->words[i] = word * 32 < z.bits ? z.stream[word] : 0;
    }
    __syncthreads();
}

/* Moves to shared->end. */
DEVICE bool advance(Inflater &z) {
    z.at = z.at / 32 * 32 + z.shared->end;
    return z.at <= z.bits;
}

DEVICE void put_byte(Inflater &z, uint32_t position, uint32_t byte) {
    z.out[position] = (uint8_t)byte;
    adler_add(&z.sums, position, byte);
}

DEVICE bool read_header(Inflater &z) {
    load_words(z, HEADER_WORDS);
    bool sound = true;
    if (!threadIdx.x) {
        Bits bits = {z.shared->words, z.at % 32};
        sound = header_read(&bits, &z.shared->header);
        z.shared->end = bits.at;
    }
    return __syncthreads_and(sound) && advance(z) && (z.steps_left -= HEADER_STEPS) >= 0;
}

DEVICE bool copy_stored(Inflater &z) {
    uint32_t count = z.shared->header.stored_bytes;
    if (count > (z.bits - z.at) / 8 || count > z.size - z.made) return false;
    const uint8_t *bytes = (const uint8_t *)z.stream + z.at / 8;
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < count; i += THREADS) put_byte(z, z.made + i, __ldg(bytes + i));
    z.at += 8 * count, z.made += count;
    return true;
}

/* A warp for each alphabet, and in it a lane for each length. */
DEVICE bool build_tables(Shared &s) {
    Alphabet alphabet = threadIdx.x < WARP ? LITLENS : DISTANCES;
    int length = threadIdx.x % WARP + 1;
    bool mine = threadIdx.x < 2 * WARP && length <= MAX_CODE_BITS;
    if (mine) table_count(&s.tables, &s.header, alphabet, length);
    __syncthreads();
    if (__syncthreads_or(mine && length == 1 && !table_arrange(&s.tables, alphabet))) return false;
    if (mine) table_sort(&s.tables, &s.header, alphabet, length);
    __syncthreads();
    for (uint32_t i = threadIdx.x; i < table_entries(&s.tables, LITLENS); i += THREADS)
        table_fill(&s.tables, LITLENS, i);
    for (uint32_t i = threadIdx.x; i < table_entries(&s.tables, DISTANCES); i += THREADS)
        table_fill(&s.tables, DISTANCES, i);
    return true;
}

/* Finds where this thread's first token starts, and what its stretch holds; nothing if the block ends before it. Each
 * pass settles at least one more thread. */
DEVICE bool find_stretch(Inflater &z, const Decoder &decoder, uint32_t *start, Stretch *stretch) {
    Shared &s = *z.shared;
    uint32_t thread = threadIdx.x, end = (thread + 1) * STRETCH_BITS;
    *start = thread ? end - STRETCH_BITS : z.at % 32;
    *stretch = {*start, 0, STOP_FAULT};
    bool stale = z.at / 32 * 32 + *start < z.bits;
    do {
        if (--z.steps_left < 0) return false;
        if (stale) *stretch = stretch_scan(s.words, *start, end, &decoder);
        s.exits[thread] = stretch->stop ? NO_EXIT : stretch->exit;
        if (!thread) s.first_stop = THREADS - 1;
        __syncthreads();
        if (stretch->stop) atomicMin(&s.first_stop, thread);
        uint32_t entry = thread ? s.exits[thread - 1] : NO_EXIT;
        stale = entry != NO_EXIT && entry != *start;
        if (stale) *start = entry;
        __syncthreads();
    } while (__syncthreads_or(stale && thread <= s.first_stop));
    if (thread == s.first_stop) s.end = stretch->exit, s.stop = stretch->stop;
    if (thread > s.first_stop) stretch->bytes = 0;
    return true;
}

/* A thread's way through its stretch, which may reach over many windows. */
struct Writing {
    Bits bits;
    uint32_t at, end;    /* in the round's output */
    uint32_t left, cell; /* of the present token */
};

/* A match gets a cell at its start and wherever a warp's 32 cells start. */
DEVICE void write_cells(Writing &w, const Decoder &decoder, uint16_t *cells, uint32_t window_start) {
    for (uint32_t end = min(w.end, window_start + WINDOW); w.at < end;) {
        if (!w.left) {
            uint32_t values[2], count = literals_read(&w.bits, &decoder, ~0u, end - w.at, values);
            if (count > 0) cells[w.at - window_start] = (uint16_t)(CELL_BYTE + values[0]);
            if (count > 1) cells[w.at - window_start + 1] = (uint16_t)(CELL_BYTE + values[1]);
            w.at += count;
            if (w.at == end) break;
            Token token = token_read(&w.bits, &decoder);
            w.left = token.length;
            w.cell = token.length == 1 ? CELL_BYTE + token.value : token.value;
        }
        cells[w.at - window_start] = (uint16_t)w.cell;
        uint32_t step = min(w.left, WARP - w.at % WARP);
        w.at += step, w.left -= step;
    }
}

/* Gives each cell of a match its distance, or its byte if that lies before the window. */
DEVICE bool spread_matches(Inflater &z, uint32_t count) {
    constexpr int AT_ONCE = 8; /* so that the loads overlap */
    static_assert(WINDOW % (AT_ONCE * THREADS) == 0, "the last cells lie in the window");
    uint16_t *cells = z.shared->cells;
    uint32_t up_to_lane = ALL_LANES >> (WARP - 1 - threadIdx.x % WARP);
    bool sound = true;
    for (uint32_t first = 0; first < count; first += AT_ONCE * THREADS) {
        uint32_t found[AT_ONCE], bytes[AT_ONCE];
#pragma unroll
        for (uint32_t k = 0, i = first + threadIdx.x; k < AT_ONCE; k++, i += THREADS) {
            uint32_t own = cells[i], heads = __ballot_sync(ALL_LANES, own) & up_to_lane;
            uint32_t cell = __shfl_sync(ALL_LANES, own, top_bit(heads | 1));
            bool before = i < count && cell < CELL_BYTE && cell > i, inside = cell <= z.made + i;
            sound &= inside || !before;
            found[k] = before ? CELL_BYTE : cell;
            bytes[k] = before && inside ? z.out[z.made + i - cell] : 0;
        }
#pragma unroll
        for (uint32_t k = 0; k < AT_ONCE; k++)
            cells[first + threadIdx.x + k * THREADS] = (uint16_t)(found[k] + bytes[k]);
    }
    return __syncthreads_and(sound);
}

/* Follows each cell back to a byte. Threads store every step and read each other's without waiting: any value that a
 * cell has held is true, and a newer one only saves steps. Each step leads further back, inside the window. */
DEVICE void resolve_cells(Inflater &z, uint32_t count) {
    volatile uint16_t *cells = z.shared->cells;
    for (uint32_t first = 0; first < count; first += THREADS) {
        uint32_t i = first + threadIdx.x, cell = i < count ? cells[i] : CELL_BYTE;
        while (cell < CELL_BYTE) {
            uint32_t source = cells[i - cell];
            cell = source < CELL_BYTE ? cell + source : source;
            cells[i] = (uint16_t)cell;
        }
        __syncwarp();
        if (i < count) put_byte(z, z.made + i, cell - CELL_BYTE);
    }
    z.made += count;
}

DEVICE bool write_round(Inflater &z, const Decoder &decoder, uint32_t start, uint32_t bytes) {
    Shared &s = *z.shared;
    uint32_t total, first = block_exclusive_sum<THREADS>(bytes, s.warp_sums, &total);
    if (s.stop == STOP_FAULT || total > z.size - z.made) return false;
    Writing writing = {{s.words, start}, first, first + bytes, 0, 0};
    for (uint32_t done = 0; done < total; done += WINDOW) {
        for (uint32_t i = threadIdx.x; i < WINDOW / 8; i += THREADS) ((uint4 *)s.cells)[i] = {};
        __syncthreads();
        write_cells(writing, decoder, s.cells, done);
        __syncthreads();
        uint32_t count = min(total - done, WINDOW);
        if (!spread_matches(z, count)) return false;
        resolve_cells(z, count);
        __syncthreads();
    }
    return true;
}

DEVICE bool read_coded(Inflater &z) {
    if (!build_tables(*z.shared)) return false;
    Decoder decoder = decoder_open(&z.shared->tables);
    do {
        uint32_t start;
        Stretch stretch;
        load_words(z, ROUND_WORDS);
        if (!find_stretch(z, decoder, &start, &stretch) || !write_round(z, decoder, start, stretch.bytes) ||
            !advance(z))
            return false;
    } while (z.shared->stop != STOP_END);
    return true;
}

/* The stream must fill the image exactly, and end with its checksum. */
DEVICE bool inflate(Inflater &z) {
    if (!threadIdx.x) z.shared->sums = {};
    do {
        if (!read_header(z) || !(z.shared->header.type == BLOCK_STORED ? copy_stored(z) : read_coded(z))) return false;
    } while (!z.shared->header.last);
    adler_gather(&z.shared->sums, z.sums);
    __syncthreads();
    return z.made == z.size && z.bits - z.at < 8 &&
           adler_value(&z.shared->sums, z.size) == png_get32((const uint8_t *)z.stream + z.bits / 8);
}

static __global__ __launch_bounds__(THREADS, RESIDENT_BLOCKS) void inflate_kernel(PngDecoding *images) {
    const PngDecoding image = images[blockIdx.x];
    if (__syncthreads_or(image.verdict)) return;
    Inflater z = {};
    z.shared = dynamic_shared<Shared>();
    z.stream = image.stream, z.at = 8 * ZLIB_HEADER_BYTES, z.bits = 8 * (image.stream_bytes - ZLIB_TRAILER_BYTES);
    z.out = image.filtered, z.size = (uint32_t)png_inflated_bytes(&image.image.header);
    z.steps_left = FREE_STEPS + (int)(image.stream_bytes / BYTES_PER_STEP);
    bool sound = image.stream_bytes > ZLIB_HEADER_BYTES + ZLIB_TRAILER_BYTES &&
                 zlib_header_sound(byte_of(z.stream[0], 0), byte_of(z.stream[0], 1)) && inflate(z);
    if (!sound && !threadIdx.x) images[blockIdx.x].verdict = z.steps_left < 0 ? VERDICT_TOO_SLOW : VERDICT_FAULTY;
}

cudaError_t png_launch_inflate(PngDecoding *images, uint32_t count, cudaStream_t stream) {
    return launch(inflate_kernel, count, THREADS, sizeof(Shared), stream, images);
}
