/* One thread tries a file now and then. Once it has had to wait for one, several read side by side, until the files
 * are in memory again.
 *
 * A file is read by sending it to /dev/null, which copies nothing. posix_fadvise would read only the first part of each
 * range, and as it does not wait, it would fill the disk's queue and hold up every other request for long. */
#include "job/read_ahead.h"

#include <fcntl.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <time.h>
#include <unistd.h>

#include "base/machine.h"

enum {
    MOST_READERS = 16,
    MOST_BYTES_AHEAD = 1 << 30, /* what a fast disk reads while CUDA starts */
    BUDGET_SHARE = 4,           /* a smaller budget allows one part in this many */
    BYTES_FOR_A_FILE = 8 << 10, /* that the kernel holds even for the smallest */
    BYTES_AT_A_TIME = 8 << 20,
    FILES_IN_MEMORY = 64,          /* so many in a row send the readers back to one */
    DESCRIPTORS_FOR_A_READER = 64, /* of the process's limit, so that the workers never lack one */
    PAUSE_NANOSECONDS = 5000000,
};

struct ReadAhead {
    const Queue *queue;
    pthread_t thread;
    int null_device;
    int readers;
    int64_t most_bytes;
    atomic_bool is_stopping;
    sem_t stop;                 /* ends a pause; only one thread pauses at a time */
    atomic_int files_in_memory; /* since a reader last waited for one */

    pthread_mutex_t lock; /* of the rest */
    size_t next;          /* the first entry that no reader has taken */
    size_t passed;        /* the workers have taken all entries before this one */
    int64_t bytes_ahead;  /* the sum of `bytes` from there on */
    int32_t bytes[];      /* that were read of each entry */
};

static void pause_briefly(ReadAhead *ahead) {
    struct timespec end;
    clock_gettime(CLOCK_REALTIME, &end);
    long nanoseconds = end.tv_nsec + PAUSE_NANOSECONDS;
    end = (struct timespec){end.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
    if (!ahead->is_stopping) sem_timedwait(&ahead->stop, &end);
}

/* With the lock. */
static void catch_up_with_workers(ReadAhead *ahead) {
    size_t taken = (size_t)min64((int64_t)ahead->queue->next, (int64_t)plan_entry_count(ahead->queue->plan));
    while (ahead->passed < taken) ahead->bytes_ahead -= ahead->bytes[ahead->passed++];
    if (ahead->next < taken) ahead->next = taken;
}

static bool take_entry(ReadAhead *ahead, size_t *index) {
    const Plan *plan = ahead->queue->plan;
    pthread_mutex_lock(&ahead->lock);
    catch_up_with_workers(ahead);
    while (ahead->next < plan_entry_count(plan) && !plan_includes(plan, ahead->next)) ahead->next++;
    *index = ahead->next++;
    pthread_mutex_unlock(&ahead->lock);
    return *index < plan_entry_count(plan) && !ahead->is_stopping;
}

/* Waits until these bytes fit. Returns false if a worker has taken the entry by then. */
static bool make_room(ReadAhead *ahead, size_t index, int64_t bytes) {
    pthread_mutex_lock(&ahead->lock);
    catch_up_with_workers(ahead);
    while (index >= ahead->passed && ahead->bytes_ahead + bytes > ahead->most_bytes && !ahead->is_stopping) {
        pause_briefly(ahead);
        catch_up_with_workers(ahead);
    }
    bool is_wanted = index >= ahead->passed && !ahead->is_stopping;
    if (is_wanted) {
        ahead->bytes[index] = (int32_t)bytes;
        ahead->bytes_ahead += bytes;
    }
    pthread_mutex_unlock(&ahead->lock);
    return is_wanted;
}

static long times_thread_has_waited(void) {
    struct rusage usage;
    return getrusage(RUSAGE_THREAD, &usage) ? 0 : usage.ru_nvcsw;
}

/* This and the next return whether they had to wait for the bytes. */
static bool read_file(const ReadAhead *ahead, const char *path, int64_t bytes) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    if (fd < 0) return false;
    long waits_before = times_thread_has_waited();
    for (off_t offset = 0; offset < bytes && !ahead->is_stopping;)
        if (sendfile(ahead->null_device, fd, &offset, (size_t)min64(bytes - offset, BYTES_AT_A_TIME)) <= 0) break;
    bool has_waited = times_thread_has_waited() > waits_before;
    close(fd);
    return has_waited;
}

