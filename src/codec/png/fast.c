#include <isa-l/igzip_lib.h>
#include <stdlib.h>

#include "codec/png/runs.h"
#include "codec/png/segment.h"

enum {
    SAMPLED_ROWS = 4,
    FEWEST_BYTES = 1 << 10, /* with fewer, a code for all 256 literals takes too much of the block */
    LONGEST_STORED = 65535,
    USUAL_LEVEL = 2, /* ISA-L's; as fast as level 1, and smaller */
    PATTERN_LEVEL = 3,
};

/* ISA-L takes several times as long as runs do, and uses every match, those that cost more than their literals too. */
#define WORTHWHILE_SAVING 0.125
/* On a repeating pattern level 2 misses whole stretches, and its result is up to 30 times that of level 3. */
#define PATTERN_SAVING 0.75

/* Paeth wins on nearly everything but noise, where Average does. */
static PngFilter choose_predictor(const Segment *segment) {
    if (segment->packed) return FILTER_UP;
    uint64_t paeth = 0, average = 0;
    for (int i = 0; i < SAMPLED_ROWS; i++) {
        int64_t y = segment->count * (2 * i + 1) / (2 * SAMPLED_ROWS);
        paeth += segment->loops->magnitude(png_filter_row(segment, y, FILTER_PAETH) + 1, segment->bytes);
        average += segment->loops->magnitude(png_filter_row(segment, y, FILTER_AVERAGE) + 1, segment->bytes);
    }
    return average + average / 32 < paeth ? FILTER_AVERAGE : FILTER_PAETH;
}

static bool deflate_with_matches(const Segment *segment, uint32_t level, Buffer *out, Error *error) {
    size_t size = png_filtered_bytes(segment), room = size + 5 * (size / LONGEST_STORED + 2) + ISAL_DEF_MAX_HDR_SIZE;
    /* Zeroed, or ISA-L's choice of matches depends on what the memory held. Rarely, it still does on the address. */
    struct {
        struct isal_zstream stream;
        uint8_t tables[ISAL_DEF_LVL3_DEFAULT];
    } *state = buffer_reserve(out, room, error) ? allocate_zeroed(1, sizeof *state, error) : NULL;
    if (!state) return false;
    struct isal_zstream *stream = &state->stream;
    isal_deflate_stateless_init(stream);
    stream->level = level;
    stream->level_buf = state->tables;
    stream->level_buf_size = sizeof state->tables;
    stream->flush = segment->last ? NO_FLUSH : FULL_FLUSH;
    stream->end_of_stream = segment->last;
    stream->next_in = segment->filtered;
    stream->avail_in = (uint32_t)size;
    stream->next_out = out->data + out->size;
    stream->avail_out = (uint32_t)room;
    int status = isal_deflate_stateless(stream);
    out->size += stream->total_out;
    free(state);
    return status == COMP_OK || FAIL(error, "ISA-L cannot deflate (status %d)", status);
}

/* Replaces what `out` holds from `start` on, if matches make it smaller. Where nearly all is flat, as in screenshots,
 * the rest is mostly text, and a sharp glyph repeats its pixels more faithfully than their differences. */
static bool try_matches(const Segment *segment, const RunBlock *block, PngFilter predictor, Buffer *out, size_t start,
                        Error *error) {
    double saving = png_runs_match_saving(block);
    if (saving < WORTHWHILE_SAVING) return true;
    size_t middle = out->size;
    if (!deflate_with_matches(segment, saving < PATTERN_SAVING ? USUAL_LEVEL : PATTERN_LEVEL, out, error)) return false;
    png_keep_shorter(out, start, middle);
    if (block->literals > block->data.size / 4) return true;
    middle = out->size;
    png_filter_rows(segment, FILTER_NONE);
    if (!deflate_with_matches(segment, USUAL_LEVEL, out, error)) return false;
    if (!png_keep_shorter(out, start, middle)) png_filter_rows(segment, predictor);
    return true;
}

bool png_code_fast(const Segment *segment, Buffer *out, Error *error) {
    Bytes data = {segment->filtered, png_filtered_bytes(segment)};
    PngFilter predictor = choose_predictor(segment);
    png_filter_rows(segment, predictor);
    if (data.size < FEWEST_BYTES || data.size > RUNS_MOST_BYTES)
        return deflate_with_matches(segment, USUAL_LEVEL, out, error);
    size_t start = out->size;
    RunBlock block = {0};
    bool coded = png_runs_plan(&block, segment->loops, data, segment->last, error) &&
                 png_runs_write(&block, segment->loops, out, error) &&
                 try_matches(segment, &block, predictor, out, start, error);
    buffer_free(&block.runs);
    return coded;
}
