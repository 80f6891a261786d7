/* Gathers the passes of many images into launches. */
#include "backend/gpu/chains.h"

#include <stdlib.h>
#include <string.h>

#include "backend/gpu/lower.h"
#include "base/memory.h"

/* A grid is as large as its largest pass, and the other passes' spare blocks exit at once. A launch may have this
 * many times the blocks that do work, and as many more as cost about what another launch would. */
enum { GRID_SLACK = 3, FREE_BLOCKS = 4096 };

typedef struct {
    PassKernel kernel;
    const Pass *table;
    int count, blocks_x, blocks_y;
} Launch;

struct LaunchList {
    size_t count;
    Launch launches[];
};

static size_t table_bytes(const Needs *needs) {
    return needs->passes * sizeof(Pass) + needs->taps;
}

size_t chains_cost(const Work *work) {
    Needs needs = chain_needs(work);
    size_t cost = arena_cost(needs.scratch) + arena_cost(table_bytes(&needs));
    for (int i = 0; i < SLOTS; i++) cost += arena_cost(needs.slots[i]);
    return cost;
}

static bool take(Arena *arena, size_t bytes, uint8_t **place, Error *error) {
    *place = bytes ? arena_take(arena, bytes, error) : NULL;
    return *place || !bytes;
}

static bool lower_all(const Work *works, size_t count, Arena *arena, Places places, Error *error) {
    for (const Work *work = works; work < works + count; work++) {
        Needs needs = chain_needs(work);
        for (int i = 0; i < SLOTS; i++)
            if (!take(arena, needs.slots[i], &places.slots[i], error)) return false;
        if (!take(arena, needs.scratch, &places.scratch, error)) return false;
        chain_lower(work, &places);
    }
    return true;
}

#define COMPARE(a, b, field)                                                                                           \
    if ((a)->field != (b)->field) return (a)->field < (b)->field ? -1 : 1

/* 0 if two steps can be in one launch. */
static int compare_kernels(const Step *first, const Step *second) {
    const PassKernel *a = &first->planned.kernel, *b = &second->planned.kernel;
    COMPARE(first, second, order);
    if (a->function != b->function) return (uintptr_t)a->function < (uintptr_t)b->function ? -1 : 1;
    COMPARE(a, b, threads_x);
    COMPARE(a, b, threads_y);
    COMPARE(a, b, shared_bytes);
    COMPARE(a, b, taps.count);
    for (int k = 0; k < a->taps.count; k++) COMPARE(a, b, taps.values[k]);
    return 0;
}

/* Puts steps that can share a launch together, by their width within a factor of two, and then by height. */
static int compare_steps(const void *first, const void *second) {
    const PlannedPass *a = &((const Step *)first)->planned, *b = &((const Step *)second)->planned;
    int order = compare_kernels(first, second);
    if (!order) order = __builtin_clz(a->blocks_x) - __builtin_clz(b->blocks_x);
    return order ? order : a->blocks_y - b->blocks_y;
}

/* The launch of as many of these steps, from the first on, as suit one grid. */
static Launch gather(const Step *steps, size_t count, const Pass *table) {
    Launch launch = {.kernel = steps->planned.kernel, .table = table};
    int64_t useful = 0;
    for (; launch.count < min64((int64_t)count, MAX_GRID_SIDE); launch.count++) {
        const PlannedPass *next = &steps[launch.count].planned;
        int64_t x = max64(launch.blocks_x, next->blocks_x), y = max64(launch.blocks_y, next->blocks_y);
        useful += (int64_t)next->blocks_x * next->blocks_y;
        if (compare_kernels(steps, &steps[launch.count])) break;
        if (x * y * (launch.count + 1) > GRID_SLACK * useful + FREE_BLOCKS) break;
        launch.blocks_x = (int)x;
        launch.blocks_y = (int)y;
    }
    return launch;
}

static void arrange(Step *steps, size_t count, Pass *host_table, const Pass *device_table, LaunchList *list) {
    qsort(steps, count, sizeof *steps, compare_steps);
    for (size_t i = 0; i < count; i++) host_table[i] = steps[i].planned.pass;
    for (size_t i = 0; i < count; i += list->launches[list->count++].count)
        list->launches[list->count] = gather(steps + i, count - i, device_table + i);
}

/* The passes and then the taps go up in one copy. It is from pageable memory, so it has read them when it returns. */
static bool fill_schedule(const Work *works, size_t count, const Needs *total, Arena *arena, cudaStream_t stream,
                          LaunchList *list, Error *error) {
    size_t bytes = table_bytes(total), taps = bytes - total->taps;
    uint8_t *device = arena_take(arena, bytes, error), *host = device ? allocate(bytes, error) : NULL;
    Step *steps = host ? allocate(total->passes * sizeof *steps, error) : NULL;
    bool ok =
        steps && lower_all(works, count, arena,
                           (Places){.host_taps = host + taps, .device_taps = device + taps, .steps = steps}, error);
    if (ok) arrange(steps, total->passes, (Pass *)host, (const Pass *)device, list);
    ok = ok && cuda_ok(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, stream), error);
    free(steps);
    free(host);
    return ok;
}

LaunchList *chains_prepare(const Work *works, size_t count, Arena *arena, cudaStream_t stream, Error *error) {
    Needs total = {0};
    for (size_t i = 0; i < count; i++) {
        Needs needs = chain_needs(&works[i]);
        total.passes += needs.passes;
        total.taps += needs.taps;
    }
    LaunchList *list = allocate(sizeof *list + total.passes * sizeof(Launch), error);
    if (!list) return NULL;
    list->count = 0;
    if (!total.passes || fill_schedule(works, count, &total, arena, stream, list, error)) return list;
    free(list);
    return NULL;
}

bool chains_launch(const LaunchList *list, cudaStream_t stream, Error *error) {
    for (const Launch *launch = list->launches; launch < list->launches + list->count; launch++)
        if (!cuda_ok(launch_passes(&launch->kernel, launch->table, launch->count, launch->blocks_x, launch->blocks_y,
                                   stream),
                     error))
            return false;
    return true;
}

bool chains_run(const Work *works, size_t count, Arena *arena, cudaStream_t stream, Error *error) {
    LaunchList *list = chains_prepare(works, count, arena, stream, error);
    bool ok = list && chains_launch(list, stream, error);
    free(list);
    return ok;
}
