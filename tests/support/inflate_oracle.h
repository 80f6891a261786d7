/* Holds kernels/png/inflate.h, driven by one thread, to zlib and to ISA-L. For the unit test and the fuzzer. */
#pragma once

#include <isa-l/igzip_lib.h>
#include <string.h>
#include <zlib.h>

#include "kernels/png/inflate.h"
#include "tests/unit/check.h"

enum { INFLATE_ROOM = 1 << 18 };

typedef struct {
    const uint32_t *words;
    uint32_t bits; /* of the stream */
    Bits at;
    BlockHeader header;
    Tables tables;
    bool stricter; /* it refused what zlib may take */
    uint32_t made;
    uint8_t out[INFLATE_ROOM];
} Serial;

static bool serial_tables(Serial *z) {
    for (Alphabet alphabet = LITLENS; alphabet <= DISTANCES; alphabet++) {
        for (int length = 1; length <= MAX_CODE_BITS; length++) table_count(&z->tables, &z->header, alphabet, length);
        if (!table_arrange(&z->tables, alphabet)) {
            const Code *code = &z->tables.codes[LITLENS];
            z->stricter = code->counts[1] == 1 && code->limits[MAX_CODE_BITS] == CODE_VALUES / 2;
            return false;
        }
        for (int length = 1; length <= MAX_CODE_BITS; length++) table_sort(&z->tables, &z->header, alphabet, length);
        for (uint32_t i = 0; i < table_entries(&z->tables, alphabet); i++) table_fill(&z->tables, alphabet, i);
    }
    return true;
}

/* Also scans from the wrong place, as the GPU's threads do, and from the right one, which must agree. */
static bool serial_block(Serial *z) {
    Decoder decoder = decoder_open(&z->tables);
    uint32_t guess = min64(z->at.at + 1 + z->made % 61, z->bits), end = min64(guess + 500, z->bits), before = z->made;
    CHECK(stretch_scan(z->words, guess, end, &decoder).exit < end + MAX_TOKEN_BITS, "a scan went too far");
    Stretch whole = stretch_scan(z->words, z->at.at, z->bits, &decoder);
    Token token = {1, 0};
    while (z->at.at < z->bits && (token = token_read(&z->at, &decoder)).length) {
        if (token.length > INFLATE_ROOM - z->made || (token.length > 1 && token.value > z->made)) return false;
        for (uint32_t i = 0; i < token.length; i++, z->made++)
            z->out[z->made] = token.length == 1 ? token.value : z->out[z->made - token.value];
    }
    CHECK(whole.exit == z->at.at && whole.bytes == z->made - before, "a scan differs from reading");
    return whole.stop == STOP_END;
}

static bool serial_stored(Serial *z) {
    uint32_t count = z->header.stored_bytes;
    if (count > (z->bits - z->at.at) / 8 || count > INFLATE_ROOM - z->made) return false;
    memcpy(z->out + z->made, (const uint8_t *)z->words + z->at.at / 8, count);
    z->made += count, z->at.at += 8 * count;
    return true;
}

static bool serial_inflate(Serial *z) {
    z->at = (Bits){z->words, 0}, z->made = 0, z->stricter = false;
    do {
        uint32_t start = z->at.at;
        bool sound = header_read(&z->at, &z->header);
        CHECK(z->at.at - start <= MAX_HEADER_BITS, "a header took %u bits", z->at.at - start);
        if (!sound || z->at.at > z->bits) return false;
        sound = z->header.type == BLOCK_STORED ? serial_stored(z) : serial_tables(z) && serial_block(z);
        if (!sound || z->at.at > z->bits) return false;
    } while (!z->header.last);
    return true;
}

/* Returns whether these are sound deflate blocks that make at most INFLATE_ROOM bytes. */
static bool check_inflate(const uint8_t *data, size_t size) {
    static Serial ours;
    static struct inflate_state isal;
    static uint8_t theirs[INFLATE_ROOM + 1];
    uint32_t *words = calloc((8 * size + MAX_HEADER_BITS) / 32 + 2, sizeof *words);
    CHECK(words, "out of memory");
    ours.words = memcpy(words, data, size), ours.bits = 8 * size;
    bool sound = serial_inflate(&ours);
    free(words);

    z_stream zlib = {.next_in = (uint8_t *)data, .avail_in = size, .next_out = theirs, .avail_out = INFLATE_ROOM};
    CHECK(inflateInit2(&zlib, -15) == Z_OK, "zlib did not start");
    bool accepted = inflate(&zlib, Z_FINISH) == Z_STREAM_END;
    CHECK(sound == accepted || ours.stricter, "zlib says \"%s\"", zlib.msg ? zlib.msg : accepted ? "sound" : "cut");
    inflateEnd(&zlib);
    if (!sound) return false;
    CHECK(zlib.total_in == (ours.at.at + 7) / 8, "zlib ends elsewhere");
    CHECK(zlib.total_out == ours.made && !memcmp(theirs, ours.out, ours.made), "zlib makes other bytes");

    isal_inflate_init(&isal);
    isal.next_in = (uint8_t *)data, isal.avail_in = size, isal.next_out = theirs, isal.avail_out = sizeof theirs;
    CHECK(isal_inflate(&isal) == ISAL_DECOMP_OK && isal.block_state == ISAL_BLOCK_FINISH, "the CPU's path refuses it");
    CHECK(isal.total_out == ours.made && !memcmp(theirs, ours.out, ours.made), "ISA-L makes other bytes");
    return true;
}