/* A pipe or a device is not even opened, as its other end would notice. Of a large file only the start is read, and the
 * kernel reads ahead of the worker from there. */
static bool read_entry(ReadAhead *ahead, size_t index) {
    const char *path = plan_name(ahead->queue->plan, index).path;
    struct stat status;
    if (name_is_stdin(path) || queue_will_skip(ahead->queue, index) || stat(path, &status) || !S_ISREG(status.st_mode))
        return false;
    int64_t bytes = min64(status.st_size, ahead->most_bytes / MOST_READERS);
    return make_room(ahead, index, bytes + BYTES_FOR_A_FILE) && read_file(ahead, path, bytes);
}

static void read_while_files_are_on_disk(void *context) {
    ReadAhead *ahead = context;
    for (size_t index; ahead->files_in_memory < FILES_IN_MEMORY && take_entry(ahead, &index);) {
        if (read_entry(ahead, index))
            ahead->files_in_memory = 0;
        else
            ahead->files_in_memory++;
    }
}

static void *try_files(void *context) {
    ReadAhead *ahead = context;
    Error one_thread_will_do;
    Pool *readers = pool_open(ahead->readers, &one_thread_will_do);
    for (size_t index; take_entry(ahead, &index);) {
        ahead->files_in_memory = 0;
        if (read_entry(ahead, index))
            pool_share(readers, read_while_files_are_on_disk, ahead, ahead->readers - 1);
        else
            pause_briefly(ahead);
    }
    pool_close(readers);
    return NULL;
}

/* There are none where no file waits for a worker, or where the workers will read only a part of each. Under a limit on
 * address space, the workers' threads have all the room that there is for stacks. */
static int readers_for(const Queue *queue) {
    const Request *request = queue->request;
    if (queue->total <= (size_t)pool_size(queue->dispatcher->resources.pool)) return 0;
    if (request->dry_run || request->pages.ranges.size || address_space_is_limited()) return 0;
    return (int)min64(sysconf(_SC_OPEN_MAX) / DESCRIPTORS_FOR_A_READER, MOST_READERS);
}

static void free_read_ahead(ReadAhead *ahead) {
    if (ahead->null_device >= 0) close(ahead->null_device);
    sem_destroy(&ahead->stop);
    free(ahead);
}

ReadAhead *read_ahead_start(const Queue *queue) {
    int readers = readers_for(queue);
    if (readers < 1) return NULL;
    Error ignored;
    size_t size = sizeof(ReadAhead) + plan_entry_count(queue->plan) * sizeof(int32_t);
    ReadAhead *ahead = allocate_zeroed(1, size, &ignored);
    if (!ahead) return NULL;
    int64_t budget = budget_size(queue->dispatcher->resources.budget);
    *ahead = (ReadAhead){.queue = queue,
                         .null_device = open("/dev/null", O_WRONLY | O_CLOEXEC),
                         .readers = readers,
                         .most_bytes = min64(budget / BUDGET_SHARE, MOST_BYTES_AHEAD),
                         .lock = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&ahead->stop, 0, 0);
    if (ahead->null_device >= 0 && !pthread_create(&ahead->thread, NULL, try_files, ahead)) return ahead;
    free_read_ahead(ahead);
    return NULL;
}

void read_ahead_stop(ReadAhead *ahead) {
    if (!ahead) return;
    ahead->is_stopping = true;
    sem_post(&ahead->stop);
    pthread_join(ahead->thread, NULL);
    free_read_ahead(ahead);
}
