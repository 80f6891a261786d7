/* The image on a larger canvas. */
#include "kernels/cpu/simd/background.h"

void run_pad(const StageTask *task, Scratch *scratch) {
    const Stage *stage = &task->stage;
    Background background = background_of(&stage->out, stage->pad.background, scratch);
    if (!scratch->base) return;
    int64_t left = stage->pad.left;
    for (int64_t y = task->out.rows.top; y < task->out.rows.bottom; y++) {
        uint8_t *out = band_row(&task->out, y);
        int64_t row = y - stage->pad.top;
        if (row < 0 || row >= stage->in.height) {
            fill_background(background, out, 0, stage->out.width);
            continue;
        }
        fill_background(background, out, 0, left);
        memcpy(out + left * pixel_bytes(&stage->in), band_row(&task->in, row), row_bytes(&stage->in));
        fill_background(background, out, left + stage->in.width, stage->out.width);
    }
}
