#include "codec/png/runs.h"

enum {
    SAMPLE_BYTES = 6 << 10, /* counting this many literals, or up to twice as many, costs about 0.5% in size */
    SAMPLE_PIECE = 64,
};

/* The list ends with an empty run at the end of the data. */
static const Run *runs_of(const RunBlock *block, const Run **end) {
    *end = (const Run *)(block->runs.data + block->runs.size);
    return (const Run *)block->runs.data;
}

/* The next match of a run, which leaves none too short. */
static int match_length(uint32_t left) {
    return (int)(left <= MAX_MATCH ? left : left < MAX_MATCH + MIN_MATCH ? left - MIN_MATCH : MAX_MATCH);
}

static size_t count_matches(const RunBlock *block, uint32_t *counts) {
    size_t covered = 0;
    for (const Run *end, *run = runs_of(block, &end); run < end; covered += run->end - run->start, run++)
        for (uint32_t at = run->start; at < run->end; at += (uint32_t)match_length(run->end - at)) {
            counts[END_OF_BLOCK + 1 + length_symbol(match_length(run->end - at))]++;
            counts[LITLEN_SYMBOLS + distance_symbol(1)]++;
        }
    return covered;
}

/* Counts one piece in every few. A literal that the sample lacks may yet occur, so each gets a code. */
static void count_literals(const RunBlock *block, uint32_t *counts) {
    size_t every = (size_t)max64((int64_t)block->literals / SAMPLE_BYTES, 1), at = 0, phase = 0;
    uint32_t seen[2][256] = {0}; /* two tables halve the waits for a repeated byte's count */
    const uint8_t *bytes = block->data.data;
    for (const Run *end, *run = runs_of(block, &end); run < end; at = run++->end)
        while (at < run->start) {
            size_t limit = phase < SAMPLE_PIECE ? SAMPLE_PIECE : SAMPLE_PIECE * every;
            size_t count = (size_t)min64((int64_t)(limit - phase), (int64_t)(run->start - at));
            if (phase < SAMPLE_PIECE)
                for (size_t i = at; i < at + count; i++) seen[i % 2][bytes[i]]++;
            at += count;
            phase = phase + count < SAMPLE_PIECE * every ? phase + count : 0;
        }
    for (int byte = 0; byte < 256; byte++) counts[byte] = (seen[0][byte] + seen[1][byte]) * (uint32_t)every + 1;
}

bool png_runs_plan(RunBlock *block, const EncodeLoops *loops, Bytes data, bool last, Error *error) {
    block->data = data;
    block->runs.size = 0;
    if (!buffer_reserve(&block->runs, (data.size / SHORTEST_RUN + 1) * sizeof(Run), error)) return false;
    Run *runs = (Run *)block->runs.data;
    size_t count = loops->runs(data.data, data.size, runs);
    runs[count++] = (Run){(uint32_t)data.size, (uint32_t)data.size};
    block->runs.size = count * sizeof(Run);
    uint32_t counts[BLOCK_SYMBOLS] = {[END_OF_BLOCK] = 1};
    block->literals = data.size - count_matches(block, counts);
    count_literals(block, counts);
    BlockCode *code = &block->code;
    huffman_lengths(counts, LITLEN_SYMBOLS, LONGEST_LITERAL, code->lengths, &code->scratch);
    huffman_codes(code->lengths, LITLEN_SYMBOLS, code->codes, &code->scratch.coding);
    huffman_lengths(counts + LITLEN_SYMBOLS, DISTANCE_SYMBOLS, MAX_CODE_BITS, code->lengths + LITLEN_SYMBOLS,
                    &code->scratch);
    huffman_codes(code->lengths + LITLEN_SYMBOLS, DISTANCE_SYMBOLS, code->codes + LITLEN_SYMBOLS,
                  &code->scratch.coding);
    header_write(code, last);
    return true;
}

static void put_symbol(BitWriter *writer, const BlockCode *code, int symbol) {
    put_bits(writer, code->codes[symbol], code->lengths[symbol]);
}

