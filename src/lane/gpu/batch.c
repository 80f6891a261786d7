#include "lane/gpu/batch.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

enum { BATCH_PAGES = 2048 }; /* more than fill the GPU; a smaller batch gets under way sooner */

/* The uploads lie together so that one transfer serves them, and so do the results. */
static void lay_out(const ItemList *items, Arena *arena) {
    size_t result_bytes = 0;
    for (BatchItem *item = items->first; item; item = item->next) {
        item->decoding.uploaded = arena_place(arena, item->decoding.upload_bytes);
        result_bytes += arena_band_cost(&item->chain.out, all_rows(&item->chain.out));
    }
    Arena results = arena_split_end(arena, result_bytes);
    for (BatchItem *item = items->first; item; item = item->next) {
        GpuDecoding *decoding = &item->decoding;
        const Shape *shape = &decoding->shape;
        decoding->pixels = item->decoder->launch ? arena_place_image(arena, shape)
                                                 : (Band){decoding->uploaded, device_stride(shape), all_rows(shape)};
        item->compute = (ComputeItem){
            .chain = &item->chain, .in = decoding->pixels, .result = arena_place_image(&results, &item->chain.out)};
    }
}

static Arena arena_for_encoding(Arena arena) {
    arena.used = 0;
    return arena;
}

static size_t encoder_cost(const BatchItem *item) {
    return item->encoder->cost ? item->encoder->cost(&item->encoding) : 0;
}

void batch_measure(BatchItem *item) {
    assert(!item->next);
    Arena arena = arena_for_measuring();
    size_t room = arena_room(&arena);
    lay_out(&(ItemList){item, item, 1}, &arena);
    Arena encoding = arena_for_encoding(arena);
    size_t decoder_cost = item->decoder->cost ? item->decoder->cost(&item->decoding) : 0;
    item->encoder_cost = encoder_cost(item);
    size_t until_encoding =
        room - arena_room(&arena) + (size_t)max64((int64_t)decoder_cost, (int64_t)compute_cost(&item->chain));
    size_t while_encoding = room - arena_room(&encoding) + item->encoder_cost;
    size_t of_metadata = metadata_bytes(&item->decoding.metadata) * HOST_WEIGHT;
    item->cost = arena_cost((size_t)max64((int64_t)until_encoding, (int64_t)while_encoding) + of_metadata);
}

GpuBatch batch_begin(const Arena *block, size_t host_bytes) {
    return (GpuBatch){.arena = {block->base, block->size, 0},
                      .cost_left = block->size,
                      .host_left = host_bytes,
                      .seconds_left = watchdog_launch_seconds()};
}

/* A codec's launch takes all of a batch's pages. Those of the chains are split instead, where they are planned. */
static double codec_seconds(const BatchItem *item) {
    return fmax(item->decoding.seconds.all_blocks, gpu_encoding_seconds(item->encoder, &item->encoding));
}

bool batch_has_room(const GpuBatch *batch, const BatchItem *item) {
    if (item->cost > batch->cost_left || batch->count >= BATCH_PAGES) return false;
    return !batch->count || (item->host_bytes <= batch->host_left && codec_seconds(item) <= batch->seconds_left);
}

ItemList batch_admit(GpuBatch *batch, ItemList *waiting) {
    ItemList admitted = {0};
    while (waiting->first && batch_has_room(batch, waiting->first)) {
        BatchItem *item = list_take_first(waiting);
        batch->cost_left -= item->cost;
        batch->host_left -= (size_t)min64((int64_t)item->host_bytes, (int64_t)batch->host_left);
        batch->seconds_left -= codec_seconds(item);
        batch->count++;
        list_append(&admitted, item);
    }
    lay_out(&admitted, &batch->arena);
    return admitted;
}

/* Each page is said to have taken an equal share of a launch. */
static double share_since(double before, const TimedStream *stream, size_t count) {
    return (step_times_total(&stream->times) - before) / (double)count;
}

static bool decode_with(const GpuDecoder *decoder, GpuBatch *batch, TimedStream *stream, Error *error) {
    GpuDecoding **table = allocate(batch->items.count * sizeof(GpuDecoding *), error);
    if (!table) return false;
    size_t count = 0;
    for (BatchItem *item = batch->items.first; item; item = item->next)
        if (!item->refused && item->decoder == decoder) table[count++] = &item->decoding;
    double before = step_times_total(&stream->times);
    bool ok = !count || decoder->launch(table, count, batch->arena, stream, error);
    free(table);
    for (BatchItem *item = batch->items.first; item; item = item->next) {
        if (item->refused || item->decoder != decoder) continue;
        item->refused = item->decoding.refused;
        item->timings.decode = share_since(before, stream, count);
        item->timings.decoded_on_gpu = true;
    }
    return ok;
}

static bool decode(GpuBatch *batch, TimedStream *stream, Error *error) {
    for (const GpuDecoder *const *decoder = gpu_decoders; *decoder; decoder++)
        if ((*decoder)->launch && !decode_with(*decoder, batch, stream, error)) return false;
    return true;
}

