/* Labels 8-connected objects. A block labels a tile of the image in shared memory. Only the pixels on the tiles'
 * borders have nodes in device memory, in a forest that joins the pieces of an object. */
#pragma once

#include "kernels/cuda/plan.cuh"
#include "kernels/math/objects.h"

/* A thread has a word of the tile's bits, and also a pixel of its border. */
constexpr int WORD_BITS = 32;
constexpr int TILE_SIDE = 128;
constexpr int TILE_ROW_WORDS = TILE_SIDE / WORD_BITS;
constexpr int TILE_THREADS = TILE_SIDE * TILE_ROW_WORDS;

enum TileEdge { TOP_EDGE, BOTTOM_EDGE, LEFT_EDGE, RIGHT_EDGE, TILE_EDGES };
static_assert(TILE_EDGES * TILE_SIDE == TILE_THREADS);

/* The parent of a border pixel that is background. */
constexpr uint32_t NO_NODE = ~0u;

/* A forest has the number of a parent for each node, and a root is its own parent. Many threads may call these two at
 * once: only a root is ever given a new tree, and any other node only gets another of its ancestors as its parent. */
DEVICE uint32_t find_root(volatile uint32_t *parents, uint32_t node) {
    uint32_t parent = parents[node];
    while (parent != node) {
        uint32_t grandparent = parents[parent];
        if (grandparent != parent) parents[node] = grandparent;
        node = parent;
        parent = grandparent;
    }
    return node;
}

DEVICE void unite(uint32_t *parents, uint32_t a, uint32_t b) {
    for (;;) {
        a = find_root(parents, a);
        b = find_root(parents, b);
        /* The higher root always goes under the lower, so no circle can form. */
        if (a == b || atomicCAS(&parents[max(a, b)], max(a, b), min(a, b)) == max(a, b)) return;
    }
}

/* Which tile of a pass's input a block has. */
struct TilePlace {
    int x, y, across, down;

    METHOD explicit TilePlace(const KernelPass &pass)
        : x(blockIdx.x), y(pass.first_block_y + blockIdx.y), across(pass.objects.tiles_across),
          down(pass.objects.tiles_down) {}

    /* A grid may have been made for a larger image. */
    METHOD bool exists() const {
        return x < across && y < down;
    }

    /* The place of a thread in arrays that have a value for each thread of each tile, as the forest has. */
    METHOD uint32_t node() const {
        return ((uint32_t)y * across + x) * TILE_THREADS + threadIdx.x;
    }

    /* Where this thread's word starts in the image. */
    METHOD int column() const {
        return x * TILE_SIDE + threadIdx.x % TILE_ROW_WORDS * WORD_BITS;
    }

    METHOD int row(const KernelPass &pass) const {
        return (int)pass.task.in.rows.top + y * TILE_SIDE + threadIdx.x / TILE_ROW_WORDS;
    }
};

/* Whether a band holds the start of this thread's word. */
DEVICE bool holds_word(const KernelPass &pass, const Band &band, const TilePlace &place) {
    int y = place.row(pass);
    return y >= band.rows.top && y < band.rows.bottom && place.column() < pass.task.stage.in.width;
}

using Pixels = Words<WORD_BITS>;

/* One bit of each byte. */
DEVICE uint32_t gather_bits(const Pixels &pixels, int bit) {
    uint32_t bits = 0;
    UNROLL
    for (int w = 0; w < Pixels::COUNT; w++) bits |= (pixels.at[w] >> bit & 0x01010101) * 0x01020408 >> 24 << 4 * w;
    return bits;
}

/* A mask of the lowest bits of a word, or of all if it has no more. */
DEVICE uint32_t first_bits(int count) {
    return count < WORD_BITS ? (1u << count) - 1 : ~0u;
}

/* The lowest run of a word. */
DEVICE uint32_t first_run(uint32_t bits) {
    return bits & ~(bits + (bits & -bits));
}

/* Set pixels in neighbouring columns of two rows always touch. So the rows are labelled in pairs, by the runs of their
 * union, which are less than half as many. A pair is also a word of such a union, and the first threads have one each.
 */
constexpr int TILE_PAIRS = TILE_THREADS / 2;

/* The pair that has a thread's word. */
DEVICE int pair_of(int thread) {
    return thread / (2 * TILE_ROW_WORDS) * TILE_ROW_WORDS + thread % TILE_ROW_WORDS;
}

DEVICE uint32_t run_starts(uint32_t word) {
    return word & ~(word << 1);
}

DEVICE int run_count(uint32_t word) {
    return __popc(run_starts(word));
}

