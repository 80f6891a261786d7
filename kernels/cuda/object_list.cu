/* The figures of each white object. The objects are listed in the order of their first pixels, so those are marked in a
 * plane of bits, and an object's entry follows from the number of marks before its own. The passes:
 *
 *   1. label each tile, and mark the first pixel of each piece of an object;
 *   2. join the pieces along the borders of tiles;
 *   3. remove the marks of all but an object's first piece;
 *   4. count the marks along each row, and clear the list;
 *   5. add up the rows' counts;
 *   6. measure each tile's pieces in shared memory, by the labels of the first pass, and add each to its entry. */
#include "kernels/cuda/labels.cuh"

using Wide = unsigned long long; /* the type of CUDA's 64-bit atomic operations */

/* A place is the number of a bit in the plane of marks. */
constexpr Wide NO_PLACE = ~0ull;
constexpr int TILE_PIXELS = TILE_SIDE * TILE_SIDE;
constexpr int COUNTING_ROWS = 8; /* of a block, with a warp for each */

DEVICE int64_t words_across(const KernelPass &pass) {
    return (int64_t)pass.objects.tiles_across * TILE_ROW_WORDS;
}

/* The place of a pixel of this block's tile, which are numbered row by row. */
DEVICE Wide place_of(const KernelPass &pass, const TilePlace &tile, int pixel) {
    int64_t y = (int64_t)tile.y * TILE_SIDE + pixel / TILE_SIDE;
    return y * words_across(pass) * WORD_BITS + tile.x * TILE_SIDE + pixel % TILE_SIDE;
}

DEVICE uint32_t white_pixels(const KernelPass &pass, const TilePlace &place) {
    if (!holds_word(pass, pass.task.in, place)) return 0;
    Source source(pass.task.in, pass.task.stage.in, place.column());
    return gather_bits(source.load<WORD_BITS>(place.row(pass)), 7) & first_bits(source.room);
}

DEVICE uint16_t *labels_of_tile(const KernelPass &pass, const TilePlace &place) {
    return pass.objects.list.labels + ((size_t)place.y * place.across + place.x) * LabelledTile::CELLS;
}

static __global__ __launch_bounds__(TILE_THREADS) void mark_kernel(const KernelPass *table) {
    __shared__ LabelledTile tile;
    const KernelPass &pass = table[blockIdx.z];
    TilePlace place(pass);
    if (!place.exists()) return;
    uint32_t node = place.node();
    uint32_t parent = NO_NODE;
    uint32_t marks = 0;
    if (tile.label(white_pixels(pass, place))) {
        /* A piece's tally becomes the number of the tile's pixels from its first on. */
        auto pixels_from = [](int bit) { return (uint32_t)TILE_PIXELS - (threadIdx.x * WORD_BITS + bit); };
        tile.for_each_top([&](int bit, uint32_t label) { tile.raise_tally(label, pixels_from(bit)); });
        __syncthreads();
        uint16_t *labels = labels_of_tile(pass, place);
        tile.for_each_cell([&](uint32_t cell) { labels[cell] = (uint16_t)tile.cells[cell]; });
        tile.for_each_top([&](int bit, uint32_t label) {
            if (tile.tally(label) == pixels_from(bit)) marks |= 1u << bit;
        });
        uint32_t border_label = tile.border_label();
        int first = border_label == tile.NO_LABEL ? 0 : TILE_PIXELS - (int)tile.tally(border_label);
        parent = tile.link_border(border_label, node);
        pass.objects.list.firsts[node] = parent == node ? place_of(pass, place, first) : NO_PLACE;
    }
    pass.objects.parents[node] = parent;
    pass.objects.list.marks[place_of(pass, place, threadIdx.x * WORD_BITS) / WORD_BITS] = marks;
}

