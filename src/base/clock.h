/* Time, and names for stretches of it in a profiler. */
#pragma once

/* Seconds since some fixed moment. */
double clock_seconds(void);

/* NVTX ranges, nested per thread. They do nothing without a profiler or in a build without CUDA. */
void trace_begin(const char *name);
void trace_end(void);
