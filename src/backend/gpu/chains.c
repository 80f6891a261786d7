/* Gathers the passes of many images into launches. */
#include "backend/gpu/chains.h"

#include <stdlib.h>
#include <string.h>

#include "backend/gpu/lower.h"
#include "backend/gpu/watchdog.h"
#include "base/memory.h"

/* A grid is as large as its largest pass, and the other passes' spare blocks exit at once. A launch may have
 * GRID_SLACK times the blocks that do work, and FREE_BLOCKS more, which cost about what another launch would. */
enum { GRID_SLACK = 3, FREE_BLOCKS = 4096 };

typedef struct {
    LaunchSettings settings;
    const KernelPass *table; /* on the device */
    int count, blocks_x, blocks_y;
} Launch;

struct LaunchList {
    size_t count;
    Launch launches[];
};

/* The passes and then the taps are uploaded in one copy. */
static size_t upload_bytes(const ChainNeeds *needs) {
    return needs->passes * sizeof(KernelPass) + needs->taps;
}

size_t chains_cost(const Work *work) {
    ChainNeeds needs = chain_needs(work);
    size_t cost = arena_cost(needs.scratch) + arena_cost(upload_bytes(&needs)) + arena_cost(needs.large_table_bytes);
    for (int i = 0; i < BAND_BUFFERS; i++) cost += arena_cost(needs.buffers[i]);
    return cost;
}

static bool take_if_needed(Arena *arena, size_t bytes, uint8_t **place, Error *error) {
    *place = bytes ? arena_take(arena, bytes, error) : NULL;
    return *place || !bytes;
}

static bool lower_all(const Work *works, size_t count, Arena *arena, ChainMemory memory, Error *error) {
    for (const Work *work = works; work < works + count; work++) {
        ChainNeeds needs = chain_needs(work);
        for (int i = 0; i < BAND_BUFFERS; i++)
            if (!take_if_needed(arena, needs.buffers[i], &memory.buffers[i], error)) return false;
        if (!take_if_needed(arena, needs.scratch, &memory.scratch, error) ||
            !take_if_needed(arena, needs.large_table_bytes, &memory.device_large_tables, error))
            return false;
        chain_lower(work, &memory);
    }
    return true;
}

#define RETURN_IF_DIFFERENT(a, b)                                                                                      \
    if ((a) != (b)) return (a) < (b) ? -1 : 1

/* Returns 0 if two passes can be in one launch. `order` counts most, so sorting keeps an image's passes in turn. */
static int compare_launches(const OrderedPass *first, const OrderedPass *second) {
    const LaunchSettings *a = &first->planned.launch;
    const LaunchSettings *b = &second->planned.launch;
    RETURN_IF_DIFFERENT(first->order, second->order);
    RETURN_IF_DIFFERENT((uintptr_t)a->kernel, (uintptr_t)b->kernel);
    RETURN_IF_DIFFERENT(a->threads_x, b->threads_x);
    RETURN_IF_DIFFERENT(a->threads_y, b->threads_y);
    RETURN_IF_DIFFERENT(a->shared_bytes, b->shared_bytes);
    RETURN_IF_DIFFERENT(a->taps.count, b->taps.count);
    for (int k = 0; k < a->taps.count; k++) RETURN_IF_DIFFERENT(a->taps.values[k], b->taps.values[k]);
    return 0;
}

/* Puts the passes that can share a launch together. Among those it sorts by width, within a factor of two, and then by
 * height, so that neighbours waste few blocks on one grid. */
static int compare_passes(const void *first, const void *second) {
    int by_launch = compare_launches(first, second);
    if (by_launch) return by_launch;
    const PlannedPass *a = &((const OrderedPass *)first)->planned;
    const PlannedPass *b = &((const OrderedPass *)second)->planned;
    RETURN_IF_DIFFERENT(__builtin_clz(a->blocks_x), __builtin_clz(b->blocks_x));
    return a->blocks_y - b->blocks_y;
}

