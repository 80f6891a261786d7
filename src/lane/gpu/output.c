#include "lane/gpu/output.h"

#include <stdlib.h>

#include "job/prepare.h"

LaneOutput *lane_output_open(Job *job, bool will_pause, Error *error) {
    LaneOutput *output = allocate(sizeof *output, error);
    if (!output || !(will_pause ? result_open_unlocked : result_open)(&output->result, job, error)) {
        free(output);
        return NULL;
    }
    output->sink =
        (PageSink){.output = output->result.output, .format = job->format, .options = job->queue->request->write};
    if (!job->queue->join) return output;
    output->sink.writer = job_open_writer(job, NULL, error);
    if (output->sink.writer) return output;
    lane_output_discard(output);
    return NULL;
}

bool lane_output_complete(LaneOutput *output) {
    Job *job = output->result.job;
    Error found_again_later;
    if (!sink_finish(&output->sink, &found_again_later)) return false;
    remarks_merge(&job->remarks, &output->sink.remarks);
    return job_check_losses(job, &found_again_later);
}

Status lane_output_publish(LaneOutput *output, Error *error) {
    Status status = result_publish(&output->result, NULL, error);
    free(output);
    return status;
}

void lane_output_discard(LaneOutput *output) {
    if (!output) return;
    sink_close(&output->sink);
    result_discard(&output->result);
    free(output);
}
