/* The lane's side of the driver in ops/barriers.h. In each turn, every image that waits at a barrier runs up to it and
 * stays there in device memory, and one download fetches all that was measured, but for large summaries. */
#include "lane/gpu/compute.h"

#include <stdlib.h>

#include "backend/gpu/chains.h"
#include "ops/barriers.h"

/* A summary of this size is worth a download of its own, by the thread that analyses it. */
enum { LARGE_SUMMARY_BYTES = 64 << 10 };

typedef struct {
    DrivenImage driven;
    const AnalysisThreads *analysis; /* or NULL */
    ComputeItem *item;
    int done;                             /* of the chain's stages */
    Band band;                            /* their result */
    size_t result_room, measurement_room; /* by the forecast */
    Patches patches;
    Stage pick_patches;
} LaneImage;

typedef struct {
    Arena scratch;
    TimedStream *stream;
    Work *works;           /* has room for one for each image */
    DrivenImage **fitting; /* likewise */
    Buffer measured;       /* the host's copy of a turn's measurements */
} LaneDevice;

/* The stages from `start` to `end`, with no places yet. */
static Work work_between(const Chain *chain, int start, int end) {
    Shape shape = end < chain->count ? chain->stages[end].in : chain->out;
    return (Work){.stages = chain->stages + start, .count = end - start, .shape = shape, .out.rows = all_rows(&shape)};
}

/* The work that picks the patches out of an image. It refers to `stage`. */
static bool patch_work(Chain *chain, const Shape *image, const Patches *patches, Stage *stage, Work *work,
                       Error *error) {
    int64_t width = patches->shape.width;
    int64_t height = patches->shape.height;
    *stage = (Stage){.kind = STAGE_RESAMPLE, .in = *image, .out = patches->shape};
    int32_t *places = chain_pick_pixels(chain, stage, error);
    if (!places) return false;
    for (int64_t x = 0; x < width; x++) places[x] = (int32_t)patch_source(&patches->across, x);
    for (int64_t y = 0; y < height; y++) places[width + y] = (int32_t)patch_source(&patches->down, y);
    *work = (Work){.stages = stage, .count = 1, .shape = patches->shape, .out = patches->pixels};
    return true;
}

/* The stages of a barrier's summary, with no places yet. */
static Work summary_work(const Barrier *barrier) {
    Shape shape = barrier_summary_shape(barrier);
    return (Work){.stages = barrier->summary_stages,
                  .count = barrier->summary_count,
                  .shape = shape,
                  .out.rows = all_rows(&shape)};
}

static size_t counts_bytes(const Barrier *barrier) {
    return arena_cost(histogram_length(&barrier->shape) * sizeof(uint64_t));
}

/* What a barrier's measurement takes on the device, and again on the host. */
static size_t measured_bytes(const Barrier *barrier) {
    if (barrier->summary_count) {
        Shape summary = barrier_summary_shape(barrier);
        return arena_band_cost(&summary, all_rows(&summary));
    }
    if (!barrier->analysis.wants_patches) return counts_bytes(barrier);
    Patches patches = patches_of(&barrier->shape);
    return counts_bytes(barrier) + arena_band_cost(&patches.shape, patches.pixels.rows);
}

static bool has_large_summary(const Barrier *barrier) {
    return barrier->summary_count && measured_bytes(barrier) >= LARGE_SUMMARY_BYTES;
}

/* Picking patches passes through a float for each sample of their rows, and needs a few KB of tables. */
static size_t patch_scratch_bytes(const Barrier *barrier) {
    enum { TABLE_BYTES = 8 << 10 };
    if (!barrier->analysis.wants_patches) return 0;
    int64_t rows = patches_of(&barrier->shape).shape.height;
    return (size_t)(rows * round_up(barrier->shape.width, 4)) * sizeof(float) + TABLE_BYTES;
}

/* A stand-in for places that are yet to be taken: chains_cost looks only at whether a pointer is NULL. */
static size_t work_cost(Work work, bool has_out, bool has_counts) {
    uint64_t somewhere;
    work.out.data = has_out ? (uint8_t *)&somewhere : NULL;
    work.counts = has_counts ? &somewhere : NULL;
    return chains_cost(&work);
}

