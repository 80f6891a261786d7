#include "plan/plan.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/latency.h"

void plan_shard(Plan *plan, const Request *request) {
    for (size_t i = 0; request->shards > 1 && i < plan_entry_count(plan); i++) {
        char confined[PATH_MAX] = "";
        const char *below = plan_name(plan, i).below;
        if (strlen(below) < PATH_MAX) name_confine(below, confined);
        uint64_t hash = hash_fold(hash_text(HASH_START, confined));
        plan_entry(plan, i)->elsewhere = (int64_t)(hash % (uint64_t)request->shards) != request->shard;
    }
}

bool plan_readable(const Plan *plan, size_t index, Error *error) {
    if (plan_entry(plan, index)->state != ENTRY_UNLISTED) return true;
    errno = plan_entry(plan, index)->cause;
    return FAIL_ERRNO(error, "cannot read the directory");
}

bool input_status(const char *path, struct stat *status) {
    double start = clock_seconds();
    bool ok = !(name_is_stdin(path) ? fstat(STDIN_FILENO, status) : stat(path, status));
    latency_note(CALL_STAT, start);
    return ok;
}

void plan_free(Plan *plan) {
    buffer_free(&plan->names);
    buffer_free(&plan->entries);
    buffer_free(&plan->identities);
}

typedef struct {
    uint64_t device;
    uint64_t inode;
} Identity;

static int compare_identities(const void *a, const void *b) {
    return memcmp(a, b, sizeof(Identity));
}

/* With the lock, which it releases while it looks at the file. The list has room for every entry. */
static void identify_next(Plan *plan) {
    size_t index = plan->next_to_identify++;
    struct stat file;
    pthread_mutex_unlock(&plan->lock);
    bool is_input = plan_entry(plan, index)->state != ENTRY_OUTPUT && input_status(plan_name(plan, index).path, &file);
    pthread_mutex_lock(&plan->lock);
    Buffer *list = &plan->identities;
    if (is_input) {
        *(Identity *)(list->data + list->size) = (Identity){file.st_dev, file.st_ino};
        list->size += sizeof(Identity);
    }
    if (++plan->identified_count < plan_entry_count(plan)) return;
    qsort(list->data, list->size / sizeof(Identity), sizeof(Identity), compare_identities);
    pthread_cond_broadcast(&plan->identified);
}

/* With the lock. Every thread that needs the list helps to make it, since each entry may take a trip to a server. */
static bool gather_identities(Plan *plan, Error *error) {
    size_t count = plan_entry_count(plan);
    if (!plan->identities.data && !buffer_reserve(&plan->identities, count * sizeof(Identity), error)) return false;
    while (plan->next_to_identify < count) identify_next(plan);
    while (plan->identified_count < count) pthread_cond_wait(&plan->identified, &plan->lock);
    return true;
}

bool plan_holds(Plan *plan, const struct stat *file, bool *held, Error *error) {
    pthread_mutex_lock(&plan->lock);
    bool ok = gather_identities(plan, error);
    pthread_mutex_unlock(&plan->lock);
    if (!ok) return false;
    Identity wanted = {file->st_dev, file->st_ino};
    size_t count = plan->identities.size / sizeof(Identity);
    *held = bsearch(&wanted, plan->identities.data, count, sizeof(Identity), compare_identities) != NULL;
    return true;
}
