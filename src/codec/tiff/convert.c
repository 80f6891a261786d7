#include "codec/tiff/convert.h"

#include <assert.h>
#include <string.h>

#include "codec/colour/lab.h"
#include "codec/samples.h"
#include "kernels/math/point.h"

enum { RUN_PIXELS = LAB_MOST_PIXELS };

/* Up to RUN_PIXELS pixels of a row, which are converted together. */
typedef struct {
    const TiffPixels *pixels;
    const uint8_t *row;
    size_t plane_bytes;
    int64_t first;
    int count;
    uint32_t range; /* the largest stored sample */
    uint8_t *to;    /* where the first pixel goes */
} PixelRange;

/* One sample of each pixel of a run. */
typedef uint16_t Samples[RUN_PIXELS];

/* Whether the samples only need to be put in their places, and to have any sign flipped. */
static bool is_direct(const TiffPixels *pixels) {
    return pixels->meaning == MEANS_ITSELF && pixels->bits % 8 == 0 && !pixels->associated;
}

static bool is_in_our_order(const TiffPixels *pixels) {
    return pixels->step == pixels->shape.channels && !pixels->layout.extras_before_alpha;
}

bool tiff_is_verbatim(const TiffPixels *pixels) {
    return is_direct(pixels) && is_in_our_order(pixels) && !pixels->shape.is_signed;
}

bool tiff_only_flips_bits(const TiffPixels *pixels) {
    bool is_amount = pixels->meaning == MEANS_ITSELF || pixels->meaning == MEANS_DARKNESS;
    return is_amount && pixels->bits % 8 == 0 && !pixels->associated && is_in_our_order(pixels);
}

/* Samples of other sizes than 8 and 16 bits are packed, the highest bit first. */
static inline uint16_t packed_sample(const uint8_t *row, int64_t index, int bits) {
    int64_t end = (index + 1) * bits;
    uint32_t window = 0;
    for (int64_t at = index * bits / 8; at < divide_up(end, 8); at++) window = window << 8 | row[at];
    return (uint16_t)(window >> (-end & 7) & ((1u << bits) - 1));
}

/* Takes the sample that has this place in the stored pixels. 16-bit samples are already in the host's order. */
static void load(const PixelRange *run, int place, uint16_t *restrict samples) {
    const TiffPixels *pixels = run->pixels;
    bool planar = pixels->planes > 1;
    const uint8_t *row = run->row + (planar ? (size_t)place * run->plane_bytes : 0);
    int64_t step = pixels->step;
    int64_t first = run->first * step + (planar ? 0 : place);
    if (pixels->bits == 8)
        for (int i = 0; i < run->count; i++) samples[i] = row[first + i * step];
    else if (pixels->bits == 16)
        for (int i = 0; i < run->count; i++) samples[i] = ((const uint16_t *)row)[first + i * step];
    else
        for (int i = 0; i < run->count; i++) samples[i] = packed_sample(row, first + i * step, pixels->bits);
}

/* Stores samples that go up to `range`. Those of fewer than 8 bits are stretched to a byte, unless they are indices. */
static void store(const PixelRange *run, const uint16_t *restrict samples, uint32_t range, int channel) {
    const Shape shape = run->pixels->shape;
    uint8_t *to = run->to;
    int count = run->count;
    if (range < 255 && !shape.indexed) {
        assert(range > 0);
        for (int i = 0; i < count; i++)
            to[i * shape.channels + channel] = (uint8_t)rescale_sample(samples[i], range, 255);
    } else {
        for (int i = 0; i < count; i++) sample_set(&shape, to, i * shape.channels + channel, samples[i]);
    }
}

static void divide_by_alpha(const PixelRange *run, Samples *colours) {
    const TiffPixels *pixels = run->pixels;
    Samples alpha;
    load(run, pixels->colours + pixels->layout.extras_before_alpha, alpha);
    for (int c = 0; c < pixels->colours; c++)
        for (int i = 0; i < run->count; i++) {
            uint32_t sample = (uint32_t)min64(colours[c][i], alpha[i]);
            colours[c][i] = alpha[i] ? (uint16_t)rescale_sample(sample, alpha[i], run->range) : 0;
        }
}

static void look_up(const PixelRange *run, Samples *colours) {
    for (int i = 0; i < run->count; i++) {
        const uint16_t *colour = run->pixels->colour_table + 3 * colours[0][i];
        for (int c = 0; c < 3; c++) colours[c][i] = colour[c];
    }
}

static void let_light_through(const PixelRange *run, Samples *colours) {
    uint32_t range = run->range;
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < run->count; i++)
            colours[c][i] = (uint16_t)light_through_inks(range - colours[c][i], range - colours[3][i], range);
}

static void transform_to_srgb(const PixelRange *run, Samples *colours) {
    const TiffPixels *pixels = run->pixels;
    const Shape *shape = &pixels->shape;
    uint16_t stored[MOST_COLOURS * RUN_PIXELS];
    uint16_t rgb[3 * RUN_PIXELS];
    for (int c = 0; c < 4; c++)
        for (int i = 0; i < run->count; i++) sample_set(shape, (uint8_t *)stored, 4 * i + c, colours[c][i]);
    colour_convert(pixels->transform, (const uint8_t *)stored, (uint8_t *)rgb, run->count);
    for (int c = 0; c < 3; c++)
        for (int i = 0; i < run->count; i++) colours[c][i] = (uint16_t)sample_get(shape, (uint8_t *)rgb, 3 * i + c);
}

