/* The parts of the reference. Each makes one output row. */
#pragma once

#include "kernels/stage.h"

/* An input sample, with the edge replicated. */
static inline uint32_t ref_input(const StageTask *task, int64_t x, int64_t y, int channel) {
    const Shape *in = &task->stage.in;
    const uint8_t *row = band_row(&task->in, clamp64(y, 0, in->height - 1));
    return sample_get(in, row, clamp64(x, 0, in->width - 1) * in->channels + channel);
}

static inline void ref_output(const StageTask *task, int64_t x, int64_t y, int channel, uint32_t value) {
    const Shape *out = &task->stage.out;
    sample_set(out, band_row(&task->out, y), x * out->channels + channel, value);
}

static inline bool ref_is_alpha(const Shape *shape, int channel) {
    return channel == colour_channels(shape);
}

/* `columns` has room for two 64-bit values per input sample of a row, or for one median window. The stages that
 * follow objects get two for each pixel of the input band, and STAGE_INK_RULES gets room for its survey. Those keep
 * their contents from one row to the next. */
typedef void RefRow(const StageTask *task, int64_t y, void *columns);

RefRow ref_point_row, ref_srgb_row;
RefRow ref_box_row, ref_local_row, ref_extreme_row, ref_median_row, ref_sobel_row;
RefRow ref_area_row, ref_filter_row;
RefRow ref_pad_row, ref_turn_row, ref_combine_row, ref_equalize_row;
RefRow ref_edges_row, ref_hysteresis_row, ref_despeckle_row, ref_ink_row;
RefRow ref_blocks_row, ref_tile_counts_row, ref_cells_row, ref_ink_rules_row, ref_objects_row;
