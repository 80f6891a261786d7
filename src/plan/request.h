/* Everything that a command line asks for. */
#pragma once

#include "codec/page_list.h"
#include "codec/writer.h"
#include "ops/recipe.h"

typedef enum { DEVICE_AUTO, DEVICE_CPU, DEVICE_GPU, DEVICE_REFERENCE } Device;

typedef enum { TO_BESIDE_INPUT, TO_DIRECTORY, TO_FILE, TO_STDOUT, TO_INPUT, TO_NOWHERE } Destination;

typedef enum { EXISTING_REFUSE, EXISTING_SKIP, EXISTING_REPLACE } Existing;

/* Over what Otsu's method and normalize take their histograms. */
typedef enum { SCOPE_BY_KIND_OF_FILE, SCOPE_PAGE, SCOPE_FILE } Scope;

typedef struct {
    Recipe recipe;
    ResultTraits traits;
    Scope scope;
    bool one_channel;
    int channel;

    char **inputs;
    int input_count;
    const char *list; /* of more names, or NULL */
    bool list_has_nuls, recursive;
    int64_t shard, shards;

    Destination destination;
    const char *output; /* the directory or the file */
    const char *suffix;
    bool keeps_extension;  /* of the input, as part of the stem */
    Format format;         /* FORMAT_NONE unless the user chose one */
    const char *extension; /* of that format, as the user spelled it */
    int depth;             /* 0 keeps it */
    WriteOptions write;
    double dpi; /* 0 keeps the physical size */
    bool strip, keep_private;
    Existing existing;
    bool dry_run;

    PageList pages; /* of each input */
    bool split, join, drop_blank;
    bool reports_pages; /* what was found on every page is wanted */

    bool is_report; /* the last step prints what it finds, and no image is made */
    bool json;

    Device device;
    int gpu; /* which one */
    bool verify;
    int most_threads; /* that may look up names at once, extra ones included (base/pool.h); 0 counts as 1 */
} Request;
