/* Keeps a few loads going round. The workers gather files and upload them into the load that is boarding; a full load
 * runs, watched by a thread of its own; and the workers download and write its results. They upload first where they
 * can, so the GPU stays ahead of them. */
#include "batch/lane.h"

#include <pthread.h>
#include <string.h>

#include "backend/gpu.h"
#include "base/budget.h"
#include "base/clock.h"
#include "base/pool.h"
#include "batch/gpu/load.h"
#include <stdio.h>
#include <stdlib.h>
static int64_t X(const char *name, int64_t v) { return getenv(name) ? atoll(getenv(name)) : v; }
double x_t0;
__attribute__((constructor)) static void x_init(void) { x_t0 = clock_seconds(); }
#define XT(...) do { if (getenv("X_TRACE")) { char b[200]; snprintf(b, 200, __VA_ARGS__); fprintf(stderr, "%.1f %s\n", (clock_seconds() - x_t0) * 1e3, b); } } while (0)

enum {
    /* One stream inflates no faster than on a core, so the GPU needs hundreds at a time. A load holds about 80 frames
     * of 1080p; one boards, one is emptied, and the others run. */
    LOADS = 16,
    LOAD_BYTES = 2000 << 20,
    LOAD_FILES = 1024,
    /* Small files travel in groups, to save calls. */
    GROUP_FILES = 32,
    FERRIES = 16,
    TRACKS = 8,
};

typedef enum { BERTH_EMPTY, BERTH_BOARDING, BERTH_FULL, BERTH_WAITING, BERTH_RUNNING, BERTH_DONE } BerthState;

typedef struct {
    Load load;
    BerthState state;
    int visitors; /* workers that upload into it or download from it */
} Berth;

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t load_bytes;
    Berth berths[LOADS];
    Ferry ferries[FERRIES], *idle_ferries[FERRIES];
    Track tracks[TRACKS], *idle_tracks[TRACKS];
    int idle_ferry_count, idle_track_count;
    int helpers; /* workers that do a file on the CPU because the lane is full */
    int gatherers; /* workers that may yet bring parcels */
    bool failed;
    Error cause;
    LaneTimes times;
} lane = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

/* A list of parcels that a worker has in hand. */
typedef struct {
    Parcel *first;
    size_t count, cost, bytes;
} Group;

typedef struct {
    Batch *batch;
    Group group;
    bool queue_empty;
} Worker;

/* From here on, functions are called with the lock held unless they say otherwise. */
static void lock(void) {
    pthread_mutex_lock(&lane.lock);
}

static void unlock(void) {
    pthread_mutex_unlock(&lane.lock);
}

static void announce(void) {
    pthread_cond_broadcast(&lane.changed);
}

static void fail(const Error *cause) {
    if (!lane.failed) lane.failed = true, lane.cause = *cause;
    announce();
}

/* The loads may have three quarters of the GPU's free memory, and the ferries an eighth of the host's budget. */
static void prepare(const GpuInfo *gpu) {
    lane.load_bytes = (size_t)clamp64(gpu->free_bytes / 4 * 3 / X("X_LOADS", 5), 1, X("X_LOAD_MB", 4000) << 20);
    lane.idle_ferry_count = (int)clamp64(budget_size() / 8 / (2 * FERRY_BYTES), 1, X("X_FERRIES", FERRIES));
    for (int i = 0; i < lane.idle_ferry_count; i++) lane.idle_ferries[i] = &lane.ferries[i];
    XT("prepared; start took %.1f", gpu->start_seconds * 1e3);
}

static Berth *berth_in(BerthState state) {
    for (Berth *berth = lane.berths; berth < lane.berths + X("X_LOADS", 5); berth++)
        if (berth->state == state) return berth;
    return NULL;
}

/* Without the lock. Runs loads on a track for as long as there are any. */
static void *drive(void *track_) {
    Track *track = track_;
    lock();
    for (Berth *berth; (berth = berth_in(BERTH_WAITING)); announce()) {
        Error error;
        berth->state = BERTH_RUNNING, berth->load.track = track;
        memset(track->seconds, 0, sizeof track->seconds);
        bool ok = !lane.failed;
        unlock();
        XT("run %d: %zu files", (int)(berth - lane.berths), berth->load.count);
        bool failed = ok && !load_run(&berth->load, &error);
        double *s = track->seconds; XT("ran %d: %.1f %.1f %.1f | %.1f | %.1f %.1f %.1f", (int)(berth - lane.berths), s[1]*1e3, s[2]*1e3, s[3]*1e3, s[4]*1e3, s[5]*1e3, s[6]*1e3, s[7]*1e3);
        lock();
        if (failed) fail(&error);
        for (int step = 0; step < LANE_STEPS; step++) lane.times.seconds[step] += track->seconds[step];
        berth->state = BERTH_DONE;
    }
    lane.idle_tracks[lane.idle_track_count++] = track;
    unlock();
    return NULL;
}

