/* Searching a sorted array for a place, which bsearch gives only for an element that is there. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How many elements come before a key. Those for which `is_before` holds must be the array's first. */
static inline size_t sorted_count_before(const void *elements, size_t count, size_t element_bytes, const void *key,
                                         bool (*is_before)(const void *element, const void *key)) {
    size_t low = 0;
    size_t high = count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (is_before((const char *)elements + middle * element_bytes, key))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
