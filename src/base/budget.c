#include "base/budget.h"

#include <pthread.h>

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t size, held;
    uint64_t arrived, served; /* takers are served in order, so that small images cannot starve a large one */
} budget = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, INT64_MAX, 0, 0, 0};

void budget_set(int64_t bytes) {
    budget.size = bytes;
}

int64_t budget_size(void) {
    return budget.size;
}

static bool fits(int64_t bytes) {
    return bytes <= budget.size - budget.held;
}

void budget_take(int64_t bytes) {
    pthread_mutex_lock(&budget.lock);
    uint64_t ticket = budget.arrived++;
    while (budget.served != ticket || (budget.held && !fits(bytes))) pthread_cond_wait(&budget.changed, &budget.lock);
    budget.served++;
    budget.held += bytes;
    pthread_cond_broadcast(&budget.changed);
    pthread_mutex_unlock(&budget.lock);
}

bool budget_try(int64_t bytes) {
    pthread_mutex_lock(&budget.lock);
    bool granted = budget.served == budget.arrived && fits(bytes);
    if (granted) budget.held += bytes;
    pthread_mutex_unlock(&budget.lock);
    return granted;
}

void budget_give(int64_t bytes) {
    pthread_mutex_lock(&budget.lock);
    budget.held -= bytes;
    pthread_cond_broadcast(&budget.changed);
    pthread_mutex_unlock(&budget.lock);
}
