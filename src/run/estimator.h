/* Watches how fast the CPU gets through a queue, to tell when the GPU would pay. The notes come from any thread. Of all
 * those for one queue, at most one returns a decision other than DECISION_CPU. */
#pragma once

#include <pthread.h>

#include "lane/lane.h"
#include "run/policy.h"

/* All that an estimator knows of the world, so that a test can stand in for it. */
typedef struct {
    Queue *queue;   /* only its counts are read */
    size_t entries; /* at which the queue's `next` ends */
    int threads;
    double (*clock)(void);
    bool (*route_of_entry)(Queue *queue, size_t index, Route *route);
} EstimatorInputs;

/* What some bands have taken and done. */
typedef struct {
    double seconds; /* of their threads */
    double savings; /* of those, had the GPU computed them */
    double pages;   /* the shares of pages that they have read */
} BandSums;

/* Its fields are its own. */
typedef struct {
    atomic_bool watching;
    EstimatorInputs inputs;
    pthread_mutex_t lock; /* of the rest */
    double start, next_look;
    double all_pages;
    double file_pages;   /* the mean of the last sample, or 0 before the first */
    double analysis;     /* the mean of route_analysis in that sample */
    BandSums recent;     /* halved at each look, so that the latest bands count most */
    size_t sample_after; /* the place in the queue at which its files are due to be sampled again */
    Estimate estimate;
} Estimator;

/* It starts by watching nothing. */
void estimator_init(Estimator *estimator);

/* No band may be under way during these two. */
void estimator_watch(Estimator *estimator, const EstimatorInputs *inputs);
void estimator_stop(Estimator *estimator);

/* Before a band is computed: its whole page will take one core at least so long. */
Decision estimator_note_page(Estimator *estimator, double seconds);

/* How far the CPU's path has come with a file of many pages. */
typedef struct {
    int64_t pages;  /* at least one */
    double seconds; /* that they take at the pace of the rest */
} FileProgress;

/* Between two pages of a file that the lane could take by this route. */
Decision estimator_note_file(Estimator *estimator, const Route *route, FileProgress progress);

/* Whether a GPU that is ready would do all of that file before the CPU has done the rest. */
bool estimator_favours_restart(const Route *route, FileProgress progress);

/* A thread has ended a band that took `seconds`, and has added it to its own sums. Those are taken and zeroed, unless
 * another thread is busy here; no thread ever waits. */
Decision estimator_note_band(Estimator *estimator, BandSums *own, double seconds);
