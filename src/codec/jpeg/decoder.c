#include "codec/jpeg/decoder.h"

#include "codec/bytes.h"
#include "codec/jpeg/ending.h"

enum {
    FIRST_BUFFER_BYTES = 16 << 10, /* enough for most headers */
    MOST_SCANS = 500,              /* each is a pass over the whole page; encoders use a dozen or so */
    /* An arithmetic encoder drops the zeros at a scan's end, and an even area is coded as very few of them. A decoder
     * that needs more than this is making up blocks. */
    DROPPED_ZEROS = 32,
    BLOCKS_PER_DROPPED_ZERO = 2048,
    /* So a blank page of any size takes next to no bytes. One is believed up to A4 at 600 dpi. */
    BLANK_BLOCKS = 1 << 20,
    ARITHMETIC_BLOCKS_PER_BYTE = 1024,
};

static _Noreturn void refuse(JpegDecoder *self, const char *cause) {
    error_set(self->trap.error, "%s", cause);
    jpeg_trap_spring(&self->trap);
}

static _Noreturn void refuse_as_cut(JpegDecoder *self) {
    refuse(self, "the file is cut short");
}

static _Noreturn void refuse_as_early(JpegDecoder *self) {
    refuse(self, "damaged JPEG: its data goes on after its last block");
}

static void require(JpegDecoder *self, bool succeeded) {
    if (!succeeded) jpeg_trap_spring(&self->trap);
}

int64_t jpeg_decoder_position(const JpegDecoder *decoder) {
    return decoder->buffered_to - (int64_t)decoder->source.bytes_in_buffer;
}

static Bytes view(JpegDecoder *self, int64_t offset, int64_t count) {
    Bytes bytes;
    require(self, input_view(self->input, offset, (size_t)count, &bytes, self->trap.error));
    return (Bytes){bytes.data, (size_t)min64((int64_t)bytes.size, count)};
}

static void do_nothing(j_decompress_ptr codec) {
    (void)codec;
}

static int64_t buffer_input(JpegDecoder *self) {
    int64_t most = self->codec.input_scan_number ? JPEG_BUFFER_BYTES : FIRST_BUFFER_BYTES;
    int64_t count = min64(self->data_end - self->buffered_to, most);
    require(self, input_read(self->input, self->buffered_to, self->buffer, (size_t)count, self->trap.error));
    const uint8_t height[2] = {(uint8_t)(self->outline.height >> 8), (uint8_t)self->outline.height};
    for (int i = 0; i < 2 && self->outline.frame_code; i++) {
        int64_t place = self->outline.height_offset + i - self->buffered_to;
        if (place >= 0 && place < count) self->buffer[place] = height[i];
    }
    return count;
}

/* libjpeg would make up these zeros itself on meeting a marker, but without limit. A scan that refines the mean of each
 * block codes every bit as it is, so it may have dropped any number. */
static int64_t buffer_dropped_zero(JpegDecoder *self) {
    bool refines_means = self->codec.progressive_mode && self->codec.Ss == 0 && self->codec.Ah > 0;
    self->arithmetic.zeros_left--;
    if (self->arithmetic.zeros_left < (refines_means ? -jpeg_decoder_blocks(self) : 0)) refuse_as_cut(self);
    self->buffer[0] = 0;
    return 1;
}

/* The Huffman decoder reads ahead, and complains at an end marker only if blocks are missing. */
static int64_t buffer_end_marker(JpegDecoder *self) {
    if (!self->codec.input_scan_number || self->input_ended) refuse_as_cut(self);
    self->input_ended = true;
    self->buffer[0] = 0xFF;
    self->buffer[1] = JPEG_EOI;
    return 2;
}

static boolean fill_buffer(j_decompress_ptr codec) {
    JpegDecoder *self = codec->client_data;
    int64_t count;
    if (self->buffered_to < self->data_end)
        count = buffer_input(self);
    else if (self->arithmetic.extent.end)
        count = buffer_dropped_zero(self);
    else
        count = buffer_end_marker(self);
    self->buffered_to += count;
    self->source.next_input_byte = self->buffer;
    self->source.bytes_in_buffer = (size_t)count;
    return TRUE;
}

static void skip_bytes(j_decompress_ptr codec, long count) {
    JpegDecoder *self = codec->client_data;
    int64_t buffered = clamp64(count, 0, (int64_t)self->source.bytes_in_buffer);
    self->source.next_input_byte += buffered;
    self->source.bytes_in_buffer -= (size_t)buffered;
    self->buffered_to += max64(count, 0) - buffered;
}

