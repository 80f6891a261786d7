#include "ops/barriers.h"

static bool in_round(const Chain *chain) {
    return chain->shared && chain->shared->in_round;
}

const Barrier *chain_next_barrier(const Chain *chain) {
    if (chain->passed == chain->barrier_count) return NULL;
    const Barrier *barrier = &chain->barriers[chain->passed];
    return in_round(chain) && barrier->step_start.step > chain->shared->round_step ? NULL : barrier;
}

Shape barrier_summary_shape(const Barrier *barrier) {
    return barrier->summary_stages[barrier->summary_count - 1].out;
}

size_t barrier_host_bytes(const Barrier *barrier) {
    Shape summary = barrier->summary_count ? barrier_summary_shape(barrier) : (Shape){0};
    return image_bytes(&summary) + barrier->analysis.table_bytes + barrier->analysis.working_bytes;
}

static bool pass_barrier(Chain *chain, const Measurement *measurement, Error *error) {
    Barrier *barrier = &chain->barriers[chain->passed++];
    const Analysis *analysis = &barrier->analysis;
    if (in_round(chain) && analysis->shareable) {
        FindingKey key = {barrier->step_start.step, chain->channel, chain->band};
        return shared_findings_add(chain->shared, key, analysis, measurement, error);
    }
    if (analysis->table_bytes) {
        barrier->finding.table = chain_table(chain, analysis->table_bytes, error);
        if (!barrier->finding.table) return false;
    }
    return analysis->conclude(analysis, measurement, &barrier->finding, error) &&
           recipe_lower_from(chain, barrier->step_start, error);
}

/* Moves the images that have a barrier ahead of them to the front, and counts them. */
static size_t select_waiting(DrivenImage **images, size_t count) {
    size_t waiting = 0;
    for (size_t i = 0; i < count; i++) {
        DrivenImage *image = images[i];
        if (image->failed || !chain_next_barrier(image->chain)) continue;
        images[i] = images[waiting];
        images[waiting++] = image;
    }
    return waiting;
}

static bool fetch_and_pass_barrier(DrivenImage *image, Error *error) {
    Measurement measurement = image->measurement;
    Buffer memory = {0};
    bool ok = buffer_band(&memory, &measurement.summary_shape, measurement.summary.rows, &measurement.summary, error) &&
              image->fetch_summary(image, &measurement.summary, error) &&
              pass_barrier(image->chain, &measurement, error);
    buffer_free(&memory);
    return ok;
}

static void conclude_image(void *context, int64_t index) {
    DrivenImage *image = ((DrivenImage **)context)[index];
    if (image->failed) return;
    image->failed = image->fetch_summary ? !fetch_and_pass_barrier(image, &image->cause)
                                         : !pass_barrier(image->chain, &image->measurement, &image->cause);
}

bool barriers_pass(DrivenImage **images, size_t count, MeasureImages *measure, void *device, Pool *pool, Error *error) {
    for (count = select_waiting(images, count); count; count = select_waiting(images, count)) {
        if (!measure(device, images, count, error)) return false;
        /* A summary takes milliseconds to analyse, but a histogram too little to be worth waking threads for. */
        bool has_summary = false;
        for (size_t i = 0; i < count; i++) has_summary |= chain_next_barrier(images[i]->chain)->summary_count > 0;
        pool_for(has_summary ? pool : NULL, (int64_t)count, conclude_image, images);
    }
    return true;
}
