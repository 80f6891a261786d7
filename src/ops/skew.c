/* A sweep finds the angle roughly, by adding up a few neighbouring strips along each slope. The page is then levelled
 * by that angle and cut at its gutters, since the lines of two columns need not be in line with each other. Within each
 * column, the correlations of distant strips give the rest of the angle. */
#include "ops/skew.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "ops/turning.h"

/* Angles are in hundredths of a degree. */
enum {
    SWEEP_STEP = 75,
    LEAST_SWEEP = 600,  /* so that there are always wrong angles to compare the best with */
    FINE_RANGE = 75,    /* on either side of the rough angle */
    FINE_ROUNDS = 3,    /* each starts from the last one's result, if that was far from its start */
    RUN_ROWS = 16,      /* move across together when the page is levelled */
    COLUMN_STRIPS = 10, /* the narrowest column */
    GROUP_STRIPS = 4,   /* are added up before they are correlated */
    MOST_DISTANCE = 24, /* between correlated groups */
    MOST_LAG = 24,      /* in rows */
    GROUP_ROWS = ZONE_ROWS + 2 * MOST_LAG,
};

/* As shares of the energy of a typical strip of writing. */
static const double LITTLE_WRITING = 0.3;
static const double NEARLY_EMPTY = 0.15;

static double slope_of(int angle) {
    Direction direction = direction_of(angle / 100.0);
    return direction.sine / direction.cosine;
}

/* How many rows a line at this angle falls from one strip to the next. */
static double fall_of(const Writing *writing, int angle) {
    return slope_of(angle) * writing->block_width / writing->block_height;
}

/* A copy of the edges with zeros round them, so that a strip can be read from `margin` rows above its top, in whole
 * zones, down to as far below its bottom. Strips of zeros fill up the last run of SWEEP_STRIPS. */
typedef struct {
    int16_t *edges;
    int margin;
    size_t stride;
} PaddedStrips;

static int16_t *padded_strip(const PaddedStrips *padded, int strip) {
    return padded->edges + padded->margin + (size_t)strip * padded->stride;
}

/* How many rows a line at this angle falls or rises within a run of strips. */
static int sweep_shift(const Writing *writing, int angle) {
    return (int)lround(fabs(fall_of(writing, angle)) * (SWEEP_STRIPS - 1));
}

static bool pad_strips(const Writing *writing, int steepest, PaddedStrips *padded, Error *error) {
    int margin = sweep_shift(writing, steepest);
    *padded = (PaddedStrips){NULL, margin, (size_t)writing->rows + (size_t)margin + ZONE_ROWS};
    size_t count = (size_t)margin + (size_t)round_up(writing->strips, SWEEP_STRIPS) * padded->stride;
    padded->edges = allocate_zeroed(count, sizeof *padded->edges, error);
    if (!padded->edges) return false;
    for (int strip = 0; strip < writing->strips; strip++)
        memcpy(padded_strip(padded, strip), writing_strip(writing, strip), (size_t)writing->rows * sizeof(int16_t));
    return true;
}

/* Adds up each run of strips along the angle, and returns the sum of the squares of all those sums. */
static int64_t sharpness(const Writing *writing, const PaddedStrips *padded, int angle) {
    double fall = fall_of(writing, angle);
    int shifts[SWEEP_STRIPS];
    for (int i = 0; i < SWEEP_STRIPS; i++) shifts[i] = (int)lround(fabs(fall) * (fall > 0 ? SWEEP_STRIPS - 1 - i : i));
    int rows = writing->rows + sweep_shift(writing, angle);
    int64_t total = 0;
    for (int first = 0; first < writing->strips; first += SWEEP_STRIPS) {
        const int16_t *strips[SWEEP_STRIPS];
        for (int i = 0; i < SWEEP_STRIPS; i++) strips[i] = padded_strip(padded, first + i) - shifts[i];
        for (int top = 0; top < rows; top += ZONE_ROWS) total += writing->loops->zone_sharpness(strips, top);
    }
    return total;
}

/* The sum of the squares of the edges themselves. */
static int64_t sharpness_alone(const Writing *writing, const PaddedStrips *padded) {
    int64_t total = 0;
    for (int strip = 0; strip < writing->strips; strip++) {
        const int16_t *edges = padded_strip(padded, strip);
        for (int top = 0; top < writing->rows; top += ZONE_ROWS)
            total += writing->loops->zone_product(edges + top, edges + top);
    }
    return total;
}

/* The edges, with lines made level and gutters upright. Each strip has MOST_LAG more rows of zeros at either end. */
typedef struct {
    int16_t *edges;
    int strips, zones;
    size_t stride;
    const StripLoops *loops;
} Levelled;

static int16_t *levelled_at(const Levelled *page, int strip, int row) {
    return page->edges + (size_t)strip * page->stride + MOST_LAG + row;
}

