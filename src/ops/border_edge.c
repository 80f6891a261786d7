#include "ops/border_edge.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "ops/ranks.h"

/* The border's shade is taken to be constant for this many pixels along a side. */
enum { STRETCH = 128 };

enum { FRINGE = 3 };

/* The lines of a side are as many as the pixels of this many blocks. */
enum { EDGE_BLOCKS = 5, MOST_EDGE_LINES = EDGE_BLOCKS * MAX_BLOCK_SIDE };

typedef struct {
    EdgeLines lines;
    uint16_t *shades; /* of the border, for each stretch */
    uint8_t *counts;  /* of the pixels that differ from that, for each line of each stretch in turn */
    int tolerance, dust;
    int least_dot; /* the pixels of the smallest mark that counts as print when it is beside some */
} Edge;

int border_edge_start(const Border *border, Side side) {
    return (int)max64(border->depths[side] - border->block, 0);
}

int border_edge_lines(const Border *border) {
    return EDGE_BLOCKS * border->block;
}

/* On the scale of the blocks' measures. */
static int pixel_at(const EdgeLines *lines, int place, int line) {
    const uint8_t *pixel = lines->first + place * lines->along + line * lines->inwards;
    return lines->sample_bytes == 1 ? *pixel * 256 : *(const uint16_t *)pixel;
}

static bool differs(const Edge *edge, int place, int line) {
    return abs(pixel_at(&edge->lines, place, line) - edge->shades[place / STRETCH]) > edge->tolerance;
}

static int count_differing(const Edge *edge, int from, int to, int line) {
    int count = 0;
    for (int place = from; place < to; place++) count += differs(edge, place, line);
    return count;
}

/* The bytes that do not differ from a shade are `lowest` and the next `span`. */
typedef struct {
    uint8_t lowest, span;
} ByteRange;

static bool is_outside(uint8_t pixel, ByteRange range) {
    return (uint8_t)(pixel - range.lowest) > range.span;
}

/* For the top and the bottom, where a line's pixels are next to each other. */
static void count_in_rows(const EdgeLines *lines, int start, int length, int end, ByteRange range, uint8_t *counts) {
    for (int line = 0; line < end; line++) {
        const uint8_t *pixels = lines->first + start + line * lines->inwards;
        uint8_t count = 0;
        for (int i = 0; i < length; i++) count += is_outside(pixels[i], range);
        counts[line] = count;
    }
}

/* For the left and the right, where the lines are next to each other. On the right, the innermost comes first. */
static void count_in_columns(const EdgeLines *lines, int start, int length, int end, ByteRange range, uint8_t *counts) {
    bool is_right = lines->inwards < 0;
    uint8_t by_column[MOST_EDGE_LINES] = {0};
    for (int place = start; place < start + length; place++) {
        const uint8_t *pixels = lines->first + place * lines->along - (is_right ? end - 1 : 0);
        for (int i = 0; i < end; i++) by_column[i] += is_outside(pixels[i], range);
    }
    for (int line = 0; line < end; line++) counts[line] = by_column[is_right ? end - 1 - line : line];
}

static uint8_t *counts_of_stretch(const Edge *edge, int start) {
    return edge->counts + (size_t)(start / STRETCH) * (size_t)edge->lines.lines;
}

/* Counts in the lines before `end`. Most of the time goes on this, so bytes have loops that can be vectorised. */
static void count_in_stretch(const Edge *edge, int start, int end) {
    const EdgeLines *lines = &edge->lines;
    uint8_t *counts = counts_of_stretch(edge, start);
    int length = (int)min64(STRETCH, lines->length - start);
    int shade = edge->shades[start / STRETCH];
    int lowest = (int)divide_up(max64(shade - edge->tolerance, 0), 256);
    int highest = (int)min64((shade + edge->tolerance) / 256, 255);
    ByteRange range = {(uint8_t)lowest, (uint8_t)(highest - lowest)};
    if (lines->sample_bytes == 2 || highest < lowest)
        for (int line = 0; line < end; line++)
            counts[line] = (uint8_t)count_differing(edge, start, start + length, line);
    else if (lines->along == 1)
        count_in_rows(lines, start, length, end, range, counts);
    else
        count_in_columns(lines, start, length, end, range, counts);
}

/* The pixels of the mark that a pixel belongs to, counted no further than the size of dust. */
static int mark_size(const Edge *edge, int place, int line) {
    enum { REACH = 31 }; /* A mark that is longer than this is no dust either. */
    uint64_t seen[2 * REACH + 1] = {[REACH] = (uint64_t)1 << REACH};
    struct {
        int along, inwards;
    } pixels[LARGEST_DUST];
    pixels[0].along = 0;
    pixels[0].inwards = 0;
    int count = 1;
    for (int next = 0; next < count; next++)
        for (int i = 0; i < 9 && count < edge->dust; i++) {
            int along = pixels[next].along + i % 3 - 1;
            int inwards = pixels[next].inwards + i / 3 - 1;
            if (abs(along) > REACH || abs(inwards) > REACH) return edge->dust;
            int u = place + along;
            int v = line + inwards;
            uint64_t bit = (uint64_t)1 << (REACH + along);
            bool inside = u >= 0 && u < edge->lines.length && v >= 0 && v < edge->lines.lines;
            if (!inside || seen[REACH + inwards] & bit || !differs(edge, u, v)) continue;
            seen[REACH + inwards] |= bit;
            pixels[count].along = along;
            pixels[count++].inwards = inwards;
        }
    return count;
}

typedef enum { BESIDE_NOTHING, BESIDE_PRINT, BESIDE_SOLID } Neighbourhood;

