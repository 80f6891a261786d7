#include "ops/extent.h"

#include <math.h>

Extent extent_start(PixelBox page, double degrees) {
    return (Extent){{INFINITY, -INFINITY}, {INFINITY, -INFINITY}, page, direction_of(degrees)};
}

static double from_centre(int64_t position, int64_t start, int64_t length) {
    return (double)clamp64(position - start, 0, length) - (double)length / 2;
}

static void widen(Span *span, double position) {
    span->start = fmin(span->start, position);
    span->end = fmax(span->end, position);
}

void extent_add(Extent *extent, PixelBox box) {
    const PixelBox *page = &extent->page;
    for (int corner = 0; corner < 4; corner++) {
        double x = from_centre(box.left + (int64_t)(corner % 2) * box.width, page->left, page->width);
        double y = from_centre(box.top + (int64_t)(corner / 2) * box.height, page->top, page->height);
        widen(&extent->across, x * extent->turn.cosine - y * extent->turn.sine);
        widen(&extent->down, x * extent->turn.sine + y * extent->turn.cosine);
    }
}

static bool span_fits(Span span, int64_t length) {
    return 2 * fmax(-span.start, span.end) <= (double)length;
}

bool extent_fits(const Extent *extent) {
    return span_fits(extent->across, extent->page.width) && span_fits(extent->down, extent->page.height);
}
