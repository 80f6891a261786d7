/* Colour conversion against values that are worked out from the definitions of the colour spaces. */
#include <math.h>
#include <string.h>

#include "codec/colour.h"
#include "codec/colour/lab.h"
#include "codec/colour/library.h"
#include "tests/unit/check.h"

static Error error;

static double srgb_to_light(double signal) {
    return signal < 0.04045 ? signal / 12.92 : pow((signal + 0.055) / 1.055, 2.4);
}

static double light_to_srgb(double light) {
    light = fmin(fmax(light, 0), 1);
    return light < 0.0031308 ? light * 12.92 : 1.055 * pow(light, 1 / 2.4) - 0.055;
}

static Metadata with_cicp(uint8_t primaries, uint8_t transfer) {
    return (Metadata){.has_cicp = true, .cicp = {primaries, transfer, 0, 1}};
}

static Buffer profile_of(const Metadata *metadata, bool gray) {
    Buffer profile;
    CHECK(colour_profile_from_chunks(metadata, gray, &profile, &error), "%s", error.text);
    return profile;
}

static ColourTransform *open_page(const Shape *shape, const Metadata *metadata) {
    ColourTransform *transform;
    CHECK(colour_open_for_page(shape, metadata, &transform, &error), "%s", error.text);
    return transform;
}

static bool is_srgb(const Buffer *profile) {
    bool answer;
    CHECK(colour_profile_is_srgb(profile, &answer, &error), "%s", error.text);
    return answer;
}

static void check_display_p3(const Metadata *metadata, int channels, uint32_t maxval, uint64_t *seed) {
    static const double P3_TO_SRGB[3][3] = {
        {1.22494, -0.22494, 0}, {-0.04206, 1.04206, 0}, {-0.01964, -0.07864, 1.09827}};
    enum { WIDTH = 700 };
    Shape shape = plain_shape(WIDTH, 1, channels, maxval);
    uint16_t from_samples[4 * WIDTH];
    uint16_t to_samples[4 * WIDTH];
    uint8_t *from = (uint8_t *)from_samples;
    uint8_t *to = (uint8_t *)to_samples;
    for (int i = 0; i < channels * WIDTH; i++) sample_set(&shape, from, i, (uint32_t)random_between(seed, 0, maxval));
    ColourTransform *transform = open_page(&shape, metadata);
    CHECK(transform, "Display P3 was taken for sRGB");
    colour_convert(transform, from, to, WIDTH);
    colour_close(transform);
    for (int at = 0; at < channels * WIDTH; at += channels) {
        for (int c = 0; c < 3; c++) {
            double light = 0;
            for (int k = 0; k < 3; k++)
                light += P3_TO_SRGB[c][k] * srgb_to_light((double)sample_get(&shape, from, at + k) / maxval);
            double expected = light_to_srgb(light) * maxval;
            uint32_t got = sample_get(&shape, to, at + c);
            CHECK(fabs(got - expected) <= 1 + maxval / 500.0, "%u for %.1f of %u", got, expected, maxval);
        }
        CHECK(channels == 3 || sample_get(&shape, to, at + 3) == sample_get(&shape, from, at + 3), "alpha changed");
    }
}

static void test_pages(uint64_t *seed) {
    static const uint32_t MAXVALS[] = {15, 255, 1023, 65535};
    Metadata by_chunk = with_cicp(12, 13);
    Metadata by_profile = {.profile = profile_of(&by_chunk, false)};
    for (int channels = 3; channels <= 4; channels++)
        for (size_t i = 0; i < sizeof MAXVALS / sizeof *MAXVALS; i++) {
            check_display_p3(&by_chunk, channels, MAXVALS[i], seed);
            check_display_p3(&by_profile, channels, MAXVALS[i], seed);
        }
    CHECK(!is_srgb(&by_profile.profile), "Display P3 was taken for sRGB");
    buffer_free(&by_profile.profile);
}

static void test_what_counts_as_srgb(void) {
    Metadata plain[] = {
        {.gamma = 0},
        {.gamma = 45455},
        {.gamma = 45000, .has_primaries = true, .primaries = {31269, 32899, 63999, 33001, 30000, 60000, 15000, 5999}},
        {.gamma = 100000, .has_srgb = true},
        {.has_primaries = true}, /* all zeros, which describes nothing */
        with_cicp(1, 13),
        with_cicp(2, 2), /* "unspecified" */
    };
    Shape shape = plain_shape(1, 1, 3, 255);
    for (size_t i = 0; i < sizeof plain / sizeof *plain; i++)
        CHECK(!open_page(&shape, &plain[i]) && !profile_of(&plain[i], false).size, "case %zu", i);

    Metadata p3 = with_cicp(12, 13);
    Metadata narrow = {.has_cicp = true, .cicp = {1, 13, 0, 0}};
    Metadata linear = {.gamma = 100000};
    CHECK(!profile_of(&p3, true).size, "primaries mean nothing to gray");
    for (int gray = 0; gray <= 1; gray++) {
        Buffer profiles[] = {profile_of(&narrow, gray), profile_of(&linear, gray)};
        for (int i = 0; i < 2; i++) {
            CHECK(profiles[i].size && !is_srgb(&profiles[i]), "case %d, gray %d", i, gray);
            buffer_free(&profiles[i]);
        }
    }
}

