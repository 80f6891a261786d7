/* Finds runs and matches as kernels/deflate/rules.h and search.h define them. */
#include <endian.h>
#include <string.h>

#include "kernels/deflate/loops.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

enum { MASK_BYTES = 64 };
_Static_assert((int)MASK_BYTES <= (int)DEFLATE_SLACK, "a mask may start at a block's last byte");

static inline uint64_t load64(const uint8_t *bytes) {
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

#ifdef __AVX2__

/* A bit for each of SURE_LENGTH bytes, the first lowest, that is set where `a` and `b` are equal. */
static inline uint32_t short_equal_mask(const uint8_t *a, const uint8_t *b) {
    __m128i equal = _mm_cmpeq_epi8(_mm_loadu_si128((const __m128i *)a), _mm_loadu_si128((const __m128i *)b));
    return (uint32_t)_mm_movemask_epi8(equal);
}

/* The same for MASK_BYTES. */
static inline uint64_t equal_mask(const uint8_t *a, const uint8_t *b) {
#ifdef __AVX512BW__
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(a), _mm512_loadu_si512(b));
#else
    uint64_t mask = 0;
    for (int i = 0; i < MASK_BYTES; i += (int)sizeof(__m256i)) {
        __m256i equal = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)(a + i)),
                                          _mm256_loadu_si256((const __m256i *)(b + i)));
        mask |= (uint64_t)(uint32_t)_mm256_movemask_epi8(equal) << i;
    }
    return mask;
#endif
}

#else

/* A bit for each of `count` bytes, the first lowest, that is set where `a` and `b` are equal. It takes 8 at a time. */
static inline uint64_t plain_equal_mask(const uint8_t *a, const uint8_t *b, int count) {
    const uint64_t low_bits = 0x7F7F7F7F7F7F7F7F;
    const uint64_t gather_top_bits = 0x0002040810204081;
    uint64_t mask = 0;
    for (int i = 0; i < count; i += 8) {
        uint64_t difference = load64(a + i) ^ load64(b + i);
        uint64_t top_bit_if_zero = ~(((difference & low_bits) + low_bits) | difference | low_bits);
        mask |= top_bit_if_zero * gather_top_bits >> 56 << i;
    }
    return mask;
}

static inline uint32_t short_equal_mask(const uint8_t *a, const uint8_t *b) {
    return (uint32_t)plain_equal_mask(a, b, SURE_LENGTH);
}

static inline uint64_t equal_mask(const uint8_t *a, const uint8_t *b) {
    return plain_equal_mask(a, b, MASK_BYTES);
}

#endif

/* How many bytes from `here` on equal those `distance` before them, up to `most`. The first `known` do. */
static inline uint32_t repeated_length(const uint8_t *here, uint32_t distance, uint32_t known, uint32_t most) {
    for (uint32_t length = known; length < most; length += MASK_BYTES) {
        uint64_t different = ~equal_mask(here + length, here + length - distance);
        if (different) return min32(length + (uint32_t)__builtin_ctzll(different), most);
    }
    return most;
}

/* A run is too long to lie inside half of a mask, so it starts after the last break in one half and ends at the first
 * break in a later one. */
static uint32_t find_runs(const DeflateInput *input, Match *list) {
    enum { HALF = MASK_BYTES / 2 };
    _Static_assert((int)SHORTEST_RUN >= (int)HALF, "a run must reach the end of a half");
    const uint8_t *bytes = input->bytes;
    uint32_t size = input->size;
    uint32_t near = input->near;
    uint32_t count = 0;
    uint32_t start = near; /* of the repeated bytes that the masks so far end in */
    for (uint32_t at = near; at <= size; at += MASK_BYTES) {
        uint64_t breaks = ~equal_mask(bytes + at, bytes + at - near);
        if (size - at < MASK_BYTES) breaks |= UINT64_MAX << (size - at);
        if (!breaks) continue;
        for (uint32_t offset = 0; offset < MASK_BYTES; offset += HALF) {
            uint32_t half = (uint32_t)(breaks >> offset);
            uint32_t end = at + offset + (uint32_t)__builtin_ctzll(half | 1ull << HALF);
            if ((half != 0) & (end - start >= SHORTEST_RUN))
                for (uint32_t i = 0; i < matches_in_run(end - start); i++)
                    list[count++] = match_in_run(start, end, near, i);
            start = half ? at + offset + (uint32_t)top_bit(half) + 1 : start;
        }
    }
    list[count] = make_match(size, 0, 0);
    return count;
}

/* The functions below are inlined into one search for each effort, in which that is a constant. */
#define INLINE static inline __attribute__((always_inline))

typedef struct {
    DeflateInput input;
    const uint8_t *costs;
    Effort effort;
    Span span;
    TableEntry *table;
} Search;

