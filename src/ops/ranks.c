#include "ops/ranks.h"

/* Counts in 16 bits at a time, so that a vector holds as many counts as values. */
static size_t count_below(const uint16_t *values, size_t count, uint16_t limit) {
    size_t total = 0;
    for (size_t start = 0; start < count; start += UINT16_MAX) {
        size_t end = count - start < UINT16_MAX ? count : start + UINT16_MAX;
        uint16_t below = 0;
        for (size_t i = start; i < end; i++) below += values[i] < limit;
        total += below;
    }
    return total;
}

/* Finds the value a bit at a time. Unlike a histogram or a partition, each pass is a loop that can be vectorised. */
uint16_t value_of_rank(const uint16_t *values, size_t count, size_t rank) {
    uint16_t found = 0;
    for (uint16_t bit = 1 << 15; bit; bit >>= 1)
        if (count_below(values, count, found | bit) <= rank) found |= bit;
    return found;
}
