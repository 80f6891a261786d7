#include "output/target.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/latency.h"
#include "output/in_place.h"
#include "output/permissions.h"
#include "output/stamp.h"

static Status refuse_existing(const Request *request, const char *path, Error *error) {
    if (request->existing == EXISTING_SKIP) {
        error_set(error, "its output exists");
        return STATUS_SKIPPED;
    }
    error_set(error, "%.200s exists; --force replaces it, --skip-existing passes over it", basename(path));
    return STATUS_FAILED;
}

static Status refuse_original(const char *path, Error *error) {
    error_set(error,
              "its output %.140s exists, is among the inputs and may be an original, so even --force keeps it; move or "
              "remove it, or use -o or --suffix",
              basename(path));
    return STATUS_FAILED;
}

bool target_replaces_listed(const Request *request, const char *path) {
    struct stat status;
    return request->existing == EXISTING_REPLACE && !stat(path, &status) &&
           (!status.st_size || stamp_is_present(path, request->suffix, &status));
}

static Status clear_file(const OutputRules *rules, const char *path, bool listed, Clearance *clearance, Error *error) {
    const Request *request = rules->request;
    const struct stat *status = &clearance->status;
    bool occupied = status->st_size > 0;
    if (occupied && request->existing == EXISTING_SKIP) {
        /* On NFS a new file has its hidden name too for a moment, and the run that wrote it may have died just then. */
        if (status->st_nlink > 1 && !request->dry_run) atomic_file_sweep(path);
        return refuse_existing(request, path, error);
    }
    bool is_input;
    if (!plan_holds(rules->plan, status, &is_input, error)) return STATUS_FAILED;
    if (is_input) {
        error_set(error, "the output %.200s is an input, which only --in-place replaces", basename(path));
        return STATUS_FAILED;
    }
    if (!occupied) return STATUS_OK;
    bool forced = request->existing == EXISTING_REPLACE;
    clearance->may_be_original = listed && !stamp_is_present(path, request->suffix, status);
    if (clearance->may_be_original && (!forced || request->dry_run)) return refuse_original(path, error);
    return forced ? STATUS_OK : refuse_existing(request, path, error);
}

/* Writing through such a link would make a file in a place that the user has not named, so the link itself goes. */
static Status clear_dangling_link(const Request *request, const char *path, Error *error) {
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
        error_set_errno(error, "cannot follow the link %.200s", basename(path));
        return STATUS_FAILED;
    }
    if (request->existing == EXISTING_REPLACE) return STATUS_OK;
    error_set(error, "%.200s exists as a link to nothing; --force replaces the link", basename(path));
    return STATUS_FAILED;
}

Status target_clear(const OutputRules *rules, const char *path, bool listed, Clearance *clearance, Error *error) {
    const Request *request = rules->request;
    if (request->destination == TO_INPUT) return in_place_clear(rules, path, clearance, error);
    *clearance = (Clearance){.found = FOUND_STREAM};
    if (request->destination == TO_NOWHERE || name_is_stdin(path)) return STATUS_OK;

    struct stat *status = &clearance->status;
    clearance->found = FOUND_NOTHING;
    double start = clock_seconds();
    /* A failure for any cause but absence shows when the file is made. */
    if (lstat(path, status)) return STATUS_OK;
    /* The look for a name that is absent waits for the threads that are adding to the directory, so it is not noted. */
    latency_note(CALL_STAT, start);
    if (S_ISLNK(status->st_mode) && stat(path, status)) return clear_dangling_link(request, path, error);
    if (S_ISDIR(status->st_mode)) {
        error_set(error, "%.200s is not a file that can be replaced", basename(path));
        return STATUS_FAILED;
    }
    clearance->found = S_ISREG(status->st_mode) ? FOUND_FILE : FOUND_STREAM;
    return clearance->found == FOUND_FILE ? clear_file(rules, path, listed, clearance, error) : STATUS_OK;
}

static bool open_stream(Target *target, Error *error) {
    const char *path = target->rules.request->destination == TO_NOWHERE ? "/dev/null" : target->path;
    int fd = name_is_stdin(path) ? STDOUT_FILENO : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    target->output = (Output){.fd = fd};
    return fd >= 0 || FAIL_ERRNO(error, "cannot open %.200s", path);
}