/* Returns the position's entry as it was before. */
INLINE TableEntry remember(const Search *search, uint32_t at) {
    TableEntry *slot = &search->table[table_slot(key_of(search->effort, load64(search->input.bytes + at)))];
    TableEntry entry = *slot;
    *slot = entry_with(entry, at);
    return entry;
}

/* The candidates were measured up to SURE_LENGTH, which one at least has reached. */
INLINE Candidate best_in_full(const Search *search, uint32_t at, const Candidate *measured) {
    uint32_t most = min32(search->span.to - at, MAX_MATCH);
    Candidate best = 0;
    for (int i = 0; i < search_rules(search->effort).distances; i++) {
        uint32_t distance = candidate_distance(measured[i]);
        bool can_win = candidate_length(measured[i]) == SURE_LENGTH && make_candidate(most, distance) > best;
        if (!can_win) continue;
        uint32_t length = repeated_length(search->input.bytes + at, distance, SURE_LENGTH, most);
        best = max32(best, make_candidate(length, distance));
    }
    return best;
}

/* Returns the match to take at a position, or 0. Its loops have no branches, which the processor could not predict. */
INLINE Candidate visit(const Search *search, uint32_t at) {
    const DeflateInput *input = &search->input;
    const uint8_t *here = input->bytes + at;
    uint64_t word = load64(here);
    TableEntry entry = remember(search, at);
    uint32_t distances[MOST_DISTANCES] = {0};
    uint64_t least_difference = UINT64_MAX;
    for (int i = 0; i < search_rules(search->effort).distances; i++) {
        distances[i] = distance_to_try(input, at, entry, i);
        uint64_t difference = key_of(search->effort, load64(here - distances[i]) ^ word);
        least_difference = difference < least_difference ? difference : least_difference;
    }
    if (least_difference) return 0;

    uint32_t stop = 1u << min32(search->span.to - at, SURE_LENGTH);
    Candidate measured[MOST_DISTANCES] = {0};
    Candidate best = 0;
    for (int i = 0; i < search_rules(search->effort).distances; i++) {
        uint32_t length = (uint32_t)__builtin_ctz(~short_equal_mask(here, here - distances[i]) | stop);
        measured[i] = make_candidate(length, distances[i]);
        best = max32(best, measured[i]);
    }
    if (candidate_length(best) == SURE_LENGTH) return best_in_full(search, at, measured);
    return candidate_pays(search->effort, input, search->costs, (uint32_t)word, best) ? best : 0;
}

INLINE Match extend_backwards(const uint8_t *bytes, uint32_t at, Candidate found, uint32_t last_match_end) {
    uint32_t distance = candidate_distance(found);
    uint32_t limit = backward_limit(at, distance, last_match_end);
    uint32_t length = 0;
    while (length < limit && bytes[at - length - 1] == bytes[at - length - 1 - distance]) length++;
    return extended_match(at, found, length);
}

/* Makes a match of what a visit found, and remembers its tail. */
INLINE Match take_match(const Search *search, uint32_t at, Candidate found, uint32_t last_match_end) {
    uint32_t visited = at;
    if (looks_ahead(search->effort, at, found, search->span)) {
        Candidate next = visit(search, ++visited);
        if (candidate_length(next) > candidate_length(found)) {
            found = next;
            at = visited;
        }
    }
    Match match = extend_backwards(search->input.bytes, at, found, last_match_end);
    for (uint32_t tail = remembered_tail_start(search->effort, match, visited); tail < match_end(match); tail++)
        remember(search, tail);
    return match;
}

INLINE uint32_t search_with(Effort effort, const DeflateInput *input, const uint8_t *costs, Span span, Match *list) {
    TableEntry table[1 << HASH_BITS] = {0};
    const Search search = {*input, costs, effort, span, table};
    for (uint32_t at = history_start(span); at < span.from; at += search_rules(effort).history_step)
        remember(&search, at);
    uint32_t count = 0;
    uint32_t last_match_end = span.from;
    uint32_t misses = 0;
    for (uint32_t at = first_visit(input, span); at + key_bytes(effort) <= span.to;) {
        Candidate found = visit(&search, at);
        if (!found) {
            at += visit_step(misses++);
            continue;
        }
        Match match = take_match(&search, at, found, last_match_end);
        list[count++] = match;
        last_match_end = match_end(match);
        at = last_match_end;
        misses = 0;
    }
    list[count] = make_match(span.to, 0, 0);
    return count;
}

static uint32_t search_span(Effort effort, const DeflateInput *input, const uint8_t *costs, Span span, Match *list) {
    switch (effort) {
    case EFFORT_LONG: return search_with(EFFORT_LONG, input, costs, span, list);
    case EFFORT_SHORT: return search_with(EFFORT_SHORT, input, costs, span, list);
    case EFFORT_THOROUGH: return search_with(EFFORT_THOROUGH, input, costs, span, list);
    default: return search_with(EFFORT_PROBE, input, costs, span, list);
    }
}

const MatchLoops PER_ISA(deflate_match_loops) = {find_runs, search_span};
