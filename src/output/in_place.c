#include "output/in_place.h"

#include <assert.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/latency.h"

static Status skip_if_done(const OutputRules *rules, const char *resolved, const struct stat *status, Error *error) {
    Done done;
    if (!journal_find(rules->journal, resolved, status->st_size, &done, error)) return STATUS_FAILED;
    if (done == NOT_DONE) return STATUS_OK;
    error_set(error, done == DONE_EARLIER ? "an unfinished run of this command has changed it already"
                                          : "another run of this command has just changed it");
    return STATUS_SKIPPED;
}

static bool look_at(const OutputRules *rules, const char *path, char *resolved, struct stat *status, Error *error) {
    if (!realpath(path, resolved) || stat(resolved, status)) return FAIL_ERRNO(error, "cannot open");
    if (!S_ISREG(status->st_mode)) return FAIL(error, "%.200s is not a file that can be replaced", basename(path));
    if (status->st_nlink == 1 || rules->request->dry_run) return true;
    /* On NFS a new file has its hidden name too for a moment, and the run that wrote it may have died just then. */
    atomic_file_sweep(resolved);
    return !stat(resolved, status) || FAIL_ERRNO(error, "cannot open");
}

Status in_place_clear(const OutputRules *rules, const char *path, Clearance *clearance, Error *error) {
    assert(rules->journal);
    char resolved[PATH_MAX];
    *clearance = (Clearance){.found = FOUND_FILE};
    /* The journal is read after this look, so it has the record of any result that the look has seen. */
    if (!look_at(rules, path, resolved, &clearance->status, error)) return STATUS_FAILED;
    Status status = skip_if_done(rules, resolved, &clearance->status, error);
    if (status == STATUS_SKIPPED && !rules->request->dry_run) atomic_file_sweep(resolved);
    if (status != STATUS_OK) return status;
    /* Keeping the links would mean writing over the only copy, which an interruption would destroy. */
    if (clearance->status.st_nlink > 1 && rules->request->existing != EXISTING_REPLACE) {
        error_set(error, "it has other hard links, which would keep the old picture; --force replaces this name alone");
        return STATUS_FAILED;
    }
    return STATUS_OK;
}

static bool same_time(struct timespec a, struct timespec b) {
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool is_unchanged(const struct stat *before, const struct stat *now) {
    /* The time of the last change of status also shows a write whose modification time was put back. But it moves too
     * when another of the file's hard links is replaced. */
    bool same_status = before->st_nlink > 1 ? before->st_mode == now->st_mode
                                            : now->st_nlink <= 1 && same_time(before->st_ctim, now->st_ctim);
    return same_status && before->st_dev == now->st_dev && before->st_ino == now->st_ino &&
           before->st_size == now->st_size && same_time(before->st_mtim, now->st_mtim);
}

/* Returns STATUS_OK, with `error` untouched, if the file is as it was. */
static Status check_unchanged(const OutputRules *rules, const char *resolved, const struct stat *before, Error *error) {
    /* NFS may answer a stat from its cache, but asks the server when a file is opened. */
    struct stat now;
    int fd = open(resolved, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    bool exists = fd >= 0 ? !fstat(fd, &now) : !lstat(resolved, &now);
    if (fd >= 0) close(fd);
    if (exists && is_unchanged(before, &now)) return STATUS_OK;
    if (exists && S_ISREG(now.st_mode) && skip_if_done(rules, resolved, &now, error) == STATUS_SKIPPED)
        return STATUS_SKIPPED;
    error_set(error, exists ? "it changed while it was being processed, and was left alone"
                            : "it was moved or removed while it was being processed");
    return STATUS_FAILED;
}

Status in_place_explain_failure(const OutputRules *rules, const char *path, const struct stat *before, Error *error) {
    char resolved[PATH_MAX];
    Status status = check_unchanged(rules, realpath(path, resolved) ? resolved : path, before, error);
    return status == STATUS_OK ? STATUS_FAILED : status;
}

static bool sync_file(int fd) {
    double start = clock_seconds();
    bool ok = !fsync(fd);
    latency_note(CALL_SYNC, start);
    return ok;
}

Status in_place_publish(const OutputRules *rules, AtomicFile *file, const struct stat *before, Error *error) {
    Fingerprint contents;
    if (!fingerprint_of_fd(file->fd, &contents) || !sync_file(file->fd)) {
        error_set_errno(error, "cannot write");
        return STATUS_FAILED;
    }
    /* The slow steps come first, so that only a few system calls lie between the last look and the rename. */
    if (!journal_record(rules->journal, file->path, contents, error) || !atomic_file_reserve(file, error))
        return STATUS_FAILED;
    Status status = check_unchanged(rules, file->path, before, error);
    if (status != STATUS_OK) return status;
    return atomic_file_publish(file, true, error) == PUBLISHED ? STATUS_OK : STATUS_FAILED;
}
