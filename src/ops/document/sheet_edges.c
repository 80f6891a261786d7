/* A sliver is too thin to be a dark area, and the network takes it for a stroke. It is told from print by three things:
 * it lies in a narrow zone along the border, its darkness changes only slowly along that, unlike that of any line of
 * text, and there is a blank margin beside it. A printed rule has all three too, but it is of one thickness, and it
 * either has paper on both sides or stops short of the corners. */
#include "ops/document/sheet_edges.h"

#include <math.h>

enum {
    /* The zone is this part of the image's shorter side, and the margin beside it is twice as wide. */
    SIDE_TO_ZONE = 64,
    NARROWEST_ZONE = 2,
    FEWEST_CELLS = 20,
    /* A sliver's tip is too faint to follow, so this many cells beyond each end are cleared too. */
    TIP_CELLS = 2,
};

/* As shares of the paper's level: the least darkness of a sliver, which is half a pixel of black, and the change that
 * noise or a pixel makes. Beyond that, the darkness may change by a share of itself from one cell to the next. */
static const float FAINTEST_SLIVER = 0.06f;
static const float NOISE_CHANGE = 0.1f;
static const float MOST_CHANGE = 0.2f;

/* Somewhere a sliver must be darker than this share of the paper's level, which faint print is not. */
static const float LIGHTEST_BED = 0.7f;

/* A rule's darkness stays above this share of its greatest, and its slopes add up to more edges than this. */
static const float EVEN_RULE = 0.7f;
static const double EDGES_OF_RULE = 1.6;

/* The share of the margin's cells that may hold dust. */
static const double MOST_DUST = 0.02;

/* One side of the image. A cell is found by its place along the side, and its distance from it. */
typedef struct {
    const CellPlanes *planes;
    InkRule *rules;
    bool is_upright, is_far;
    int64_t length, zone;
} Border;

typedef struct {
    int64_t x, y;
} CellPlace;

static CellPlace cell_at(const Border *border, int64_t along, int64_t inwards) {
    int64_t last = (border->is_upright ? border->planes->across : border->planes->down) - 1;
    int64_t depth = border->is_far ? last - inwards : inwards;
    return border->is_upright ? (CellPlace){depth, along} : (CellPlace){along, depth};
}

static InkRule *rule_of(const Border *border, CellPlace cell) {
    return &border->rules[cell.y * border->planes->across + cell.x];
}

static int paper_at(const Border *border, int64_t along) {
    CellPlace margin = cell_at(border, along, border->zone);
    return plane_at(border->planes, PLANE_MEAN_PAPER_7, margin.x, margin.y);
}

static int lowest_at(const Border *border, int64_t along) {
    int lowest = paper_at(border, along);
    for (int64_t inwards = 0; inwards < border->zone; inwards++) {
        CellPlace cell = cell_at(border, along, inwards);
        lowest = (int)min64(lowest, plane_at(border->planes, CELL_LOW, cell.x, cell.y));
    }
    return lowest;
}

/* The sum across the zone of how far each cell's mean lies below the margin's. */
static float darkness_at(const Border *border, int64_t along) {
    int paper = paper_at(border, along);
    int64_t sum = 0;
    for (int64_t inwards = 0; inwards < border->zone; inwards++) {
        CellPlace cell = cell_at(border, along, inwards);
        sum += max64(paper - plane_at(border->planes, CELL_MEAN, cell.x, cell.y), 0);
    }
    return (float)sum / border->planes->page.paper;
}

/* The corners are left out, since the slivers of the adjoining sides cross them. */
static bool has_blank_margin(const Border *border, int64_t start, int64_t end) {
    int64_t marked = 0;
    for (int64_t along = max64(start, border->zone); along < min64(end, border->length - border->zone); along++)
        for (int64_t inwards = border->zone; inwards < 3 * border->zone; inwards++) {
            CellPlace cell = cell_at(border, along, inwards);
            marked += plane_at(border->planes, CELL_LOW, cell.x, cell.y) < rule_of(border, cell)->level;
        }
    return (double)marked <= MOST_DUST * (double)((end - start) * 2 * border->zone);
}

static bool is_as_dark_as_bed(const Border *border, int64_t start, int64_t end) {
    for (int64_t along = start; along < end; along++)
        if ((float)lowest_at(border, along) < LIGHTEST_BED * border->planes->page.paper) return true;
    return false;
}

/* Follows a sliver from one of its cells for as long as it tapers, and returns the last. */
static int64_t tip_of(const Border *border, int64_t along, int direction) {
    float least = darkness_at(border, along);
    for (; along + direction >= 0 && along + direction < border->length; along += direction) {
        float darkness = darkness_at(border, along + direction);
        if (darkness < FAINTEST_SLIVER / 2 || darkness > least + NOISE_CHANGE) break;
        if (darkness < least) least = darkness;
    }
    return along;
}

/* No print thins out steadily over such a length, so this needs no margin beside it. */
static bool is_long_wedge(const Border *border, int64_t start, int64_t end) {
    enum { SIDE_TO_SHORTEST_WEDGE = 4 };
    if ((end - start) * SIDE_TO_SHORTEST_WEDGE < border->length) return false;
    float first = darkness_at(border, start + (end - start) / 8);
    float middle = darkness_at(border, (start + end) / 2);
    float last = darkness_at(border, end - 1 - (end - start) / 8);
    return fminf(first, last) < EVEN_RULE * middle && middle < EVEN_RULE * fmaxf(first, last);
}