static void convert_lab(const PixelRange *run, Samples *colours) {
    LabForm form = run->pixels->meaning == MEANS_CIE_LAB ? LAB_CIE : LAB_ICC;
    /* This stands for a and b where Lab holds the lightness alone. */
    uint16_t neutral = form == LAB_ICC ? (uint16_t)((run->range + 1) / 2) : 0;
    for (int c = run->pixels->colours; c < 3; c++)
        for (int i = 0; i < run->count; i++) colours[c][i] = neutral;
    lab_to_srgb(form, run->range, colours, run->count);
}

static void convert_colours(const PixelRange *run) {
    const TiffPixels *pixels = run->pixels;
    Samples colours[MOST_COLOURS] = {0};
    uint32_t range = run->range;
    assert(pixels->colours <= MOST_COLOURS);
    for (int c = 0; c < pixels->colours; c++) load(run, c, colours[c]);
    if (pixels->associated) divide_by_alpha(run, colours);
    if (pixels->transform) {
        transform_to_srgb(run, colours);
    } else if (tiff_is_lab(pixels)) {
        convert_lab(run, colours);
    } else if (pixels->meaning == MEANS_INKS) {
        let_light_through(run, colours);
    } else if (pixels->meaning == MEANS_DARKNESS) {
        for (int i = 0; i < run->count; i++) colours[0][i] = (uint16_t)(range - colours[0][i]);
    } else if (pixels->meaning == MEANS_INDEX) {
        look_up(run, colours);
        range = pixels->shape.maxval;
    } else {
        assert(pixels->meaning == MEANS_ITSELF);
    }
    for (int c = 0; c < colour_channels(&pixels->shape); c++) store(run, colours[c], range, c);
}

static void convert_any(const TiffPixels *pixels, const uint8_t *row, size_t plane_bytes, int64_t count, uint8_t *to) {
    const Shape *shape = &pixels->shape;
    int colours = colour_channels(shape);
    for (int64_t first = 0; first < count; first += RUN_PIXELS) {
        PixelRange run = {.pixels = pixels,
                          .row = row,
                          .plane_bytes = plane_bytes,
                          .first = first,
                          .count = (int)min64(RUN_PIXELS, count - first),
                          .range = (1u << pixels->bits) - 1,
                          .to = to + first * pixel_bytes(shape)};
        convert_colours(&run);
        for (int other = 0; other < shape->channels - colours; other++) {
            Samples samples;
            load(&run, pixels->colours + other, samples);
            store(&run, samples, run.range, layout_channel_at(&pixels->layout, shape, colours + other));
        }
    }
}

static void rearrange(const TiffPixels *pixels, const uint8_t *row, size_t plane_bytes, int64_t count, uint8_t *to) {
    const Shape *shape = &pixels->shape;
    int size = sample_bytes(shape);
    size_t apart = pixels->planes > 1 ? plane_bytes : (size_t)size;
    for (int place = 0; place < shape->channels; place++) {
        int channel = layout_channel_at(&pixels->layout, shape, place);
        pixels_copy(to + channel * size, pixel_bytes(shape), row + place * apart, pixels->step * size, count, size);
    }
}

static void look_up_bytes(const uint8_t *table, int channels, const uint8_t *row, int64_t count, uint8_t *restrict to) {
    if (channels == 1)
        for (int64_t x = 0; x < count; x++) to[x] = table[3 * row[x]];
    else
        for (int64_t x = 0; x < count; x++) memcpy(to + 3 * x, table + 3 * row[x], 3);
}

void tiff_convert(const TiffPixels *pixels, const uint8_t *row, size_t plane_bytes, int64_t count, uint8_t *to) {
    const Shape *shape = &pixels->shape;
    const uint8_t *table = pixels->colour_bytes;
    size_t size = (size_t)count * pixel_bytes(shape);
    bool one_sample = pixels->step == 1 && pixels->planes == 1;
    if (is_direct(pixels) && is_in_our_order(pixels))
        memcpy(to, row, size);
    else if (is_direct(pixels))
        rearrange(pixels, row, plane_bytes, count, to);
    else if (pixels->bits == 1 && shape->bilevel && (!table || table[0] != table[3]))
        bits_unpack(to, row, count, table ? table[0] : pixels->meaning == MEANS_DARKNESS);
    else if (one_sample && pixels->bits == 8 && table)
        look_up_bytes(table, shape->channels, row, count, to);
    else if (one_sample && pixels->bits % 8 == 0 && pixels->meaning == MEANS_DARKNESS)
        for (size_t i = 0; i < size; i++) to[i] = (uint8_t)~row[i];
    else
        convert_any(pixels, row, plane_bytes, count, to);
    if (shape->is_signed) samples_flip_sign(shape, to, count * shape->channels);
}
