#include "output/journal.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/hash.h"
#include "output/atomic_file.h"
#include "output/journal_file.h"
#include "plan/lookups.h"

/* A record on its way to the disk. It belongs to the thread that waits for that. */
typedef struct Waiting {
    struct Waiting *next;
    Buffer record;
    bool has_ended, is_on_disk;
    Error *error;
} Waiting;

typedef struct Directory {
    Hash hash;                       /* of its path with the final slash; first, so that a Hash serves as a key */
    struct Directory *next;          /* in the order of the plan */
    uint64_t id;                     /* of the journal file in which this run has registered; 0 for none */
    int64_t registered_at;           /* the offset of this run's record there */
    int64_t read_to;                 /* the offset of the first record that this run has not seen */
    _Atomic uint64_t readings_begun; /* of the journal file, which are numbered from 1 */
    uint64_t last_whole_reading;
    Waiting *waiting; /* this and the next are under the journal's waiting_lock */
    bool is_appending;
    atomic_bool name_synced;
    bool sticky;
    char path[]; /* of the journal file */
} Directory;

/* A file that the command names. */
typedef struct {
    uint64_t key; /* a hash of its path */
    bool ours;    /* false if it is in another shard */
} Member;

/* A record that this run heeds. */
typedef struct {
    uint64_t key;
    Fingerprint contents;
    Done done;
} Result;

struct Journal {
    uint64_t command;
    bool read_only;
    Buffer members; /* sorted by key */
    Directory *first;
    Directory **last;
    void *directories; /* the same as a tree, for tfind */

    pthread_mutex_t waiting_lock;
    pthread_cond_t appended;

    pthread_mutex_t lock; /* of all below, and of the directories' offsets */
    void *results;        /* a tree of Result */
    Directory *anchor;
    int anchor_fd;
    uint32_t run;
};

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static int compare_directories(const void *a, const void *b) {
    return ORDER(*(const Hash *)a, *(const Hash *)b);
}

static int compare_members(const void *a, const void *b) {
    return ORDER(((const Member *)a)->key, ((const Member *)b)->key);
}

/* A coarser order than compare_results, which finds out whether a file is worth reading. */
static int compare_results_by_size(const void *a, const void *b) {
    const Result *first = a;
    const Result *second = b;
    if (first->key != second->key) return ORDER(first->key, second->key);
    return ORDER(first->contents.size, second->contents.size);
}

static int compare_results(const void *a, const void *b) {
    int order = compare_results_by_size(a, b);
    return order ? order : ORDER(((const Result *)a)->contents.crc, ((const Result *)b)->contents.crc);
}

static uint64_t key_of_path(const char *path) {
    return hash_fold(hash_text(HASH_START, path));
}

static uint64_t key_of_record(const Directory *directory, const Record *record) {
    return *record->name == '/' ? key_of_path(record->name) : hash_fold(hash_text(directory->hash, record->name));
}

static void path_of_record(const Directory *directory, const Record *record, char path[PATH_MAX]) {
    int length = *record->name == '/' ? 0 : (int)(basename(directory->path) - directory->path);
    snprintf(path, PATH_MAX, "%.*s%s", length, directory->path, record->name);
}

static const Member *find_member(const Journal *journal, uint64_t key) {
    size_t count = journal->members.size / sizeof(Member);
    return count ? bsearch(&(Member){.key = key}, journal->members.data, count, sizeof(Member), compare_members) : NULL;
}

static bool is_ours(const Journal *journal, uint64_t key) {
    const Member *member = find_member(journal, key);
    return member && member->ours;
}

static bool is_our_result(const Journal *journal, const Directory *directory, const Record *record) {
    return record->kind == RECORD_RESULT && is_ours(journal, key_of_record(directory, record));
}

static Hash hash_of_directory(const char *file) {
    char path[PATH_MAX];
    directory_of(file, path);
    return hash_text(HASH_START, path);
}

static Directory *find_directory(const Journal *journal, Hash hash) {
    Directory **found = tfind(&hash, &journal->directories, compare_directories);
    return found ? *found : NULL;
}

static bool out_of_memory(Error *error) {
    return FAIL(error, "out of memory");
}

