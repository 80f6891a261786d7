/* Joins the pieces of objects across the borders of tiles, and plans the passes that work on tiles. */
#include "kernels/cuda/labels.cuh"

/* Each tile joins its top edge to the tiles above, and its left edge to the tile before it. */
constexpr int JOINING_THREADS = 2 * TILE_SIDE;

/* Most contacts along an edge are between the same few pieces, so only one lane of a warp unites each two. The whole
 * warp calls this, with NO_NODE for `b` in the lanes that have nothing to unite. */
DEVICE void unite_once(uint32_t *parents, uint32_t a, uint32_t b) {
    uint32_t alike = __match_any_sync(ALL_LANES, (unsigned long long)a << 32 | b);
    if (a != NO_NODE && b != NO_NODE && __ffs(alike) - 1 == (int)threadIdx.x % WARP) unite(parents, a, b);
}

static __global__ __launch_bounds__(JOINING_THREADS) void join_kernel(const KernelPass *table) {
    const KernelPass &pass = table[blockIdx.z];
    TilePlace place(pass);
    bool is_top = threadIdx.x < TILE_SIDE;
    if (!place.exists() || (is_top ? place.y : place.x) == 0) return;
    uint32_t *parents = pass.objects.parents;
    int along = threadIdx.x % TILE_SIDE;
    uint32_t tile = place.node() - threadIdx.x;
    uint32_t own = tile + (is_top ? TOP_EDGE : LEFT_EDGE) * TILE_SIDE + along;
    uint32_t facing_tile = tile - (is_top ? place.across : 1) * TILE_THREADS;
    uint32_t facing = facing_tile + (is_top ? BOTTOM_EDGE : RIGHT_EDGE) * TILE_SIDE + along;
    /* Every pair of tiles that meet at a corner is joined by the top edge of the lower. */
    constexpr int TO_NEXT_TILE = TILE_THREADS - (TILE_SIDE - 1);
    bool is_first = along == 0;
    bool is_last = along == TILE_SIDE - 1;
    bool has_before = !is_first || (is_top && place.x > 0);
    bool has_after = !is_last || (is_top && place.x + 1 < place.across);
    /* A node's parent stands for it, and is NO_NODE for the background. */
    uint32_t here = __ldcg(&parents[own]);
    uint32_t opposite = __ldcg(&parents[facing]);
    uint32_t before = has_before ? __ldcg(&parents[facing - (is_first ? TO_NEXT_TILE : 1)]) : NO_NODE;
    uint32_t after = has_after ? __ldcg(&parents[facing + (is_last ? TO_NEXT_TILE : 1)]) : NO_NODE;
    /* The pixel opposite is joined to those on either side of it already. */
    bool has_both_sides = opposite == NO_NODE && before != NO_NODE;
    unite_once(parents, here, opposite != NO_NODE ? opposite : before != NO_NODE ? before : after);
    unite_once(parents, here, has_both_sides ? after : NO_NODE);
}

static void add_pass_of(int threads, StagePlan *plan, const StageTask &task, Kernel kernel,
                        const ObjectsPass &objects) {
    PlannedPass *planned = add_pass(plan, task, kernel, threads, objects.tiles_across, TILE_SIDE);
    planned->blocks_y = objects.tiles_down;
    planned->pass.objects = objects;
}

void add_tile_pass(StagePlan *plan, const StageTask &task, Kernel kernel, const ObjectsPass &objects) {
    add_pass_of(TILE_THREADS, plan, task, kernel, objects);
}

void add_joining_pass(StagePlan *plan, const StageTask &task, const ObjectsPass &objects) {
    add_pass_of(JOINING_THREADS, plan, task, join_kernel, objects);
}

uint32_t *take_node_values(StagePlan *plan, const ObjectsPass &objects) {
    return (uint32_t *)take_scratch(plan, node_count(objects) * sizeof(uint32_t));
}

ObjectsPass take_border_forest(StagePlan *plan, const StageTask &task) {
    ObjectsPass objects = {};
    objects.tiles_across = (int)divide_up(task.stage.in.width, TILE_SIDE);
    objects.tiles_down = (int)divide_up(row_count(task.in.rows), TILE_SIDE);
    objects.parents = take_node_values(plan, objects);
    return objects;
}