static void depart_if_ready(Berth *berth) {
    if (berth->state != BERTH_FULL || berth->visitors) return;
    berth->state = !berth->load.parcels ? BERTH_EMPTY : lane.failed ? BERTH_DONE : BERTH_WAITING;
    if (berth->state != BERTH_WAITING || !lane.idle_track_count) return;
    Track *track = lane.idle_tracks[--lane.idle_track_count];
    pthread_t thread;
    if (!pthread_create(&thread, NULL, drive, track)) {
        pthread_detach(thread);
        return;
    }
    unlock();
    drive(track);
    lock();
}

static void seal(Berth *berth) {
    berth->state = BERTH_FULL;
    depart_if_ready(berth);
    announce();
}

/* The tracks' streams are made first and together, so that each gets a queue of its own on the GPU. */
static bool open_tracks(Load *load, const Parcel *parcel, Error *error) {
    for (Track *track = lane.tracks; track < lane.tracks + X("X_TRACKS", 2); track++) {
        if (!track_open(track, error)) return false;
        lane.idle_tracks[lane.idle_track_count++] = load->track = track;
    }
    XT("tracks");
    bool ok = !X("X_REHEARSE", 1) || load_rehearse(load, parcel, error);
    double *s = load->track->seconds; XT("rehearsed: %.1f %.1f %.1f | %.1f | %.1f %.1f %.1f", s[1]*1e3, s[2]*1e3, s[3]*1e3, s[4]*1e3, s[5]*1e3, s[6]*1e3, s[7]*1e3);
    return ok;
}

/* A berth gets its memory when it is first needed. */
static bool open_berth(Berth *berth, const Group *group) {
    Load *load = &berth->load;
    Error error;
    XT("open %d", (int)(berth - lane.berths));
    if (!gpu_attach(&error) || !arena_reset(&load->arena, lane.load_bytes, &error) ||
        (!lane.tracks->stream && !open_tracks(load, group->first, &error)))
        return fail(&error), false;
    XT("opened");
    load->count = load->cost = 0;
    berth->state = BERTH_BOARDING;
    return true;
}

static Berth *berth_for(const Group *group) {
    Berth *berth;
    while ((berth = berth_in(BERTH_BOARDING)) &&
           (berth->load.cost + group->cost > lane.load_bytes || berth->load.count + group->count > (size_t)X("X_FILES", LOAD_FILES)))
        seal(berth);
    if (!berth && (berth = berth_in(BERTH_EMPTY)) && !open_berth(berth, group)) return NULL;
    return berth;
}

/* Moves a list of parcels on a ferry, without the lock. */
static bool cross(Berth *berth, LaneStep step, Parcel **list) {
    Ferry *ferry = lane.idle_ferries[--lane.idle_ferry_count];
    Error error;
    berth->visitors++;
    unlock();
    double start = trace_timed(step == LANE_UPLOAD ? "read and upload" : "download and write");
    bool ok = gpu_attach(&error) && (ferry->stream || ferry_open(ferry, &error)) &&
              (step == LANE_UPLOAD ? parcels_upload(*list, ferry, &error) : parcels_deliver(list, ferry, &error));
    double seconds = trace_elapsed(start);
    lock();
    berth->visitors--;
    lane.times.seconds[step] += seconds;
    if (!ok) fail(&error);
    if (!lane.idle_ferry_count) announce();
    lane.idle_ferries[lane.idle_ferry_count++] = ferry;
    return ok;
}

static void stop_gathering(void) {
    if (!--lane.gatherers) announce();
}

static bool board(Worker *worker) {
    Group *group = &worker->group;
    Berth *berth = group->first && !lane.failed ? berth_for(group) : NULL;
    if (!berth || !lane.idle_ferry_count) return false;
    Load *load = &berth->load;
    Parcel *last = NULL;
    for (Parcel *parcel = group->first; parcel; last = parcel, parcel = parcel->next) {
        parcel->decoding.chunks = load->arena.base + load->arena.used;
        load->arena.used += parcel_upload_bytes(parcel);
    }
    load->count += group->count, load->cost += group->cost;
    cross(berth, LANE_UPLOAD, &group->first);
    last->next = load->parcels, load->parcels = group->first;
    *group = (Group){0};
    stop_gathering();
    depart_if_ready(berth);
    return true;
}

/* Takes the next parcels whose results one ferry can fetch at once, or else one alone. */
static Group take_results(Load *load) {
    Group group = {load->parcels, 1, 0, load->parcels->encoded_bytes};
    Parcel *last = group.first;
    for (Parcel *next; (next = last->next) && !next->refused && !lane.failed; last = next) {
        if (group.count == GROUP_FILES || group.bytes + next->encoded_bytes > FERRY_BYTES) break;
        group.count++, group.bytes += next->encoded_bytes;
    }
    load->parcels = last->next, last->next = NULL;
    return group;
}