static bool open_new_file(Target *target, Error *error) {
    Readers readers;
    readers_of_file(&readers, target->input, target->input_status);
    mode_t mode = readers.everyone ? PUBLIC_MODE : PRIVATE_MODE;
    Destination destination = target->rules.request->destination;
    bool make_directories = destination == TO_DIRECTORY || destination == TO_FILE;
    if (!atomic_file_open(&target->file, target->path, mode, make_directories, error)) return false;
    if (!readers.everyone) {
        char directory[PATH_MAX];
        directory_of(target->path, directory);
        permissions_share(target->file.fd, directory, target->rules.umask, &readers);
    }
    return true;
}

/* Someone chose the permissions of a file that exists, perhaps to publish the result of a private input. */
static void warn_if_more_readable(Target *target) {
    Readers input;
    Readers output;
    readers_of_file(&input, target->input, target->input_status);
    if (input.everyone) return;
    readers_of_file(&output, target->resolved, &target->clearance->status);
    if (readers_exceed(&output, &input))
        remarks_warn(target->remarks, "%.100s keeps its permissions, which let more users read it than the input",
                     basename(target->path));
}

/* A link stays, and the file that it leads to is replaced. */
static bool open_replacement(Target *target, Error *error) {
    const struct stat *old = &target->clearance->status;
    bool in_place = target->rules.request->destination == TO_INPUT;
    if (!realpath(target->path, target->resolved)) {
        if (errno == ENOENT && !in_place) return open_new_file(target, error);
        return FAIL_ERRNO(error, "cannot write %.200s", target->path);
    }
    if (!atomic_file_open(&target->file, target->resolved, PRIVATE_MODE, false, error)) return false;
    if (target->clearance->may_be_original) return true;
    if (!in_place)
        warn_if_more_readable(target);
    else if (old->st_nlink > 1)
        remarks_warn(target->remarks, "it is now a separate file from its other hard links");
    if (permissions_copy(target->file.fd, target->resolved, old, target->remarks, error)) return true;
    atomic_file_close(&target->file);
    return false;
}

bool target_open(Target *target, Error *error) {
    Found found = target->clearance->found;
    if (found == FOUND_STREAM) return open_stream(target, error);
    if (!(found == FOUND_FILE ? open_replacement(target, error) : open_new_file(target, error))) return false;
    target->output = output_to_new_file(target->file.fd);
    return true;
}

/* An earlier output that has no stamp, as on exFAT or after cp, still shows what it is by being the same again. */
static Status keep_if_same(Target *target, Error *error) {
    Fingerprint old;
    Fingerprint result;
    bool same = fingerprint_of_path(target->path, &old) && fingerprint_of_fd(target->file.fd, &result) &&
                fingerprints_equal(old, result);
    return same ? STATUS_OK : refuse_original(target->path, error);
}

static Status publish(Target *target, Error *error) {
    const Request *request = target->rules.request;
    if (request->destination == TO_INPUT)
        return in_place_publish(&target->rules, &target->file, &target->clearance->status, error);
    if (target->clearance->may_be_original) return keep_if_same(target, error);
    if (target->rules.plan->writes_among_inputs)
        stamp_apply(target->file.fd, target->path, request->suffix, target->input_status);
    bool replace = target->clearance->found == FOUND_FILE || request->existing == EXISTING_REPLACE;
    Published published = atomic_file_publish(&target->file, replace, error);
    if (published == PUBLISH_FOUND_ANOTHER) return refuse_existing(request, target->path, error);
    return published == PUBLISHED ? STATUS_OK : STATUS_FAILED;
}

Status target_close(Target *target, bool keep, Error *error) {
    if (target->clearance->found == FOUND_STREAM) {
        if (target->output.fd != STDOUT_FILENO) close(target->output.fd);
        return keep ? STATUS_OK : STATUS_FAILED;
    }
    Status status = keep && output_flush(&target->output, error) ? publish(target, error) : STATUS_FAILED;
    buffer_free(&target->output.memory);
    atomic_file_close(&target->file);
    return status;
}