/* Each piece contends with the first so far at its root, and the later of the two loses its mark. */
static __global__ __launch_bounds__(TILE_THREADS) void unmark_kernel(const KernelPass *table) {
    const KernelPass &pass = table[blockIdx.z];
    TilePlace place(pass);
    if (!place.exists()) return;
    uint32_t node = place.node();
    uint32_t parent = __ldcg(&pass.objects.parents[node]);
    if (parent == NO_NODE || parent == node) return;
    Wide *firsts = (Wide *)pass.objects.list.firsts;
    Wide own = firsts[node];
    if (own == NO_PLACE) return;
    Wide *first = &firsts[find_root(pass.objects.parents, node)];
    /* Nearly all pieces of a large object lose, and need not wait for each other to learn that. */
    Wide other = __ldcg(first);
    if (own < other) other = atomicMin(first, own);
    Wide later = own > other ? own : other;
    atomicAnd(&pass.objects.list.marks[later / WORD_BITS], ~(1u << later % WORD_BITS));
}

static __global__ __launch_bounds__(COUNTING_ROWS *WARP) void count_kernel(const KernelPass *table) {
    const KernelPass &pass = table[blockIdx.z];
    int64_t y = (int64_t)(pass.first_block_y + blockIdx.y) * COUNTING_ROWS + threadIdx.y;
    int64_t height = pass.task.stage.in.height;
    if (y >= height) return;
    int lane = threadIdx.x;
    int64_t words = words_across(pass);
    uint32_t total = 0;
    for (int64_t start = 0; start < words; start += WARP) {
        bool exists = start + lane < words;
        int64_t word = y * words + start + lane;
        uint32_t own = exists ? __popc(pass.objects.list.marks[word]) : 0;
        uint32_t so_far = total + warp_inclusive_sum(own, lane);
        if (exists) pass.objects.list.before_word[word] = so_far - own;
        total = __shfl_sync(ALL_LANES, so_far, WARP - 1);
    }
    if (lane == 0) pass.objects.list.before_row[y] = total;

    static_assert(ENTRIES_PER_ROW == WARP);
    const Band &list = pass.task.out;
    for (int64_t row = list.rows.top + y; row < list.rows.bottom; row += height)
        ((ObjectFigures *)band_row(&list, row))[lane] = no_figures();
}

/* One block turns each row's count into that of the rows before it. */
static __global__ __launch_bounds__(TILE_THREADS) void total_kernel(const KernelPass *table) {
    __shared__ uint32_t of_warp[TILE_THREADS / WARP];
    const KernelPass &pass = table[blockIdx.z];
    uint32_t *counts = pass.objects.list.before_row;
    int64_t height = pass.task.stage.in.height;
    int lane = threadIdx.x % WARP;
    int warp = threadIdx.x / WARP;
    uint32_t total = 0;
    for (int64_t top = 0; top < height; top += TILE_THREADS) {
        int64_t y = top + threadIdx.x;
        uint32_t own = y < height ? counts[y] : 0;
        uint32_t in_warp = warp_inclusive_sum(own, lane);
        if (lane == WARP - 1) of_warp[warp] = in_warp;
        __syncthreads();
        for (int w = 0; w < TILE_THREADS / WARP; w++) {
            if (w == warp && y < height) counts[y] = total + in_warp - own;
            total += of_warp[w];
        }
        __syncthreads();
    }
    if (threadIdx.x) return;
    counts[height] = total;
    auto *head = (ObjectFigures *)object_list_entry(&pass.task.out, 0);
    if (head) head->area = total;
}

/* The entry of the object whose mark is at this place. */
DEVICE uint32_t entry_at(const KernelPass &pass, Wide place) {
    const auto &list = pass.objects.list;
    Wide word = place / WORD_BITS;
    uint32_t in_word = __popc(list.marks[word] & first_bits(place % WORD_BITS));
    return 1 + list.before_row[word / words_across(pass)] + list.before_word[word] + in_word;
}

/* The sum of the numbers of a word's set bits. */
DEVICE uint32_t sum_of_positions(uint32_t bits) {
    return __popc(bits & 0xAAAAAAAA) + 2 * __popc(bits & 0xCCCCCCCC) + 4 * __popc(bits & 0xF0F0F0F0) +
           8 * __popc(bits & 0xFF00FF00) + 16 * __popc(bits & 0xFFFF0000);
}

