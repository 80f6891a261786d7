#include "base/machine.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "kernels/portable.h"

typedef struct {
    int64_t first, second;
} Numbers;

/* Reads up to two numbers from a control file; one that is missing, "max" or -1 comes back as 0. */
static Numbers read_numbers(const char *directory, const char *name) {
    char path[PATH_MAX + 64];
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (!file) return (Numbers){0};
    Numbers numbers = {0};
    char text[64];
    if (fgets(text, sizeof text, file)) {
        char *rest;
        numbers.first = max64(strtoll(text, &rest, 10), 0);
        numbers.second = strtoll(rest, NULL, 10);
    }
    fclose(file);
    return numbers;
}

static int64_t core_limit(const char *directory, bool unified) {
    Numbers numbers = read_numbers(directory, unified ? "cpu.max" : "cpu.cfs_quota_us");
    int64_t quota = numbers.first;
    if (!quota) return INT64_MAX;
    int64_t period = unified ? numbers.second : read_numbers(directory, "cpu.cfs_period_us").first;
    return period > 0 ? divide_up(quota, period) : INT64_MAX;
}

static int64_t memory_limit(const char *directory, bool unified) {
    int64_t limit = read_numbers(directory, unified ? "memory.max" : "memory.limit_in_bytes").first;
    return limit ? limit : INT64_MAX;
}

static bool lists(char *controllers, const char *controller) {
    while (controllers)
        if (!strcmp(strsep(&controllers, ","), controller)) return true;
    return false;
}

/* The tightest limit on our group and the groups above it. Lines of /proc/self/cgroup read "id:controllers:path",
 * with no controllers for the unified hierarchy. */
static int64_t group_limit(const char *controller, int64_t (*limit_in)(const char *directory, bool unified)) {
    int64_t limit = INT64_MAX;
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file) return limit;
    char line[PATH_MAX - 64];
    char directory[PATH_MAX];
    while (fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        char *path = strsep(&rest, "\n");
        if (!path) continue;
        bool unified = !*controllers;
        if (!unified && !lists(controllers, controller)) continue;
        for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
            *end = 0;
            snprintf(directory, sizeof directory, "/sys/fs/cgroup/%s%s", unified ? "" : controller, path);
            limit = min64(limit, limit_in(directory, unified));
        }
    }
    fclose(file);
    return limit;
}

int usable_cores(void) {
    cpu_set_t set;
    int64_t cores = sched_getaffinity(0, sizeof set, &set) ? sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&set);
    return (int)max64(min64(cores, group_limit("cpu", core_limit)), 1);
}

int64_t usable_address_space(void) {
    struct rlimit space;
    return getrlimit(RLIMIT_AS, &space) || space.rlim_cur > INT64_MAX ? INT64_MAX : (int64_t)space.rlim_cur;
}

bool address_space_is_limited(void) {
    return usable_address_space() != INT64_MAX;
}

int64_t usable_memory(void) {
    int64_t installed = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    return min64(min64(installed, group_limit("memory", memory_limit)), usable_address_space());
}