static bool add_directory(Journal *journal, const char *file, Error *error) {
    char path[PATH_MAX];
    directory_of(file, path);
    size_t size = strlen(path) + sizeof JOURNAL_PREFIX + 16;
    Directory *directory = allocate_zeroed(1, sizeof *directory + size, error);
    if (!directory) return false;
    directory->hash = hash_text(HASH_START, path);
    /* In a sticky directory such as /tmp, users cannot replace each other's files, so each has a journal. */
    struct stat status;
    directory->sticky = !stat(path, &status) && status.st_mode & S_ISVTX;
    uint64_t name = journal->command + (directory->sticky ? geteuid() : 0);
    snprintf(directory->path, size, "%s" JOURNAL_PREFIX "%016" PRIx64, path, name);
    if (!tsearch(directory, &journal->directories, compare_directories)) {
        free(directory);
        return out_of_memory(error);
    }
    *journal->last = directory;
    journal->last = &directory->next;
    return true;
}

/* Where an entry of the plan leads. */
typedef struct {
    Hash directory;
    uint64_t key;
    bool exists;
} Location;

typedef struct {
    const Plan *plan;
    Location *locations; /* of each entry */
} Locating;

/* An input that cannot be found is reported when its turn comes. */
static Location locate(const Plan *plan, size_t index, char path[PATH_MAX]) {
    if (plan_entry(plan, index)->state != ENTRY_WANTED || !lookup_real_path(plan_name(plan, index).path, path))
        return (Location){0};
    return (Location){hash_of_directory(path), key_of_path(path), true};
}

static void locate_entry(void *context, int64_t index) {
    const Locating *locating = context;
    char path[PATH_MAX];
    locating->locations[index] = locate(locating->plan, (size_t)index, path);
}

static bool add_member(Journal *journal, const Plan *plan, size_t index, Location location, Error *error) {
    bool ours = !plan_entry(plan, index)->elsewhere;
    if (location.exists && ours && !find_directory(journal, location.directory)) {
        /* Paths are not kept, so that of a directory's first file is looked up again. */
        char path[PATH_MAX];
        location = locate(plan, index, path);
        if (location.exists && !find_directory(journal, location.directory) && !add_directory(journal, path, error))
            return false;
    }
    Member member = {location.key, ours};
    return !location.exists || buffer_append(&journal->members, &member, sizeof member, error);
}

static bool add_members(Journal *journal, const Plan *plan, Error *error) {
    size_t entries = plan_entry_count(plan);
    Locating locating = {plan, allocate(entries * sizeof(Location), error)};
    bool ok = locating.locations && lookups_for(plan, (int64_t)entries, locate_entry, &locating, error);
    for (size_t i = 0; ok && i < entries; i++) ok = add_member(journal, plan, i, locating.locations[i], error);
    free(locating.locations);
    size_t count = journal->members.size / sizeof(Member);
    if (count) qsort(journal->members.data, count, sizeof(Member), compare_members);
    return ok;
}

static bool heed(Journal *journal, const Directory *directory, const Record *record, Done done, Error *error) {
    if (!is_our_result(journal, directory, record)) return true;
    Result *result = allocate(sizeof *result, error);
    if (!result) return false;
    *result = (Result){key_of_record(directory, record), record->contents, done};
    Result **found = tsearch(result, &journal->results, compare_results);
    if (!found || *found != result) free(result);
    return found || out_of_memory(error);
}

/* A run that takes up an unfinished command counts as having begun with that command's first record. So it also heeds
 * what was finished since, by another shard or by a run over the one file that had failed. */
static int64_t beginning_of_command(const Journal *journal, const Directory *directory, const JournalFile *file) {
    for (Record *record = journal_file_next(file, NULL); record; record = journal_file_next(file, record))
        if (record->kind == RECORD_RESULT && !record->closed_at &&
            find_member(journal, key_of_record(directory, record)))
            return journal_file_offset(file, record);
    return INT64_MAX;
}

static bool append_record(JournalFile *file, const Record *fields, const char *name, int64_t *end, Error *error) {
    Buffer encoded = {0};
    bool ok = record_encode(&encoded, fields, name, error) && journal_file_append(file, &encoded, error);
    if (ok) *end = journal_file_end(file) + (int64_t)encoded.size;
    buffer_free(&encoded);
    return ok;
}

