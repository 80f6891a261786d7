#include "codec/tiff/strip.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "codec/tiff/lzw_segment.h"
#include "kernels/tiff/packbits.h"

enum {
    STORED_BYTES = 128 << 10,
    SPARE_BYTES = 4096,
    ZSTD_USUAL_BYTES = 8 << 20, /* the window, at all but the highest levels */
};

struct StripDecoder {
    Input *input;
    int compression;
    bool reversed;
    int64_t offset, end; /* of the bytes that have not been fetched */
    size_t next, held;   /* in `stored` */
    int bit;             /* LZW: the bits of stored[next] that are used up */
    bool ended;          /* the compressed stream has come to its own end */
    Buffer decoded;      /* LZW and PackBits decode ahead */
    size_t given;        /* of `decoded` */
    ZSTD_DStream *zstd;
    struct inflate_state inflater;
    uint8_t stored[STORED_BYTES + LZW_SLACK];
};

static bool is_deflate(int compression) {
    return compression == COMPRESSION_ADOBE_DEFLATE || compression == COMPRESSION_DEFLATE;
}

bool strip_can_decode(int compression) {
    return compression == COMPRESSION_NONE || compression == COMPRESSION_LZW || compression == COMPRESSION_PACKBITS ||
           strip_has_sum(compression);
}

bool strip_has_sum(int compression) {
    return is_deflate(compression) || compression == COMPRESSION_ZSTD;
}

size_t strip_held_bytes(int compression) {
    if (compression == COMPRESSION_ZSTD) return sizeof(StripDecoder) + ZSTD_USUAL_BYTES;
    return sizeof(StripDecoder) + (compression == COMPRESSION_LZW ? LZW_MOST_DECODED : 0);
}

StripDecoder *strip_create(Input *input, int compression, bool reversed, Error *error) {
    StripDecoder *strip = allocate(sizeof *strip, error);
    if (!strip) return NULL;
    memset(strip, 0, offsetof(StripDecoder, inflater));
    strip->input = input;
    strip->compression = compression;
    strip->reversed = reversed;
    if (compression != COMPRESSION_ZSTD) return strip;
    strip->zstd = ZSTD_createDStream();
    if (strip->zstd) return strip;
    free(strip);
    error_set(error, "out of memory (Zstandard)");
    return NULL;
}

void strip_destroy(StripDecoder *strip) {
    if (!strip) return;
    buffer_free(&strip->decoded);
    ZSTD_freeDStream(strip->zstd);
    free(strip);
}

void strip_begin(StripDecoder *strip, int64_t offset, int64_t size) {
    strip->offset = offset;
    strip->end = offset + size;
    strip->next = 0;
    strip->held = 0;
    strip->given = 0;
    strip->decoded.size = 0;
    strip->bit = 0;
    strip->ended = false;
    if (strip->zstd) ZSTD_DCtx_reset(strip->zstd, ZSTD_reset_session_only);
    if (!is_deflate(strip->compression)) return;
    isal_inflate_init(&strip->inflater);
    strip->inflater.crc_flag = ISAL_ZLIB;
}

static bool ends_early(Error *error) {
    return FAIL(error, "damaged TIFF: a strip or tile ends before its last row");
}

static bool fetch(StripDecoder *strip, uint8_t *to, size_t count, Error *error) {
    if ((int64_t)count > strip->end - strip->offset) return ends_early(error);
    if (!tiff_read_ahead(strip->input, strip->offset, to, count, error)) return false;
    if (strip->reversed) TIFFReverseBits(to, (tmsize_t)count);
    strip->offset += (int64_t)count;
    return true;
}

/* Brings `least` bytes to hand, or all that are left, with zeros after them. */
static bool top_up(StripDecoder *strip, size_t least, Error *error) {
    size_t kept = strip->held - strip->next;
    size_t count = (size_t)min64((int64_t)(STORED_BYTES - kept), strip->end - strip->offset);
    if (kept >= least || !count) return true;
    memmove(strip->stored, strip->stored + strip->next, kept);
    strip->next = 0;
    strip->held = kept + count;
    memset(strip->stored + strip->held, 0, LZW_SLACK);
    return fetch(strip, strip->stored + kept, count, error);
}

static bool bad_data(bool wrong_sum, const char *coding, Error *error) {
    if (wrong_sum) return FAIL(error, "damaged TIFF: the checksum of a strip or tile is wrong");
    return FAIL(error, "damaged TIFF: bad %s data", coding);
}

