/* Each step is a loop of its own, so that all but the look-up can use vectors. */
#include "codec/colour/lab.h"

#include <math.h>
#include <pthread.h>

#include "codec/colour/tables.h"

/* From X, Y and Z, each as a share of white's, to linear light in the primaries of sRGB. The white is adapted from D50
 * to D65 by the Bradford transform, as in an ICC profile. */
static const float TO_LIGHT[3][3] = {{3.02198249f, -1.61720896f, -0.40477353f},
                                     {-0.94370931f, 1.91613010f, 0.02757921f},
                                     {0.06938762f, -0.22899387f, 1.15960625f}};

/* The signal of sRGB at even steps of the square root of light, along which it bends so little that straight lines
 * between the entries are good to 16 bits. The last is spare. */
enum { ROOT_STEPS = 2048 };
static float signals[ROOT_STEPS + 2];

static void fill_signals(void) {
    for (int i = 0; i <= ROOT_STEPS; i++) signals[i] = (float)srgb_signal((double)i * i / ROOT_STEPS / ROOT_STEPS);
}

static float lesser(float a, float b) {
    return a < b ? a : b;
}

/* The inverse of the CIE's function f. */
static float share_of_white(float f) {
    return f > 6.0f / 29 ? f * f * f : (f - 4.0f / 29) * (108.0f / 841);
}

/* At 16 bits, a and b end at 0xFF00, and so does the L of ICC's form. */
static void find_shares(LabForm form, uint32_t maxval, uint16_t samples[3][LAB_MOST_PIXELS], int count,
                        float shares[3][LAB_MOST_PIXELS]) {
    int32_t unit = (int32_t)(maxval + 1) / 256; /* of a and b */
    int32_t sign = form == LAB_CIE ? 128 * unit : 0;
    float end = (float)(255 * unit);
    float white = form == LAB_CIE ? (float)maxval : end;
    float per_lightness = 100 / white;
    float per_unit = 1 / (float)unit;
    for (int i = 0; i < count; i++) {
        float lightness = lesser(samples[0][i], white) * per_lightness;
        float a = lesser((float)(samples[1][i] ^ sign), end) * per_unit - 128;
        float b = lesser((float)(samples[2][i] ^ sign), end) * per_unit - 128;
        float middle = (lightness + 16) / 116;
        shares[0][i] = share_of_white(middle + a / 500);
        shares[1][i] = share_of_white(middle);
        shares[2][i] = share_of_white(middle - b / 200);
    }
}

static void make_channel(const float weights[3], float shares[3][LAB_MOST_PIXELS], int count, uint32_t maxval,
                         uint16_t *samples) {
    float places[LAB_MOST_PIXELS];
    for (int i = 0; i < count; i++) {
        float light = weights[0] * shares[0][i] + weights[1] * shares[1][i] + weights[2] * shares[2][i];
        places[i] = sqrtf(light > 0 ? lesser(light, 1) : 0) * ROOT_STEPS;
    }
    for (int i = 0; i < count; i++) {
        int step = (int)places[i];
        float signal = signals[step] + (signals[step + 1] - signals[step]) * (places[i] - (float)step);
        samples[i] = (uint16_t)(int32_t)(signal * (float)maxval + 0.5f);
    }
}

void lab_to_srgb(LabForm form, uint32_t maxval, uint16_t samples[3][LAB_MOST_PIXELS], int count) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_signals);
    float shares[3][LAB_MOST_PIXELS];
    find_shares(form, maxval, samples, count, shares);
    for (int c = 0; c < 3; c++) make_channel(TO_LIGHT[c], shares, count, maxval, samples[c]);
}
