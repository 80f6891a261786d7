/* Jobs whose better device has been measured, and is not in doubt. */
#include "batch/policy.h"
#include "tests/unit/check.h"

int main(void) {
    static const struct {
        const char *job;
        Outlook outlook;
        bool gpu;
    } cases[] = {
        {"30 photos", {0.12, 0, 1, 6 << 20}, false},
        {"200 photos", {0.7, 0, 1, 6 << 20}, true},
        {"20,000 tiles", {0.8, 0, 1, 200 << 10}, true},
        {"two posters", {0.8, 0, 1, 200 << 20}, false},
        {"JPEG files to gray", {2, 0, 0, 0}, false},
        {"a few PNG files among many JPEG files", {1, 0, 0.1, 6 << 20}, false},
        {"JPEG files through a wide median", {1.2, 0.8, 0, 0}, true},
        {"one JPEG file through it", {0.1, 0.8, 0, 0}, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK(policy_start_gpu(&cases[i].outlook) == cases[i].gpu, "%s", cases[i].job);
    CHECK(policy_band_saving(50e-6, 512 << 10) == 0, "a small blur would cross the bus");
    CHECK(policy_band_saving(10e-3, 512 << 10) > 9e-3, "a wide median would not");
    return 0;
}