/* These two decode some of the bytes at hand into `size` bytes at `to`, and say how many they have filled. */
static bool step_deflate(StripDecoder *strip, uint8_t *to, size_t size, size_t *filled, Error *error) {
    struct inflate_state *state = &strip->inflater;
    uint32_t at_hand = (uint32_t)(strip->held - strip->next);
    uint32_t room = (uint32_t)min64((int64_t)size, INT32_MAX);
    state->next_in = strip->stored + strip->next;
    state->avail_in = at_hand;
    state->next_out = to;
    state->avail_out = room;
    int status = isal_inflate(state);
    if (status != ISAL_DECOMP_OK) return bad_data(status == ISAL_INCORRECT_CHECKSUM, "Deflate", error);
    /* At the stream's end ISA-L may hand back bytes that it had read ahead, even those of an earlier call. */
    if (state->avail_in < at_hand) strip->next += at_hand - state->avail_in;
    strip->ended = state->block_state == ISAL_BLOCK_FINISH;
    *filled = room - state->avail_out;
    return true;
}

static bool step_zstd(StripDecoder *strip, void *to, size_t size, size_t *filled, Error *error) {
    ZSTD_inBuffer in = {strip->stored, strip->held, strip->next};
    ZSTD_outBuffer out = {to, size, 0};
    size_t status = ZSTD_decompressStream(strip->zstd, &out, &in);
    ZSTD_ErrorCode code = ZSTD_getErrorCode(status);
    if (code == ZSTD_error_memory_allocation) return FAIL(error, "out of memory (Zstandard)");
    if (code != ZSTD_error_no_error) return bad_data(code == ZSTD_error_checksum_wrong, "Zstandard", error);
    strip->next = in.pos;
    strip->ended = status == 0;
    *filled = out.pos;
    return true;
}

/* Fills `to` unless the Deflate or Zstandard stream ends first, and says how many bytes it has filled. */
static bool decompress(StripDecoder *strip, uint8_t *to, size_t size, size_t *filled, Error *error) {
    *filled = 0;
    while (*filled < size && !strip->ended) {
        if (!top_up(strip, 1, error)) return false;
        size_t before = strip->next;
        size_t more = 0;
        bool ok = strip->zstd ? step_zstd(strip, to + *filled, size - *filled, &more, error)
                              : step_deflate(strip, to + *filled, size - *filled, &more, error);
        if (!ok) return false;
        if (!more && strip->next == before && !strip->ended) return ends_early(error);
        *filled += more;
    }
    return true;
}

static bool decode_packbits(StripDecoder *strip, Error *error) {
    if (!top_up(strip, 1 + PACKBITS_LONGEST, error) || !buffer_reserve(&strip->decoded, PACKBITS_LONGEST, error))
        return false;
    if (strip->next == strip->held) return ends_early(error);
    const uint8_t *packet = strip->stored + strip->next;
    size_t count = packbits_decoded_size(packet[0]);
    strip->next += packbits_coded_size(packet[0]);
    if (strip->next > strip->held) return ends_early(error);
    if (packet[0] > PACKBITS_NOTHING)
        memset(strip->decoded.data, packet[1], count);
    else
        memcpy(strip->decoded.data, packet + 1, count);
    strip->decoded.size = count;
    return true;
}

static bool decode_lzw(StripDecoder *strip, Error *error) {
    if (!top_up(strip, LZW_MOST_STORED, error)) return false;
    if (strip->ended) return ends_early(error);
    LzwStream stream = {strip->stored, strip->next * 8 + (size_t)strip->bit, strip->held * 8, false};
    if (!lzw_decode_segment(&stream, &strip->decoded, error)) return false;
    strip->given = LZW_DECODED_START;
    strip->next = stream.bit / 8;
    strip->bit = (int)(stream.bit % 8);
    strip->ended = stream.ended;
    return true;
}

bool strip_read(StripDecoder *strip, uint8_t *to, size_t count, Error *error) {
    if (strip->compression == COMPRESSION_NONE) return fetch(strip, to, count, error);
    if (strip_has_sum(strip->compression)) {
        size_t filled;
        return decompress(strip, to, count, &filled, error) && (filled == count || ends_early(error));
    }
    while (count) {
        if (strip->given == strip->decoded.size) {
            strip->given = 0;
            strip->decoded.size = 0;
            if (!(strip->compression == COMPRESSION_LZW ? decode_lzw : decode_packbits)(strip, error)) return false;
        }
        size_t step = (size_t)min64((int64_t)count, (int64_t)(strip->decoded.size - strip->given));
        memcpy(to, strip->decoded.data + strip->given, step);
        strip->given += step;
        to += step;
        count -= step;
    }
    return true;
}

bool strip_end(StripDecoder *strip, int64_t most_surplus, Error *error) {
    uint8_t spare[SPARE_BYTES];
    if (!strip_has_sum(strip->compression)) return true;
    for (int64_t surplus = 0; !strip->ended; surplus += SPARE_BYTES) {
        size_t filled;
        if (surplus > most_surplus + SPARE_BYTES)
            return FAIL(error, "damaged TIFF: a strip or tile holds far more than its pixels");
        if (!decompress(strip, spare, sizeof spare, &filled, error)) return false;
    }
    return true;
}
