/* An area is a connected set of cells that are even and clearly darker than the paper. It is a shadow or a stain unless
 * most of its outline is sharp. It is tinted paper if it has print on it. Of the others, one that lies along the
 * image's border and has little outline elsewhere is a bed, and the rest are ink. */
#include "ops/document/dark_areas.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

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
    Flood flood;       /* has the state of each cell, and the runs of the area in hand */
    float least_depth; /* as a share of the paper's level */
} Search;

/* `right` and `bottom` lie just beyond it. */
typedef struct {
    int64_t left, top, right, bottom;
} CellBox;

typedef struct {
    int64_t cells;
    int level; /* their mean */
    CellBox bounds;
} Area;

typedef struct {
    int64_t on_border;  /* sides of cells that lie on the image's border */
    int64_t inner;      /* the other sides that make up the outline */
    int64_t at_filling; /* of those, the ones that only the filled corner of a turn parts from the border */
    int64_t sharp, printed;
    double outside; /* the sum of the brightest levels near the sharp ones */
} Outline;

static void mark_dark_cells(const Search *search) {
    const CellPlanes *planes = search->planes;
    uint8_t brightest = (uint8_t)(planes->page.paper * (1 - search->least_depth));
    uint8_t variation = (uint8_t)(planes->page.paper * MOST_VARIATION * fminf(planes->page.ink.depth / 255, 1));
    uint8_t black = (uint8_t)(planes->page.paper * LIGHTEST_BLACK);
    uint8_t black_variation = (uint8_t)max64(variation, (int64_t)(planes->page.paper * NOISE_OF_BLACK));
    int64_t across = planes->across;
    for (int64_t y = 0; y < planes->down; y++) {
        const uint8_t *low = plane_row(planes, CELL_LOW, y);
        const uint8_t *high = plane_row(planes, CELL_HIGH, y);
        uint8_t *restrict states = flood_row(&search->flood, y);
        for (int64_t x = 0; x < across; x++) {
            uint8_t range = (uint8_t)(high[x] - low[x]);
            uint8_t most_range = high[x] < black ? black_variation : variation;
            uint8_t state = range <= most_range ? DARK : NOT_DARK;
            states[x] = high[x] < brightest ? state : NOT_DARK;
        }
    }
}

static Area measure_area(const Search *search) {
    const CellPlanes *planes = search->planes;
    Area area = {.bounds = {.left = planes->across, .top = planes->down}};
    int64_t sum = 0;
    for (size_t i = 0; i < search->flood.count; i++) {
        RowRun run = search->flood.runs[i];
        const uint8_t *means = plane_row(planes, CELL_MEAN, run.row);
        for (int64_t x = run.first; x < run.end; x++) sum += means[x];
        area.cells += run.end - run.first;
        area.bounds.left = min64(area.bounds.left, run.first);
        area.bounds.top = min64(area.bounds.top, run.row);
        area.bounds.right = max64(area.bounds.right, run.end);
        area.bounds.bottom = max64(area.bounds.bottom, run.row + 1);
    }
    area.level = (int)(sum / max64(area.cells, 1));
    return area;
}

static bool is_inside(const CellPlanes *planes, int64_t x, int64_t y) {
    return x >= 0 && y >= 0 && x < planes->across && y < planes->down;
}

/* Whether the cells beyond the one at u, v are each of one level, in a short line up to the border. That cell holds the
 * area's edge. A turn fills its corners with such cells, whereas scanned paper has noise. */
static bool faces_filling(const CellPlanes *planes, int64_t u, int64_t v, int64_t across_step, int64_t down_step) {
    enum { SIDE_TO_DEEPEST_FILLING = 8 };
    int64_t most_cells = min64(planes->across, planes->down) / SIDE_TO_DEEPEST_FILLING;
    for (int64_t i = 1; i <= most_cells; i++) {
        int64_t x = u + i * across_step;
        int64_t y = v + i * down_step;
        if (!is_inside(planes, x, y)) return true;
        if (plane_at(planes, CELL_LOW, x, y) != plane_at(planes, CELL_HIGH, x, y)) return false;
    }
    return false;
}