/* Reads a journal file that is new to this run, and registers the run there. */
static bool join(Journal *journal, Directory *directory, JournalFile *file, Error *error) {
    if (!journal_file_read(file, 0, error)) return false;
    int64_t beginning = beginning_of_command(journal, directory, file);
    for (Record *record = journal_file_next(file, NULL); record; record = journal_file_next(file, record)) {
        bool counts = !record->closed_at || record->closed_at > beginning;
        if (counts && !heed(journal, directory, record, DONE_EARLIER, error)) return false;
    }
    directory->registered_at = journal_file_end(file);
    directory->read_to = directory->registered_at;
    if (!journal->read_only) {
        if (!journal->anchor) {
            journal->anchor_fd = journal_file_hold_run(file, &journal->run, error);
            if (journal->anchor_fd < 0) return false;
            journal->anchor = directory;
        }
        Record fields = {.kind = RECORD_RUN, .run = journal->run};
        if (!append_record(file, &fields, journal->anchor->path, &directory->read_to, error)) return false;
        file->size = directory->read_to;
    }
    directory->id = file->header.id;
    directory->name_synced = false;
    buffer_free(&file->records);
    return true;
}

static bool open_file(const Directory *directory, JournalFile *file, JournalAccess access, Error *error) {
    if (!journal_file_open(file, directory->path, access, error)) return false;
    struct stat status;
    if (directory->sticky && file->fd >= 0 && !fstat(file->fd, &status) && status.st_uid != geteuid())
        return FAIL(error, "the journal %s in its directory is another user's", basename(directory->path));
    return true;
}

/* Opens a directory's journal file and reads what is new in it. The caller closes the file, after a failure too. */
static bool catch_up(Journal *journal, Directory *directory, JournalFile *file, Error *error) {
    uint64_t reading = ++directory->readings_begun;
    if (!open_file(directory, file, journal->read_only ? JOURNAL_READ : JOURNAL_CREATE, error)) return false;
    if (file->header.id != directory->id && !join(journal, directory, file, error)) return false;
    if (!journal_file_read(file, directory->read_to, error)) return false;
    for (Record *record = journal_file_next(file, NULL); record; record = journal_file_next(file, record))
        if (!heed(journal, directory, record, DONE_MEANWHILE, error)) return false;
    directory->read_to = journal_file_end(file);
    directory->last_whole_reading = reading;
    return true;
}

/* Any reading will do that begins after this call, so threads that wait for the lock together share one. */
static bool refresh(Journal *journal, Directory *directory, Error *error) {
    JournalFile file = {.fd = -1};
    uint64_t readings_before = directory->readings_begun;
    pthread_mutex_lock(&journal->lock);
    bool ok = directory->last_whole_reading > readings_before || catch_up(journal, directory, &file, error);
    journal_file_close(&file);
    pthread_mutex_unlock(&journal->lock);
    return ok;
}

void journal_close(Journal *journal) {
    if (journal->anchor_fd >= 0) close(journal->anchor_fd);
    tdestroy(journal->results, free);
    tdestroy(journal->directories, free);
    buffer_free(&journal->members);
    free(journal);
}

/* A journal file that cannot be read fails its own directory. But one that was left while journal files were being
 * removed speaks for other directories too, and then no file is safe to change without it. */
bool journal_begin(Journal *journal, Error *error) {
    for (Directory *directory = journal->first; directory; directory = directory->next) {
        struct stat status;
        if (refresh(journal, directory, error) || access(directory->path, R_OK | W_OK)) continue;
        if (!lstat(directory->path, &status) && status.st_size > (off_t)sizeof(JournalHeader)) return false;
    }
    /* A run that ended meanwhile may have moved records from a later directory to one that had been read already. */
    Error found_again_later;
    for (Directory *directory = journal->first; directory && directory->next; directory = directory->next)
        refresh(journal, directory, &found_again_later);
    return true;
}

