#include "batch/batch.h"

void batch_prepare(Batch *batch) {
    batch->total = 0;
    batch->next = 0;
    batch->finished = 0;
    batch->failed = 0;
    for (size_t i = 0; i < plan_count(batch->plan); i++) batch->total += plan_includes(batch->plan, i);
}

bool batch_take(Batch *batch, size_t *index) {
    while ((*index = batch->next++) < plan_count(batch->plan))
        if (plan_includes(batch->plan, *index)) return true;
    return false;
}