/* The encoder was chosen, and its memory counted, by a forecast of the shape. */
static bool hand_to_encoder(BatchItem *item) {
    GpuEncoding *encoding = &item->encoding;
    encoding->shape = item->chain.out;
    encoding->pixels = item->compute.result;
    encoding->encoded = encoding->pixels.data;
    encoding->encoded_bytes = device_band_bytes(&encoding->pixels);
    return item->encoder->accept(encoding) && encoder_cost(item) <= item->encoder_cost;
}

static bool compute(GpuBatch *batch, TimedStream *stream, Error *error) {
    ComputeItem **table = allocate(batch->items.count * sizeof(ComputeItem *), error);
    if (!table) return false;
    size_t count = 0;
    for (BatchItem *item = batch->items.first; item; item = item->next)
        if (!item->refused) table[count++] = &item->compute;
    double before = step_times_total(&stream->times);
    bool ok = !count || compute_run(table, count, batch->arena, stream, batch->analysis, error);
    free(table);
    for (BatchItem *item = batch->items.first; ok && item; item = item->next) {
        if (item->refused) continue;
        item->refused = item->compute.refused || !hand_to_encoder(item);
        item->timings.compute = share_since(before, stream, count);
        item->timings.computed_on_gpu = true;
    }
    return ok;
}

static bool encode_with(const GpuEncoder *encoder, GpuBatch *batch, Arena *arena, TimedStream *stream, Error *error) {
    GpuEncoding **table = allocate(batch->items.count * sizeof(GpuEncoding *), error);
    if (!table) return false;
    size_t count = 0;
    for (BatchItem *item = batch->items.first; item; item = item->next)
        if (!item->refused && item->encoder == encoder) table[count++] = &item->encoding;
    double before = step_times_total(&stream->times);
    bool ok = !count || encoder->launch(table, count, arena, stream, error);
    free(table);
    for (BatchItem *item = batch->items.first; item; item = item->next) {
        if (item->refused || item->encoder != encoder) continue;
        item->refused = item->encoding.refused;
        item->timings.encode = share_since(before, stream, count);
        item->timings.encoded_on_gpu = true;
    }
    return ok;
}

static bool encode(GpuBatch *batch, TimedStream *stream, Error *error) {
    Arena arena = arena_for_encoding(batch->arena);
    for (const GpuEncoder *const *encoder = gpu_encoders; *encoder; encoder++)
        if ((*encoder)->launch && !encode_with(*encoder, batch, &arena, stream, error)) return false;
    return true;
}

static const struct {
    const char *name;
    bool (*run)(GpuBatch *batch, TimedStream *stream, Error *error);
} PHASES[] = {{"decode on the GPU", decode}, {"compute on the GPU", compute}, {"encode on the GPU", encode}};

/* Puts each encoder's items together, as their results are, and the refused ones last. */
static void sort_for_download(ItemList *items) {
    ItemList sorted = {0};
    for (const GpuEncoder *const *encoder = gpu_encoders; *encoder; encoder++) {
        ItemList others = {0};
        while (items->first) {
            BatchItem *item = list_take_first(items);
            list_append(!item->refused && item->encoder == *encoder ? &sorted : &others, item);
        }
        *items = others;
    }
    list_move(&sorted, items);
    *items = sorted;
}

/* A failure may leave work queued that still uses the block. A fault that the wait meets replaces the lesser cause. */
static bool drain_after_failure(TimedStream *stream, Error *error) {
    cuda_ok(cudaStreamSynchronize(stream->cuda), error);
    return false;
}

bool batch_run(GpuBatch *batch, TimedStream *stream, Error *error) {
    assert(batch->count && batch->items.count == batch->count);
    bool ok = gpu_attach(error);
    for (size_t i = 0; ok && i < COUNT_OF(PHASES); i++) {
        trace_begin(PHASES[i].name);
        ok = PHASES[i].run(batch, stream, error) || drain_after_failure(stream, error);
        trace_end();
    }
    for (BatchItem *item = batch->items.first; !ok && item; item = item->next) item->refused = true;
    sort_for_download(&batch->items);
    return ok;
}

/* The stand-in's upload is zeros. A decoder refuses those at once, and the pixels stay black. */
static bool run_stand_in(const Arena *block, BatchItem *stand_in, TimedStream *stream, Error *error) {
    GpuBatch batch = batch_begin(block, 0);
    batch.items = batch_admit(&batch, &(ItemList){stand_in, stand_in, 1});
    assert(batch.items.count == 1);
    bool ok = cuda_ok(cudaMemsetAsync(batch.arena.base, 0, batch.arena.used, stream->cuda), error) &&
              decode(&batch, stream, error);
    stand_in->refused = false;
    ok = ok && compute(&batch, stream, error) && encode(&batch, stream, error);
    return ok || drain_after_failure(stream, error);
}

bool batch_warm_up(const Arena *block, const BatchItem *item, TimedStream *stream, Error *error) {
    /* The copy borrows all that the item owns but its chain, which running changes. */
    BatchItem stand_in = *item;
    stand_in.next = NULL;
    stand_in.chain = (Chain){0};
    bool ok = item_lower(&stand_in, error) && run_stand_in(block, &stand_in, stream, error);
    chain_free(&stand_in.chain);
    return ok;
}
