/* Deflate blocks through the GPU decoder's bit-level steps, against zlib and ISA-L. */
#include "tests/support/inflate_oracle.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    check_inflate(data, size);
    return 0;
}