/* A tile's labels, in shared memory. Runs are cut at the ends of words, so that each belongs to one thread. */
struct LabelledTile {
    static constexpr int LABEL_BITS = 16;
    static constexpr uint32_t NO_LABEL = (1 << LABEL_BITS) - 1;
    static constexpr int CELLS = WORD_BITS / 2 * TILE_PAIRS;
    uint32_t words[TILE_THREADS];
    uint32_t pairs[TILE_PAIRS];
    /* A forest of the runs. After label() each has its root, the label, in the low bits. The high bits of a root are
     * its object's tally, which starts at 0 and is for the kernel to use. */
    uint32_t cells[CELLS];

    /* Neighbouring pairs have neighbouring cells, which lie in different banks. */
    DEVICE uint32_t cell_of(int pair, int run) {
        return run * TILE_PAIRS + pair;
    }

    /* The last run of a pair that starts at or before `bit`. */
    METHOD uint32_t cell_at(int pair, int bit) const {
        return cell_of(pair, run_count(pairs[pair] << (WORD_BITS - 1 - bit)) - 1);
    }

    /* The word of a pair's upper row, which is the only one that can touch the pair above. */
    METHOD const uint32_t *top_row(int pair) const {
        return &words[2 * pair - pair % TILE_ROW_WORDS];
    }

    /* Makes each run of a pair a child of the first that it touches above, which needs no atomic operation. Returns a
     * bit for each other run that is touched there. */
    METHOD uint32_t link_upwards(int pair) {
        int upper = pair - TILE_ROW_WORDS;
        if (upper < 0) return 0;
        uint32_t top = *top_row(pair);
        uint32_t above = top_row(pair)[-TILE_ROW_WORDS];
        uint32_t starts = run_starts(pairs[pair]) | run_starts(pairs[upper]);
        uint32_t others = 0;
        uint32_t linked = NO_LABEL;
        for (auto rest = (uint32_t)run_contacts(above, above << 1, top, top << 1); rest;) {
            int bit = __ffs(rest) - 1;
            uint32_t cell = cell_at(pair, bit);
            if (cell == linked)
                others |= 1u << bit;
            else
                cells[cell] = cell_at(upper, bit);
            linked = cell;
            /* Until another run starts, all contacts are between the same two. */
            uint32_t later_starts = starts & ~1u << bit;
            rest &= later_starts | -later_starts;
        }
        return others;
    }

    /* Unites a pair's runs with those at the bits that link_upwards has left, and with those in other columns of words.
     */
    METHOD void unite_neighbours(int pair, uint32_t contacts) {
        constexpr int LAST = WORD_BITS - 1;
        int column = pair % TILE_ROW_WORDS;
        if (column > 0 && (pairs[pair] & 1) && pairs[pair - 1] >> LAST)
            unite(cells, cell_of(pair, 0), cell_at(pair - 1, LAST));
        int upper = pair - TILE_ROW_WORDS;
        if (upper < 0) return;
        for (; contacts; contacts &= contacts - 1) {
            int bit = __ffs(contacts) - 1;
            unite(cells, cell_at(pair, bit), cell_at(upper, bit));
        }
        const uint32_t *top = top_row(pair);
        const uint32_t *above = top - TILE_ROW_WORDS;
        /* A pixel straight above is joined to those on either side of it already. */
        if (column > 0 && (*top & 1) && !(*above & 1) && above[-1] >> LAST)
            unite(cells, cell_of(pair, 0), cell_at(upper - 1, LAST));
        if (column < TILE_ROW_WORDS - 1 && *top >> LAST && !(*above >> LAST) && (above[1] & 1))
            unite(cells, cell_at(pair, LAST), cell_of(upper + 1, 0));
    }

    /* Only its own thread writes a cell here, so none is set back from its root to an earlier ancestor. */
    METHOD void point_at_root(uint32_t cell) {
        volatile uint32_t *parents = cells;
        uint32_t parent = parents[cell];
        for (uint32_t next = parents[parent]; next != parent; next = parents[parent]) {
            parents[cell] = next;
            parent = next;
        }
    }

    /* The whole block calls this, each thread with its word, and first_parent(cell) gives what each cell starts with.
     * It returns false at once if the words are all 0. */
    template <class FirstParent> METHOD bool fill(uint32_t word, FirstParent first_parent) {
        uint32_t both_rows = word | __shfl_xor_sync(ALL_LANES, word, TILE_ROW_WORDS);
        int pair = pair_of(threadIdx.x);
        words[threadIdx.x] = word;
        if (!is_lower_row()) pairs[pair] = both_rows;
        for (int run = is_lower_row(); run < run_count(both_rows); run += 2)
            cells[cell_of(pair, run)] = first_parent(cell_of(pair, run));
        return __syncthreads_or(word != 0);
    }

    DEVICE bool is_lower_row() {
        return threadIdx.x / TILE_ROW_WORDS % 2;
    }

    /* Calls visit(cell) for each cell in use, once in the whole block. */
    template <class Visit> METHOD void for_each_cell(Visit visit) const {
        int pair = pair_of(threadIdx.x);
        int runs = run_count(pairs[pair]);
        for (int run = is_lower_row(); run < runs; run += 2) visit(cell_of(pair, run));
    }