/* Images in one batch may be at different points, so what a turn takes and gives back is counted at its largest. */
size_t compute_cost(const Chain *chain) {
    size_t lasting = 0;
    int64_t passing = 0;
    int done = 0;
    for (int i = 0; i < chain->barrier_count; i++) {
        const Barrier *barrier = &chain->barriers[i];
        Work work = work_between(chain, done, barrier->stage);
        if (work.count) lasting += arena_band_cost(&work.shape, work.out.rows);
        lasting += barrier->analysis.table_bytes * HOST_WEIGHT;
        size_t scratch = work_cost(work, work.count > 0, !barrier->summary_count) + patch_scratch_bytes(barrier);
        if (barrier->summary_count) scratch += work_cost(summary_work(barrier), true, false);
        scratch += measured_bytes(barrier) * (has_large_summary(barrier) ? 1 : HOST_WEIGHT);
        passing = max64(passing, (int64_t)scratch);
        done = barrier->stage;
    }
    return lasting + (size_t)max64(passing, (int64_t)work_cost(work_between(chain, done, chain->count), true, false));
}

/* Plans an image's way to its next barrier, where its result gets a lasting place. */
static bool advance_to_barrier(LaneDevice *device, LaneImage *image, Work *work, Error *error) {
    const Barrier *barrier = chain_next_barrier(image->driven.chain);
    *work = work_between(image->driven.chain, image->done, barrier->stage);
    work->in = image->band;
    work->visible_only = barrier->analysis.visible_only;
    if (!work->count) return true;
    if (!arena_band(&device->scratch, &work->shape, work->out.rows, &work->out, error)) return false;
    image->band = work->out;
    image->done = barrier->stage;
    return true;
}

/* Gives an image's histogram and patches, or its summary, their places, `offset` bytes into the turn's measurements. */
static void place_measurement(LaneImage *image, const Barrier *barrier, uint8_t *measurements, size_t offset) {
    Measurement *measurement = &image->driven.measurement;
    *measurement = (Measurement){.shape = barrier->shape};
    if (barrier->summary_count) {
        Shape shape = barrier_summary_shape(barrier);
        measurement->summary_shape = shape;
        measurement->summary = (Band){measurements + offset, device_stride(&shape), all_rows(&shape)};
        return;
    }
    measurement->counts = (uint64_t *)(measurements + offset);
    if (!barrier->analysis.wants_patches) return;
    image->patches = patches_of(&barrier->shape);
    image->patches.pixels.data = measurements + offset + counts_bytes(barrier);
    image->patches.pixels.stride = device_stride(&image->patches.shape);
    measurement->patches = &image->patches;
    measurement->patch_sets = 1;
}

static bool fetch_summary(const DrivenImage *image, const Band *host, Error *error) {
    const AnalysisThreads *analysis = ((const LaneImage *)image)->analysis;
    const Measurement *measurement = &image->measurement;
    return analysis->download(analysis->context, &measurement->summary_shape, host, &measurement->summary, error);
}

/* Places the measurements that come in the turn's one download. */
static void place_measurements(DrivenImage *const *images, size_t count, uint8_t *measurements) {
    size_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        if (images[i]->fetch_summary) continue;
        const Barrier *barrier = chain_next_barrier(images[i]->chain);
        place_measurement((LaneImage *)images[i], barrier, measurements, offset);
        offset += measured_bytes(barrier);
    }
}

static bool place_large_summaries(DrivenImage *const *images, size_t count, Arena *scratch, Error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!images[i]->fetch_summary) continue;
        const Barrier *barrier = chain_next_barrier(images[i]->chain);
        uint8_t *place = arena_take(scratch, measured_bytes(barrier), error);
        if (!place) return false;
        place_measurement((LaneImage *)images[i], barrier, place, 0);
    }
    return true;
}

static bool queue_patches_and_summaries(LaneDevice *device, DrivenImage *const *images, size_t count, Arena scratch,
                                        Error *error) {
    size_t work_count = 0;
    for (size_t i = 0; i < count; i++) {
        LaneImage *image = (LaneImage *)images[i];
        const Measurement *measurement = &image->driven.measurement;
        if (!measurement->patch_sets && !measurement->summary.data) continue;
        Work *work = &device->works[work_count++];
        if (measurement->summary.data) {
            *work = summary_work(chain_next_barrier(image->driven.chain));
            work->out = measurement->summary;
        } else if (!patch_work(image->driven.chain, &measurement->shape, &image->patches, &image->pick_patches, work,
                               error)) {
            return false;
        }
        work->in = image->band;
    }
    return !work_count || chains_run(device->works, work_count, &scratch, device->stream->cuda, error);
}

