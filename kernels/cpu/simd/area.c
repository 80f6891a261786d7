/* Resizing by area. Input rows are added up by their weights; then an output pixel is the difference between the
 * running totals at its two borders, which may lie inside input pixels. */
#include "kernels/cpu/simd/sums.h"

enum { TILE_SAMPLES = 2048 };

/* A scale in lowest terms: `from` input pixels become `to`. Smaller weights give the same means in narrower sums. */
typedef struct {
    int64_t from, to;
} Ratio;

static Ratio ratio_of(int64_t from, int64_t to) {
    int64_t divisor = from;
    for (int64_t next = to; next;) {
        int64_t rest = divisor % next;
        divisor = next;
        next = rest;
    }
    return (Ratio){from / divisor, to / divisor};
}

/* `part` / across.to of the way through a tile's input pixel. */
typedef struct {
    uint32_t pixel, part;
} Border;

typedef struct {
    const StageTask *task;
    Ratio across, down;
    Sums sums;
    Border *borders;
    uint8_t *border_totals;
} Area;

static Tile place_borders(const Area *area, int64_t left, int64_t width) {
    Ratio ratio = area->across;
    Border border = {0, left * ratio.from % ratio.to}, step = {ratio.from / ratio.to, ratio.from % ratio.to};
    for (int64_t x = 0; x <= width; x++) {
        area->borders[x] = border;
        bool carry = border.part + step.part >= ratio.to;
        border = (Border){border.pixel + step.pixel + carry, border.part + step.part - (carry ? ratio.to : 0)};
    }
    return tile_reaching(&area->task->stage.in, left, width, left * ratio.from / ratio.to,
                         divide_up((left + width) * ratio.from, ratio.to));
}

/* Does four channels at once where there are several; the next pixel overwrites the spare ones. */
INLINE void total_at_borders(const Area *area, int64_t width, int size, int bytes) {
    const Border *restrict borders = area->borders;
    const uint8_t *restrict totals = area->sums.totals;
    uint8_t *restrict out = area->border_totals;
    int channels = bytes == 3 * size ? 4 : bytes / size;
    uint64_t whole = area->across.to;
    for (int64_t x = 0; whole == 1 && x <= width; x++)
        memcpy(out + x * bytes, totals + (size_t)borders[x].pixel * bytes, bytes);
    for (int64_t x = 0; whole > 1 && x <= width; x++) {
        size_t at = (size_t)borders[x].pixel * bytes;
        UNROLLED for (int c = 0; c < channels; c++) {
            uint64_t before = get(totals + at, c, size), inside = get(totals + at + bytes, c, size) - before;
            put(out + x * bytes, c, size, before * whole + inside * borders[x].part);
        }
    }
}

static void make_row(const Area *area, const Tile *tile, int64_t y) {
    const StageTask *task = area->task;
    const Shape *shape = &task->stage.in;
    int pixel = pixel_bytes(shape), bytes = sums_pixel_bytes(&area->sums);
    Rows rows = stage_input_rows(&task->stage, (Rows){y, y + 1});
    for (int64_t v = rows.top; v < rows.bottom; v++) {
        prefetch_pixels(&task->in, shape, v + 2, tile->first, tile->inside);
        add_row(&area->sums, band_row(&task->in, v) + tile->first * pixel, tile->inside,
                area_weight(v, y, area->down.from, area->down.to), v == rows.top);
    }
    add_across(&area->sums, tile);
    if (area->sums.size == 4)
        BY_PIXEL(bytes, total_at_borders, area, tile->width, 4);
    else
        BY_PIXEL(bytes, total_at_borders, area, tile->width, 8);
    store_means(&area->sums, area->border_totals, 1, area->across.from * area->down.from,
                band_row(&task->out, y) + tile->left * pixel, tile->width);
}

void run_area(const StageTask *task, Scratch *scratch) {
    const Shape *in = &task->stage.in, *out = &task->stage.out;
    Area area = {.task = task, .across = ratio_of(in->width, out->width), .down = ratio_of(in->height, out->height)};
    int64_t most = resized_tile_width(&task->stage, TILE_SAMPLES);
    area.sums = carve_sums(scratch, in, false, area.down.from, area.across.from, most * in->width / out->width + 2, 0);
    area.borders = carve(scratch, (most + 1) * (int64_t)sizeof(Border), 0);
    area.border_totals = carve(scratch, (most + 1) * sums_pixel_bytes(&area.sums), 0);
    for (int64_t left = 0; scratch->base && left < out->width; left += most) {
        Tile tile = place_borders(&area, left, min64(most, out->width - left));
        for (int64_t y = task->out.rows.top; y < task->out.rows.bottom; y++) make_row(&area, &tile, y);
    }
}