static void put_run(BitWriter *writer, const BlockCode *code, const Run *run) {
    for (uint32_t at = run->start; at < run->end;) {
        int length = match_length(run->end - at), symbol = length_symbol(length);
        put_symbol(writer, code, END_OF_BLOCK + 1 + symbol);
        put_bits(writer, (uint64_t)(length - length_base(symbol)), (uint64_t)length_extra_bits(symbol));
        put_symbol(writer, code, LITLEN_SYMBOLS + distance_symbol(1));
        at += (uint32_t)length;
    }
}

bool png_runs_write(const RunBlock *block, const EncodeLoops *loops, Buffer *out, Error *error) {
    const BlockCode *code = &block->code;
    if (!buffer_reserve(out, block->data.size * LONGEST_LITERAL / 8 + sizeof code->header + 4 * sizeof(uint64_t),
                        error))
        return false;
    BitWriter writer = {out->data + out->size, 0, 0};
    for (uint32_t done = 0; done < code->header_bits; done += 32)
        put_bits(&writer, code->header[done / 32], (uint64_t)min64(code->header_bits - done, 32));
    LiteralCode literals = {.codes = code->codes, .lengths = code->lengths};
    for (int byte = 0; byte < 256; byte++)
        literals.marked[byte] = (uint16_t)(code->codes[byte] | 1 << code->lengths[byte]);
    size_t at = 0;
    for (const Run *end, *run = runs_of(block, &end); run < end; at = run++->end) {
        loops->literals(&writer, &literals, block->data.data + at, run->start - at);
        put_run(&writer, code, run);
    }
    put_symbol(&writer, code, END_OF_BLOCK);
    bool last = code->header[0] & 1;
    if (!last) put_bits(&writer, BLOCK_STORED << 1, 3);
    put_bits(&writer, 0, -writer.count % 8);
    if (!last) put_bits(&writer, 0xFFFF0000, 32); /* its length, and the complement */
    out->size = (size_t)(writer.next - out->data);
    return true;
}

enum {
    PROBE_SHARE = 32, /* one literal in this many is searched, in one stretch, so that it spans a row or so */
    LEAST_PROBE = 2 << 10,
    PROBE_HASH_BITS = 12,
    MATCH_BITS = 9, /* about what a match takes beyond the logarithm of its distance */
};

typedef struct {
    const uint8_t *bytes, *lengths;
    int64_t bits, saved;
    uint32_t latest[1 << PROBE_HASH_BITS]; /* where 4 bytes with this hash were last seen */
} Probe;

/* A greedy search that takes each match that is cheaper than its literals. */
static void probe_literals(Probe *probe, size_t at, size_t end) {
    const uint8_t *bytes = probe->bytes;
    for (size_t i = at; i < end; i++) probe->bits += probe->lengths[bytes[i]];
    for (; at + sizeof(uint32_t) <= end; at++) {
        uint32_t key = (uint32_t)word_at(bytes + at),
                 *latest = &probe->latest[key * 0x9E3779B1u >> (32 - PROBE_HASH_BITS)];
        size_t from = *latest, length = 0;
        *latest = (uint32_t)at;
        if ((uint32_t)word_at(bytes + from) != key || at - from - 1 >= MAX_DISTANCE) continue;
        int saved = -MATCH_BITS - top_bit((uint32_t)(at - from));
        for (; at + length < end && bytes[from + length] == bytes[at + length]; length++)
            saved += probe->lengths[bytes[at + length]];
        probe->saved += max64(saved, 0);
        at += length - 1;
    }
}

double png_runs_match_saving(const RunBlock *block) {
    int64_t literals = (int64_t)block->literals, wanted = min64(max64(literals / PROBE_SHARE, LEAST_PROBE), literals);
    int64_t skipped = (literals - wanted) / 2, at = 0;
    Probe probe = {block->data.data, block->code.lengths, 0, 0, {0}};
    for (const Run *end, *run = runs_of(block, &end); run < end && wanted; at = run++->end) {
        int64_t skip = min64(skipped, run->start - at), count = min64(wanted, run->start - at - skip);
        probe_literals(&probe, (size_t)(at + skip), (size_t)(at + skip + count));
        skipped -= skip, wanted -= count;
    }
    return (double)probe.saved / (double)probe.bits;
}
