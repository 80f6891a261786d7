/* A library for LD_PRELOAD that makes a folder as slow to answer as a network file system. Each call that names a path
 * which starts with $SLOW_PATH, or a descriptor that was opened there, first sleeps for $SLOW_MICROSECONDS.
 *
 *   SLOW_NFS=1        there are no nameless files and no exclusive renames, as on NFS
 *   SLOW_LOG=FILE     gets a line for each call: its name, its thread, and its path if it has one
 *
 * It has no cache and no lock, where a real client has both. */
#undef _FORTIFY_SOURCE
#undef _FILE_OFFSET_BITS

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MOST_DESCRIPTORS = 1 << 16 };

static const char *slow_path;
static useconds_t microseconds = 2000;
static bool is_nfs;
static FILE *log_file;
static atomic_bool slow_descriptors[MOST_DESCRIPTORS];

__attribute__((constructor)) static void read_settings(void) {
    const char *delay = getenv("SLOW_MICROSECONDS");
    const char *log_path = getenv("SLOW_LOG");
    slow_path = getenv("SLOW_PATH");
    is_nfs = getenv("SLOW_NFS") != NULL;
    if (delay) microseconds = (useconds_t)strtoul(delay, NULL, 10);
    if (log_path) log_file = fopen(log_path, "we");
    if (log_file) setlinebuf(log_file);
}

static void delay_call(const char *call, const char *path) {
    if (log_file) fprintf(log_file, "%s %d %s\n", call, gettid(), path);
    if (microseconds) usleep(microseconds);
}

/* Returns whether the path is slow. */
static bool delay_path(const char *call, const char *path) {
    bool is_slow = slow_path && !strncmp(path, slow_path, strlen(slow_path));
    if (is_slow) delay_call(call, path);
    return is_slow;
}

static bool is_slow_descriptor(int fd) {
    return fd >= 0 && fd < MOST_DESCRIPTORS && slow_descriptors[fd];
}

static void delay_descriptor(const char *call, int fd) {
    if (is_slow_descriptor(fd)) delay_call(call, "");
}

static int mark_descriptor(int fd, bool is_slow) {
    if (fd >= 0 && fd < MOST_DESCRIPTORS) slow_descriptors[fd] = is_slow;
    return fd;
}

static int refuse(int cause) {
    errno = cause;
    return -1;
}

/* The C library's own function, which is looked up once for each place that calls it. */
#define NEXT(name)                                                                                                     \
    ({                                                                                                                 \
        static void *_Atomic function;                                                                                 \
        if (!function) function = dlsym(RTLD_NEXT, #name);                                                             \
        (__typeof__(&(name)))function;                                                                                 \
    })

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
#define DELAY_PATH(type, name, parameters, arguments)                                                                  \
    type name parameters {                                                                                             \
        delay_path(#name, path);                                                                                       \
        return NEXT(name) arguments;                                                                                   \
    }

#define DELAY_DESCRIPTOR(type, name, parameters, arguments)                                                            \
    type name parameters {                                                                                             \
        delay_descriptor(#name, fd);                                                                                   \
        return NEXT(name) arguments;                                                                                   \
    }

/* clang-format off */
DELAY_PATH(int, stat64, (const char *path, struct stat64 *status), (path, status))
DELAY_PATH(int, lstat64, (const char *path, struct stat64 *status), (path, status))
DELAY_PATH(int, access, (const char *path, int mode), (path, mode))
DELAY_PATH(char *, realpath, (const char *path, char *resolved), (path, resolved))
DELAY_PATH(DIR *, opendir, (const char *path), (path))
DELAY_PATH(int, mkdir, (const char *path, mode_t mode), (path, mode))
DELAY_PATH(int, unlink, (const char *path), (path))
DELAY_PATH(int, link, (const char *from, const char *path), (from, path))
DELAY_PATH(int, linkat, (int base, const char *from, int to_base, const char *path, int flags),
           (base, from, to_base, path, flags))
DELAY_PATH(int, rename, (const char *from, const char *path), (from, path))
DELAY_PATH(ssize_t, getxattr, (const char *path, const char *name, void *to, size_t size), (path, name, to, size))
DELAY_PATH(ssize_t, listxattr, (const char *path, char *to, size_t size), (path, to, size))
DELAY_DESCRIPTOR(int, fstat64, (int fd, struct stat64 *status), (fd, status))
DELAY_DESCRIPTOR(ssize_t, read, (int fd, void *to, size_t count), (fd, to, count))
DELAY_DESCRIPTOR(ssize_t, pread64, (int fd, void *to, size_t count, off64_t at), (fd, to, count, at))
DELAY_DESCRIPTOR(ssize_t, sendfile64, (int to, int fd, off64_t *at, size_t count), (to, fd, at, count))
DELAY_DESCRIPTOR(ssize_t, write, (int fd, const void *from, size_t count), (fd, from, count))
DELAY_DESCRIPTOR(ssize_t, pwrite64, (int fd, const void *from, size_t count, off64_t at), (fd, from, count, at))
DELAY_DESCRIPTOR(int, flock, (int fd, int operation), (fd, operation))
DELAY_DESCRIPTOR(int, fsync, (int fd), (fd))
DELAY_DESCRIPTOR(int, fdatasync, (int fd), (fd))
DELAY_DESCRIPTOR(int, fchmod, (int fd, mode_t mode), (fd, mode))
DELAY_DESCRIPTOR(int, fchown, (int fd, uid_t user, gid_t group), (fd, user, group))
DELAY_DESCRIPTOR(int, futimens, (int fd, const struct timespec times[2]), (fd, times))
DELAY_DESCRIPTOR(int, fremovexattr, (int fd, const char *name), (fd, name))
/* clang-format on */

int open64(const char *path, int flags, ...) {
    bool is_nameless = (flags & O_TMPFILE) == O_TMPFILE;
    va_list rest;
    va_start(rest, flags);
    mode_t mode = is_nameless || flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    bool is_slow = delay_path("open64", path);
    if (is_slow && is_nfs && is_nameless) return refuse(EOPNOTSUPP);
    return mark_descriptor(NEXT(open64)(path, flags, mode), is_slow);
}

int renameat2(int base, const char *from, int to_base, const char *path, unsigned flags) {
    bool is_slow = delay_path("renameat2", path);
    return is_slow && is_nfs ? refuse(EINVAL) : NEXT(renameat2)(base, from, to_base, path, flags);
}

int dup(int fd) {
    return mark_descriptor(NEXT(dup)(fd), is_slow_descriptor(fd));
}

int close(int fd) {
    delay_descriptor("close", fd);
    return NEXT(close)(mark_descriptor(fd, false));
}
/* NOLINTEND(bugprone-macro-parentheses,readability-inconsistent-declaration-parameter-name) */
