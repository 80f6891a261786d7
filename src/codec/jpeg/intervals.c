#include "codec/jpeg/intervals.h"

#include <assert.h>

#include "codec/jpeg/flat_mcus.h"
#include "codec/jpeg/stuffing.h"

enum {
    MOST_SPAN_BLOCKS = JPEG_MOST_COMPONENTS * JPEG_WIDEST_SPAN / JPEG_BLOCK_SIDE,
    /* A coefficient takes a word of up to 16 bits and a value of up to 11. */
    MOST_BLOCK_BYTES = JPEG_BLOCK_SIZE * (16 + 11) / 8,
    PADDED_STRIDE = JPEG_MOST_COMPONENTS * JPEG_WIDEST_SPAN + JPEG_SPAN_SLACK,
    /* In columns. With no more than 4 bytes for each MCU but the first, its code is far shorter than a span's can be.
     */
    LONGEST_FLAT_RUN = 4096,
};

/* The reciprocal is rounded up, with 15 significant bits. That gives the exact quotient of any dividend below 2^14, and
 * the transform's results are at most 2^13. */
static JpegQuantising quantising_for(int quantiser, int index) {
    enum { BOTH_HALVES = 0x10001 };
    uint32_t divisor = (uint32_t)(JPEG_TRANSFORM_GAIN * quantiser);
    int power = 31 - __builtin_clz(divisor);
    uint32_t reciprocal = ((1u << (15 + power)) + divisor - 1) / divisor;
    return (JpegQuantising){
        divisor / 2 * BOTH_HALVES, {reciprocal * BOTH_HALVES, (1u << (17 - power)) * BOTH_HALVES}, (uint32_t)index};
}

static void add_signs(const JpegCodeWord *words, size_t count, JpegCodeWord *signed_words) {
    for (size_t symbol = 0; symbol < count; symbol++) {
        JpegCodeWord word = words[symbol];
        signed_words[2 * symbol] = word;
        signed_words[2 * symbol + 1] = (JpegCodeWord){word.word + (1u << symbol % 16), word.length};
    }
}

bool jpeg_interval_coder_for(JpegForm form, int quality, JpegIntervalCoder *coder) {
    coder->form = form;
    coder->isa = isa_chosen();
    for (TableSet set = TABLES_OF_LUMA; set < TABLE_SETS; set++) {
        for (int i = 0; i < JPEG_BLOCK_SIZE; i++)
            coder->quantisings[set][jpeg_zigzag_place(i)] = quantising_for(jpeg_quantiser(set, quality, i), i);
        JpegCodeWords words;
        jpeg_code_words(set, &words);
        JpegCodeWord *signed_words = coder->words + (ptrdiff_t)set * JPEG_SET_WORDS;
        add_signs(words.dc, COUNT_OF(words.dc), signed_words + JPEG_FIRST_DC_WORD);
        add_signs(words.ac, COUNT_OF(words.ac), signed_words);
    }
    return jpeg_span_encoders[coder->isa]->encode != NULL;
}

/* Moves a span at the right edge to `padded`, where there is room after it. */
static void pad(JpegSpan *span, JpegForm form, uint8_t padded[JPEG_MOST_MCU_SIDE][PADDED_STRIDE]) {
    size_t channels = jpeg_form_channels(form);
    size_t bytes = (size_t)span->width * channels;
    size_t repeated_to = (size_t)round_up(span->width, jpeg_mcu_side(form)) * channels;
    for (int y = 0; y < span->height; y++) {
        memcpy(padded[y], span->pixels + y * span->stride, bytes);
        for (size_t i = bytes; i < repeated_to; i++) padded[y][i] = padded[y][i - channels];
        memset(padded[y] + repeated_to, 0, PADDED_STRIDE - repeated_to);
    }
    span->pixels = padded[0];
    span->stride = PADDED_STRIDE;
}

static bool append_stuffed(Isa isa, const uint8_t *bytes, const uint8_t *end, Buffer *out, Error *error) {
    if (!buffer_reserve(out, 2 * (size_t)(end - bytes) + JPEG_STUFFING_SLACK, error)) return false;
    out->size = (size_t)(jpeg_stuffers[isa]->add(bytes, end, out->data + out->size) - out->data);
    return true;
}

/* Encodes a run of flat MCUs from column x on, or else a span that leaves out any such run at its end. Returns how many
 * columns that was. */
static int64_t encode_next(const JpegIntervalCoder *coder, const Band *band, int64_t x, int64_t width,
                           JpegIntervalState *state) {
    JpegForm form = coder->form;
    const uint8_t *pixels = band->data + (size_t)x * jpeg_form_channels(form);
    int64_t flat = jpeg_flat_start(form, band, x, min64(x + LONGEST_FLAT_RUN, width));
    if (flat) {
        jpeg_put_flat_mcus(coder, pixels, flat, state);
        return flat;
    }
    const JpegSpanEncoder *encoder = jpeg_span_encoders[coder->isa];
    int64_t right = min64(x + encoder->width, width);
    right -= jpeg_flat_end(form, band, x, right);
    JpegSpan span = {pixels, band->stride, (int)(right - x), (int)row_count(band->rows)};
    uint8_t padded[JPEG_MOST_MCU_SIDE][PADDED_STRIDE];
    if (x + encoder->width + JPEG_SPAN_SLACK > width) pad(&span, form, padded);
    encoder->encode(coder, &span, state);
    return span.width;
}

bool jpeg_encode_interval(const JpegIntervalCoder *coder, const Band *band, int64_t width, Buffer *out, Error *error) {
    assert(row_count(band->rows) >= 1 && row_count(band->rows) <= jpeg_mcu_side(coder->form));
    uint8_t coded[MOST_SPAN_BLOCKS * MOST_BLOCK_BYTES + 1 + BIT_WRITER_SLACK + JPEG_STUFFING_SLACK];
    JpegIntervalState state = {0};
    for (int64_t x = 0; x < width;) {
        state.writer.next = coded;
        x += encode_next(coder, band, x, width, &state);
        if (x == width) put_bits(&state.writer, 0x7F, 7); /* fills the last byte with ones */
        if (!append_stuffed(coder->isa, coded, state.writer.next, out, error)) return false;
    }
    return true;
}
