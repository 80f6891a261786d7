#include "base/budget.h"

#include <assert.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/memory.h"

struct Budget {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t size, held, set_aside;
    /* Takers are served in the order of their arrival, so that small images cannot keep a large one waiting. */
    uint64_t arrived, served;
};

Budget *budget_open(int64_t bytes, Error *error) {
    Budget *budget = allocate(sizeof *budget, error);
    if (!budget) return NULL;
    *budget = (Budget){.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER, .size = bytes};
    return budget;
}

void budget_close(Budget *budget) {
    assert(!budget || budget->held == 0);
    free(budget);
}

int64_t budget_size(const Budget *budget) {
    return budget ? budget->size : INT64_MAX;
}

void budget_set_aside(Budget *budget, int64_t bytes) {
    if (!budget) return;
    pthread_mutex_lock(&budget->lock);
    budget->set_aside = bytes;
    pthread_mutex_unlock(&budget->lock);
}

static bool fits(const Budget *budget, int64_t bytes) {
    return bytes <= budget->size - budget->set_aside - budget->held;
}

void budget_take(Budget *budget, int64_t bytes) {
    if (!budget) return;
    pthread_mutex_lock(&budget->lock);
    uint64_t ticket = budget->arrived++;
    while (budget->served != ticket || (budget->held && !fits(budget, bytes)))
        pthread_cond_wait(&budget->changed, &budget->lock);
    budget->served++;
    budget->held += bytes;
    pthread_cond_broadcast(&budget->changed);
    pthread_mutex_unlock(&budget->lock);
}

bool budget_try(Budget *budget, int64_t bytes) {
    if (!budget) return true;
    pthread_mutex_lock(&budget->lock);
    bool granted = budget->served == budget->arrived && fits(budget, bytes);
    if (granted) budget->held += bytes;
    pthread_mutex_unlock(&budget->lock);
    return granted;
}

void budget_give(Budget *budget, int64_t bytes) {
    if (!budget) return;
    pthread_mutex_lock(&budget->lock);
    assert(bytes <= budget->held);
    budget->held -= bytes;
    pthread_cond_broadcast(&budget->changed);
    pthread_mutex_unlock(&budget->lock);
}
