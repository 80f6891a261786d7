#include <string.h>

#include "cli/command.h"

const Param options[OPTION_COUNT] = {
    [OPTION_RECURSIVE] = {"recursive", 'r', .help = "descend into directories"},
    [OPTION_FILES_FROM] = {"files-from", 0, PARAM_PATH, "FILE", .help = "read input names from a list, one a line"},
    [OPTION_NULL] = {"null", '0', .help = "names in the list end with NUL"},
    [OPTION_SHARD] = {"shard", 0, PARAM_TEXT, "K/N", .help = "take part K, from 0, of N disjoint parts"},
    [OPTION_CHANNEL] = {"channel", 0, PARAM_WHOLE, "N", "read only this channel or band, from 0, as gray", NULL, 0,
                        65534},
    [OPTION_DEVICE] = {"device", 0, PARAM_TEXT, "auto|cpu|gpu|gpu:N", "where to compute", .fallback = "auto"},
    [OPTION_JOBS] = {"jobs", 'j', PARAM_WHOLE, "N", "threads, if not one for each usable core", NULL, 1, 1024},
    [OPTION_MEMORY] = {"memory", 0, PARAM_BYTES, "SIZE", "working memory, if not half of what is usable", NULL, 1 << 20,
                       1e18},
    [OPTION_MAX_PIXELS] = {"max-pixels", 0, PARAM_WHOLE, "N", "refuse larger images", "4294967296", 1, 1e14},
    [OPTION_VERIFY] = {"verify", .help = "hold every pixel to the plain sequential reference"},
    [OPTION_JSON] = {"json", .help = "print one JSON line for each input"},
    [OPTION_HELP] = {"help", 'h', .help = "show help, for an op if one is named"},
    [OPTION_VERSION] = {"version", 'V', .help = "show the version"},
    [OPTION_COMPLETIONS] = {"completions", 0, PARAM_CHOICE, "bash|zsh|fish", .help = "print a shell's completions"},
    [OPTION_OUTPUT] = {"output", 'o', PARAM_PATH, "PATH", .help = "a file, a directory/ or - for standard output"},
    [OPTION_SCOPE] = {"scope", 0, PARAM_CHOICE, "page|file", .help = "one Otsu level or stretch for each of these"},
    [OPTION_PAGES] = {"pages", 0, PARAM_TEXT, "LIST", .help = "only these pages of each input, such as 1,3-5,9-"},
    [OPTION_SPLIT] = {"split", .help = "write a file for each page, like book-thr-001.png"},
    [OPTION_JOIN] = {"join", .help = "put all inputs into the TIFF or PDF that -o names"},
    [OPTION_DROP_BLANK] = {"drop-blank", .help = "leave out pages that threshold finds blank"},
    [OPTION_SUFFIX] = {"suffix", 0, PARAM_TEXT, "TEXT", .help = "put this after the stem instead of the ops' suffixes"},
    [OPTION_KEEP_EXTENSION] = {"keep-extension", .help = "keep the input's extension in the name: a.jpg-blur.png"},
    [OPTION_FORMAT] = {"format", 0, PARAM_TEXT, "png|jpg|tif|webp|pdf|pbm|pgm|ppm|pnm|pam|bmp|tga",
                       .help = "write this format"},
    [OPTION_DEPTH] = {"depth", 0, PARAM_CHOICE, "1|8|16", .help = "write this many bits a sample"},
    [OPTION_COMPRESSION] = {"compression", 0, PARAM_CHOICE, "fast|small|none", "for PNG, TIFF, PDF, JPEG and WebP",
                            .fallback = "fast"},
    [OPTION_QUALITY] = {"quality", 0, PARAM_WHOLE, "N", "for JPEG and WebP; if given, PDF is lossy", "95", 1, 100},
    [OPTION_DPI] = {"dpi", 0, PARAM_REAL, "N", "give the result this resolution", NULL, 1, 65535},
    [OPTION_STRIP] = {"strip", .help = "write no metadata but what the colours need"},
    [OPTION_KEEP_PRIVATE] = {"keep-private", .help = "keep location, owner, serial numbers and named faces"},
    [OPTION_BACKGROUND] = {"background", 0, PARAM_TEXT, "COLOUR", "for padding, and behind transparency",
                           .fallback = "white"},
    [OPTION_FORCE] = {"force", 'f', .help = "replace outputs that exist"},
    [OPTION_SKIP_EXISTING] = {"skip-existing", .help = "pass over inputs whose output exists"},
    [OPTION_IN_PLACE] = {"in-place", .help = "replace each input with its result"},
    [OPTION_DRY_RUN] = {"dry-run", 'n', .help = "list what would be written"},
    [OPTION_BENCH] = {"bench", .help = "time the reference, the CPU and the GPU"},
};

static const Op *const tools[] = {&tool_info, &tool_objects, &tool_compare, NULL};

bool is_tool(const Op *op) {
    const Op *const *tool = tools;
    while (*tool && *tool != op) tool++;
    return *tool != NULL;
}

const Op *command_at(int index) {
    int count = 0;
    while (ops[count]) count++;
    return index < count ? ops[index] : tools[index - count];
}

const Op *command_named(const char *name) {
    for (int i = 0; command_at(i); i++)
        if (!strcmp(command_at(i)->name, name)) return command_at(i);
    return NULL;
}
