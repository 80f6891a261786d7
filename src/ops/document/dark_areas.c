/* An area is a connected set of cells that are even and clearly darker than the paper. It is a shadow or a stain unless
 * most of its outline is sharp. It is tinted paper if it has print on it. Of the others, one that lies along the
 * image's border and has little outline elsewhere is a bed, and the rest are ink. */
#include "ops/document/dark_areas.h"

#include <math.h>
#include <stdlib.h>

/* As shares of the depth of the page's ink: how deep an area is at least, and by how much one of its cells may vary. */
static const float LEAST_DEPTH = 0.6f;
static const float MOST_VARIATION = 0.35f;

/* As shares of the paper's level: the least depth however faint the ink is, and how much darker print is than an area
 * that it is on. */
static const float FAINTEST_AREA = 0.12f;
static const float FAINTEST_PRINT = 0.12f;

/* Likewise: a cell that is darker than the first may vary by the second, however faint the ink is, or if there is none.
 */
static const float LIGHTEST_BLACK = 0.4f;
static const float NOISE_OF_BLACK = 0.2f;

/* The share of an outline that must be sharp for a bed and for ink, and the share of it that may be print. */
static const double SHARP_FOR_BED = 0.5;
static const double SHARP_FOR_INK = 0.85;
static const double MOST_PRINT = 0.05;

/* As a share of the page's paper: the darkest that may surround ink at the image's border. */
static const double DARKEST_SURROUNDING = 0.75;

/* Narrower strokes are left to the network, which follows their edges better. */
enum { FEWEST_CELLS = 12 };

/* As a share of the way from a bed's level to the paper's: a cell beside the bed that is darker than this may not hold
 * all of the sheet's edge. */
static const double WITHIN_EDGE = 0.75;

typedef enum { NOT_DARK, DARK, TAKEN } CellState;

typedef struct {
    const CellPlanes *planes;
    InkRule *rules;
    uint8_t *states;
    int64_t *cells; /* of the area in hand, as indices */
    int64_t count;
    float least_depth; /* as a share of the paper's level */
} Search;

typedef struct {
    int64_t on_border; /* sides of cells that lie on the image's border */
    int64_t inner;     /* the other sides that make up the outline */
    int64_t sharp, printed;
    double outside; /* the sum of the brightest levels near the sharp ones */
    int level;      /* the area's mean */
} Outline;

static const int NEIGHBOURS[4][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};

static bool is_inside(const CellPlanes *planes, int64_t x, int64_t y) {
    return x >= 0 && y >= 0 && x < planes->across && y < planes->down;
}

static void mark_dark_cells(const Search *search) {
    const CellPlanes *planes = search->planes;
    uint8_t brightest = (uint8_t)(planes->paper * (1 - search->least_depth));
    uint8_t variation = (uint8_t)(planes->paper * MOST_VARIATION * fminf(planes->ink.depth / 255, 1));
    uint8_t black = (uint8_t)(planes->paper * LIGHTEST_BLACK);
    uint8_t black_variation = (uint8_t)max64(variation, (int64_t)(planes->paper * NOISE_OF_BLACK));
    int64_t across = planes->across;
    for (int64_t y = 0; y < planes->down; y++) {
        const uint8_t *low = plane_row(planes, CELL_LOW, y);
        const uint8_t *high = plane_row(planes, CELL_HIGH, y);
        uint8_t *restrict states = search->states + y * across;
        for (int64_t x = 0; x < across; x++) {
            bool is_dark = high[x] < brightest;
            bool is_even = (uint8_t)(high[x] - low[x]) <= (high[x] < black ? black_variation : variation);
            states[x] = is_dark && is_even ? DARK : NOT_DARK;
        }
    }
}

/* Collects the area of a dark cell, and returns its mean level. */
static int collect_area(Search *search, int64_t start) {
    const CellPlanes *planes = search->planes;
    int64_t sum = 0;
    search->cells[0] = start;
    search->states[start] = TAKEN;
    search->count = 1;
    for (int64_t i = 0; i < search->count; i++) {
        int64_t x = search->cells[i] % planes->across;
        int64_t y = search->cells[i] / planes->across;
        sum += plane_at(planes, CELL_MEAN, x, y);
        for (int k = 0; k < 4; k++) {
            int64_t u = x + NEIGHBOURS[k][0];
            int64_t v = y + NEIGHBOURS[k][1];
            if (!is_inside(planes, u, v) || search->states[v * planes->across + u] != DARK) continue;
            search->states[v * planes->across + u] = TAKEN;
            search->cells[search->count++] = v * planes->across + u;
        }
    }
    return (int)(sum / search->count);
}

static Outline outline_of(const Search *search, int level) {
    const CellPlanes *planes = search->planes;
    float print = (float)level - FAINTEST_PRINT * planes->paper;
    Outline outline = {.level = level};
    for (int64_t i = 0; i < search->count; i++) {
        int64_t x = search->cells[i] % planes->across;
        int64_t y = search->cells[i] / planes->across;
        float outside = plane_at(planes, PLANE_HIGHEST_5, x, y);
        bool sharp = (float)plane_at(planes, CELL_MEAN, x, y) < outside * (1 - search->least_depth);
        outline.printed += (float)plane_at(planes, CELL_LOW, x, y) < print;
        for (int k = 0; k < 4; k++) {
            int64_t u = x + NEIGHBOURS[k][0];
            int64_t v = y + NEIGHBOURS[k][1];
            if (!is_inside(planes, u, v)) {
                outline.on_border++;
            } else if (search->states[v * planes->across + u] == NOT_DARK) {
                outline.inner++;
                outline.sharp += sharp;
                outline.outside += sharp ? outside : 0;
                outline.printed += (float)plane_at(planes, CELL_LOW, u, v) < print;
            }
        }
    }
    return outline;
}

