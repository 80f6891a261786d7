/* A blank page is made white and may be dropped, so dust must be smaller than any letter or digit. Its size follows the
 * page's, which stands for the resolution: on A4 at 300 dpi it is up to 34 pixels, about a full stop. */
#include "ops/document/blank.h"

#include <math.h>

enum {
    PAGE_PIXELS_A_DUST_PIXEL = 250000,
    LEAST_DUST_PIXELS = 8,
    /* More specks than this, of the largest size, may be dotted lines or Braille. */
    MOST_SPECKS = 20,
};

/* A mark is deeper than this many times the step of the noise round it, which noise alone very seldom is. */
static const double CLEAR_OF_NOISE = 1.6;

/* About how many of a cell's pixels are ink, if each is either as dark as the darkest or as light as the paper. */
static double ink_pixels(const CellPlanes *planes, const InkRule *rules, int64_t x, int64_t y) {
    int level = rules[y * planes->across + x].level;
    if (!level) return 0;
    if (plane_at(planes, CELL_HIGH, x, y) < level) return CELL_PIXELS;
    int paper = plane_at(planes, PLANE_MEAN_PAPER_7, x, y);
    int low = plane_at(planes, CELL_LOW, x, y);
    /* Smoothing makes a thin stroke paler than it is, by up to the depth of its ridge. */
    int darkest = low - plane_at(planes, CELL_RIDGE, x, y) / 2;
    double noise = fmin(plane_at(planes, PLANE_AVERAGE_LEAST_STEP_7, x, y) + 1, 3 * planes->page.noise);
    if (darkest >= level || paper - low <= CLEAR_OF_NOISE * noise * (paper + DARK_OFFSET) / 255) return 0;
    return fmax(1, CELL_PIXELS * (double)(paper - plane_at(planes, CELL_MEAN, x, y)) / (paper - darkest));
}

static double ink_pixels_near(const CellPlanes *planes, const InkRule *rules, int64_t x, int64_t y) {
    double sum = 0;
    for (int64_t v = max64(y - 2, 0); v <= min64(y + 2, planes->down - 1); v++)
        for (int64_t u = max64(x - 2, 0); u <= min64(x + 2, planes->across - 1); u++)
            sum += ink_pixels(planes, rules, u, v);
    return sum;
}

bool finds_only_dust(const CellPlanes *planes, const InkRule *rules) {
    int64_t page_pixels = planes->across * planes->down * CELL_PIXELS;
    double dust = (double)max64(page_pixels / PAGE_PIXELS_A_DUST_PIXEL, LEAST_DUST_PIXELS);
    double total = 0;
    for (int64_t y = 0; y < planes->down; y++)
        for (int64_t x = 0; x < planes->across; x++) {
            double ink = ink_pixels(planes, rules, x, y);
            if (ink == 0) continue;
            total += ink;
            if (total > MOST_SPECKS * dust || ink_pixels_near(planes, rules, x, y) > dust) return false;
        }
    return true;
}