static bool is_of_one_thickness(const Border *border, int64_t start, int64_t end) {
    float least = INFINITY;
    float most = 0;
    for (int64_t along = start; along < end; along++) {
        float darkness = darkness_at(border, along);
        least = fminf(least, darkness);
        most = fmaxf(most, darkness);
        if (least + FAINTEST_SLIVER / 2 < EVEN_RULE * most) return false;
    }
    return true;
}

/* An edge adds half of its height to the slopes of the cells across it. Those of the margin are noise. */
static bool has_two_edges(const Border *border, int64_t start, int64_t end) {
    const CellPlanes *planes = border->planes;
    int64_t slopes = 0;
    int64_t heights = 0;
    for (int64_t along = start; along < end; along++) {
        CellPlace margin = cell_at(border, along, 2 * border->zone);
        for (int64_t inwards = 0; inwards <= border->zone; inwards++) {
            CellPlace cell = cell_at(border, along, inwards);
            slopes += plane_at(planes, CELL_SLOPE, cell.x, cell.y) - plane_at(planes, CELL_SLOPE, margin.x, margin.y);
        }
        heights += paper_at(border, along) - lowest_at(border, along);
    }
    return 2 * (double)slopes > EDGES_OF_RULE * (double)heights;
}

/* Whether there is bare paper just beyond its ends. A sliver has one end in a corner, so a rule may have that only on a
 * page without noise, which trim cuts with no fringe. */
static bool stops_short(const Border *border, int64_t start, int64_t end) {
    int64_t middle = (start + end) / 2;
    int bare = (3 * paper_at(border, middle) + lowest_at(border, middle)) / 4;
    bool first_in_corner = start <= border->zone;
    bool last_in_corner = end >= border->length - border->zone;
    int most_in_corners = border->planes->page.noise > 1 ? 0 : 1;
    if (first_in_corner + last_in_corner > most_in_corners) return false;
    return (first_in_corner || lowest_at(border, start - TIP_CELLS) > bare) &&
           (last_in_corner || lowest_at(border, end - 1 + TIP_CELLS) > bare);
}

/* The ends are not measured, as a rule fills only a part of their cells, or meets another there. */
static bool is_rule(const Border *border, int64_t start, int64_t end) {
    bool is_short = stops_short(border, start, end);
    start = max64(start + TIP_CELLS, border->zone);
    end = min64(end - TIP_CELLS, border->length - border->zone);
    return is_of_one_thickness(border, start, end) && (is_short || has_two_edges(border, start, end));
}

/* The network may take a bold rule so near the border for a bed. A pale one is left to it, as that may be the shadow of
 * a sheet's edge. */
static void keep_rule(const Border *border, int64_t start, int64_t end) {
    for (int64_t along = start; along < end; along++) {
        int paper = paper_at(border, along);
        int lowest = lowest_at(border, along);
        if (2 * lowest > paper) continue;
        for (int64_t inwards = 0; inwards < border->zone; inwards++) {
            InkRule *rule = rule_of(border, cell_at(border, along, inwards));
            if (2 * rule->level < paper + lowest) *rule = (InkRule){.level = (uint8_t)((paper + lowest) / 2)};
        }
    }
}

/* It stops at the first bare cell behind the sliver, since the rest of the zone may hold a rule. */
static void clear_sliver_at(const Border *border, int64_t along) {
    float lightest = LIGHTEST_BED * (float)paper_at(border, along);
    bool was_dark = false;
    for (int64_t inwards = 0; inwards < border->zone; inwards++) {
        CellPlace cell = cell_at(border, along, inwards);
        *rule_of(border, cell) = (InkRule){0};
        bool is_dark = (float)plane_at(border->planes, CELL_LOW, cell.x, cell.y) < lightest;
        if (was_dark && !is_dark) return;
        was_dark = is_dark;
    }
}

/* A sliver that ends near a corner is cleared up to it. */
static void settle_line(const Border *border, int64_t start, int64_t end) {
    if (end - start < FEWEST_CELLS || !is_as_dark_as_bed(border, start, end)) return;
    start = tip_of(border, start, -1);
    end = tip_of(border, end - 1, 1) + 1;
    if (!has_blank_margin(border, start, end) && !is_long_wedge(border, start, end)) return;
    if (is_rule(border, start, end)) {
        keep_rule(border, start, end);
        return;
    }
    start = start <= border->zone + TIP_CELLS ? 0 : start - TIP_CELLS;
    end = end >= border->length - border->zone - TIP_CELLS ? border->length : end + TIP_CELLS;
    for (int64_t along = start; along < end; along++) clear_sliver_at(border, along);
}

static void clear_border(const Border *border) {
    int64_t start = 0;
    float before = 0;
    for (int64_t along = 0; along < border->length; along++) {
        float darkness = darkness_at(border, along);
        float allowed = NOISE_CHANGE + MOST_CHANGE * before;
        if (darkness < FAINTEST_SLIVER || darkness > before + allowed || darkness < before - allowed) {
            settle_line(border, start, along);
            start = along;
        }
        before = darkness;
    }
    settle_line(border, start, border->length);
}

void clear_sheet_edges(const CellPlanes *planes, InkRule *rules) {
    int64_t shorter = min64(planes->across, planes->down);
    int64_t zone = max64(shorter / SIDE_TO_ZONE, NARROWEST_ZONE);
    /* So small an image is a part of a page, and has no margins. */
    if (shorter < FEWEST_CELLS) return;
    for (int side = 0; side < 4; side++) {
        bool is_upright = side < 2;
        clear_border(&(Border){planes, rules, is_upright, side % 2, is_upright ? planes->down : planes->across, zone});
    }
}
