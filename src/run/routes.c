#include "run/routes.h"

#include "run/route_costs.h"

bool route_suits_queue(const Route *route, const Queue *queue) {
    bool has_spare_threads = queue->total < (size_t)pool_size(queue->dispatcher->resources.pool);
    /* One thread writes a file in the lane, where the CPU's path would share such slow encoding among all. */
    if (route->later_pages && !route->gpu_encodes && queue->request->write.small && has_spare_threads) return false;
    return route_is_worth_taking(route, queue->request->device, has_spare_threads);
}

bool route_of_job(const Job *job, Route *route) {
    return lane_route(job, route) && route_suits_queue(route, job->queue);
}

bool route_of_entry(Queue *queue, size_t index, Route *route) {
    /* An entry of another shard stands for the next of this one. */
    while (index + 1 < plan_entry_count(queue->plan) && !plan_includes(queue->plan, index)) index++;
    Job job = {.queue = queue, .input = plan_name(queue->plan, index).path};
    return !queue_will_skip(queue, index) && input_status(job.input, &job.input_status) && route_of_job(&job, route);
}
