#include "ops/shared_findings.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "kernels/stage.h"

/* The patches of this many pages show a stack's noise well enough, and bound the memory that a long one takes. */
enum { MOST_PATCH_SETS = 16 };

typedef struct {
    FindingKey key;
    Shape shape;
    Analysis analysis;
    Finding finding;
    /* The rest is used only during the entry's round. */
    uint64_t *counts;
    int64_t pages;
    int64_t page_step; /* the patches of every so many pages are kept */
    size_t patch_sets;
    Patches patches[MOST_PATCH_SETS];
} SharedFinding;

static SharedFinding *entries_of(const SharedFindings *shared, size_t *count) {
    *count = shared->entries.size / sizeof(SharedFinding);
    return (SharedFinding *)shared->entries.data;
}

static int compare_entry(const SharedFinding *entry, FindingKey key, const Shape *shape) {
    const int64_t parts[][2] = {{entry->key.step, key.step},          {entry->key.channel, key.channel},
                                {entry->key.band, key.band},          {entry->shape.channels, shape->channels},
                                {entry->shape.maxval, shape->maxval}, {entry->shape.is_signed, shape->is_signed}};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i][0] != parts[i][1]) return parts[i][0] < parts[i][1] ? -1 : 1;
    return 0;
}

typedef struct {
    FindingKey key;
    const Shape *shape;
} SoughtEntry;

static bool is_earlier_entry(const void *entry, const void *key) {
    const SoughtEntry *sought = key;
    return compare_entry(entry, sought->key, sought->shape) < 0;
}

/* The entries are sorted. This counts those that come before the one for these images. */
static size_t place_of_entry(const SharedFindings *shared, FindingKey key, const Shape *shape) {
    size_t count;
    const SharedFinding *entries = entries_of(shared, &count);
    SoughtEntry sought = {key, shape};
    return sorted_count_before(entries, count, sizeof *entries, &sought, is_earlier_entry);
}

static SharedFinding *find_entry(const SharedFindings *shared, FindingKey key, const Shape *shape) {
    size_t count;
    SharedFinding *entries = entries_of(shared, &count);
    size_t place = place_of_entry(shared, key, shape);
    return place < count && !compare_entry(&entries[place], key, shape) ? &entries[place] : NULL;
}

const Finding *shared_findings_get(const SharedFindings *shared, FindingKey key, const Shape *shape) {
    if (shared->in_round && key.step >= shared->round_step) return NULL;
    const SharedFinding *entry = find_entry(shared, key, shape);
    return entry ? &entry->finding : NULL;
}

void shared_findings_begin_round(SharedFindings *shared, int step) {
    shared->in_round = true;
    shared->round_step = step;
}

static SharedFinding *add_entry(SharedFindings *shared, FindingKey key, const Analysis *analysis, const Shape *shape,
                                Error *error) {
    SharedFinding entry = {.key = key, .shape = *shape, .analysis = *analysis, .page_step = 1};
    entry.counts = allocate_zeroed(histogram_length(shape), sizeof *entry.counts, error);
    size_t place = place_of_entry(shared, key, shape);
    if (!entry.counts || !buffer_append(&shared->entries, &entry, sizeof entry, error)) {
        free(entry.counts);
        return NULL;
    }
    size_t count;
    SharedFinding *entries = entries_of(shared, &count);
    memmove(entries + place + 1, entries + place, (count - 1 - place) * sizeof entry);
    entries[place] = entry;
    return &entries[place];
}

/* Keeps every other set, so that those which remain are still spread evenly over the pages so far. */
static void thin_patches(SharedFinding *entry) {
    for (size_t i = 0; i < MOST_PATCH_SETS; i += 2) {
        free(entry->patches[i + 1].pixels.data);
        entry->patches[i / 2] = entry->patches[i];
    }
    entry->patch_sets = MOST_PATCH_SETS / 2;
    entry->page_step *= 2;
}

static bool keep_patches(SharedFinding *entry, const Patches *patches, Error *error) {
    if (entry->pages % entry->page_step) return true;
    if (entry->patch_sets == MOST_PATCH_SETS) thin_patches(entry);
    Patches copy = *patches;
    copy.pixels.stride = row_bytes(&copy.shape);
    copy.pixels.data = allocate(image_bytes(&copy.shape), error);
    if (!copy.pixels.data) return false;
    band_copy(&copy.shape, &patches->pixels, &copy.pixels);
    entry->patches[entry->patch_sets++] = copy;
    return true;
}

bool shared_findings_add(SharedFindings *shared, FindingKey key, const Analysis *analysis,
                         const Measurement *measurement, Error *error) {
    assert(shared->in_round && key.step == shared->round_step);
    SharedFinding *entry = find_entry(shared, key, &measurement->shape);
    if (!entry) entry = add_entry(shared, key, analysis, &measurement->shape, error);
    if (!entry) return false;
    for (size_t i = 0; i < histogram_length(&entry->shape); i++) entry->counts[i] += measurement->counts[i];
    if (measurement->patch_sets && !keep_patches(entry, measurement->patches, error)) return false;
    entry->pages++;
    return true;
}

static void free_measurement(SharedFinding *entry) {
    for (size_t i = 0; i < entry->patch_sets; i++) free(entry->patches[i].pixels.data);
    entry->patch_sets = 0;
    free(entry->counts);
    entry->counts = NULL;
}

bool shared_findings_end_round(SharedFindings *shared, Error *error) {
    size_t count;
    SharedFinding *entries = entries_of(shared, &count);
    shared->in_round = false;
    for (size_t i = 0; i < count; i++) {
        SharedFinding *entry = &entries[i];
        if (!entry->counts) continue;
        Measurement all = {
            .shape = entry->shape, .counts = entry->counts, .patches = entry->patches, .patch_sets = entry->patch_sets};
        if (!entry->analysis.conclude(&entry->analysis, &all, &entry->finding, error)) return false;
        free_measurement(entry);
    }
    return true;
}

void shared_findings_free(SharedFindings *shared) {
    size_t count;
    SharedFinding *entries = entries_of(shared, &count);
    for (size_t i = 0; i < count; i++) free_measurement(&entries[i]);
    buffer_free(&shared->entries);
}
