#include "run/route_costs.h"

#include <assert.h>

/* Nanoseconds for each byte of pixels, with the reading or writing of the file. */
typedef struct {
    double by_cpu;      /* of one core, with the CPU's codec */
    double beside_gpu;  /* of one core, with the GPU's codec; 0 if there is none */
    double gpu_latency; /* that one image then takes on the GPU */
} CodecCost;

typedef struct {
    CodecCost decode, encode;
} FormatCosts;

/* For photographs in memory, on 16 Xeon cores beside an H100 or H200. TIFF's are between its codings. */
static const FormatCosts COSTS[FORMAT_COUNT] = {
    [FORMAT_PNG] = {.decode = {3.0, 0.25, 5.0}, .encode = {1.6, 0.2, 0}},
    [FORMAT_JPEG] = {.decode = {0.8, 0.07, 0.2}, .encode = {0.6, 0.07, 0}},
    [FORMAT_TIFF] = {.decode = {3.0, 0.25, 1.0}, .encode = {2.0, 0.2, 0}},
    [FORMAT_PDF] = {.encode = {1.6, 0.2, 0}},                        /* as for PNG, whose coding most pages have */
    [FORMAT_WEBP] = {.decode = {5.0, 0, 0}, .encode = {17.0, 0, 0}}, /* lossy, on an EPYC; lossless takes longer */
};

/* For the other formats, whose pixels are stored much as they are. */
static const FormatCosts UNCOMPRESSED = {.decode = {0.3, 0, 0}, .encode = {0.5, 0, 0}};

static const double LIGHT_CHAIN = 0.4;   /* on a core, for each byte that goes in; slow chains are sent band by band */
static const double RAW_TRANSFER = 0.25; /* of a core, for each byte of pixels that crosses the bus */

/* Of a core, for each byte of a summary. On an EPYC, `trim` and `deskew` take 0.5 to 0.9, `clahe` 0.5 at 16 bits, and
 * the threshold for documents 0.2. */
static const double ANALYSIS = 0.6;

/* A smaller saving is within the table's error, as the costs vary with the pictures. */
static const double LEAST_SAVING = 0.2;

enum {
    /* In the lane a CPU codec works on one thread, where the CPU's path shares the bands of a page among all that are
     * idle. That matters for a page of some size if threads are idle from the start, and for a huge one at the end. */
    LARGEST_WITH_SPARE_THREADS = 8 << 20,
    LARGEST_FOR_CPU_CODEC = 256 << 20,
};

static const FormatCosts *costs_of(Format format) {
    return COSTS[format].encode.by_cpu > 0 ? &COSTS[format] : &UNCOMPRESSED;
}

static double host_cost(const CodecCost *cost, bool on_gpu) {
    assert(!on_gpu || cost->beside_gpu > 0);
    return on_gpu ? cost->beside_gpu : cost->by_cpu + RAW_TRANSFER;
}

static double cost_of_bands(const Route *route) {
    return (double)route->in_bytes * (costs_of(route->from)->decode.by_cpu + LIGHT_CHAIN) +
           (double)route->out_bytes * costs_of(route->to)->encode.by_cpu;
}

double route_saving(const Route *route) {
    double by_lane = (double)route->in_bytes * host_cost(&costs_of(route->from)->decode, route->gpu_decodes) +
                     (double)route->out_bytes * host_cost(&costs_of(route->to)->encode, route->gpu_encodes);
    return 1 - by_lane / cost_of_bands(route);
}

double route_analysis(const Route *route) {
    return (double)route->analysed_bytes * ANALYSIS / cost_of_bands(route);
}

static double latency(const CodecCost *cost, bool on_gpu, int64_t bytes) {
    return (on_gpu ? cost->gpu_latency : host_cost(cost, false)) * (double)bytes * 1e-9;
}

double route_latency(const Route *route) {
    return latency(&costs_of(route->from)->decode, route->gpu_decodes, route->in_bytes) +
           latency(&costs_of(route->to)->encode, route->gpu_encodes, route->out_bytes);
}

bool route_is_worth_taking(const Route *route, Device device, bool has_spare_threads) {
    int64_t largest_result = has_spare_threads ? LARGEST_WITH_SPARE_THREADS : LARGEST_FOR_CPU_CODEC;
    if (!route->gpu_decodes && route->in_bytes > LARGEST_FOR_CPU_CODEC) return false;
    if (!route->gpu_encodes && route->out_bytes > largest_result) return false;
    return device == DEVICE_GPU || ((route->gpu_decodes || route->gpu_encodes) && route_saving(route) >= LEAST_SAVING);
}