static void redo_all(Parcel *parcel) {
    if (!parcel) return;
    unlock();
    for (Parcel *next; parcel; parcel = next) next = parcel->next, parcel_redo(parcel);
    lock();
}

static bool deliver(void) {
    Berth *berth = lane.berths;
    while (berth < lane.berths + LOADS && !(berth->state == BERTH_DONE && berth->load.parcels)) berth++;
    if (berth == lane.berths + LOADS || !lane.idle_ferry_count) return false;
    Group group = take_results(&berth->load);
    if (!lane.failed && !group.first->refused && cross(berth, LANE_DOWNLOAD, &group.first)) lane.times.files += group.count;
    if (!berth->load.parcels && !berth->visitors) { berth->state = BERTH_EMPTY, announce(); XT("emptied %d", (int)(berth - lane.berths)); }
    redo_all(group.first);
    return true;
}

/* Without the lock. Gathering ends at a large file, which is still open, and at a job that the lane cannot take. A
 * group must fit in an empty load, so it ends at an eighth of that, and a parcel may have the rest. */
static bool gather_until_refusal(Worker *worker, Job *job) {
    Group *group = &worker->group;
    while (group->count < GROUP_FILES && group->bytes < FERRY_BYTES && group->cost <= lane.load_bytes / 8) {
        size_t index;
        if ((worker->queue_empty = !batch_take(worker->batch, &index))) break;
        if (!job_begin(job, worker->batch, index)) continue;
        Parcel *parcel = parcel_open(job);
        if (parcel && parcel->cost > lane.load_bytes / 8 * 7) parcel_free(parcel), parcel = NULL;
        if (!parcel) return true;
        parcel->next = group->first, group->first = parcel;
        group->count++, group->cost += parcel->cost, group->bytes += (size_t)parcel->input.size;
    }
    return false;
}

static void advance(Worker *worker);

static bool gather(Worker *worker) {
    if (worker->group.first || worker->queue_empty || lane.failed) return false;
    Job job;
    lane.gatherers++;
    unlock();
    bool refused = gather_until_refusal(worker, &job);
    lock();
    if (!worker->group.first) stop_gathering();
    if (!refused) return true;
    while (worker->group.first) advance(worker); /* the others should not wait for a job that may be long */
    unlock();
    job_run(&job);
    lock();
    return true;
}

/* While the GPU has all that it can hold, the CPU may as well do a file itself. Half of the workers stay ready for the
 * lane, and so do all once the queue is so short that the GPU might end it first. */
static bool may_help(const Worker *worker) {
    const Batch *batch = worker->batch;
    size_t queued = plan_count(batch->plan) - (size_t)min64((int64_t)batch->next, (int64_t)plan_count(batch->plan));
    size_t aboard = 0;
    for (int i = 0; i < LOADS; i++) aboard += lane.berths[i].load.count;
    return batch->request->device == DEVICE_AUTO && lane.idle_ferry_count && lane.helpers < pool_size() / 2 &&
           queued > aboard;
}

static bool help(Worker *worker) {
    Group *group = &worker->group;
    Parcel *parcel = group->first;
    if (!parcel || !(lane.failed || may_help(worker))) return false;
    group->first = parcel->next, parcel->next = NULL;
    group->count--, group->cost -= parcel->cost;
    if (!group->first) *group = (Group){0}, stop_gathering();
    lane.helpers++;
    redo_all(parcel);
    lane.helpers--;
    return true;
}

static bool send_last_load(const Worker *worker) {
    Berth *berth = berth_in(BERTH_BOARDING);
    if (!berth || !(worker->queue_empty || lane.failed) || lane.gatherers) return false;
    seal(berth);
    return true;
}

static void advance(Worker *worker) {
    if (!board(worker) && !send_last_load(worker) && !deliver() && !help(worker))
        pthread_cond_wait(&lane.changed, &lane.lock);
}

static bool busy(void) {
    for (int i = 0; i < LOADS; i++)
        if (lane.berths[i].state != BERTH_EMPTY) return true;
    return lane.gatherers;
}

bool lane_work(Batch *batch, Error *error) {
    const GpuInfo *gpu = gpu_start(batch->request->gpu, error);
    if (!gpu) return false;
    Worker worker = {.batch = batch};
    lock();
    if (!lane.load_bytes) prepare(gpu);
    for (;;) {
        if (gather(&worker)) continue;
        if (!busy()) break;
        advance(&worker);
    }
    bool ok = !lane.failed;
    if (!ok) *error = lane.cause;
    unlock();
    return ok;
}

LaneTimes lane_times(void) {
    lock();
    LaneTimes times = lane.times;
    unlock();
    return times;
}