/* Adds the side between the area's cell at x, y and the one at u, v. A cell has print if it is darker than `print`. */
static void add_inner_side(const Search *search, int64_t x, int64_t y, int64_t u, int64_t v, int print,
                           Outline *outline) {
    const CellPlanes *planes = search->planes;
    float outside = plane_at(planes, PLANE_HIGHEST_5, x, y);
    bool sharp = (float)plane_at(planes, CELL_MEAN, x, y) < outside * (1 - search->least_depth);
    outline->inner++;
    outline->at_filling += faces_filling(planes, u, v, u - x, v - y);
    outline->sharp += sharp;
    outline->outside += sharp ? outside : 0;
    outline->printed += plane_at(planes, CELL_LOW, u, v) < print;
}

/* Adds the sides of a run that face the row `v`. */
static void add_long_sides(const Search *search, RowRun run, int64_t v, int print, Outline *outline) {
    if (v < 0 || v == search->planes->down) {
        outline->on_border += run.end - run.first;
        return;
    }
    const uint8_t *states = flood_row(&search->flood, v);
    for (int64_t x = run.first; x < run.end; x++)
        if (states[x] == NOT_DARK) add_inner_side(search, x, run.row, x, v, print, outline);
}

/* Adds the side at one end of a run, whose last cell there is in column `x`, and faces the column `u`. */
static void add_end(const Search *search, int64_t x, int64_t y, int64_t u, int print, Outline *outline) {
    if (u < 0 || u == search->planes->across)
        outline->on_border++;
    else
        add_inner_side(search, x, y, u, y, print, outline);
}

static Outline outline_of(const Search *search, int level) {
    const CellPlanes *planes = search->planes;
    int print = (int)ceilf((float)level - FAINTEST_PRINT * planes->page.paper);
    Outline outline = {0};
    for (size_t i = 0; i < search->flood.count; i++) {
        RowRun run = search->flood.runs[i];
        const uint8_t *lows = plane_row(planes, CELL_LOW, run.row);
        int printed = 0;
        for (int64_t x = run.first; x < run.end; x++) printed += lows[x] < print;
        outline.printed += printed;
        add_long_sides(search, run, run.row - 1, print, &outline);
        add_long_sides(search, run, run.row + 1, print, &outline);
        add_end(search, run.first, run.row, run.first - 1, print, &outline);
        add_end(search, run.end - 1, run.row, run.end, print, &outline);
    }
    return outline;
}

/* A bed runs along a good part of the border. Unless it goes more than halfway round, it must have little outline
 * elsewhere, which a black band with white print has not. A turn that fills its corners with paper leaves a bed on the
 * border for half of each side. So an area that lies on it that far counts as lying there beside the filling too. */
static bool lies_like_bed(const CellPlanes *planes, const Outline *outline) {
    int64_t short_side = min64(planes->across, planes->down);
    int64_t at_filling = 4 * outline->on_border >= short_side ? outline->at_filling : 0;
    int64_t on_border = outline->on_border + at_filling;
    if (on_border > planes->across + planes->down + short_side / 2) return true;
    return 2 * on_border >= short_side && 2 * (outline->inner - at_filling) <= 3 * on_border;
}

/* A turn uncovers a wedge in each corner, which tapers along less than half of a side. A printed tab or band is of one
 * thickness, and so fills its bounding box. */
static bool is_corner_wedge(const CellPlanes *planes, const Area *area) {
    enum { SIDE_TO_SHORTEST_WEDGE = 8, LENGTH_TO_THICKNESS = 3 };
    CellBox box = area->bounds;
    bool is_in_corner = (box.left == 0 || box.right == planes->across) && (box.top == 0 || box.bottom == planes->down);
    int64_t length = max64(box.right - box.left, box.bottom - box.top);
    int64_t thickness = min64(box.right - box.left, box.bottom - box.top);
    return is_in_corner && SIDE_TO_SHORTEST_WEDGE * length >= min64(planes->across, planes->down) &&
           length >= LENGTH_TO_THICKNESS * thickness && 5 * area->cells <= 4 * length * thickness;
}

/* Where the paper itself grows dark towards a bed, their outline is ragged, and the bed would pass for a band of ink.
 */