Bytes jpeg_decoder_take_segment(JpegDecoder *decoder) {
    Bytes field = view(decoder, jpeg_decoder_position(decoder), 2);
    int64_t length = field.size == 2 ? max64(big16(field.data), 2) : 2;
    Bytes contents = view(decoder, jpeg_decoder_position(decoder) + 2, length - 2);
    skip_bytes(&decoder->codec, length);
    return contents;
}

static bool is_padding_before(JpegDecoder *self, int64_t end, int64_t count) {
    count = clamp64(count, 0, min64(end, JPEG_BUFFER_BYTES));
    return jpeg_is_scan_padding(view(self, end - count, count));
}

static bool is_harmless(JpegDecoder *self) {
    switch (self->trap.manager.msg_code) {
    case JWRN_JFIF_MAJOR:
    case JWRN_ADOBE_XFORM:
    case JWRN_NOT_SEQUENTIAL: return true;
    case JWRN_EXTRANEOUS_DATA:
        return !self->codec.input_scan_number ||
               is_padding_before(self, jpeg_decoder_position(self), self->trap.manager.msg_parm.i[0]);
    default: return false;
    }
}

static void judge_message(j_common_ptr codec, int level) {
    JpegDecoder *self = codec->client_data;
    if (level >= 0 || is_harmless(self)) return;
    if (self->input_ended) refuse_as_cut(self);
    codec->err->error_exit(codec);
}

/* libjpeg gives a component its quantisation table at the first scan that holds it. */
static bool has_all_components(const JpegDecoder *self) {
    for (int c = 0; c < self->codec.num_components; c++)
        if (!self->codec.comp_info[c].quant_table) return false;
    return true;
}

static bool has_all_bits(const JpegDecoder *self) {
    for (int c = 0; c < self->codec.num_components && self->codec.progressive_mode; c++)
        for (int k = 0; k < DCTSIZE2; k++)
            if (self->codec.coef_bits[c][k] != 0) return false;
    return has_all_components(self);
}

/* Makes libjpeg read no further. */
static void end_picture(JpegDecoder *self, int64_t end) {
    self->end = end;
    self->codec.unread_marker = JPEG_EOI;
}

static void end_arithmetic_scan(JpegDecoder *self) {
    if (self->scan < self->arithmetic.extent.scans) return;
    if (!is_padding_before(self, self->data_end, self->data_end - jpeg_decoder_position(self))) refuse_as_early(self);
    end_picture(self, self->arithmetic.extent.end);
}

static void end_huffman_scan(JpegDecoder *self) {
    int marker = self->codec.unread_marker;
    Bytes ahead = {self->source.next_input_byte, self->source.bytes_in_buffer};
    bool at_end_marker = marker ? marker == JPEG_EOI : bytes_start_with(ahead, LITERAL("\xFF\xD9"));
    if ((at_end_marker && !self->input_ended) || !has_all_bits(self)) return;
    int64_t stop = jpeg_decoder_position(self) - (marker ? 2 : 0);
    JpegEnding ending;
    require(self, jpeg_judge_ending(self->input, self->scan_start, stop, &ending, self->trap.error));
    if (ending == ENDING_CUT) refuse_as_cut(self);
    if (ending == ENDING_EARLY) refuse_as_early(self);
    if (ending == ENDING_UNMARKED) end_picture(self, stop);
}

/* libjpeg calls this before each row of blocks, and before it reads the markers that follow a scan. */
static void watch_scans(j_common_ptr codec) {
    JpegDecoder *self = codec->client_data;
    if (self->scan != self->codec.input_scan_number) {
        self->scan = self->codec.input_scan_number;
        self->scan_start = jpeg_decoder_position(self);
    }
    if (self->scan > MOST_SCANS) {
        error_set(self->trap.error, "damaged JPEG: more than %d scans", MOST_SCANS);
        jpeg_trap_spring(&self->trap);
    }
    if (self->codec.input_iMCU_row < self->codec.total_iMCU_rows || self->judged_scan == self->scan) return;
    self->judged_scan = self->scan;
    if (self->codec.arith_code)
        end_arithmetic_scan(self);
    else
        end_huffman_scan(self);
}

