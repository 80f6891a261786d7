/* Finds a run's inputs: arguments, the names in a list, and the images in directories. */
#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/latency.h"
#include "plan/lookups.h"
#include "plan/natural_order.h"
#include "plan/plan.h"

typedef struct {
    Plan *plan;
    const Request *request;
    struct stat output; /* the output directory, which is never descended into; zeros if there is none */
    Error *error;
} InputSearch;

static bool add_entry(InputSearch *search, const char *path, size_t below, int cause) {
    Plan *plan = search->plan;
    Entry entry = {.name = plan->names.size,
                   .below = (uint32_t)below,
                   .state = cause ? ENTRY_UNLISTED : ENTRY_WANTED,
                   .cause = (uint8_t)cause};
    return buffer_append(&plan->names, path, strlen(path) + 1, search->error) &&
           buffer_append(&plan->entries, &entry, sizeof entry, search->error);
}

static bool named_like_image(const char *name) {
    const char *extension = name_extension(name);
    return format_from_extension(extension) || format_is_foreign_extension(extension);
}

static bool holds_image(const char *path) {
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) return false;
    Input input;
    Sniffed sniffed;
    Error ignored;
    bool image = input_from_fd(&input, fd, &ignored) && format_sniff(&input, &sniffed, &ignored) &&
                 (sniffed.format || sniffed.foreign);
    input_close(&input);
    close(fd);
    return image;
}

/* Something in a directory whose name does not show it to be an image. */
typedef struct {
    size_t path;        /* an offset in its level's paths */
    unsigned char type; /* as readdir gave it */
} Item;

/* The items at one depth of a tree. */
typedef struct {
    Buffer paths;
    Buffer items;
} Level;

/* A tree is walked a level at a time, so that on slow storage many of its items can be looked at side by side. */
typedef struct {
    InputSearch *search;
    size_t below;
    Level present;
    pthread_mutex_t lock; /* of the rest, and of the search's plan and error */
    Level next;
    bool has_failed;
} Walk;

static void walk_add_entry(Walk *walk, const char *path, int cause) {
    pthread_mutex_lock(&walk->lock);
    if (!walk->has_failed) walk->has_failed = !add_entry(walk->search, path, min64(walk->below, strlen(path)), cause);
    pthread_mutex_unlock(&walk->lock);
}

static void walk_add_item(Walk *walk, const char *path, unsigned char type) {
    Error *error = walk->search->error;
    pthread_mutex_lock(&walk->lock);
    Item item = {walk->next.paths.size, type};
    if (!walk->has_failed)
        walk->has_failed = !buffer_append(&walk->next.paths, path, strlen(path) + 1, error) ||
                           !buffer_append(&walk->next.items, &item, sizeof item, error);
    pthread_mutex_unlock(&walk->lock);
}

/* Adds to the plan what takes no further call, and leaves the rest to the next level. */
static void read_directory(Walk *walk, const char *path) {
    DIR *directory = opendir(path);
    if (!directory) return walk_add_entry(walk, path, errno);
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (;;) {
        /* Only errno tells a failure from the end of the directory. */
        errno = 0;
        const struct dirent *item = readdir(directory);
        if (!item) break;
        if (item->d_name[0] == '.') continue;
        char child[PATH_MAX + NAME_MAX + 2];
        snprintf(child, sizeof child, "%s%s%s", path, slash, item->d_name);
        if (item->d_type == DT_REG && named_like_image(child))
            walk_add_entry(walk, child, 0);
        else
            walk_add_item(walk, child, item->d_type);
    }
    if (errno) walk_add_entry(walk, path, errno);
    closedir(directory);
}

typedef enum { ITEM_OTHER, ITEM_IMAGE, ITEM_DIRECTORY } ItemKind;

/* Links to files are followed, and links to directories are not, so no loop is ever entered. */
static ItemKind classify(const InputSearch *search, const char *path, unsigned char type) {
    struct stat file = {0};
    if (type == DT_UNKNOWN && !lstat(path, &file)) type = IFTODT(file.st_mode);
    if (type == DT_DIR) {
        if (!search->request->recursive) return ITEM_OTHER;
        bool is_output = search->output.st_mode && !lstat(path, &file) && file.st_dev == search->output.st_dev &&
                         file.st_ino == search->output.st_ino;
        return is_output ? ITEM_OTHER : ITEM_DIRECTORY;
    }
    if (type != DT_REG && !stat(path, &file) && !S_ISREG(file.st_mode)) return ITEM_OTHER;
    return named_like_image(path) || holds_image(path) ? ITEM_IMAGE : ITEM_OTHER;
}

static void look_at_item(void *context, int64_t index) {
    Walk *walk = context;
    const Item *item = (const Item *)walk->present.items.data + index;
    const char *path = (const char *)walk->present.paths.data + item->path;
    double start = clock_seconds();
    ItemKind kind = classify(walk->search, path, item->type);
    if (kind == ITEM_IMAGE) walk_add_entry(walk, path, 0);
    if (kind == ITEM_DIRECTORY) read_directory(walk, path);
    latency_note(CALL_STAT, start);
}

static void level_free(Level *level) {
    buffer_free(&level->paths);
    buffer_free(&level->items);
}