static bool borders_on_shadow(const CellPlanes *planes, const Outline *outline) {
    return outline->on_border > 0 &&
           outline->outside < DARKEST_SURROUNDING * planes->page.paper * (double)outline->sharp;
}

/* The cells of a run and those round it, which hold the area's edge. */
static CellBox box_round(const CellPlanes *planes, RowRun run) {
    return (CellBox){max64(run.first - 1, 0), max64(run.row - 1, 0), min64(run.end + 1, planes->across),
                     min64(run.row + 2, planes->down)};
}

/* Cells that the network has seen as ink keep their rules. */
static void fill_ink(const Search *search, uint8_t level) {
    for (size_t i = 0; i < search->flood.count; i++) {
        CellBox box = box_round(search->planes, search->flood.runs[i]);
        for (int64_t y = box.top; y < box.bottom; y++) {
            InkRule *rules = search->rules + y * search->planes->across;
            for (int64_t x = box.left; x < box.right; x++)
                if (level > rules[x].level) rules[x] = (InkRule){.level = level};
        }
    }
}

static void clear_round(const Search *search, RowRun run) {
    CellBox box = box_round(search->planes, run);
    for (int64_t y = box.top; y < box.bottom; y++)
        memset(search->rules + y * search->planes->across + box.left, 0,
               (size_t)(box.right - box.left) * sizeof(InkRule));
}

/* Clears round those cells of a run that are darker than a level. */
static void clear_round_darker(const Search *search, RowRun run, int level) {
    const uint8_t *means = plane_row(search->planes, CELL_MEAN, run.row);
    for (int32_t x = run.first; x < run.end; x++) {
        int32_t first = x;
        while (x < run.end && means[x] < level) x++;
        if (x > first) clear_round(search, (RowRun){run.row, first, x});
    }
}

/* A sheet's edge is often softer than that of ink, and may take a second cell. Elsewhere that cell may hold print. */
static void clear_bed(const Search *search, int within_edge) {
    for (size_t i = 0; i < search->flood.count; i++) {
        clear_round(search, search->flood.runs[i]);
        CellBox box = box_round(search->planes, search->flood.runs[i]);
        for (int64_t y = box.top; y < box.bottom; y++)
            clear_round_darker(search, (RowRun){(int32_t)y, (int32_t)box.left, (int32_t)box.right}, within_edge);
    }
}

static void settle_area(const Search *search) {
    const CellPlanes *planes = search->planes;
    Area area = measure_area(search);
    if (area.cells < FEWEST_CELLS) return;
    Outline outline = outline_of(search, area.level);
    if (!outline.sharp || (double)outline.printed > MOST_PRINT * (double)outline.inner) return;
    double sharp_share = (double)outline.sharp / (double)outline.inner;
    double outside = outline.outside / (double)outline.sharp;
    if (lies_like_bed(planes, &outline) || is_corner_wedge(planes, &area)) {
        if (sharp_share >= SHARP_FOR_BED) clear_bed(search, (int)(area.level + WITHIN_EDGE * (outside - area.level)));
    } else if (sharp_share >= SHARP_FOR_INK && !borders_on_shadow(planes, &outline)) {
        fill_ink(search, (uint8_t)((area.level + outside) / 2));
    }
}

bool settle_dark_areas(const CellPlanes *planes, InkRule *rules, Error *error) {
    Flood flood = {.states = allocate((size_t)(planes->across * planes->down), error),
                   .columns = (int32_t)planes->across,
                   .rows = (int32_t)planes->down,
                   .runs = allocate(flood_most_runs(planes->across, planes->down) * sizeof(RowRun), error)};
    Search search = {planes, rules, flood, fmaxf(LEAST_DEPTH * fminf(planes->page.ink.depth / 255, 1), FAINTEST_AREA)};
    bool ok = flood.states && flood.runs;
    if (ok) mark_dark_cells(&search);
    for (size_t start = 0; ok && flood_next(&search.flood, &start, DARK, TAKEN, TOUCH_AT_SIDES);) settle_area(&search);
    free(flood.states);
    free(flood.runs);
    return ok;
}