/* The launch of as many of these passes, from the first on, as suit one grid and any watchdog. */
static Launch next_launch(const OrderedPass *passes, size_t count, const KernelPass *table) {
    Launch launch = {.settings = passes->planned.launch, .table = table};
    int64_t useful_blocks = 0;
    double seconds = 0;
    for (; launch.count < min64((int64_t)count, MAX_GRID_SIDE); launch.count++) {
        if (compare_launches(passes, &passes[launch.count]) != 0) break;
        if (launch.count && (passes->is_cut_short || passes[launch.count].is_cut_short)) break;
        seconds += passes[launch.count].seconds;
        if (launch.count && seconds > watchdog_launch_seconds()) break;
        const PlannedPass *next = &passes[launch.count].planned;
        int64_t blocks_x = max64(launch.blocks_x, next->blocks_x);
        int64_t blocks_y = max64(launch.blocks_y, next->blocks_y);
        useful_blocks += (int64_t)next->blocks_x * next->blocks_y;
        if (blocks_x * blocks_y * (launch.count + 1) > GRID_SLACK * useful_blocks + FREE_BLOCKS) break;
        launch.blocks_x = (int)blocks_x;
        launch.blocks_y = (int)blocks_y;
    }
    return launch;
}

static void group_into_launches(OrderedPass *passes, size_t count, KernelPass *host_table,
                                const KernelPass *device_table, LaunchList *list) {
    qsort(passes, count, sizeof *passes, compare_passes);
    for (size_t i = 0; i < count; i++) host_table[i] = passes[i].planned.pass;
    for (size_t done = 0; done < count;) {
        Launch launch = next_launch(passes + done, count - done, device_table + done);
        list->launches[list->count++] = launch;
        done += (size_t)launch.count;
    }
}

/* A copy from pageable memory has read its source when it returns, so that can be freed at once. */
static bool upload(void *device, const void *host, size_t bytes, cudaStream_t stream, Error *error) {
    return cuda_ok(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream), error);
}

static bool fill_list(const Work *works, size_t count, const ChainNeeds *total, Arena *arena, cudaStream_t stream,
                      LaunchList *list, Error *error) {
    size_t bytes = upload_bytes(total);
    size_t taps_offset = bytes - total->taps;
    uint8_t *device = arena_take(arena, bytes, error);
    uint8_t *host = device ? allocate(bytes, error) : NULL;
    OrderedPass *passes = host ? allocate(total->passes * sizeof *passes, error) : NULL;
    LargeTable *tables = passes ? allocate(total->large_tables * sizeof *tables, error) : NULL;
    bool ok = tables != NULL;
    if (ok) {
        ChainMemory memory = {.host_taps = host + taps_offset,
                              .device_taps = device + taps_offset,
                              .passes = passes,
                              .large_tables = tables};
        ok = lower_all(works, count, arena, memory, error);
    }
    if (ok) {
        group_into_launches(passes, total->passes, (KernelPass *)host, (const KernelPass *)device, list);
        ok = upload(device, host, bytes, stream, error);
    }
    for (size_t i = 0; ok && i < total->large_tables; i++)
        ok = upload(tables[i].device, tables[i].host, tables[i].bytes, stream, error);
    free(tables);
    free(passes);
    free(host);
    return ok;
}

LaunchList *chains_prepare(const Work *works, size_t count, Arena *arena, cudaStream_t stream, Error *error) {
    ChainNeeds total = {0};
    for (size_t i = 0; i < count; i++) {
        ChainNeeds needs = chain_needs(&works[i]);
        total.passes += needs.passes;
        total.taps += needs.taps;
        total.large_tables += needs.large_tables;
    }
    LaunchList *list = allocate(sizeof *list + total.passes * sizeof(Launch), error);
    if (!list) return NULL;
    list->count = 0;
    if (total.passes == 0 || fill_list(works, count, &total, arena, stream, list, error)) return list;
    free(list);
    return NULL;
}

bool chains_launch(const LaunchList *list, cudaStream_t stream, Error *error) {
    for (const Launch *launch = list->launches; launch < list->launches + list->count; launch++) {
        cudaError_t status =
            launch_passes(&launch->settings, launch->table, launch->count, launch->blocks_x, launch->blocks_y, stream);
        if (!cuda_ok(status, error)) return false;
    }
    return true;
}

bool chains_run(const Work *works, size_t count, Arena *arena, cudaStream_t stream, Error *error) {
    LaunchList *list = chains_prepare(works, count, arena, stream, error);
    bool ok = list && chains_launch(list, stream, error);
    free(list);
    return ok;
}