/* The figures of some of a tile's pieces, counted from its corner. Most tiles have no more pieces than this holds. */
struct TilePieces {
    static constexpr int SLOTS = 384;
    uint32_t entry[SLOTS], area[SLOTS], sum_x[SLOTS], sum_y[SLOTS];
    uint32_t left[SLOTS], top[SLOTS], right[SLOTS], bottom[SLOTS];
    uint32_t keepers[SLOTS]; /* by a hash of the entry, the first slot that has it */

    METHOD void clear(uint32_t slot) {
        keepers[slot] = SLOTS;
        area[slot] = 0;
        sum_x[slot] = 0;
        sum_y[slot] = 0;
        left[slot] = TILE_SIDE;
        top[slot] = TILE_SIDE;
        right[slot] = 0;
        bottom[slot] = 0;
    }

    /* Most pixels of a large piece move none of its bounds, and looking is cheaper than an atomic operation. */
    DEVICE void widen(uint32_t *low, uint32_t *high, uint32_t first, uint32_t last) {
        if (first < *(volatile uint32_t *)low) atomicMin(low, first);
        if (last > *(volatile uint32_t *)high) atomicMax(high, last);
    }

    /* Adds some pixels of this thread's word. */
    METHOD void add(uint32_t slot, uint32_t bits) {
        if (slot >= SLOTS) return;
        uint32_t x = threadIdx.x % TILE_ROW_WORDS * WORD_BITS;
        uint32_t y = threadIdx.x / TILE_ROW_WORDS;
        uint32_t count = __popc(bits);
        atomicAdd(&area[slot], count);
        atomicAdd(&sum_x[slot], count * x + sum_of_positions(bits));
        atomicAdd(&sum_y[slot], count * y);
        widen(&left[slot], &right[slot], x + __ffs(bits) - 1, x + WORD_BITS - 1 - __clz(bits));
        widen(&top[slot], &bottom[slot], y, y);
    }

    /* Pieces of one object meet outside the tile. Adding them up here first spares most atomic operations on the entry
     * of a large object, for which all tiles wait. The whole block calls this, and the pieces that remain have an area.
     */
    METHOD void merge(bool has_slot) {
        uint32_t slot = threadIdx.x;
        if (has_slot) atomicMin(&keepers[entry[slot] % SLOTS], slot);
        __syncthreads();
        uint32_t keeper = has_slot ? keepers[entry[slot] % SLOTS] : slot;
        if (keeper != slot && entry[keeper] == entry[slot]) {
            atomicAdd(&area[keeper], area[slot]);
            atomicAdd(&sum_x[keeper], sum_x[slot]);
            atomicAdd(&sum_y[keeper], sum_y[slot]);
            widen(&left[keeper], &right[keeper], left[slot], right[slot]);
            widen(&top[keeper], &bottom[keeper], top[slot], bottom[slot]);
            area[slot] = 0;
        }
        __syncthreads();
    }

    METHOD void add_to_list(uint32_t slot, const Band &list, const TilePlace &place) const {
        auto *object = (ObjectFigures *)object_list_entry(&list, entry[slot]);
        if (!object || !area[slot]) return;
        uint32_t x = place.x * TILE_SIDE;
        uint32_t y = place.y * TILE_SIDE;
        Wide count = area[slot];
        atomicAdd((Wide *)&object->area, count);
        atomicAdd((Wide *)&object->sum_x, count * x + sum_x[slot]);
        atomicAdd((Wide *)&object->sum_y, count * y + sum_y[slot]);
        atomicMin(&object->left, x + left[slot]);
        atomicMin(&object->top, y + top[slot]);
        atomicMax(&object->right, x + right[slot]);
        atomicMax(&object->bottom, y + bottom[slot]);
    }
};
static_assert(TilePieces::SLOTS <= TILE_THREADS);
static_assert(sizeof(LabelledTile) + sizeof(TilePieces) < DEFAULT_SHARED_BYTES);