/* Appends a tree's images to the plan, in any order. */
static bool walk_tree(InputSearch *search, const char *path, size_t below) {
    Walk walk = {.search = search, .below = below, .lock = PTHREAD_MUTEX_INITIALIZER};
    read_directory(&walk, path);
    while (!walk.has_failed && walk.next.items.size) {
        walk.present = walk.next;
        walk.next = (Level){0};
        int64_t count = (int64_t)(walk.present.items.size / sizeof(Item));
        if (!lookups_for(search->plan, count, look_at_item, &walk, search->error)) walk.has_failed = true;
        level_free(&walk.present);
    }
    level_free(&walk.next);
    return !walk.has_failed;
}

static int compare_names(const void *a, const void *b, void *names) {
    return strcmp((char *)names + ((const Entry *)a)->name, (char *)names + ((const Entry *)b)->name);
}

static int compare_naturally(const void *a, const void *b, void *names) {
    return natural_compare_paths((char *)names + ((const Entry *)a)->name, (char *)names + ((const Entry *)b)->name);
}

/* Sorts the entries from `first` on. */
static void sort_entries(const InputSearch *search, size_t first) {
    Plan *plan = search->plan;
    if (plan_entry_count(plan) > first)
        qsort_r(plan_entry(plan, first), plan_entry_count(plan) - first, sizeof(Entry),
                search->request->join ? compare_naturally : compare_names, plan->names.data);
}

static bool add_tree(InputSearch *search, const char *path, size_t below) {
    Plan *plan = search->plan;
    size_t first = plan_entry_count(plan);
    if (!walk_tree(search, path, below)) return false;
    for (size_t i = first; i < plan_entry_count(plan); i++) plan_entry(plan, i)->in_directory = true;
    sort_entries(search, first);
    return true;
}

static bool is_directory(const char *path) {
    struct stat file;
    return !name_is_stdin(path) && input_status(path, &file) && S_ISDIR(file.st_mode);
}

typedef struct {
    char **paths;
    bool *are_directories;
} Arguments;

static void look_at_argument(void *context, int64_t index) {
    const Arguments *arguments = context;
    arguments->are_directories[index] = is_directory(arguments->paths[index]);
}

static bool add_argument(InputSearch *search, const char *path, bool is_tree) {
    size_t length = strlen(path);
    if (is_tree) return add_tree(search, path, length + (path[length - 1] != '/'));
    return add_entry(search, path, (size_t)(basename(path) - path), 0);
}

static bool add_arguments(InputSearch *search) {
    const Request *request = search->request;
    Arguments arguments = {request->inputs, allocate_zeroed((size_t)request->input_count, sizeof(bool), search->error)};
    bool ok = arguments.are_directories &&
              lookups_for(search->plan, request->input_count, look_at_argument, &arguments, search->error);
    for (int i = 0; ok && i < request->input_count; i++)
        ok = add_argument(search, request->inputs[i], arguments.are_directories[i]);
    free(arguments.are_directories);
    return ok;
}

/* A name like an image's is taken on trust, which spares a long list a stat each. */
static bool add_listed(InputSearch *search, const char *path) {
    if (name_is_stdin(path)) path = "./-";
    return !named_like_image(path) && is_directory(path) ? add_tree(search, path, 0) : add_entry(search, path, 0, 0);
}

/* Editors and spreadsheets leave blanks after a name, but a name may really end with some. */
static void trim_line(char *name) {
    size_t length = strlen(name);
    if (!length || !isblank((unsigned char)name[length - 1]) || !access(name, F_OK)) return;
    while (length && isblank((unsigned char)name[length - 1])) name[--length] = 0;
}

static bool read_list(InputSearch *search, FILE *list) {
    static const char byte_order_mark[] = "\xEF\xBB\xBF";
    bool lines = !search->request->list_has_nuls;
    bool ok = true;
    int separator = lines ? '\n' : 0;
    char *line = NULL;
    size_t capacity = 0;
    while (ok) {
        ssize_t length = getdelim(&line, &capacity, separator, list);
        if (length <= 0) break;
        if (line[length - 1] == separator) line[--length] = 0;
        if (strlen(line) != (size_t)length) {
            ok = FAIL(search->error, "the list holds NUL bytes: add -0 if they end names, or save it as UTF-8");
            break;
        }
        char *rest = line;
        if (lines && !strncmp(rest, byte_order_mark, 3)) rest += 3;
        while (ok && rest) {
            char *name = strsep(&rest, lines ? "\r" : "");
            if (lines) trim_line(name);
            if (*name) ok = add_listed(search, name);
        }
    }
    free(line);
    return ok && (feof(list) || FAIL_ERRNO(search->error, "cannot read the list"));
}

static bool add_list(InputSearch *search, const char *path) {
    if (name_is_stdin(path)) return read_list(search, stdin);
    FILE *list = fopen(path, "re");
    if (!list) return FAIL_ERRNO(search->error, "%s: cannot open the list", path);
    bool ok = read_list(search, list);
    fclose(list);
    return ok;
}

bool plan_gather(Plan *plan, const Request *request, Error *error) {
    *plan = (Plan){.most_threads = request->most_threads,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .identified = PTHREAD_COND_INITIALIZER};
    InputSearch search = {.plan = plan, .request = request, .error = error};
    if (request->destination == TO_DIRECTORY) stat(request->output, &search.output);
    if (!add_arguments(&search)) return false;
    if (request->join) sort_entries(&search, 0);
    return !request->list || add_list(&search, request->list);
}
