/* Gives each strip its Huffman codes and its place in its image's zlib stream, and writes its bits there. */
#include "kernels/png/cuda/block.cuh"

constexpr int THREADS = STRIP_SEGMENTS;

/* A thread for each strip. */
static __global__ void plan_kernel(PngEncodings all) {
    uint32_t index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index >= all.strip_count) return;
    PngStrip &strip = all.strips[index];
    bool last = index + 1 == all.strip_count || all.strips[index + 1].image != strip.image;
    huffman_plan_block(strip.counts, last, &strip.code);
}

/* A warp for each image. It also writes what lies around the blocks. */
static __global__ void lay_out_kernel(PngEncodings all) {
    PngEncoding &image = all.images[blockIdx.x];
    PngStrip *strips = all.strips + image.first_strip;
    uint32_t count = png_strip_count(&image.image.header);
    uint64_t used = 8 * ZLIB_HEADER_BYTES;
    for (uint32_t first = 0; first < count; first += WARP) {
        uint32_t i = first + threadIdx.x, bits = i < count ? strips[i].code.bits : 0;
        uint64_t end = used + warp_inclusive_sum(bits, threadIdx.x);
        if (i < count) strips[i].first_bit = (uint32_t)(end - bits);
        used = __shfl_sync(ALL_LANES, end, WARP - 1);
    }
    uint64_t bytes = (used + 7) / 8 + ZLIB_TRAILER_BYTES;
    if (threadIdx.x || bytes > png_stream_room(&image.image.header)) return;
    image.stream_bytes = (uint32_t)bytes;
    image.stream[0] = ZLIB_FAST_HEADER;
    png_set32((uint8_t *)image.stream + bytes - ZLIB_TRAILER_BYTES,
              adler_value(&image.sums, (uint32_t)png_inflated_bytes(&image.image.header)));
}

struct Field {
    uint32_t value, bits;
};

DEVICE Field symbol_field(const BlockCode &code, int symbol, uint32_t extra, int extra_bits) {
    return {code.codes[symbol] | extra << code.lengths[symbol], (uint32_t)(code.lengths[symbol] + extra_bits)};
}

/* For any item but a distance. */
DEVICE Field litlen_field(const BlockCode &code, int item) {
    if (item == ITEM_PADDING) return {0, 0};
    if (item <= END_OF_BLOCK) return symbol_field(code, item, 0, 0);
    int length = item - ITEM_LENGTH, symbol = length_symbol(length);
    return symbol_field(code, END_OF_BLOCK + 1 + symbol, length - length_base(symbol), length_extra_bits(symbol));
}

/* Fields with their size in the low five bits. A distance's lacks its extra bits, which would not fit. */
struct Fields {
    uint32_t litlens[ITEM_PADDING + 1], distances[DISTANCE_SYMBOLS];
};

DEVICE uint32_t squeeze(Field field) {
    return field.value << 5 | field.bits;
}

DEVICE Field item_field(const Fields &fields, uint32_t item) {
    if (item <= ITEM_PADDING) return {fields.litlens[item] >> 5, fields.litlens[item] & 31};
    uint32_t distance = item - ITEM_DISTANCE, symbol = distance_symbol(distance), code = fields.distances[symbol];
    uint32_t extra_bits = distance_extra_bits(symbol), extra = (distance - 1) & ~(~0u << extra_bits);
    return {code >> 5 | extra << (code & 31), (code & 31) + extra_bits};
}

/* Calls use(field) for each item of this thread's segment. */
template <class Use> DEVICE void each_field(const PngStrip &strip, const Fields &fields, Use use) {
    int count = strip.quad_counts[threadIdx.x];
    uint64_t next = count ? strip.quads[0][threadIdx.x] : 0;
    for (int k = 1; k <= count; k++) {
        uint64_t quad = next;
        if (k < count) next = strip.quads[k][threadIdx.x];
#pragma unroll
        for (int i = 0; i < QUAD_ITEMS; i++) use(item_field(fields, (uint16_t)(quad >> 16 * i)));
    }
}

/* Neighbours share the words at a segment's ends, so bits are merged into a stream of zeros. */
struct BitWriter {
    uint32_t *word;
    uint32_t held, held_bits;
};

DEVICE BitWriter writer_at(uint32_t *stream, uint32_t bit) {
    return {stream + bit / 32, 0, bit % 32};
}

DEVICE void put_field(BitWriter &writer, Field field) {
    writer.held |= field.value << writer.held_bits;
    uint32_t over = __funnelshift_l(field.value, 0, writer.held_bits);
    writer.held_bits += field.bits;
    if (writer.held_bits < 32) return;
    atomicOr(writer.word++, writer.held);
    writer.held = over, writer.held_bits -= 32;
}

DEVICE void flush(const BitWriter &writer) {
    if (writer.held) atomicOr(writer.word, writer.held);
}

static __global__ __launch_bounds__(THREADS) void pack_kernel(PngEncodings all) {
    __shared__ Fields fields;
    __shared__ uint32_t warp_sums[THREADS / WARP];
    const PngStrip &strip = all.strips[blockIdx.x];
    const PngEncoding &image = all.images[strip.image];
    if (!image.stream_bytes) return;
    int thread = threadIdx.x;
    for (int i = thread; i <= ITEM_PADDING; i += THREADS) fields.litlens[i] = squeeze(litlen_field(strip.code, i));
    if (thread < DISTANCE_SYMBOLS)
        fields.distances[thread] = squeeze(symbol_field(strip.code, LITLEN_SYMBOLS + thread, 0, 0));
    if (thread < BLOCK_HEADER_WORDS && strip.code.header[thread]) {
        BitWriter writer = writer_at(image.stream, strip.first_bit + 32 * thread);
        put_field(writer, {strip.code.header[thread], 32});
        flush(writer);
    }
    __syncthreads();

    uint32_t bits = 0, total;
    each_field(strip, fields, [&](Field field) { bits += field.bits; });
    uint32_t before = block_exclusive_sum<THREADS>(bits, warp_sums, &total);
    BitWriter writer = writer_at(image.stream, strip.first_bit + strip.code.header_bits + before);
    each_field(strip, fields, [&](Field field) { put_field(writer, field); });
    flush(writer);
}

cudaError_t png_launch_pack(const PngEncodings *all, cudaStream_t stream) {
    cudaError_t status = launch(plan_kernel, (unsigned)divide_up(all->strip_count, WARP), WARP, 0, stream, *all);
    if (!status) status = launch(lay_out_kernel, all->image_count, WARP, 0, stream, *all);
    return status ? status : launch(pack_kernel, all->strip_count, THREADS, 0, stream, *all);
}
