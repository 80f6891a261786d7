/* The list of a run's inputs, made before anything is written. It keeps their names and 16 bytes each. */
#pragma once

#include <pthread.h>
#include <sys/stat.h>

#include "plan/naming.h"

typedef enum {
    ENTRY_WANTED,
    ENTRY_UNLISTED,  /* a directory that could not be read */
    ENTRY_OUTPUT,    /* has the name of another entry's output, so it is no input */
    ENTRY_CONVERTED, /* the same without a suffix, where it is most likely an original */
    ENTRY_DUPLICATE, /* named before */
} EntryState;

typedef struct {
    size_t name;    /* an offset in the plan's names */
    uint32_t below; /* as in InputName, from the name's start */
    uint8_t state;
    uint8_t cause;          /* errno, for ENTRY_UNLISTED */
    bool elsewhere : 1;     /* in another shard */
    bool output_listed : 1; /* its output is among the entries */
    bool produced : 1;      /* for ENTRY_OUTPUT: the entry whose output it is will be processed */
    bool in_directory : 1;  /* it was found in one, and not named by the user */
} Entry;

typedef struct {
    Buffer names;
    Buffer entries;
    bool writes_among_inputs; /* so that a later run may list this one's outputs */
    int most_threads;         /* the request's, for lookups.h */
    /* The inputs' identities, gathered only once an output is found to exist. */
    pthread_mutex_t lock;
    pthread_cond_t identified;
    Buffer identities;
    size_t next_to_identify; /* the first entry that no thread has taken */
    size_t identified_count; /* of entries */
} Plan;

/* Lists the request's inputs. For --join the arguments are put in natural order, and a list's names follow in its own.
 * The caller frees the plan, after a failure too. */
bool plan_gather(Plan *plan, const Request *request, Error *error);

/* Marks outputs of earlier runs and duplicates. Fails if two inputs would share an output, naming them in `clash`. */
bool plan_find_conflicts(Plan *plan, const Request *request, const char *clash[2], Error *error);

/* Marks the entries of other shards. */
void plan_shard(Plan *plan, const Request *request);

void plan_free(Plan *plan);

/* Fails for a directory that could not be listed. */
bool plan_readable(const Plan *plan, size_t index, Error *error);

/* Like stat, where "-" is standard input. Sets errno if it fails. */
bool input_status(const char *path, struct stat *status);

/* Whether a file is one of the inputs, under any name. For any thread. */
bool plan_holds(Plan *plan, const struct stat *file, bool *held, Error *error);

static inline size_t plan_entry_count(const Plan *plan) {
    return plan->entries.size / sizeof(Entry);
}

static inline Entry *plan_entry(const Plan *plan, size_t index) {
    return (Entry *)plan->entries.data + index;
}

static inline InputName plan_name(const Plan *plan, size_t index) {
    const Entry *entry = plan_entry(plan, index);
    const char *path = (const char *)plan->names.data + entry->name;
    return (InputName){path, path + entry->below};
}

static inline bool plan_is_output(const Plan *plan, size_t index) {
    EntryState state = plan_entry(plan, index)->state;
    return state == ENTRY_OUTPUT || state == ENTRY_CONVERTED;
}

/* Whether this run has anything to do or to say about an entry. */
static inline bool plan_includes(const Plan *plan, size_t index) {
    return !plan_entry(plan, index)->elsewhere && plan_entry(plan, index)->state != ENTRY_DUPLICATE;
}
