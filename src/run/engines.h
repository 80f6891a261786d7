/* A run's engines: one for each of its threads and each device, opened when it is first needed. */
#pragma once

#include "lane/lane.h"

typedef struct Engines Engines;

/* `lane` is asked for device memory when that runs out. */
Engines *engines_open(Resources resources, Lane *lane, Error *error);

/* Frees them even if the GPU reports a fault. Takes NULL too. */
bool engines_close(Engines *engines, Error *error);

/* Runs a band on the calling thread's engine. `device` is not DEVICE_AUTO. A band that fails has not been counted. */
bool engines_run(Engines *engines, Device device, const Work *work, EngineTimes *times, Error *error);
