/* One tag holds a header and then the blocks, and the other the size of each. The header is a mark and then, for each
 * run of blocks, their type and their number. */
#include <endian.h>

#include "codec/tiff/calibration/imagej.h"

/* Each is four letters. */
enum {
    MARK = 0x494A494A,
    INFO = 0x696E666F,
    LABELS = 0x6C61626C,
    RANGES = 0x72616E67,
    PLOT = 0x706C6F74,
    SELECTION = 0x726F6920,
    OVERLAY = 0x6F766572,
    PROPERTIES = 0x70726F70,
    LOOKUP_TABLES = 0x6C757473,
};

typedef struct {
    uint32_t type;
    size_t offset, size;
    int64_t followers; /* the further blocks of its run */
} ImagejBlock;

typedef struct {
    uint32_t type, count;
} BlockRun;

static const ImagejBlock *blocks_of(const Description *description, size_t *count) {
    *count = description->imagej.blocks.size / sizeof(ImagejBlock);
    return (const ImagejBlock *)description->imagej.blocks.data;
}

/* Texts are UTF-16 and ranges are doubles, both in the file's byte order. The other blocks do not depend on it. */
static void put_in_host_order(uint8_t *bytes, const ImagejBlock *block, bool big_endian) {
    bool is_text = block->type == INFO || block->type == LABELS || block->type == PROPERTIES;
    if (!is_text && block->type != RANGES) return;
    int width = is_text ? 2 : 8;
    for (size_t at = block->offset; at + (size_t)width <= block->offset + block->size; at += (size_t)width)
        ifd_put(bytes + at, width, BYTE_ORDER == BIG_ENDIAN, ifd_get(bytes + at, width, big_endian));
}

static bool list_blocks(Description *description, IfdSource *source, const IfdEntry *sizes, bool *sound, Error *error) {
    const Buffer *bytes = &description->imagej.bytes;
    size_t header = (size_t)ifd_integer(source, sizes, 0);
    *sound = header >= 4 && header <= bytes->size && ifd_get(bytes->data, 4, source->big_endian) == MARK;
    size_t offset = header;
    int64_t index = 1;
    for (size_t at = 4; *sound && at + sizeof(BlockRun) <= header; at += sizeof(BlockRun)) {
        uint32_t type = (uint32_t)ifd_get(bytes->data + at, 4, source->big_endian);
        int64_t end = index + (int64_t)ifd_get(bytes->data + at + 4, 4, source->big_endian);
        for (; index < end; index++) {
            ImagejBlock block = {type, offset, (size_t)ifd_integer(source, sizes, index), end - index - 1};
            *sound = index < sizes->count && block.size <= bytes->size - offset;
            if (!*sound) return true;
            put_in_host_order(bytes->data, &block, source->big_endian);
            if (!buffer_append(&description->imagej.blocks, &block, sizeof block, error)) return false;
            offset += block.size;
        }
    }
    return true;
}

bool imagej_read_blocks(Description *description, IfdSource *source, const IfdEntry *sizes, const IfdEntry *blocks,
                        Error *error) {
    bool sound;
    if (!ifd_append_stored(source, blocks, &description->imagej.bytes, error)) return false;
    if (!list_blocks(description, source, sizes, &sound, error)) return false;
    if (!sound) buffer_free(&description->imagej.blocks);
    return true;
}

bool imagej_needs_plain_stack(const Description *description) {
    size_t count;
    const ImagejBlock *blocks = blocks_of(description, &count);
    for (size_t i = 0; i < count; i++)
        if (blocks[i].type != INFO && blocks[i].type != RANGES && blocks[i].type != LOOKUP_TABLES) return true;
    return false;
}

/* The two tags while they are put together. */
typedef struct {
    Buffer runs;  /* an array of BlockRun */
    Buffer sizes; /* an array of uint32_t */
    Buffer bytes;
} Packed;

/* Counts the last `size` of the bytes as a block. */
static bool end_block(Packed *packed, uint32_t type, uint32_t size, Error *error) {
    BlockRun *runs = (BlockRun *)packed->runs.data;
    size_t count = packed->runs.size / sizeof *runs;
    if (count && runs[count - 1].type == type)
        runs[count - 1].count++;
    else if (!buffer_append(&packed->runs, &(BlockRun){type, 1}, sizeof(BlockRun), error))
        return false;
    return buffer_append(&packed->sizes, &size, sizeof size, error);
}