static bool measure_all(LaneDevice *device, DrivenImage *const *images, size_t count, Error *error) {
    TimedStream *stream = device->stream;
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        LaneImage *image = (LaneImage *)images[i];
        const Barrier *barrier = chain_next_barrier(image->driven.chain);
        image->driven.fetch_summary = image->analysis && has_large_summary(barrier) ? fetch_summary : NULL;
        if (!image->driven.fetch_summary) bytes += measured_bytes(barrier);
        if (!advance_to_barrier(device, image, &device->works[i], error)) return false;
    }
    Arena scratch = device->scratch;
    uint8_t *on_device = arena_take(&scratch, bytes, error);
    uint8_t *on_host = on_device ? buffer_scratch(&device->measured, bytes, error) : NULL;
    if (!on_host || !place_large_summaries(images, count, &scratch, error)) return false;
    place_measurements(images, count, on_device);
    for (size_t i = 0; i < count; i++) device->works[i].counts = (uint64_t *)images[i]->measurement.counts;

    bool ok = timed_stream_begin(stream, error) && cuda_ok(cudaMemsetAsync(on_device, 0, bytes, stream->cuda), error) &&
              chains_run(device->works, count, &scratch, stream->cuda, error) &&
              queue_patches_and_summaries(device, images, count, scratch, error) &&
              timed_stream_step(stream, "kernel", error) &&
              timed_stream_finish(stream, on_host, on_device, bytes, error);
    place_measurements(images, count, on_host);
    return ok;
}

static size_t largest_measurement(const Chain *chain) {
    int64_t largest = 0;
    for (int i = 0; i < chain->barrier_count; i++)
        largest = max64(largest, (int64_t)measured_bytes(&chain->barriers[i]));
    return (size_t)largest;
}

/* An image whose measurement has outgrown its forecast, as a list of very many objects does, is left to the CPU. */
static bool measure(void *context, DrivenImage *const *images, size_t count, Error *error) {
    LaneDevice *device = context;
    size_t fitting = 0;
    for (size_t i = 0; i < count; i++) {
        size_t room = ((LaneImage *)images[i])->measurement_room;
        images[i]->failed = measured_bytes(chain_next_barrier(images[i]->chain)) > room;
        if (!images[i]->failed) device->fitting[fitting++] = images[i];
    }
    return !fitting || measure_all(device, device->fitting, fitting, error);
}

/* Runs what is left of each chain into its result. One that has outgrown its forecast is left to the CPU. */
static bool finish(LaneDevice *device, LaneImage *images, size_t count, Error *error) {
    size_t work_count = 0;
    for (size_t i = 0; i < count; i++) {
        const Chain *chain = images[i].driven.chain;
        ComputeItem *item = images[i].item;
        Band result = {item->result.data, device_stride(&chain->out), all_rows(&chain->out)};
        item->refused = images[i].driven.failed || result.stride * (size_t)chain->out.height > images[i].result_room;
        if (item->refused) continue;
        item->result = result;
        Work *work = &device->works[work_count++];
        *work = work_between(chain, images[i].done, chain->count);
        work->in = images[i].band;
        work->out = result;
    }
    TimedStream *stream = device->stream;
    return !work_count ||
           (timed_stream_begin(stream, error) &&
            chains_run(device->works, work_count, &device->scratch, stream->cuda, error) &&
            timed_stream_step(stream, "kernel", error) && timed_stream_finish(stream, NULL, NULL, 0, error));
}

bool compute_run(ComputeItem *const *items, size_t count, Arena scratch, TimedStream *stream,
                 const AnalysisThreads *analysis, Error *error) {
    LaneDevice device = {.scratch = scratch, .stream = stream, .works = allocate(count * sizeof(Work), error)};
    LaneImage *images = allocate(count * sizeof *images, error);
    DrivenImage **driven = allocate(count * sizeof(DrivenImage *), error);
    device.fitting = allocate(count * sizeof(DrivenImage *), error);
    bool ok = device.works && device.fitting && images && driven;
    for (size_t i = 0; ok && i < count; i++) {
        images[i] =
            (LaneImage){.driven.chain = items[i]->chain, .analysis = analysis, .item = items[i], .band = items[i]->in};
        images[i].result_room = arena_band_cost(&items[i]->chain->out, all_rows(&items[i]->chain->out));
        images[i].measurement_room = largest_measurement(items[i]->chain);
        driven[i] = &images[i].driven;
    }
    ok = ok && barriers_pass(driven, count, measure, &device, analysis ? analysis->pool : NULL, error) &&
         finish(&device, images, count, error);
    buffer_free(&device.measured);
    free(driven);
    free(images);
    free(device.fitting);
    free(device.works);
    return ok;
}
