#include "output/joined_file.h"

#include <string.h>
#include <unistd.h>

#include "output/permissions.h"
#include "plan/lookups.h"

/* A PDF cannot be an input, so one that lies among them is no original of theirs. */
static bool is_listed(const OutputRules *rules) {
    for (size_t i = 0; rules->request->format != FORMAT_PDF && i < plan_entry_count(rules->plan); i++)
        if (plan_is_output(rules->plan, i)) return true;
    return false;
}

Status joined_file_clear(JoinedFile *file, OutputRules rules, Error *error) {
    *file = (JoinedFile){.target = {.rules = rules,
                                    .path = rules.request->output,
                                    .clearance = &file->clearance,
                                    .input = "-",
                                    .input_status = &file->input_status,
                                    .remarks = &file->remarks}};
    return target_clear(&rules, file->target.path, is_listed(&rules), &file->clearance, error);
}

static bool same_readers(const Readers *a, const Readers *b) {
    return a->owner == b->owner && a->group == b->group && a->acl.count == b->acl.count &&
           !memcmp(a->acl.entries, b->acl.entries, (size_t)a->acl.count * sizeof(AclEntry));
}

/* A search among the inputs that not everyone may read. */
typedef struct {
    const Plan *plan;
    pthread_mutex_t lock; /* of the rest */
    int64_t first;        /* their lowest index, or -1 */
    struct stat status;   /* of that one */
    Readers readers;      /* of the one that was found first */
    bool readers_differ;
} PrivateInputs;

static void look_at_input(void *context, int64_t index) {
    PrivateInputs *found = context;
    const char *path = plan_name(found->plan, (size_t)index).path;
    struct stat status;
    Readers readers;
    if (plan_entry(found->plan, (size_t)index)->state != ENTRY_WANTED || !input_status(path, &status)) return;
    readers_of_file(&readers, path, &status);
    if (readers.everyone) return;
    pthread_mutex_lock(&found->lock);
    if (found->first < 0) found->readers = readers;
    if (!same_readers(&found->readers, &readers)) found->readers_differ = true;
    if (found->first < 0 || index < found->first) {
        found->first = index;
        found->status = status;
    }
    pthread_mutex_unlock(&found->lock);
}

/* Lets an input that not everyone may read stand for them all. If two such have different readers, it is taken for
 * private. If there is none, the status stays that of no regular file, which counts as public. */
static bool choose_strictest_input(JoinedFile *file, Error *error) {
    const OutputRules *rules = &file->target.rules;
    PrivateInputs found = {.plan = rules->plan, .lock = PTHREAD_MUTEX_INITIALIZER, .first = -1};
    if (!lookups_for(rules->plan, (int64_t)plan_entry_count(rules->plan), look_at_input, &found, error)) return false;
    if (found.first < 0) return true;
    file->target.input = plan_name(rules->plan, (size_t)found.first).path;
    file->input_status = found.status;
    if (found.readers_differ) file->input_status.st_mode &= ~(mode_t)(S_IRWXG | S_IRWXO);
    return true;
}

bool joined_file_open(JoinedFile *file, Error *error) {
    if (file->clearance.found == FOUND_STREAM) {
        file->output = &file->held;
        return output_temporary(&file->held, error);
    }
    if (!choose_strictest_input(file, error)) return false;
    file->output = &file->target.output;
    return target_open(&file->target, error);
}

Status joined_file_close(JoinedFile *file, bool keep, Error *error) {
    Target *target = &file->target;
    if (file->output != &file->held) return target_close(target, keep, error);
    Status status = STATUS_FAILED;
    if (keep && target_open(target, error))
        status = target_close(target, output_append_all(&target->output, &file->held, error), error);
    close(file->held.fd);
    return status;
}
