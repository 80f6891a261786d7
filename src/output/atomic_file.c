#include "output/atomic_file.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/latency.h"

/* The files that have hidden names. The list belongs to the process, since a signal must find them all. */
static struct {
    pthread_rwlock_t changing; /* shared by threads that make or drop a name; atomic_files_abandon takes it for good */
    pthread_mutex_t lock;      /* of the list's pointers */
    AtomicFile *first;
} hidden_files = {PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP, PTHREAD_MUTEX_INITIALIZER, NULL};

static void remember_hidden_name(AtomicFile *file, const char *hidden) {
    assert(!*file->hidden);
    strcpy(file->hidden, hidden);
    pthread_mutex_lock(&hidden_files.lock);
    file->next = hidden_files.first;
    file->link = &hidden_files.first;
    if (file->next) file->next->link = &file->next;
    hidden_files.first = file;
    pthread_mutex_unlock(&hidden_files.lock);
}

static void forget_hidden_name(AtomicFile *file) {
    pthread_mutex_lock(&hidden_files.lock);
    *file->link = file->next;
    if (file->next) file->next->link = file->link;
    pthread_mutex_unlock(&hidden_files.lock);
    *file->hidden = 0;
}

void atomic_files_abandon(void) {
    pthread_rwlock_wrlock(&hidden_files.changing);
    for (const AtomicFile *file = hidden_files.first; file; file = file->next) unlink(file->hidden);
}

static int directory_length(const char *path) {
    return (int)(basename(path) - path);
}

void directory_of(const char *path, char directory[PATH_MAX]) {
    if (directory_length(path))
        snprintf(directory, PATH_MAX, "%.*s", directory_length(path), path);
    else
        strcpy(directory, "./");
}

bool file_is_at(int fd, const char *path) {
    struct stat opened;
    struct stat there;
    return !fstat(fd, &opened) && !lstat(path, &there) && opened.st_dev == there.st_dev &&
           opened.st_ino == there.st_ino;
}

/* Waits for the writer of a hidden file. If the file is still there after that, its writer died, and it is removed. */
static bool clear_hidden_name(const char *hidden) {
    /* NFS gives an exclusive lock only on a file that is open for writing, which a read-only one cannot be. */
    int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
    int fd = open(hidden, O_WRONLY | flags);
    if (fd < 0 && errno == EACCES) fd = open(hidden, O_RDONLY | flags);
    if (fd < 0) return errno == ENOENT || !unlink(hidden);
    if (flock(fd, LOCK_EX)) flock(fd, LOCK_SH);
    bool ok = !file_is_at(fd, hidden) || !unlink(hidden);
    close(fd);
    return ok;
}

static bool link_nameless(int fd, const char *path) {
    char self[32];
    snprintf(self, sizeof self, "/proc/self/fd/%d", fd);
    return !linkat(AT_FDCWD, self, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

/* Makes a locked file at `hidden`, or puts the nameless one there. Fails with EEXIST if another run is in the way. */
static bool claim_hidden_name(AtomicFile *file, const char *hidden, mode_t mode) {
    if (file->fd >= 0) {
        flock(file->fd, LOCK_EX);
        return link_nameless(file->fd, hidden);
    }
    int fd = open(hidden, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd < 0) return false;
    flock(fd, LOCK_EX);
    if (file_is_at(fd, hidden)) {
        file->fd = fd;
        return true;
    }
    /* Before it was locked, another run took it for a dead writer's and removed it. */
    close(fd);
    errno = EEXIST;
    return false;
}

static bool hidden_name_for(const char *path, char hidden[PATH_MAX]) {
    uint64_t hash = hash_fold(hash_text(HASH_START, basename(path)));
    if (snprintf(hidden, PATH_MAX, "%.*s.gpuimg-%016" PRIx64, directory_length(path), path, hash) < PATH_MAX)
        return true;
    errno = ENAMETOOLONG;
    return false;
}

void atomic_file_sweep(const char *path) {
    char hidden[PATH_MAX];
    if (hidden_name_for(path, hidden)) clear_hidden_name(hidden);
}

/* `mode` matters only if the file is not open yet. */
static bool give_hidden_name(AtomicFile *file, mode_t mode) {
    char hidden[PATH_MAX];
    if (!hidden_name_for(file->path, hidden)) return false;
    for (;;) {
        pthread_rwlock_rdlock(&hidden_files.changing);
        bool claimed = claim_hidden_name(file, hidden, mode);
        if (claimed) remember_hidden_name(file, hidden);
        pthread_rwlock_unlock(&hidden_files.changing);
        if (claimed || errno != EEXIST || !clear_hidden_name(hidden)) return claimed;
    }
}

/* A nameless file can be given a name only through /proc, which a chroot may lack. */
static bool has_proc;

static void look_for_proc(void) {
    has_proc = !access("/proc/self/fd", F_OK);
}

static bool create(AtomicFile *file, const char *directory, mode_t mode) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, look_for_proc);
    if (has_proc) {
        file->fd = open(directory, O_RDWR | O_TMPFILE | O_CLOEXEC, mode);
        if (file->fd >= 0) return true;
        if (errno == ENOENT) return false;
    }
    return give_hidden_name(file, mode);
}

