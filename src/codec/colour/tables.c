/* Little CMS is asked for linear light in the primaries of sRGB, which it does not clip. Unlike samples, that has no
 * bend at the edge of the gamut, so it can be added up from the three primaries, or interpolated in a coarse grid. */
#include "codec/colour/tables.h"

#include <math.h>
#include <string.h>

#include "codec/colour/library.h"
#include "kernels/math/srgb.h"

enum { PROBE_STEPS = 7 };

/* Of light; at most a third of an 8-bit level. */
static const double MATRIX_TOLERANCE = 1e-4;

typedef struct {
    const Buffer *profile;
    bool gray;
    cmsHTRANSFORM to_light;
    double matrix[3][3]; /* A column is the light of one of the input's primaries. */
} Probe;

/* A broken profile may give no number at all, which becomes `low`. */
static double limited(double value, double low, double high) {
    return fmin(fmax(value, low), high);
}

static int32_t fixed_point(double value, int32_t one) {
    return (int32_t)lround(value * one);
}

static void open_transform(void *argument) {
    static const cmsCIExyY WHITE = {0.3127, 0.3290, 1};
    static const cmsCIExyYTRIPLE PRIMARIES = {{0.64, 0.33, 1}, {0.30, 0.60, 1}, {0.15, 0.06, 1}};
    Probe *probe = argument;
    cmsToneCurve *straight = cmsBuildGamma(NULL, 1);
    cmsHPROFILE linear = cmsCreateRGBProfile(&WHITE, &PRIMARIES, (cmsToneCurve *[]){straight, straight, straight});
    cmsHPROFILE source = cmsOpenProfileFromMem(probe->profile->data, (uint32_t)probe->profile->size);
    if (!source || !linear) return;
    probe->to_light = cmsCreateTransform(source, probe->gray ? TYPE_GRAY_FLT : TYPE_RGB_FLT, linear, TYPE_RGB_FLT,
                                         INTENT_PERCEPTUAL, cmsFLAGS_NOCACHE | cmsFLAGS_NOOPTIMIZE);
}

/* A gray transform reads only the first signal. */
static void light_of(const Probe *probe, const double signals[3], double light[3]) {
    float from[3] = {(float)signals[0], (float)signals[1], (float)signals[2]};
    float to[3] = {0};
    cmsDoTransform(probe->to_light, from, to, 1);
    for (int c = 0; c < 3; c++) light[c] = limited(to[c], -MOST_LIGHT, MOST_LIGHT);
}

static void light_of_primary(const Probe *probe, int primary, double signal, double light[3]) {
    double signals[3] = {0};
    signals[primary] = signal;
    light_of(probe, signals, light);
}

/* The share of a primary's full light that this signal gives. */
static double share_of_primary(const Probe *probe, int primary, double signal) {
    double light[3];
    light_of_primary(probe, primary, signal, light);
    double along = 0;
    double full = 0;
    for (int c = 0; c < 3; c++) {
        along += light[c] * probe->matrix[c][primary];
        full += probe->matrix[c][primary] * probe->matrix[c][primary];
    }
    return full > 0 ? limited(along / full, 0, 1) : 0;
}

static bool matrix_gives(const Probe *probe, const double signals[3]) {
    double missing[3];
    light_of(probe, signals, missing);
    for (int primary = 0; primary < 3; primary++) {
        double share = share_of_primary(probe, primary, signals[primary]);
        for (int c = 0; c < 3; c++) missing[c] -= share * probe->matrix[c][primary];
    }
    return fmax(fmax(fabs(missing[0]), fabs(missing[1])), fabs(missing[2])) <= MATRIX_TOLERANCE;
}

/* Returns whether curves and that matrix describe the profile. */
static bool find_matrix(Probe *probe) {
    for (int primary = 0; primary < (probe->gray ? 1 : 3); primary++) {
        double light[3];
        light_of_primary(probe, primary, 1, light);
        for (int c = 0; c < 3; c++) probe->matrix[c][primary] = light[c];
    }
    for (int c = 0; c < 3; c++)
        if (fabs(probe->matrix[c][0]) + fabs(probe->matrix[c][1]) + fabs(probe->matrix[c][2]) > MOST_LIGHT)
            return false;
    const double step = 1.0 / PROBE_STEPS;
    for (int red = 0; red <= PROBE_STEPS; red++)
        for (int green = 0; green <= PROBE_STEPS; green++)
            for (int blue = 0; blue <= PROBE_STEPS; blue++)
                if (!matrix_gives(probe, (double[]){red * step, green * step, blue * step})) return false;
    return true;
}