void jpeg_decoder_init(JpegDecoder *decoder, Input *input, Error *error) {
    memset(decoder, 0, offsetof(JpegDecoder, buffer));
    decoder->input = input;
    decoder->codec.err = jpeg_trap_init(&decoder->trap, error);
    decoder->codec.err->emit_message = judge_message;
    decoder->codec.client_data = decoder;
    decoder->progress.progress_monitor = watch_scans;
    decoder->source = (struct jpeg_source_mgr){
        .init_source = do_nothing,
        .fill_input_buffer = fill_buffer,
        .skip_input_data = skip_bytes,
        .resync_to_restart = jpeg_resync_to_restart,
        .term_source = do_nothing,
    };
}

void jpeg_decoder_create(JpegDecoder *decoder) {
    jpeg_create_decompress(&decoder->codec);
    decoder->codec.src = &decoder->source;
    decoder->codec.progress = &decoder->progress;
}

/* Where the last scan ends without the zeros that could have been dropped. A zero after an FF belongs to that byte. */
static int64_t end_without_zeros(JpegDecoder *self, const JpegExtent *extent) {
    int64_t end = extent->last_scan_end;
    for (;;) {
        int64_t start = max64(end - FIRST_BUFFER_BYTES, extent->last_scan_start);
        Bytes bytes = view(self, start, end - start);
        while (bytes.size > 1 && bytes.data[bytes.size - 1] == 0 && bytes.data[bytes.size - 2] != 0xFF) bytes.size--;
        end = start + (int64_t)bytes.size;
        if (bytes.size > 1 || start == extent->last_scan_start) return end;
    }
}

/* Nothing but its end marker shows that an arithmetic scan is whole. */
static void find_arithmetic_end(JpegDecoder *self) {
    JpegExtent *extent = &self->arithmetic.extent;
    require(self, jpeg_extent(self->input, self->outline.first_scan, extent, self->trap.error));
    if (!extent->end) refuse_as_cut(self);
    self->data_end = end_without_zeros(self, extent);
}

void jpeg_decoder_read_header(JpegDecoder *decoder) {
    const JpegOutline *outline = &decoder->outline;
    require(decoder, jpeg_outline_file(decoder->input, &decoder->outline, decoder->trap.error));
    /* libjpeg-turbo 3 would accept such a file, which has neither blocks nor quantisation tables. */
    if (outline->frame_code % 4 == 3) refuse(decoder, "lossless JPEG is not supported");
    if (outline->frame_code && outline->first_scan && !outline->height)
        refuse(decoder, "the file is cut short or damaged: its height is 0, and no DNL marker gives another");
    decoder->buffered_to = outline->start;
    decoder->data_end = decoder->input->size;
    if (outline->frame_code >= JPEG_SOF9 && outline->first_scan) find_arithmetic_end(decoder);
    jpeg_read_header(&decoder->codec, TRUE);
    decoder->arithmetic.zeros_left = DROPPED_ZEROS + jpeg_decoder_blocks(decoder) / BLOCKS_PER_DROPPED_ZERO;
}

int64_t jpeg_decoder_blocks(const JpegDecoder *decoder) {
    int64_t blocks = 0;
    for (int c = 0; c < decoder->codec.num_components; c++) {
        const jpeg_component_info *component = &decoder->codec.comp_info[c];
        blocks += (int64_t)component->width_in_blocks * component->height_in_blocks;
    }
    return blocks;
}

/* Huffman codes take at least a bit for each block. */
int64_t jpeg_decoder_least_bytes(const JpegDecoder *decoder) {
    int64_t blocks = jpeg_decoder_blocks(decoder);
    int64_t arithmetic_bytes = max64(blocks - BLANK_BLOCKS, 0) / ARITHMETIC_BLOCKS_PER_BYTE;
    return jpeg_decoder_position(decoder) + (decoder->codec.arith_code ? arithmetic_bytes : blocks / 8);
}

void jpeg_decoder_finish(JpegDecoder *decoder) {
    watch_scans((j_common_ptr)&decoder->codec);
    if (!has_all_components(decoder)) refuse_as_cut(decoder);
    decoder->lacks_detail = !has_all_bits(decoder);
    if (decoder->lacks_detail && decoder->input_ended) refuse_as_cut(decoder);
    jpeg_finish_decompress(&decoder->codec);
    if (!decoder->end) decoder->end = jpeg_decoder_position(decoder);
}
