#include "ops/levelling_room.h"

#include <math.h>

#include "ops/lines.h"

/* As for deskew by default. */
static const double MOST_DEGREES = 15;

static bool conclude_turn(const Analysis *analysis, const Measurement *measurement, Finding *finding, Error *error) {
    Lines lines;
    bool ok = lines_find(analysis, measurement, &lines, error);
    finding->angle = lines.turn;
    lines_free(&lines);
    return ok;
}

static Extent content_extent(const Border *border, PixelBox box, double degrees) {
    Extent extent = extent_start(box, degrees);
    int side = border->block;
    for (int row = box.top / side; row < divide_up(box.top + box.height, side); row++) {
        BlockRun run = border->content[row];
        if (run.end) extent_add(&extent, (PixelBox){run.first * side, row * side, (run.end - run.first) * side, side});
    }
    return extent;
}

/* Widens a box along one axis, within a picture. What one side cannot give the other does, as deskew then moves the
 * page. */
static void hold_span(Span span, int64_t picture_length, int32_t *start, int32_t *length) {
    double centre = *start + *length / 2.0;
    int64_t first = llround(fmin(centre + span.start, *start));
    int64_t end = llround(fmax(centre + span.end, *start + *length));
    *length = (int32_t)min64(end - first, picture_length);
    *start = (int32_t)clamp64(first, 0, picture_length - *length);
}

bool leave_levelling_room(Chain *chain, const Border *border, PixelBox *box, Error *error) {
    enum { ROUNDS = 4 };
    const Finding *found;
    if (!lines_analyse(chain, (Analysis){.argument = MOST_DEGREES, .conclude = conclude_turn}, &found, error))
        return false;
    if (!found || found->angle == 0) return true;
    PixelBox tight = *box;
    Extent extent = content_extent(border, tight, found->angle);
    /* A wider box has another centre to turn about, which moves the content a little. */
    for (int round = 0; round < ROUNDS; round++) {
        double right = (box->left + box->width / 2.0) - (tight.left + tight.width / 2.0);
        double down = (box->top + box->height / 2.0) - (tight.top + tight.height / 2.0);
        double x = right * (1 - extent.turn.cosine) + down * extent.turn.sine;
        double y = down * (1 - extent.turn.cosine) - right * extent.turn.sine;
        *box = tight;
        hold_span((Span){extent.across.start + x, extent.across.end + x}, chain->out.width, &box->left, &box->width);
        hold_span((Span){extent.down.start + y, extent.down.end + y}, chain->out.height, &box->top, &box->height);
    }
    return true;
}
