#include "base/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "kernels/portable.h"

/* Reads up to two numbers from a control file; one that is missing, "max" or -1 comes back as 0. */
static void read_numbers(const char *directory, const char *name, int64_t numbers[2]) {
    char path[PATH_MAX + 64], text[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (file && !fgets(text, sizeof text, file)) text[0] = 0;
    if (file) fclose(file);
    numbers[0] = max64(strtoll(text, &rest, 10), 0);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int64_t core_limit(const char *directory, bool unified) {
    int64_t quota[2], period[2];
    read_numbers(directory, unified ? "cpu.max" : "cpu.cfs_quota_us", quota);
    if (quota[0] && !unified) read_numbers(directory, "cpu.cfs_period_us", period), quota[1] = period[0];
    return quota[0] && quota[1] > 0 ? divide_up(quota[0], quota[1]) : INT64_MAX;
}

static int64_t memory_limit(const char *directory, bool unified) {
    int64_t limit[2];
    read_numbers(directory, unified ? "memory.max" : "memory.limit_in_bytes", limit);
    return limit[0] ? limit[0] : INT64_MAX;
}

static bool lists(char *controllers, const char *controller) {
    for (const char *name; (name = strsep(&controllers, ","));)
        if (!strcmp(name, controller)) return true;
    return false;
}

/* The tightest limit on our group and the groups above it. Lines of /proc/self/cgroup read "id:controllers:path",
 * with no controllers for the unified hierarchy. */
static int64_t group_limit(const char *controller, int64_t (*limit_in)(const char *directory, bool unified)) {
    int64_t limit = INT64_MAX;
    FILE *file = fopen("/proc/self/cgroup", "re");
    char line[PATH_MAX - 64], directory[PATH_MAX];
    while (file && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        if (!path) continue;
        bool unified = !*controllers;
        if (!unified && !lists(controllers, controller)) continue;
        for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
            *end = 0;
            snprintf(directory, sizeof directory, "/sys/fs/cgroup/%s%s", unified ? "" : controller, path);
            limit = min64(limit, limit_in(directory, unified));
        }
    }
    if (file) fclose(file);
    return limit;
}

int usable_cores(void) {
    cpu_set_t set;
    int64_t cores = sched_getaffinity(0, sizeof set, &set) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&set);
    return (int)max64(min64(cores, group_limit("cpu", core_limit)), 1);
}

int64_t usable_memory(void) {
    int64_t bytes = min64(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE), group_limit("memory", memory_limit));
    struct rlimit space;
    return getrlimit(RLIMIT_AS, &space) || space.rlim_cur > (rlim_t)bytes ? bytes : (int64_t)space.rlim_cur;
}