/* How far a row of the levelled page moves across. `drift` is in strips for each row. */
static int strips_across(double drift, int row, int rows) {
    int run = row / RUN_ROWS * RUN_ROWS;
    return (int)(fabs(drift) * (drift > 0 ? run : rows - run));
}

static bool level(const Writing *writing, int angle, Levelled *page, Error *error) {
    double slope = slope_of(angle);
    double fall = fall_of(writing, angle);
    double drift = slope / (1 + slope * slope) * writing->block_height / writing->block_width; /* strips in a row */
    int rows = (int)round_up(writing->rows + (int64_t)(fabs(fall) * writing->strips) + 1, ZONE_ROWS);
    *page = (Levelled){NULL, writing->strips + (int)(fabs(drift) * rows) + 1, rows / ZONE_ROWS,
                       (size_t)rows + (size_t)2 * MOST_LAG, writing->loops};
    page->edges = allocate_zeroed((size_t)page->strips * page->stride, sizeof *page->edges, error);
    if (!page->edges) return false;
    for (int strip = 0; strip < writing->strips; strip++) {
        int64_t down = llround(256 * fabs(fall) * (fall > 0 ? writing->strips - 1 - strip : strip));
        int shift = (int)(down / 256);
        for (int row = shift + 1, end = shift + writing->rows; row < end;) {
            int across = strips_across(drift, row, rows);
            int next = row / RUN_ROWS * RUN_ROWS + RUN_ROWS;
            while (next < end && strips_across(drift, next, rows) == across) next += RUN_ROWS;
            int count = (int)min64(next, end) - row;
            writing->loops->move_down(levelled_at(page, strip + across, row),
                                      writing_strip(writing, strip) + row - shift, count, (int16_t)(down % 256));
            row += count;
        }
    }
    return true;
}

/* at[distance][MOST_LAG + lag] adds up the products of groups that are so far apart, the right one `lag` rows lower. */
typedef struct {
    int64_t at[MOST_DISTANCE + 1][2 * MOST_LAG + 1];
    int distances;           /* the greatest that is used */
    double lag_per_distance; /* at the end of FINE_RANGE */
} Correlations;

static void correlate_column(const Levelled *page, int zone, int first, int end, Correlations *correlations) {
    int16_t groups[MOST_DISTANCE + 1][GROUP_ROWS];
    /* Only whole groups are evenly spaced. The strips that are left over are shared between the two ends. */
    first += (end - first) % GROUP_STRIPS / 2;
    for (int group = 0; first + (group + 1) * GROUP_STRIPS <= end; group++) {
        int16_t *right = groups[group % (MOST_DISTANCE + 1)];
        memset(right, 0, sizeof groups[0]);
        for (int i = 0; i < GROUP_STRIPS; i++)
            page->loops->add_rows(
                right, levelled_at(page, first + group * GROUP_STRIPS + i, zone * ZONE_ROWS - MOST_LAG), GROUP_ROWS);
        for (int distance = 1; distance <= min64(group, correlations->distances); distance++) {
            const int16_t *left = groups[(group - distance) % (MOST_DISTANCE + 1)];
            int reach = (int)(distance * correlations->lag_per_distance) + 2;
            for (int at = MOST_LAG - reach; at <= MOST_LAG + reach; at++)
                correlations->at[distance][at] += page->loops->zone_product(left + MOST_LAG, right + at);
        }
    }
}

static int32_t strip_energy(const Levelled *page, int strip, int zone) {
    const int16_t *edges = levelled_at(page, strip, zone * ZONE_ROWS);
    return page->loops->zone_product(edges, edges);
}

/* That of a strip with writing, or 0 if the zone has none or lies beyond the page. */
static double typical_energy(const Levelled *page, int zone) {
    double sum = 0;
    double squares = 0;
    for (int strip = 0; zone >= 0 && zone < page->zones && strip < page->strips; strip++) {
        double energy = strip_energy(page, strip, zone);
        sum += energy;
        squares += energy * energy;
    }
    return sum == 0 ? 0 : squares / sum;
}

/* A zone, with the typical energies of itself and of those next to it. Gutters are found in each zone, as a page may
 * have both columns and headings. */
typedef struct {
    int number;
    double above, own, below;
} Zone;

static bool is_weaker(const Levelled *page, int strip, int zone, double energy) {
    return energy > 0 && strip_energy(page, strip, zone) < energy;
}

/* In the few lines of a zone, spaces between words can meet by chance. So a strip that is not nearly empty must have
 * little writing in the next zone too. */
static bool is_gutter(const Levelled *page, int strip, const Zone *zone) {
    if (is_weaker(page, strip, zone->number, NEARLY_EMPTY * zone->own)) return true;
    return is_weaker(page, strip, zone->number, LITTLE_WRITING * zone->own) &&
           (is_weaker(page, strip, zone->number - 1, LITTLE_WRITING * zone->above) ||
            is_weaker(page, strip, zone->number + 1, LITTLE_WRITING * zone->below));
}