double srgb_signal(double light) {
    return light < 0.0031308 ? light * 12.92 : 1.055 * pow(light, 1 / 2.4) - 0.055;
}

static void fill_signal(Curve *signal) {
    for (int i = 0; i <= CURVE_STEPS; i++) signal->at[i] = fixed_point(srgb_signal((double)i / CURVE_STEPS), LIGHT_ONE);
}

/* A piece is raised by half of its distance from the curve at its middle, and by a half that rounds. */
static void fill_piece(int32_t light, int32_t length, LinePiece pieces[PIECES]) {
    double samples[3];
    for (int i = 0; i < 3; i++) samples[i] = UINT8_MAX * srgb_signal((light + length * i / 2.0) / BYTE_LIGHT_ONE);
    double distance = samples[1] - (samples[0] + samples[2]) / 2;
    int32_t one = (1 << PIECE_FRACTION_BITS) / PIECE_STEPS;
    pieces[(bits_of_light(light) >> PIECE_SHIFT) % PIECES] =
        (LinePiece){.slope = (int16_t)fixed_point(samples[2] - samples[0], one),
                    .start = (int16_t)fixed_point(samples[0] + distance / 2 + 0.5, one)};
}

static void fill_matrix(const Probe *probe, int32_t one, int32_t matrix[3][3]) {
    for (int c = 0; c < 3; c++)
        for (int primary = 0; primary < 3; primary++) matrix[c][primary] = fixed_point(probe->matrix[c][primary], one);
}

static void fill_byte_matrix_table(const Probe *probe, ByteMatrixTable *table) {
    for (int c = 0; c < 3; c++)
        for (int i = 0; i <= UINT8_MAX; i++)
            table->light[c][i] =
                (uint16_t)fixed_point(share_of_primary(probe, c, (double)i / UINT8_MAX), BYTE_LIGHT_ONE);
    fill_matrix(probe, BYTE_LIGHT_ONE, table->matrix);
    for (int32_t octave = LIGHT_OFFSET; octave < BYTE_LIGHT_ONE; octave *= 2)
        for (int32_t start = octave; start < 2 * octave; start += octave / 4)
            fill_piece(start - LIGHT_OFFSET, octave / 4, table->pieces);
}

static void fill_matrix_table(const Probe *probe, MatrixTable *table) {
    for (int c = 0; c < 3; c++)
        for (int i = 0; i <= CURVE_STEPS; i++)
            table->light[c].at[i] = fixed_point(share_of_primary(probe, c, (double)i / CURVE_STEPS), LIGHT_ONE);
    fill_matrix(probe, LIGHT_ONE, table->matrix);
    fill_signal(&table->signal);
}

static void fill_grid_table(const Probe *probe, GridTable *table) {
    const double step = 1.0 / GRID_STEPS;
    for (int red = 0; red <= GRID_STEPS; red++)
        for (int green = 0; green <= GRID_STEPS; green++)
            for (int blue = 0; blue <= GRID_STEPS; blue++) {
                double light[3];
                light_of(probe, (double[]){red * step, green * step, blue * step}, light);
                for (int c = 0; c < 3; c++) table->light[red][green][blue][c] = fixed_point(light[c], LIGHT_ONE);
            }
    fill_signal(&table->signal);
}

static bool fill_table(Probe *probe, bool for_bytes, SrgbTable *table, Error *error) {
    SrgbForm form = for_bytes ? SRGB_BYTE_MATRIX : SRGB_MATRIX;
    if (!find_matrix(probe)) form = SRGB_GRID;
    size_t bytes = srgb_table_bytes(form);
    if (!buffer_reserve(&table->table, bytes, error)) return false;
    table->form = form;
    table->table.size = bytes;
    void *memory = memset(table->table.data, 0, bytes);
    if (form == SRGB_BYTE_MATRIX) fill_byte_matrix_table(probe, memory);
    if (form == SRGB_MATRIX) fill_matrix_table(probe, memory);
    if (form == SRGB_GRID) fill_grid_table(probe, memory);
    return true;
}

bool srgb_table_build(const Buffer *profile, bool gray, bool for_bytes, SrgbTable *table, Error *error) {
    Probe probe = {.profile = profile, .gray = gray};
    LcmsBlocks blocks;
    bool ok = lcms_run(&blocks, lcms_largest_block(profile), open_transform, &probe, error) &&
              (!probe.to_light || fill_table(&probe, for_bytes, table, error));
    lcms_free(&blocks);
    return ok;
}