/* A bed runs along a good part of the border. Unless it goes more than halfway round, it must have little outline
 * elsewhere, which a black band with white print has not. */
static bool lies_like_bed(const CellPlanes *planes, const Outline *outline) {
    if (outline->on_border > planes->across + planes->down + min64(planes->across, planes->down) / 2) return true;
    return 2 * outline->on_border >= min64(planes->across, planes->down) &&
           2 * outline->inner <= 3 * outline->on_border;
}

/* A turn uncovers a wedge in each corner, which tapers along less than half of a side. A printed tab or band is of one
 * thickness, and so fills its bounding box. */
static bool is_corner_wedge(const Search *search) {
    enum { SIDE_TO_SHORTEST_WEDGE = 8, LENGTH_TO_THICKNESS = 3 };
    const CellPlanes *planes = search->planes;
    int64_t left = planes->across;
    int64_t top = planes->down;
    int64_t right = 0;
    int64_t bottom = 0;
    for (int64_t i = 0; i < search->count; i++) {
        int64_t x = search->cells[i] % planes->across;
        int64_t y = search->cells[i] / planes->across;
        left = min64(left, x);
        top = min64(top, y);
        right = max64(right, x + 1);
        bottom = max64(bottom, y + 1);
    }
    bool is_in_corner = (left == 0 || right == planes->across) && (top == 0 || bottom == planes->down);
    int64_t length = max64(right - left, bottom - top);
    int64_t thickness = min64(right - left, bottom - top);
    return is_in_corner && SIDE_TO_SHORTEST_WEDGE * length >= min64(planes->across, planes->down) &&
           length >= LENGTH_TO_THICKNESS * thickness && 5 * search->count <= 4 * length * thickness;
}

/* Where the paper itself grows dark towards a bed, their outline is ragged, and the bed would pass for a band of ink.
 */
static bool borders_on_shadow(const CellPlanes *planes, const Outline *outline) {
    return outline->on_border > 0 && outline->outside < DARKEST_SURROUNDING * planes->paper * (double)outline->sharp;
}

/* The cells round an area hold its edge, so they change too. For ink, those that the network has seen as such stay. */
static void set_levels_round(const Search *search, int64_t x, int64_t y, uint8_t level) {
    const CellPlanes *planes = search->planes;
    for (int64_t v = max64(y - 1, 0); v <= min64(y + 1, planes->down - 1); v++)
        for (int64_t u = max64(x - 1, 0); u <= min64(x + 1, planes->across - 1); u++) {
            InkRule *rule = &search->rules[v * planes->across + u];
            if (level == 0 || level > rule->level) *rule = (InkRule){.level = level};
        }
}

static void fill_ink(const Search *search, uint8_t level) {
    int64_t across = search->planes->across;
    for (int64_t i = 0; i < search->count; i++)
        set_levels_round(search, search->cells[i] % across, search->cells[i] / across, level);
}

/* A sheet's edge is often softer than that of ink, and may take a second cell. Elsewhere that cell may hold print. */
static void clear_bed(const Search *search, int within_edge) {
    const CellPlanes *planes = search->planes;
    for (int64_t i = 0; i < search->count; i++) {
        int64_t x = search->cells[i] % planes->across;
        int64_t y = search->cells[i] / planes->across;
        for (int64_t v = max64(y - 1, 0); v <= min64(y + 1, planes->down - 1); v++)
            for (int64_t u = max64(x - 1, 0); u <= min64(x + 1, planes->across - 1); u++)
                if (plane_at(planes, CELL_MEAN, u, v) < within_edge || (u == x && v == y))
                    set_levels_round(search, u, v, 0);
    }
}

static void settle_area(Search *search, int64_t start) {
    int level = collect_area(search, start);
    if (search->count < FEWEST_CELLS) return;
    Outline outline = outline_of(search, level);
    if (!outline.sharp || (double)outline.printed > MOST_PRINT * (double)outline.inner) return;
    double sharp_share = (double)outline.sharp / (double)outline.inner;
    double outside = outline.outside / (double)outline.sharp;
    if (lies_like_bed(search->planes, &outline) || is_corner_wedge(search)) {
        if (sharp_share >= SHARP_FOR_BED) clear_bed(search, (int)(level + WITHIN_EDGE * (outside - level)));
    } else if (sharp_share >= SHARP_FOR_INK && !borders_on_shadow(search->planes, &outline)) {
        fill_ink(search, (uint8_t)((level + outside) / 2));
    }
}

bool settle_dark_areas(const CellPlanes *planes, InkRule *rules, Error *error) {
    int64_t count = planes->across * planes->down;
    Search search = {.planes = planes,
                     .rules = rules,
                     .states = allocate((size_t)count, error),
                     .cells = allocate((size_t)count * sizeof *search.cells, error),
                     .least_depth = fmaxf(LEAST_DEPTH * fminf(planes->ink.depth / 255, 1), FAINTEST_AREA)};
    bool ok = search.states && search.cells;
    if (ok) mark_dark_cells(&search);
    for (int64_t i = 0; ok && i < count; i++)
        if (search.states[i] == DARK) settle_area(&search, i);
    free(search.states);
    free(search.cells);
    return ok;
}