static bool add_block(Packed *packed, const Description *description, const ImagejBlock *block, const Change *change,
                      Remarks *remarks, Error *error) {
    size_t start = packed->bytes.size;
    if (!buffer_append(&packed->bytes, description->imagej.bytes.data + block->offset, block->size, error))
        return false;
    Affine to_result = affine_inverse(change->to_source);
    bool must_move = (block->type == SELECTION || block->type == OVERLAY) && !change_keeps_geometry(change);
    if (!must_move || imagej_move_region(packed->bytes.data + start, block->size, to_result))
        return end_block(packed, block->type, (uint32_t)block->size, error);
    packed->bytes.size = start;
    remarks_warn(remarks, "some of its ImageJ regions cannot follow the change of geometry, and are left out");
    remarks_omit_content(remarks, "some of its ImageJ regions");
    return true;
}

/* There is a label for each page, in their order; `labels` counts those before this block. */
static bool stays(const ImagejBlock *block, int64_t labels, DescribedPages result, size_t *next_page) {
    const Change *change = &result.pages[0].change;
    if (block->type == RANGES) return change->values != VALUES_REMAPPED;
    if (block->type == PLOT) return change_is_none(change);
    if (block->type != LABELS) return true;
    bool has_page = *next_page < result.count && result.pages[*next_page].place == labels;
    *next_page += has_page;
    return has_page;
}

/* How many further labels of this one's run the result lacks. They are passed over at once, or else splitting a stack
 * would take quadratic time. `labels` counts those up to this one. */
static int64_t unused_followers(const ImagejBlock *label, int64_t labels, DescribedPages result, size_t next_page) {
    if (next_page == result.count) return label->followers;
    return clamp64(result.pages[next_page].place - labels, 0, label->followers);
}

static bool pack(Packed *packed, const Description *description, DescribedPages result, Remarks *remarks,
                 Error *error) {
    size_t count;
    const ImagejBlock *blocks = blocks_of(description, &count);
    int64_t labels = 0;
    size_t next_page = 0;
    for (const ImagejBlock *block = blocks; block < blocks + count; block++) {
        if (stays(block, labels, result, &next_page)) {
            if (!add_block(packed, description, block, &result.pages[0].change, remarks, error)) return false;
        } else if (block->type == PLOT) {
            remarks_omit_content(remarks, "the data of its ImageJ plot");
        }
        if (block->type != LABELS) continue;
        int64_t unused = unused_followers(block, labels + 1, result, next_page);
        labels += 1 + unused;
        block += unused;
    }
    return true;
}

static bool put_tags(const Packed *packed, KeptTags *tags, Error *error) {
    uint32_t mark = MARK;
    uint32_t header = (uint32_t)(sizeof mark + packed->runs.size);
    Buffer sizes = {0};
    Buffer bytes = {0};
    bool ok = buffer_append(&sizes, &header, sizeof header, error) &&
              buffer_append(&sizes, packed->sizes.data, packed->sizes.size, error) &&
              buffer_append(&bytes, &mark, sizeof mark, error) &&
              buffer_append(&bytes, packed->runs.data, packed->runs.size, error) &&
              buffer_append(&bytes, packed->bytes.data, packed->bytes.size, error) &&
              kept_put(tags, TAG_IMAGEJ_SIZES, TIFF_LONG, &sizes, error) &&
              kept_put(tags, TAG_IMAGEJ_BLOCKS, TIFF_BYTE, &bytes, error);
    buffer_free(&sizes);
    buffer_free(&bytes);
    return ok;
}

bool imagej_write_blocks(const Description *description, DescribedPages result, KeptTags *tags, Remarks *remarks,
                         Error *error) {
    if (!description->imagej.blocks.size) return true;
    Packed packed = {0};
    bool ok = pack(&packed, description, result, remarks, error);
    if (ok && packed.runs.size) ok = put_tags(&packed, tags, error);
    buffer_free(&packed.runs);
    buffer_free(&packed.sizes);
    buffer_free(&packed.bytes);
    return ok;
}