/* A small mark beside print is a dot or an accent, but beside a sheet or a picture it is dust. */
static Neighbourhood neighbourhood_of(const Edge *edge, int place, int line) {
    int reach = 2 * (int)sqrt(edge->dust) + 2;
    int from = (int)max64(place - reach, 0);
    int to = (int)min64(place + reach + 1, edge->lines.length);
    int near = 0;
    int solid_lines = 0;
    for (int v = line; v < min64(line + 3 * reach, edge->lines.lines); v++) {
        int count = count_differing(edge, from, to, v);
        if (v <= line + reach) near += count;
        solid_lines += 4 * count >= 3 * (to - from);
    }
    return solid_lines >= reach ? BESIDE_SOLID : near >= edge->dust ? BESIDE_PRINT : BESIDE_NOTHING;
}

static bool has_printed_mark(const Edge *edge, int start, int line) {
    int end = (int)min64(start + STRETCH, edge->lines.length);
    for (int place = start; place < end; place++) {
        if (!differs(edge, place, line)) continue;
        int size = mark_size(edge, place, line);
        if (size >= edge->dust) return true;
        if (size >= edge->least_dot && neighbourhood_of(edge, place, line) == BESIDE_PRINT) return true;
        while (place + 1 < end && differs(edge, place + 1, line)) place++;
    }
    return false;
}

/* Many small marks in one line are a dotted rule, or the faint edge of a sheet. `usual` is how many noise makes. */
static bool has_print(const Edge *edge, int line, int usual) {
    int64_t total = 0;
    for (int start = 0; start < edge->lines.length; start += STRETCH) {
        int count = counts_of_stretch(edge, start)[line];
        total += count;
        if (count && has_printed_mark(edge, start, line)) return true;
    }
    return total >= (int64_t)3 * usual + (int64_t)2 * edge->dust;
}

/* The first line with print, or `end` if there is none before that. */
static int first_print(const Edge *edge, int end) {
    int usual = 0;
    for (int start = 0; start < edge->lines.length; start += STRETCH) {
        count_in_stretch(edge, start, end);
        if (edge->lines.depth) usual += counts_of_stretch(edge, start)[0];
    }
    int line = 0;
    while (line < end && !has_print(edge, line, usual)) line++;
    return line;
}

static void find_shades(Edge *edge, BorderShade shade) {
    for (int start = 0; start < edge->lines.length; start += STRETCH) {
        uint16_t values[STRETCH];
        size_t count = (size_t)min64(STRETCH, edge->lines.length - start);
        for (size_t i = 0; i < count; i++) values[i] = (uint16_t)pixel_at(&edge->lines, start + (int)i, 0);
        edge->shades[start / STRETCH] =
            (uint16_t)clamp64(value_of_rank(values, count, count / 2), shade.darkest, shade.lightest);
    }
    edge->tolerance = shade.tolerance;
}

/* Whether some of a line is the inside of a sheet or a picture. */
static bool meets_solid(const Edge *edge, int line) {
    for (int place = 0; place < edge->lines.length; place++) {
        if (!differs(edge, place, line)) continue;
        if (neighbourhood_of(edge, place, line) == BESIDE_SOLID) return true;
        place += STRETCH;
    }
    return false;
}

static int depth_of_known_border(Edge *edge, const Border *border, Side side) {
    find_shades(edge, border->shades[side]);
    int content = border->depths[side] - edge->lines.depth;
    int end = (int)min64(content + 3 * border->block, edge->lines.lines);
    int line = first_print(edge, end);
    if (line >= end) return border->depths[side];
    if (border->is_dark_bed || meets_solid(edge, line)) return edge->lines.depth + line;
    /* If the first blocks of content show no print, they may hold some that is too faint to outline. */
    if (line >= content + border->block) return border->depths[side];
    /* The fringe of a stroke is lost in noise. */
    return (int)max64(edge->lines.depth + line - (edge->tolerance ? FRINGE : 0), 0);
}

/* The outermost line must be even. Unless it is exactly so, most of the side must also change at once. */
static int depth_of_thin_border(Edge *edge, const Border *border) {
    enum { SAMPLES = 255 };
    const EdgeLines *lines = &edge->lines;
    uint16_t values[SAMPLES];
    for (int64_t i = 0; i < SAMPLES; i++) values[i] = (uint16_t)pixel_at(lines, (int)(i * lines->length / SAMPLES), 0);
    int median = value_of_rank(values, SAMPLES, SAMPLES / 2);
    int spread = value_of_rank(values, SAMPLES, SAMPLES * 9 / 10) - value_of_rank(values, SAMPLES, SAMPLES / 10);
    if (spread > 24 * border->level) return 0;
    find_shades(edge, (BorderShade){median, median, spread ? 2 * (spread + border->level) : 0});
    int end = (int)min64(2 * border->block, lines->lines);
    int line = first_print(edge, end);
    if (line >= end) return 0;
    int next = (int)min64(line + 1, lines->lines - 1);
    return !spread || 2 * count_differing(edge, 0, lines->length, next) > lines->length ? line : 0;
}

bool border_edge_find(const Border *border, Side side, const EdgeLines *lines, int *depth, Error *error) {
    Edge edge = {.lines = *lines, .dust = border->dust};
    edge.least_dot = border->is_dark_bed ? border->dust : border->dust / 16 + 1;
    size_t stretches = (size_t)divide_up(lines->length, STRETCH);
    edge.shades = allocate(stretches * sizeof *edge.shades, error);
    edge.counts = allocate(stretches * (size_t)lines->lines, error);
    bool ok = edge.shades && edge.counts;
    if (ok) {
        *depth = border->found ? depth_of_known_border(&edge, border, side) : depth_of_thin_border(&edge, border);
        *depth = (int)min64(*depth, border->limits[side]);
    }
    free(edge.shades);
    free(edge.counts);
    return ok;
}
