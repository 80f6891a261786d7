/* The GPU's steps for LZW and PackBits against the CPU's decoder, on sound and damaged strips. SEED and CASES change
 * the run. */
#include "codec/tiff/lzw_segment.h"
#include "tests/support/deflaters.h"
#include "tests/support/strip_coders.h"
#include "tests/support/strip_oracle.h"

/* How many bytes the CPU's decoder gives for a segment of so many zeros, a Clear, and one more zero. */
static uint32_t bytes_from_zeros(uint32_t codes) {
    static uint8_t data[2 * LZW_MOST_STORED];
    memset(data, 0, sizeof data);
    uint32_t end = lzw_bits_of(codes + 1);
    uint32_t bit_of_clear = end - 1 - (uint32_t)__builtin_ctz(LZW_CLEAR);
    data[bit_of_clear / 8] = (uint8_t)(128 >> bit_of_clear % 8);
    int64_t size = divide_up(end + LZW_LEAST_WIDTH, 8);
    Error error;
    Input input = input_from_memory(data, (size_t)size);
    StripDecoder *strip = strip_create(&input, COMPRESSION_LZW, false, &error);
    CHECK(strip, "%s", error.text);
    strip_begin(strip, 0, size);
    uint32_t count = 0;
    for (uint8_t byte; strip_read(strip, &byte, 1, &error); count++) CHECK(!byte, "a byte is not zero");
    strip_destroy(strip);
    return count;
}

/* The CPU bears with segments that are longer than the GPU takes, up to a limit. */
static void check_overfull_segments(void) {
    uint32_t most = LZW_MOST_CODES - LZW_FIRST;
    for (uint32_t codes = most - 8; codes <= most + 8; codes++)
        CHECK(bytes_from_zeros(codes) == (codes <= most ? codes + 1 : most), "with a segment of %u codes", codes);
}

int main(void) {
    check_overfull_segments();
    uint64_t random = setting("SEED", 1);
    for (int64_t i = setting("CASES", 200); i > 0; i--) {
        int compression = i % 2 ? COMPRESSION_LZW : COMPRESSION_PACKBITS;
        size_t size = random_between(&random, 1, STRIP_ROOM >> random_between(&random, 0, 10));
        Buffer strip = compression == COMPRESSION_LZW ? random_lzw(size, &random) : random_packbits(size, &random);
        CHECK(check_strip(compression, strip.data, strip.size) >= size, "a sound strip ends early");
        for (int k = 0; k < 4; k++) {
            damage_bytes(&strip, &random);
            check_strip(compression, strip.data, strip.size);
        }
        buffer_free(&strip);
    }
    return 0;
}
