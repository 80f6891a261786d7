/* Every page of a job's input, through its recipe, into an output. */
#pragma once

#include "batch/job.h"

bool transcode(Job *job, Document *document, Output *output, Error *error);
