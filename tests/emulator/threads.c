/* Runs each thread of a block on a fiber. makecontext starts a fiber; the compiler's jumps then switch between them,
 * without swapcontext's system call. */
#include "tests/emulator/threads.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

enum {
    MAX_THREADS = 1024,
    STACK_BYTES = 256 << 10,
    /* Every exchange passes the turn on, so at most 32 more end before each lane has read the result of one. */
    KEPT_EXCHANGES = 64,
};

typedef struct {
    void *jump[5];
    uint3 index;
    uint32_t mask;
    const EmulatedExchange *result;
} Fiber;

typedef struct {
    uint32_t alive, ready, exchanging, yielded; /* sets of lanes; the living that are in no other are at the barrier */
    uint64_t offered[32];
    EmulatedExchange results[KEPT_EXCHANGES];
    unsigned exchanges;
} Warp;

EmulatedPlace emulated_place;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const EmulatedLaunch *running;
static Fiber fibers[MAX_THREADS], launcher;
static Warp warps[MAX_THREADS / 32];
static unsigned fiber_count, warp_count, current;
static int votes, last_votes;

static __attribute__((noinline)) void jump_to(Fiber *fiber) {
    __builtin_longjmp(fiber->jump, 1);
}

static __attribute__((noinline)) void switch_fiber(Fiber *from, Fiber *to) {
    if (!__builtin_setjmp(from->jump)) jump_to(to);
}

static Fiber *enter(unsigned thread) {
    current = thread;
    emulated_place.thread = fibers[thread].index;
    emulated_place.lane = thread % 32;
    return &fibers[thread];
}

static void die(const char *cause) {
    fprintf(stderr, "emulated GPU: %s\n", cause);
    abort();
}

/* When no thread is ready: wakes those that yielded, or else opens the barrier. False when all have exited. */
static bool wake_block(void) {
    uint32_t yielded = 0, exchanging = 0, alive = 0;
    for (Warp *warp = warps; warp < warps + warp_count; warp++)
        yielded |= warp->yielded, exchanging |= warp->exchanging, alive |= warp->alive;
    if (exchanging && !yielded) die("a warp waits for lanes that never come");
    for (Warp *warp = warps; warp < warps + warp_count; warp++) {
        warp->ready = yielded ? warp->yielded : warp->alive;
        warp->yielded = 0;
    }
    if (!yielded) last_votes = votes, votes = 0;
    return alive;
}

static Fiber *next_fiber(void) {
    unsigned first = current / 32 * 32;
    uint32_t ready = warps[current / 32].ready, later = ready & ~1u << current % 32;
    if (ready) return enter(first + __builtin_ctz(later ? later : ready));
    do {
        for (unsigned w = 0; w < warp_count; w++)
            if (warps[w].ready) return enter(w * 32 + __builtin_ctz(warps[w].ready));
    } while (wake_block());
    return &launcher;
}

static void pass_turn(void) {
    Fiber *from = &fibers[current], *to = next_fiber();
    if (to != from) switch_fiber(from, to);
}

static Warp *stop_running(void) {
    Warp *warp = &warps[current / 32];
    warp->ready &= ~(1u << current % 32);
    return warp;
}

/* Ends the exchange among `mask` if all of its living lanes have come to it. */
static void try_exchange(Warp *warp, uint32_t mask) {
    Fiber *lanes = &fibers[current / 32 * 32];
    uint32_t members = mask & warp->alive;
    if (members & ~warp->exchanging) return;
    for (uint32_t rest = members; rest; rest &= rest - 1)
        if (lanes[__builtin_ctz(rest)].mask != mask) return;
    EmulatedExchange *result = &warp->results[warp->exchanges++ % KEPT_EXCHANGES];
    result->lanes = members;
    memcpy(result->values, warp->offered, sizeof result->values);
    for (uint32_t rest = members; rest; rest &= rest - 1) lanes[__builtin_ctz(rest)].result = result;
    warp->exchanging &= ~members;
    warp->ready |= members;
}

const EmulatedExchange *emulated_exchange(uint32_t mask, uint64_t value) {
    Fiber *self = &fibers[current];
    Warp *warp = stop_running();
    if (!(mask >> current % 32 & 1)) die("a lane is missing from its own mask");
    self->mask = mask;
    warp->offered[current % 32] = value;
    warp->exchanging |= 1u << current % 32;
    try_exchange(warp, mask);
    pass_turn();
    return self->result;
}

int emulated_barrier(bool vote) {
    stop_running();
    votes += vote;
    pass_turn();
    return last_votes;
}

void emulated_yield(void) {
    stop_running()->yielded |= 1u << current % 32;
    pass_turn();
}

static void exit_thread(void) {
    Warp *warp = stop_running();
    warp->alive &= ~(1u << current % 32);
    for (uint32_t rest = warp->exchanging; rest; rest &= rest - 1)
        try_exchange(warp, fibers[current / 32 * 32 + __builtin_ctz(rest)].mask);
    pass_turn();
}

static void fiber_main(void) {
    switch_fiber(&fibers[fiber_count], &launcher);
    for (;;) {
        running->call(running->arguments);
        exit_thread();
    }
}

static __attribute__((noinline)) bool add_fiber(void) {
    static ucontext_t context;
    void *stack = mmap(NULL, STACK_BYTES + 65536, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack == MAP_FAILED || getcontext(&context)) return false;
    /* Staggered, so that the tops of the stacks fall into different cache sets. */
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES + fiber_count * 576 % 65536};
    makecontext(&context, fiber_main, 0);
    if (!__builtin_setjmp(launcher.jump)) setcontext(&context);
    fiber_count++;
    return true;
}

static void run_block(unsigned threads) {
    memset(emulated_place.shared, 0xA5, running->shared_bytes);
    for (unsigned w = 0; w < warp_count; w++)
        warps[w].alive = warps[w].ready = threads - w * 32 >= 32 ? ~0u : (1u << threads % 32) - 1;
    switch_fiber(&launcher, enter(0));
}

bool emulated_run_grid(const EmulatedLaunch *launch) {
    uint3 size = launch->block, grid = launch->grid, *at = &emulated_place.block;
    unsigned threads = size.x * size.y * size.z;
    pthread_mutex_lock(&lock);
    running = launch;
    warp_count = (threads + 31) / 32;
    emulated_place = (EmulatedPlace){.block_size = size, .grid_size = grid, .shared = malloc(launch->shared_bytes + 1)};
    bool ok = emulated_place.shared;
    while (ok && fiber_count < threads) ok = add_fiber();
    for (unsigned t = 0; t < threads; t++)
        fibers[t].index = (uint3){t % size.x, t / size.x % size.y, t / size.x / size.y};
    for (at->z = 0; ok && at->z < grid.z; at->z++)
        for (at->y = 0; at->y < grid.y; at->y++)
            for (at->x = 0; at->x < grid.x; at->x++) run_block(threads);
    free(emulated_place.shared);
    pthread_mutex_unlock(&lock);
    return ok;
}