/* Makes each directory in `path` that a slash follows. */
static bool make_directories_in(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = 0;
        bool ok = !mkdir(path, 0777) || errno == EEXIST;
        *slash = '/';
        if (!ok) return false;
    }
    return true;
}

bool atomic_file_open(AtomicFile *file, const char *path, mode_t mode, bool make_directories, Error *error) {
    char directory[PATH_MAX];
    directory_of(path, directory);
    file->fd = -1;
    file->path = path;
    *file->hidden = 0;
    if (create(file, directory, mode)) return true;
    if (errno == ENOENT && make_directories && make_directories_in(directory) && create(file, directory, mode))
        return true;
    return FAIL_ERRNO(error, "cannot write in %.200s", directory);
}

static bool cannot_write(const AtomicFile *file, Error *error) {
    return FAIL_ERRNO(error, "cannot write %.200s", file->path);
}

bool atomic_file_reserve(AtomicFile *file, Error *error) {
    assert(file->fd >= 0);
    return *file->hidden || give_hidden_name(file, 0) || cannot_write(file, error);
}

/* NFS has hard links but no exclusive rename, exFAT the reverse, and some FUSE drivers neither. There, the lock on the
 * hidden name still keeps other runs from coming between the look and the rename. */
static bool rename_exclusively(const char *from, const char *to) {
    if (!renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE)) return true;
    if (errno != EINVAL && errno != ENOSYS && errno != EOPNOTSUPP) return false;
    if (!link(from, to)) {
        unlink(from);
        return true;
    }
    struct stat there;
    if (errno == EEXIST || !lstat(to, &there)) {
        errno = EEXIST;
        return false;
    }
    return !rename(from, to);
}

static bool publish_hidden(AtomicFile *file, bool replace) {
    /* NFS reports failed writes on close, and closing a copy keeps the lock. */
    int copy = dup(file->fd);
    double start = clock_seconds();
    if (copy < 0 || close(copy)) return false;
    latency_note(CALL_FLUSH, start);
    pthread_rwlock_rdlock(&hidden_files.changing);
    bool ok = false;
    if (file_is_at(file->fd, file->hidden)) {
        ok = replace ? !rename(file->hidden, file->path) : rename_exclusively(file->hidden, file->path);
        if (ok) forget_hidden_name(file);
    } else {
        /* A run that could not open this file to wait for it has put its own there, which may not be whole. */
        forget_hidden_name(file);
        errno = EBUSY;
    }
    pthread_rwlock_unlock(&hidden_files.changing);
    return ok;
}

static bool publish(AtomicFile *file, bool replace) {
    if (*file->hidden) return publish_hidden(file, replace);
    if (link_nameless(file->fd, file->path)) return true;
    /* Only a rename can replace a file, and that needs a name to start from. */
    return errno == EEXIST && replace && give_hidden_name(file, 0) && publish_hidden(file, true);
}

Published atomic_file_publish(AtomicFile *file, bool replace, Error *error) {
    if (publish(file, replace)) return PUBLISHED;
    if (errno == EEXIST && !replace) return PUBLISH_FOUND_ANOTHER;
    cannot_write(file, error);
    return PUBLISH_FAILED;
}

void atomic_file_close(AtomicFile *file) {
    if (*file->hidden) {
        pthread_rwlock_rdlock(&hidden_files.changing);
        unlink(file->hidden);
        forget_hidden_name(file);
        pthread_rwlock_unlock(&hidden_files.changing);
    }
    close(file->fd);
}