/* A gutter parts two columns only if there is room for one on either side. */
static void correlate_zone(const Levelled *page, const Zone *zone, Correlations *correlations) {
    if (zone->own == 0) return;
    double little = LITTLE_WRITING * zone->own;
    int end = page->strips;
    while (is_weaker(page, end - 1, zone->number, little)) end--;
    int first = -1;
    for (int strip = 0; strip < end; strip++) {
        if (first < 0) {
            if (!is_weaker(page, strip, zone->number, little)) first = strip;
        } else if (strip - first >= COLUMN_STRIPS && end - strip > COLUMN_STRIPS && is_gutter(page, strip, zone)) {
            correlate_column(page, zone->number, first, strip, correlations);
            first = -1;
        }
    }
    correlate_column(page, zone->number, first, end, correlations);
}

static void correlate_page(const Levelled *page, Correlations *correlations) {
    Zone zone = {.below = typical_energy(page, 0)};
    for (int number = 0; number < page->zones; number++) {
        zone = (Zone){number, zone.own, zone.below, typical_energy(page, number + 1)};
        correlate_zone(page, &zone, correlations);
    }
}

/* Six times the cubic B-spline of the correlations at whole lags. A curve that went through them would draw its peak
 * towards one of them. */
static double correlation_at(const int64_t *by_lag, double lag) {
    double whole = floor(lag);
    double past = lag - whole;
    double short_of = 1 - past;
    const int64_t *at = by_lag + MOST_LAG + (int)whole;
    return (double)at[-1] * short_of * short_of * short_of + (double)at[0] * (4 + past * past * (3 * past - 6)) +
           (double)at[1] * (4 + short_of * short_of * (3 * short_of - 6)) + (double)at[2] * past * past * past;
}

static bool refine(const Writing *writing, int rough, int *angle, Error *error) {
    double rough_fall = fall_of(writing, rough);
    Correlations correlations = {0};
    correlations.lag_per_distance = GROUP_STRIPS * (fall_of(writing, abs(rough) + FINE_RANGE + 1) - fabs(rough_fall));
    correlations.distances = (int)fmin(MOST_DISTANCE, (MOST_LAG - 2) / correlations.lag_per_distance);
    Levelled page;
    if (!level(writing, rough, &page, error)) return false;
    correlate_page(&page, &correlations);
    free(page.edges);
    double best = 0;
    *angle = rough;
    for (int candidate = rough - FINE_RANGE; candidate <= rough + FINE_RANGE; candidate++) {
        double lag = GROUP_STRIPS * (fall_of(writing, candidate) - rough_fall);
        double score = 0;
        for (int distance = 1; distance <= correlations.distances; distance++)
            score += correlation_at(correlations.at[distance], distance * lag);
        if (score <= best) continue;
        best = score;
        *angle = candidate;
    }
    return true;
}

bool skew_sweep(const Writing *writing, double most, Skew *skew, Error *error) {
    int steps = (int)divide_up(max64((int64_t)(most * 100), LEAST_SWEEP), SWEEP_STEP);
    PaddedStrips padded;
    if (!pad_strips(writing, steps * SWEEP_STEP, &padded, error)) return false;
    int64_t best = 0;
    double total = 0;
    *skew = (Skew){0};
    for (int step = -steps; step <= steps; step++) {
        int64_t score = sharpness(writing, &padded, step * SWEEP_STEP);
        total += (double)score;
        if (score <= best) continue;
        best = score;
        skew->hundredths = step * SWEEP_STEP;
    }
    double alone = (double)sharpness_alone(writing, &padded);
    if (best) skew->agreement = ((double)best - total / (2 * steps + 1)) / (alone * SWEEP_STRIPS);
    free(padded.edges);
    return true;
}

bool skew_refine(const Writing *writing, Skew *skew, Error *error) {
    for (int round = 0; round < FINE_ROUNDS; round++) {
        int rough = skew->hundredths;
        if (!refine(writing, rough, &skew->hundredths, error)) return false;
        if (abs(skew->hundredths - rough) <= FINE_RANGE * 2 / 3) break;
    }
    return true;
}

size_t skew_working_bytes(int64_t strips, int64_t rows, int block_width, int block_height, double most) {
    double slope = slope_of((int)max64((int64_t)(most * 100), LEAST_SWEEP) + SWEEP_STEP + FINE_ROUNDS * FINE_RANGE);
    int64_t levelled_rows = rows + (int64_t)(slope * (double)strips * block_width / block_height) + GROUP_ROWS;
    int64_t levelled_strips = strips + (int64_t)(slope * (double)levelled_rows * block_height / block_width);
    return (size_t)(strips * rows + levelled_strips * levelled_rows) * sizeof(int16_t);
}
