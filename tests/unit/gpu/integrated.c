/* On an integrated GPU, the host's budget and the device's memory have half of --memory each. */
#include "backend/gpu/device.h"
#include "tests/unit/gpu/need_gpu.h"

enum { HALF = 1 << 20 };

static Error error;

static void check_host(Budget *budget) {
    CHECK(!budget_try(budget, HALF + 1), "the host may take the device's half");
    CHECK(budget_try(budget, HALF), "the host lacks its own half");
    budget_give(budget, HALF);
    /* This would wait for ever if the device's half counted as an open image. */
    budget_take(budget, 3 * HALF);
    budget_give(budget, 3 * HALF);
}

static void check_device(void) {
    Arena first = {0};
    Arena second = {0};
    MUST(arena_reset(&first, HALF / 2, &error) && arena_reset(&second, HALF / 2, &error));
    CHECK(!arena_reset(&second, HALF / 2 + 1, &error) && gpu_lacked_memory(&error), "the device took the host's half");
    MUST(arena_reset(&first, 3 * HALF, &error));
    CHECK(!arena_reset(&second, 1, &error), "a block that is over the limit is not alone");
    MUST(arena_free(&first, &error));
}

int main(void) {
    need_gpu();
    Budget *budget = budget_open(2 * HALF, &error);
    MUST(budget);
    for (int claims = 0; claims < 2; claims++) {
        CHECK(gpu_claim_memory(budget) == HALF, "the device does not get half");
        check_host(budget);
        check_device();
    }
    budget_close(budget);
    return 0;
}
