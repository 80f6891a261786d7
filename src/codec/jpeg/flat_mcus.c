#include "codec/jpeg/flat_mcus.h"

#include "kernels/jpeg/colour.h"

/* Whether so many bytes from `first` on are one colour, and the band's other rows have the same below them. */
static inline bool is_flat(const Band *band, const uint8_t *first, size_t bytes, size_t channels) {
    if (memcmp(first, first + channels, bytes - channels) != 0) return false;
    uint8_t differences[JPEG_MOST_MCU_SIDE * JPEG_MOST_COMPONENTS] = {0};
    for (int64_t y = 1; y < row_count(band->rows); y++) {
        const uint8_t *row = first + (size_t)y * band->stride;
        for (size_t i = 0; i < bytes; i++) differences[i] |= row[i] ^ first[i];
    }
    uint8_t any = 0;
    for (size_t i = 0; i < bytes; i++) any |= differences[i];
    return !any;
}

/* The sizes of whole MCUs are given as constants, which makes their rows a few vectors. */
static bool is_flat_mcu(const Band *band, const uint8_t *first, int64_t columns, size_t channels) {
    if (columns == JPEG_MOST_MCU_SIDE) return is_flat(band, first, JPEG_MOST_MCU_SIDE * 3, 3);
    if (columns == JPEG_BLOCK_SIDE && channels == 3) return is_flat(band, first, JPEG_BLOCK_SIDE * 3, 3);
    if (columns == JPEG_BLOCK_SIDE) return is_flat(band, first, JPEG_BLOCK_SIDE, 1);
    return is_flat(band, first, (size_t)columns * channels, channels);
}

/* From the MCU at column x on, goes `step` columns at a time over those that are flat and of its colour. Returns the
 * first that is not, which may lie outside the columns from `left` to `right` - 1. */
static int64_t pass_flat_mcus(JpegForm form, const Band *band, int64_t x, int64_t step, int64_t left, int64_t right) {
    size_t channels = jpeg_form_channels(form);
    const uint8_t *colour = band->data + (size_t)x * channels;
    for (; x >= left && x < right; x += step) {
        const uint8_t *first = band->data + (size_t)x * channels;
        bool same_colour = channels == 1 ? *first == *colour : memcmp(first, colour, 3) == 0;
        if (!same_colour || !is_flat_mcu(band, first, min64(right - x, jpeg_mcu_side(form)), channels)) break;
    }
    return x;
}

int64_t jpeg_flat_start(JpegForm form, const Band *band, int64_t left, int64_t right) {
    return min64(pass_flat_mcus(form, band, left, jpeg_mcu_side(form), left, right), right) - left;
}

int64_t jpeg_flat_end(JpegForm form, const Band *band, int64_t left, int64_t right) {
    int64_t side = jpeg_mcu_side(form);
    return max64(right - (pass_flat_mcus(form, band, round_up(right, side) - side, -side, left, right) + side), 0);
}

static int32_t component_of(const uint8_t *pixel, JpegForm form, int component) {
    return (int32_t)(form == JPEG_FORM_GRAY ? pixel[0] : jpeg_component_of(pixel[0], pixel[1], pixel[2], component));
}

/* The transform of a flat block is the sum of its centred samples. */
static int32_t quantised_dc(const JpegIntervalCoder *coder, TableSet set, int32_t sample) {
    int32_t half_divisor = (uint16_t)coder->quantisings[set][0].rounding;
    int32_t sum = JPEG_BLOCK_SIZE * (sample - 128);
    return (sum + (sum < 0 ? -half_divisor : half_divisor)) / (2 * half_divisor);
}

/* The code of a block whose DC coefficient has changed by so much, and which has no others. */
static JpegCodeWord block_code(const JpegIntervalCoder *coder, TableSet set, int32_t change) {
    JpegCodeWord dc = coder->words[jpeg_dc_word(set, change)];
    JpegCodeWord end = coder->words[jpeg_end_word(set)];
    return (JpegCodeWord){(dc.word + (uint32_t)jpeg_coded_value(change)) << end.length | end.word,
                          dc.length + end.length};
}

void jpeg_put_flat_mcus(const JpegIntervalCoder *coder, const uint8_t *pixel, int64_t columns,
                        JpegIntervalState *state) {
    JpegForm form = coder->form;
    int luma_blocks = form == JPEG_FORM_420 ? 4 : 1;
    BitWriter writer = state->writer;
    JpegCodeWord repeat = {0, 0}; /* of a whole MCU, which takes up to 32 bits */
    for (int block = 0; block < jpeg_mcu_blocks(form); block++) {
        int component = (int)max64(block + 1 - luma_blocks, 0);
        TableSet set = component ? TABLES_OF_CHROMA : TABLES_OF_LUMA;
        int32_t dc = quantised_dc(coder, set, component_of(pixel, form, component));
        JpegCodeWord changed = block_code(coder, set, dc - state->last_dc[component]);
        put_bits(&writer, changed.word, changed.length);
        state->last_dc[component] = dc;
        JpegCodeWord same = block_code(coder, set, 0);
        repeat = (JpegCodeWord){repeat.word << same.length | same.word, repeat.length + same.length};
    }
    for (int64_t x = jpeg_mcu_side(form); x < columns; x += jpeg_mcu_side(form))
        put_bits(&writer, repeat.word, repeat.length);
    state->writer = writer;
}
