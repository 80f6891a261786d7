/* One pass over a page, band by band: read in order, compute and encode in parallel, write in order. */
#pragma once

#include "backend/engine.h"
#include "batch/banding.h"
#include "batch/request.h"
#include "codec/reader.h"

/* One of these is set. */
typedef struct {
    Reader *reader;
    const Band *pixels;
    Input *spool; /* bare rows */
} Source;

/* Any of these may be set. */
typedef struct {
    Writer *writer; /* the pass begins a page, with `metadata` */
    const Metadata *metadata;
    const Band *pixels;
    Output *spool;
    const Band *expected; /* a pixel that differs from these fails the pass */
    uint64_t *counts;     /* as in CountTask */
    bool visible_only;
} Sink;

/* Seconds, added up over threads. */
typedef struct {
    double decode, compute, encode;
    bool on_gpu; /* at least in part */
} Timings;

/* Who does the work. */
typedef struct {
    Device device;
    int threads;        /* how many may be expected to help; the reference has none, and one band */
    Timings *timings;   /* added to */
    EngineTimes *times; /* if not NULL, added to as well; the page is then one band on one thread */
} Crew;

typedef struct {
    Source source;
    const Stage *stages;
    int count;
    Shape in, out;
    Sink sink;
    Crew crew;
} Pass;

Banding pass_banding(const Pass *pass);

/* The caller has budgeted for one thread's band; other threads join only while the budget allows. */
bool pass_run(const Pass *pass, Error *error);

void timings_add(Timings *total, const Timings *part);

/* Fails at the first sample of `band` that is not the same in `expected`, and gives its position. */
bool band_verify(const Shape *shape, const Band *band, const Band *expected, Error *error);