/* Adobe RGB shares its red and blue primaries with sRGB, so only green mixes into them. */
static void test_adobe_rgb(void) {
    static const uint8_t COLOUR[3] = {150, 90, 60};
    double light[3];
    for (int c = 0; c < 3; c++) light[c] = pow(COLOUR[c] / 255.0, 563 / 256.0);
    double expected[3] = {1.39836 * light[0] - 0.39836 * light[1], light[1], 1.04293 * light[2] - 0.04293 * light[1]};
    Shape shape = plain_shape(1, 1, 3, 255);
    ColourTransform *transform = open_page(&shape, &(Metadata){.adobe_rgb = true});
    CHECK(transform, "Adobe RGB was taken for sRGB");
    uint8_t result[3];
    colour_convert(transform, COLOUR, result, 1);
    colour_close(transform);
    for (int c = 0; c < 3; c++) CHECK(fabs(result[c] - 255 * light_to_srgb(expected[c])) <= 1, "%d", result[c]);
}

/* More gammas than the cache has room for, all in use at once. */
static void test_gammas(void) {
    enum { COUNT = 20 };
    Shape shape = plain_shape(1, 1, 3, 255);
    ColourTransform *transforms[COUNT];
    for (int i = 0; i < COUNT; i++) transforms[i] = open_page(&shape, &(Metadata){.gamma = 55000 + 5000 * (uint32_t)i});
    for (int i = 0; i < COUNT; i++) {
        uint8_t result[3];
        colour_convert(transforms[i], (const uint8_t[]){100, 100, 100}, result, 1);
        double expected = 255 * light_to_srgb(pow(100 / 255.0, 1 / (0.55 + 0.05 * i)));
        CHECK(fabs(result[1] - expected) <= 1, "%d for %.1f", result[1], expected);
        colour_close(transforms[i]);
    }
}

static void test_broken_profiles(uint64_t *seed) {
    Metadata linear = {.gamma = 100000};
    Metadata metadata = {.profile = profile_of(&linear, false)};
    Shape shape = plain_shape(1, 1, 3, 255);
    size_t size = metadata.profile.size;
    for (metadata.profile.size = 1; metadata.profile.size < size / 2; metadata.profile.size += 20)
        CHECK(!open_page(&shape, &metadata) && is_srgb(&metadata.profile), "cut at %zu", metadata.profile.size);
    metadata.profile.size = size;
    for (int i = 0; i < 40; i++) {
        uint8_t *byte = &metadata.profile.data[random_between(seed, 0, (int64_t)size - 1)];
        uint8_t flipped = (uint8_t)random_between(seed, 1, 255);
        *byte ^= flipped;
        colour_close(open_page(&shape, &metadata));
        *byte ^= flipped;
    }
    ColourTransform *transform;
    CHECK(colour_open_for_inks(1, &metadata.profile, &transform, &error) && !transform, "RGB for CMYK");
    buffer_free(&metadata.profile);
}

static void check_lab(LabForm form, uint32_t maxval, uint16_t lightness, uint16_t a, uint16_t b) {
    static const int EXPECTED[3] = {0, 151, 218}; /* for an L of 55, an a of -37 and a b of -50 */
    uint16_t samples[3][LAB_MOST_PIXELS] = {{lightness}, {a}, {b}};
    lab_to_srgb(form, maxval, samples, 1);
    for (int c = 0; c < 3; c++) {
        double got = 255.0 * samples[c][0] / maxval;
        CHECK(fabs(got - EXPECTED[c]) <= 1, "%.1f for %d", got, EXPECTED[c]);
    }
}

static void open_lab_transform(void *argument) {
    *(cmsHTRANSFORM *)argument = cmsCreateTransform(cmsCreateLab4Profile(NULL), TYPE_Lab_DBL, cmsCreate_sRGBProfile(),
                                                    TYPE_RGB_DBL, INTENT_RELATIVE_COLORIMETRIC, cmsFLAGS_NOOPTIMIZE);
}

static void test_lab_against_library(uint64_t *seed) {
    cmsHTRANSFORM transform = NULL;
    LcmsBlocks blocks;
    CHECK(lcms_run(&blocks, lcms_largest_block(&(Buffer){0}), open_lab_transform, &transform, &error), "%s",
          error.text);
    for (int i = 0; i < 100000; i++) {
        uint16_t samples[3][LAB_MOST_PIXELS];
        for (int c = 0; c < 3; c++) samples[c][0] = (uint16_t)random_between(seed, 0, 0xFF00);
        cmsCIELab lab = {samples[0][0] * 100.0 / 0xFF00, samples[1][0] / 256.0 - 128, samples[2][0] / 256.0 - 128};
        double expected[3];
        cmsDoTransform(transform, &lab, expected, 1);
        lab_to_srgb(LAB_ICC, UINT16_MAX, samples, 1);
        for (int c = 0; c < 3; c++) {
            double exact = UINT16_MAX * fmin(fmax(expected[c], 0), 1);
            CHECK(fabs(samples[c][0] - exact) <= 1.5, "%u for %.2f", samples[c][0], exact);
        }
    }
    lcms_free(&blocks);
}

int main(void) {
    uint64_t seed = (uint64_t)setting("SEED", 1);
    test_pages(&seed);
    test_what_counts_as_srgb();
    test_adobe_rgb();
    test_gammas();
    test_broken_profiles(&seed);
    check_lab(LAB_CIE, UINT8_MAX, 140, 256 - 37, 256 - 50);
    check_lab(LAB_ICC, UINT8_MAX, 140, 128 - 37, 128 - 50);
    check_lab(LAB_CIE, UINT16_MAX, 36044, (256 - 37) * 256, (256 - 50) * 256);
    check_lab(LAB_ICC, UINT16_MAX, 35904, (128 - 37) * 256, (128 - 50) * 256);
    test_lab_against_library(&seed);
    return 0;
}