/* Measures the pieces whose tallies are `first` and the next ones. An earlier tally wraps round to no slot. */
DEVICE void measure_pieces(const KernelPass &pass, const TilePlace &place, const LabelledTile &tile, uint32_t first,
                           TilePieces &pieces) {
    Wide word_place = place_of(pass, place, threadIdx.x * WORD_BITS);
    uint32_t marks = pass.objects.list.marks[word_place / WORD_BITS];
    /* Runs of one piece that follow each other are added at once. */
    uint32_t held_slot = pieces.SLOTS;
    uint32_t held = 0;
    tile.for_each_run([&](uint32_t bits, uint32_t label) {
        uint32_t slot = tile.tally(label) - first;
        if (slot >= pieces.SLOTS) return;
        if (bits & marks) pieces.entry[slot] = entry_at(pass, word_place + __ffs(bits) - 1);
        if (slot != held_slot) {
            pieces.add(held_slot, held);
            held_slot = slot;
            held = 0;
        }
        held |= bits;
    });
    pieces.add(held_slot, held);

    /* A piece that has lost its mark is on the border, where one node stands for it. */
    uint32_t border_label = tile.border_label();
    if (border_label == tile.NO_LABEL) return;
    uint32_t slot = tile.tally(border_label) - first;
    const uint64_t *firsts = pass.objects.list.firsts;
    if (slot < pieces.SLOTS && firsts[place.node()] != NO_PLACE)
        pieces.entry[slot] = entry_at(pass, firsts[find_root(pass.objects.parents, place.node())]);
}

static __global__ __launch_bounds__(TILE_THREADS,
                                    RESIDENT_THREADS / TILE_THREADS) void measure_kernel(const KernelPass *table) {
    __shared__ LabelledTile tile;
    __shared__ TilePieces pieces;
    __shared__ uint32_t piece_count;
    const KernelPass &pass = table[blockIdx.z];
    TilePlace place(pass);
    const Stage &stage = pass.task.stage;
    if (!place.exists() || pass.objects.list.before_row[stage.in.height] > object_list_room(&stage.out)) return;
    if (threadIdx.x == 0) piece_count = 0;
    const uint16_t *labels = labels_of_tile(pass, place);
    if (!tile.fill(white_pixels(pass, place), [=](uint32_t cell) { return __ldg(&labels[cell]); })) return;
    /* A piece's tally becomes its number in the tile. */
    tile.for_each_cell([&](uint32_t cell) {
        if (tile.cells[cell] == cell) tile.add_to_tally(cell, atomicAdd(&piece_count, 1u));
    });
    __syncthreads();
    for (uint32_t first = 0; first < piece_count; first += pieces.SLOTS) {
        bool has_slot = threadIdx.x < pieces.SLOTS && first + threadIdx.x < piece_count;
        if (threadIdx.x < pieces.SLOTS) pieces.clear(threadIdx.x);
        __syncthreads();
        measure_pieces(pass, place, tile, first, pieces);
        __syncthreads();
        pieces.merge(has_slot);
        if (has_slot) pieces.add_to_list(threadIdx.x, pass.task.out, place);
    }
}

void plan_objects(StagePlan *plan, const StageTask &task) {
    int64_t height = task.stage.in.height;
    ObjectsPass objects = take_border_forest(plan, task);
    objects.list.firsts = (uint64_t *)take_scratch(plan, node_count(objects) * sizeof(uint64_t));
    size_t tiles = node_count(objects) / TILE_THREADS;
    objects.list.labels = (uint16_t *)take_scratch(plan, tiles * LabelledTile::CELLS * sizeof(uint16_t));
    objects.list.marks = take_node_values(plan, objects);
    objects.list.before_word = take_node_values(plan, objects);
    objects.list.before_row = (uint32_t *)take_scratch(plan, (height + 1) * sizeof(uint32_t));
    add_tile_pass(plan, task, mark_kernel, objects);
    add_joining_pass(plan, task, objects);
    add_tile_pass(plan, task, unmark_kernel, objects);

    PlannedPass *counting = add_pass(plan, task, count_kernel, dim3(WARP, COUNTING_ROWS), 1, 1);
    counting->blocks_y = (int)divide_up(height, COUNTING_ROWS);
    counting->pass.objects = objects;
    PlannedPass *totalling = add_pass(plan, task, total_kernel, TILE_THREADS, 1, 1);
    totalling->blocks_y = 1;
    totalling->pass.objects = objects;

    add_tile_pass(plan, task, measure_kernel, objects);
}
