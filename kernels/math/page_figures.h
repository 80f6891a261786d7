/* What the threshold for documents finds of a page as a whole, from histograms of its cells. Steps and depths are in
 * 255ths of the paper's level. */
#pragma once

#include <math.h>

#include "kernels/portable.h"

typedef struct {
    float depth, step;
} InkStrength;

typedef struct {
    uint32_t has_gray;         /* 1, or 0 if every sample is 0 or 255 */
    float paper;               /* its level */
    float noise;               /* the step of a cell of plain paper */
    InkStrength ink;           /* of a typical marked cell, or a little more than noise if there is none */
    InkStrength strongest_ink; /* which differs from that where the back shows more writing than the front has */
    float weak_share;          /* of the marks that are clear of the noise, those too weak to be typical ink */
} PageFigures;

/* The cells by their step. */
typedef struct {
    uint64_t counts[256];
    uint64_t depths[256]; /* the sums of their depths */
} StepHistogram;

/* A step of so many times the noise's is a mark. */
enum { MARK_OVER_NOISE = 4 };

/* So many cells, well above the noise, stand in for the ink where a page has none. */
enum { MADE_UP_CELLS = 4 };

/* The lowest value that this share of a histogram's samples do not exceed. */
PORTABLE int byte_percentile(const uint64_t counts[256], double share) {
    uint64_t total = 0;
    for (int value = 0; value < 256; value++) total += counts[value];
    int value = 0;
    ROLLED
    for (uint64_t below = counts[0]; value < 255 && (double)below < share * (double)total;) below += counts[++value];
    return value;
}

/* The page's paper is near the brightest, since a small sheet may lie on a large dark bed. */
PORTABLE int page_paper(const uint64_t papers[256]) {
    return byte_percentile(papers, 0.95);
}

PORTABLE double cells_above(const StepHistogram *histogram, double lowest) {
    uint64_t count = 0;
    for (int step = (int)lowest + 1; step < 256; step++) count += histogram->counts[step];
    return (double)count;
}

/* The mean of the cells whose step is above `lowest`. */
PORTABLE InkStrength mean_ink(const StepHistogram *histogram, double lowest, double noise) {
    const double faintest_depth = 10;
    const double faintest_step = 6;
    double count = MADE_UP_CELLS + cells_above(histogram, lowest);
    double steps = MADE_UP_CELLS * MARK_OVER_NOISE * noise;
    double depths = steps;
    for (int step = (int)lowest + 1; step < 256; step++) {
        steps += (double)histogram->counts[step] * step;
        depths += (double)histogram->depths[step];
    }
    InkStrength ink = {(float)fmax(depths / count, faintest_depth), (float)fmax(steps / count, faintest_step)};
    return ink;
}

/* Sets the figures from `noise` on. A cell counts as typical ink if its step is clear of the noise and not far below
 * the mean step of such cells, which is found by repeating that. */
PORTABLE void measure_ink(const StepHistogram *histogram, PageFigures *figures) {
    enum { REPEATS = 6 };
    double noise = byte_percentile(histogram->counts, 0.2) + 1;
    double lowest = MARK_OVER_NOISE * noise;
    ROLLED
    for (int i = 0; i < REPEATS; i++) {
        figures->ink = mean_ink(histogram, lowest, noise);
        lowest = fmax(0.6 * figures->ink.step, 2 * noise);
    }
    double below_strongest = byte_percentile(histogram->counts, 0.98) - 1;
    figures->strongest_ink = mean_ink(histogram, fmax(below_strongest, (double)figures->ink.step), noise);
    figures->noise = (float)noise;
    double marks = cells_above(histogram, fmax(0.25 * figures->ink.step, 2 * noise));
    figures->weak_share = (float)((marks - cells_above(histogram, lowest)) / (marks + MADE_UP_CELLS));
}