Journal *journal_open(const Plan *plan, uint64_t command, bool read_only, Error *error) {
    Journal *journal = allocate(sizeof *journal, error);
    if (!journal) return NULL;
    *journal = (Journal){.command = command,
                         .read_only = read_only,
                         .waiting_lock = PTHREAD_MUTEX_INITIALIZER,
                         .appended = PTHREAD_COND_INITIALIZER,
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .anchor_fd = -1};
    journal->last = &journal->first;
    if (add_members(journal, plan, error)) return journal;
    journal_close(journal);
    return NULL;
}

/* A path that was not there when the run began, or that a link did not lead to then, has no directory. */
static Directory *directory_for(const Journal *journal, const char *path, Error *error) {
    if (is_ours(journal, key_of_path(path))) return find_directory(journal, hash_of_directory(path));
    error_set(error, "it changed after this run began, and was left alone");
    return NULL;
}

static Done look_up(Journal *journal, const Result *wanted, int (*compare)(const void *, const void *)) {
    pthread_mutex_lock(&journal->lock);
    Result **found = tfind(wanted, &journal->results, compare);
    Done done = found ? (*found)->done : NOT_DONE;
    pthread_mutex_unlock(&journal->lock);
    return done;
}

bool journal_find(Journal *journal, const char *path, int64_t size, Done *done, Error *error) {
    Directory *directory = directory_for(journal, path, error);
    if (!directory || !refresh(journal, directory, error)) return false;
    Result wanted = {.key = key_of_path(path), .contents.size = (uint64_t)size};
    *done = look_up(journal, &wanted, compare_results_by_size);
    if (*done == NOT_DONE) return true;
    if (!fingerprint_of_path(path, &wanted.contents)) return FAIL_ERRNO(error, "cannot read");
    *done = look_up(journal, &wanted, compare_results);
    return true;
}

/* Appends records, and waits for the disk without holding up other threads or runs. */
static bool append_durably(Journal *journal, Directory *directory, const Buffer *records, Error *error) {
    JournalFile file;
    pthread_mutex_lock(&journal->lock);
    bool ok = catch_up(journal, directory, &file, error) && journal_file_append(&file, records, error);
    if (file.fd >= 0) journal_file_unlock(&file);
    pthread_mutex_unlock(&journal->lock);
    ok = ok && journal_file_sync(&file, !directory->name_synced, error);
    if (ok) directory->name_synced = true;
    journal_file_close(&file);
    return ok;
}

/* With the waiting_lock, which it releases while it writes. */
static void append_all_waiting(Journal *journal, Directory *directory) {
    Waiting *first = directory->waiting;
    directory->waiting = NULL;
    directory->is_appending = true;
    pthread_mutex_unlock(&journal->waiting_lock);
    Buffer records = {0};
    Error error;
    bool ok = true;
    for (const Waiting *one = first; ok && one; one = one->next)
        ok = buffer_append(&records, one->record.data, one->record.size, &error);
    ok = ok && append_durably(journal, directory, &records, &error);
    buffer_free(&records);
    pthread_mutex_lock(&journal->waiting_lock);
    for (Waiting *one = first; one; one = one->next) {
        one->has_ended = true;
        one->is_on_disk = ok;
        if (!ok) *one->error = error;
    }
    directory->is_appending = false;
    pthread_cond_broadcast(&journal->appended);
}

/* The records that come while one is being written go together next, with one sync. */
bool journal_record(Journal *journal, const char *path, Fingerprint contents, Error *error) {
    assert(!journal->read_only);
    Directory *directory = directory_for(journal, path, error);
    Waiting own = {.error = error};
    Record fields = {.kind = RECORD_RESULT, .contents = contents};
    if (!directory || !record_encode(&own.record, &fields, basename(path), error)) return false;
    pthread_mutex_lock(&journal->waiting_lock);
    own.next = directory->waiting;
    directory->waiting = &own;
    while (!own.has_ended && directory->is_appending) pthread_cond_wait(&journal->appended, &journal->waiting_lock);
    if (!own.has_ended) append_all_waiting(journal, directory);
    pthread_mutex_unlock(&journal->waiting_lock);
    buffer_free(&own.record);
    return own.is_on_disk;
}