    /* The whole block calls this. */
    METHOD void flatten() {
        __syncthreads();
        for_each_cell([&](uint32_t cell) { point_at_root(cell); });
        __syncthreads();
    }

    /* As fill(), but finds the labels. */
    METHOD bool label(uint32_t word) {
        if (!fill(word, [](uint32_t cell) { return cell; })) return false;
        bool has_pair = threadIdx.x < TILE_PAIRS && pairs[threadIdx.x];
        uint32_t contacts = has_pair ? link_upwards(threadIdx.x) : 0;
        flatten();
        if (has_pair) unite_neighbours(threadIdx.x, contacts);
        flatten();
        return true;
    }

    /* Calls visit(bits, label) for the pixels that this thread's word has in each run of its pair. */
    template <class Visit> METHOD void for_each_run(Visit visit) const {
        int pair = pair_of(threadIdx.x);
        uint32_t word = words[threadIdx.x];
        uint32_t rest = pairs[pair];
        for (int run = 0; rest & word; run++) {
            uint32_t bits = first_run(rest);
            if (bits & word) visit(bits & word, cells[cell_of(pair, run)] & NO_LABEL);
            rest ^= bits;
        }
    }

    /* Calls visit(bit, label) for the few pixels of this thread's word that may be the first of an object: those that
     * touch no earlier pixel of this word or of the one above. */
    template <class Visit> METHOD void for_each_top(Visit visit) const {
        uint32_t word = words[threadIdx.x];
        uint32_t above = threadIdx.x < TILE_ROW_WORDS ? 0 : words[threadIdx.x - TILE_ROW_WORDS];
        for (uint32_t rest = word & ~(word << 1 | above << 1 | above | above >> 1); rest; rest &= rest - 1) {
            int bit = __ffs(rest) - 1;
            visit(bit, cells[cell_at(pair_of(threadIdx.x), bit)] & NO_LABEL);
        }
    }

    /* The label of this thread's pixel of the border, or NO_LABEL. */
    METHOD uint32_t border_label() const {
        int edge = threadIdx.x / TILE_SIDE;
        int along = threadIdx.x % TILE_SIDE;
        int x = edge == LEFT_EDGE ? 0 : edge == RIGHT_EDGE ? TILE_SIDE - 1 : along;
        int y = edge == TOP_EDGE ? 0 : edge == BOTTOM_EDGE ? TILE_SIDE - 1 : along;
        int thread = y * TILE_ROW_WORDS + x / WORD_BITS;
        if (!(words[thread] >> x % WORD_BITS & 1)) return NO_LABEL;
        return cells[cell_at(pair_of(thread), x % WORD_BITS)] & NO_LABEL;
    }

    METHOD uint32_t tally(uint32_t label) const {
        return ((const volatile uint32_t *)cells)[label] >> LABEL_BITS;
    }

    METHOD void add_to_tally(uint32_t label, uint32_t amount) {
        atomicAdd(&cells[label], amount << LABEL_BITS);
    }

    METHOD void raise_tally(uint32_t label, uint32_t value) {
        if (tally(label) < value) atomicMax(&cells[label], value << LABEL_BITS | label);
    }

    /* A tally above any count of pixels, which link_border gives to the objects on the border. */
    static constexpr uint32_t ON_BORDER = 1 << 15;
    static_assert(TILE_SIDE * TILE_SIDE < ON_BORDER);

    /* Chooses one border pixel of each object to stand for it, and returns the node of that for this thread's, or
     * NO_NODE. That is the parent that the thread's node is to have. The whole block calls this, with border_label().
     */
    METHOD uint32_t link_border(uint32_t label, uint32_t node) {
        __syncthreads();
        /* The first thread wins, so that most of the others need no atomic operation. */
        if (label != NO_LABEL) raise_tally(label, NO_LABEL - threadIdx.x);
        __syncthreads();
        return label == NO_LABEL ? NO_NODE : node - threadIdx.x + (NO_LABEL - tally(label));
    }
};

/* Adds a pass with a block for each tile of the input. */
void add_tile_pass(StagePlan *plan, const StageTask &task, Kernel kernel, const ObjectsPass &objects);

/* The tiles that cover a task's input, and their forest. */
ObjectsPass take_border_forest(StagePlan *plan, const StageTask &task);

/* Nodes are numbered in 32 bits, which is enough for an image of 137 GB. */
static inline size_t node_count(const ObjectsPass &objects) {
    return (size_t)objects.tiles_across * objects.tiles_down * TILE_THREADS;
}

/* Reserves a value for each thread of each tile. */
uint32_t *take_node_values(StagePlan *plan, const ObjectsPass &objects);

/* Adds the pass that unites the border pixels that touch, after one that has given each its parent. */
void add_joining_pass(StagePlan *plan, const StageTask &task, const ObjectsPass &objects);
