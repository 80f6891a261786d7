#include "job/queue.h"

#include <unistd.h>

void queue_prepare(Queue *queue) {
    /* The umask can be read only by setting it. */
    queue->umask = umask(S_IRWXG | S_IRWXO);
    umask(queue->umask);
    queue->total = 0;
    queue->next = 0;
    queue->finished = 0;
    queue->failed = 0;
    queue->succeeded = 0;
    queue->with_quality = 0;
    for (size_t i = 0; i < plan_entry_count(queue->plan); i++) queue->total += plan_includes(queue->plan, i);
}

bool queue_take(Queue *queue, size_t *index) {
    for (;;) {
        *index = queue->next++;
        if (*index >= plan_entry_count(queue->plan)) return false;
        if (plan_includes(queue->plan, *index)) return true;
    }
}

bool queue_will_skip(const Queue *queue, size_t index) {
    const Request *request = queue->request;
    if (!plan_includes(queue->plan, index) || plan_is_output(queue->plan, index)) return true;
    if (request->is_report) return false;
    if (request->existing == EXISTING_REPLACE || request->destination == TO_INPUT || request->join) return false;
    char output[PATH_MAX];
    Error reported_later;
    return output_name(request, plan_name(queue->plan, index), output, &reported_later) && access(output, F_OK) == 0;
}

OutputRules queue_output_rules(const Queue *queue) {
    return (OutputRules){queue->request, queue->plan, queue->journal, queue->umask};
}