static bool copy_results(Journal *journal, const Directory *directory, Buffer *copies, Error *error) {
    JournalFile file;
    bool ok = open_file(directory, &file, JOURNAL_READ, error) && journal_file_read(&file, 0, error);
    for (Record *record = journal_file_next(&file, NULL); ok && record; record = journal_file_next(&file, record)) {
        char path[PATH_MAX];
        if (!is_our_result(journal, directory, record)) continue;
        path_of_record(directory, record, path);
        ok = record_encode(copies, record, path, error);
    }
    journal_file_close(&file);
    return ok;
}

/* Journal files cannot all be removed at once. So that a run which dies among them is still known to have changed
 * every file, the anchor, which goes last, first gets a copy of the others' records. */
static bool gather_in_anchor(Journal *journal, Error *error) {
    Buffer copies = {0};
    bool ok = true;
    for (const Directory *directory = journal->first; ok && directory; directory = directory->next)
        if (directory != journal->anchor && directory->id) ok = copy_results(journal, directory, &copies, error);
    if (ok && copies.size) ok = append_durably(journal, journal->anchor, &copies, error);
    buffer_free(&copies);
    return ok;
}

static bool still_matters(const Directory *directory, const Record *record) {
    if (record->closed_at) return false;
    if (record->kind == RECORD_RUN) return record_run_is_alive(record);
    char path[PATH_MAX];
    Fingerprint contents;
    path_of_record(directory, record, path);
    if (!fingerprint_of_path(path, &contents)) return errno != ENOENT && errno != ENOTDIR;
    return fingerprints_equal(contents, record->contents);
}

/* Closes this run's record, and its files' if `finished`. Then removes the journal file if nothing in it matters. */
static bool withdraw(Journal *journal, const Directory *directory, JournalFile *file, bool finished, Error *error) {
    int64_t end = journal_file_end(file);
    file->header.start = end;
    for (Record *record = journal_file_next(file, NULL); record; record = journal_file_next(file, record)) {
        int64_t offset = journal_file_offset(file, record);
        bool closes = file->header.id == directory->id && offset == directory->registered_at;
        closes |= finished && is_our_result(journal, directory, record);
        if (closes && !record->closed_at) record->closed_at = end;
        /* Moving the start spares later runs the reading, where many short runs overlap in one directory. */
        if (file->header.start == end && still_matters(directory, record)) file->header.start = offset;
    }
    if (file->header.start < end) return journal_file_rewrite(file, error);
    return !unlink(directory->path) || FAIL_ERRNO(error, "cannot remove %.200s", directory->path);
}

static bool leave(Journal *journal, const Directory *directory, JournalAccess access, bool finished, Error *error) {
    JournalFile file;
    bool ok = open_file(directory, &file, access, error) && journal_file_read(&file, 0, error) &&
              (file.fd < 0 || withdraw(journal, directory, &file, finished, error));
    journal_file_close(&file);
    return ok;
}

/* After a failure in one directory the rest are left as unfinished, and so is the anchor, which speaks for all. */
static bool leave_all(Journal *journal, JournalAccess access, bool finished, Error *error) {
    bool ok = true;
    for (const Directory *directory = journal->first; directory; directory = directory->next)
        if (directory != journal->anchor && !leave(journal, directory, access, finished && ok, error)) ok = false;
    if (journal->anchor && !leave(journal, journal->anchor, access, finished && ok, error)) ok = false;
    return ok;
}

bool journal_end(Journal *journal, bool finished, Error *error) {
    if (journal->read_only) return true;
    if (finished) return gather_in_anchor(journal, error) && leave_all(journal, JOURNAL_CHANGE, true, error);
    /* An unfinished run has reported its failures, and a journal file that it cannot tidy does no harm. */
    Error ignored;
    leave_all(journal, JOURNAL_CHANGE, false, &ignored);
    return true;
}

void journal_abandon(Journal *journal) {
    /* A thread may be waiting for the lock of a run that is suspended, and that must not keep this process alive. */
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    Error ignored;
    if (!journal->read_only && !pthread_mutex_timedlock(&journal->lock, &deadline))
        leave_all(journal, JOURNAL_CHANGE_IF_FREE, false, &ignored);
}
