/* The GPU's TIFF decoder on files of mixed forms, against the CPU's reader. SEED, CASES and SIDE change the run.
 *     tiff_decode sound     files from libtiff, and from random codes
 *     tiff_decode long      strips so large that blocks of threads share them, sound and damaged
 *     tiff_decode damage    a damaged file is refused, or read as the CPU reads it, and its neighbours are unharmed */
#include <sys/mman.h>
#include <tiffio.h>
#include <unistd.h>

#include "tests/support/deflaters.h"
#include "tests/support/scenes.h"
#include "tests/support/strip_coders.h"
#include "tests/unit/gpu/decoder_check.h"

static const ReadOptions OPTIONS = {.max_pixels = 1 << 24};
static uint64_t seed;
static int side;
static Error error;
static DecoderCheck check;

typedef struct {
    int width, height, channels, bits;
    int compression;
    bool tiled, predicted, big_endian, big_tiff, min_is_white, is_signed;
    int chunk_width, chunk_rows;
    bool by_libtiff;   /* which compresses; or else the test makes the chunks' bytes */
    int damaged_chunk; /* of those, or -1 */
} Form;

static int pick(int low, int high) {
    return (int)random_between(&seed, low, high);
}

/* Some are wider than a warp's turn, and some have rows that need no padding on the device. */
static Form draw_form(void) {
    static const int COMPRESSIONS[] = {COMPRESSION_NONE,     COMPRESSION_LZW,           COMPRESSION_LZW,
                                       COMPRESSION_PACKBITS, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_DEFLATE};
    Form form = {.damaged_chunk = -1};
    form.width = pick(1, pick(0, 3) ? side : 9);
    form.height = pick(1, pick(0, 3) ? side : 9);
    if (!pick(0, 7)) {
        form.width *= 17;
        form.height = form.height / 17 + 1;
    }
    if (!pick(0, 3)) form.width = (int)round_up(form.width, 16);
    form.channels = pick(1, MAX_CHANNELS);
    form.bits = 8 * pick(1, 2);
    form.compression = COMPRESSIONS[pick(0, COUNT_OF(COMPRESSIONS) - 1)];
    form.predicted = form.compression != COMPRESSION_NONE && form.compression != COMPRESSION_PACKBITS && pick(0, 1);
    form.big_endian = pick(0, 1);
    form.big_tiff = !pick(0, 7);
    form.min_is_white = form.channels < 3 && !pick(0, 2);
    form.is_signed = form.channels % 2 && !pick(0, 3);
    form.tiled = !pick(0, 2);
    form.chunk_width = form.tiled ? (int)round_up(pick(form.width / 3 + 1, form.width + 20), 16) : form.width;
    form.chunk_rows = (int)round_up(pick(form.height / 5 + 1, form.height + 2), form.tiled ? 16 : 1);
    form.by_libtiff = pick(0, 1);
    return form;
}

static void set_tags(TIFF *tiff, const Form *form) {
    int gray = form->min_is_white ? PHOTOMETRIC_MINISWHITE : PHOTOMETRIC_MINISBLACK;
    TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, form->width);
    TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, form->height);
    TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, form->channels);
    TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, form->bits);
    TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, form->is_signed ? SAMPLEFORMAT_INT : SAMPLEFORMAT_UINT);
    TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, form->channels < 3 ? gray : PHOTOMETRIC_RGB);
    TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
    TIFFSetField(tiff, TIFFTAG_COMPRESSION, form->compression);
    TIFFSetField(tiff, form->tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, form->chunk_rows);
    if (form->tiled) TIFFSetField(tiff, TIFFTAG_TILEWIDTH, form->chunk_width);
    if (form->predicted) TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    if (form->channels % 2 == 0) TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_UNASSALPHA});
}

/* A first strip that begins like this is taken for the LZW of before 1992. */
static bool looks_old(const Buffer *lzw) {
    return lzw->data[0] == 0;
}

static Buffer code_chunk(const Form *form, Bytes plain) {
    Buffer coded = {0};
    if (form->compression == COMPRESSION_PACKBITS) return random_packbits(plain.size, &seed);
    if (form->compression == COMPRESSION_NONE) {
        MUST(buffer_append(&coded, plain.data, plain.size, &error));
        return coded;
    }
    if (form->compression != COMPRESSION_LZW) return deflate_somehow(plain, true, &seed);
    for (coded = random_lzw(plain.size, &seed); looks_old(&coded); coded = random_lzw(plain.size, &seed))
        buffer_free(&coded);
    return coded;
}

static void write_chunk(TIFF *tiff, const Form *form, int index) {
    size_t pixel_size = (size_t)(form->channels * form->bits / 8);
    int64_t rows = form->tiled ? form->chunk_rows : min64(form->chunk_rows, form->height - index * form->chunk_rows);
    size_t size = pixel_size * form->chunk_width * rows;
    uint8_t *plain = allocate(size, &error);
    MUST(plain);
    paint_scene(plain, pixel_size * form->chunk_width, rows, pixel_size, &seed);
    if (!pick(0, 9)) memset(plain, pick(0, 255), size);
    tmsize_t written;
    if (form->by_libtiff) {
        written = (form->tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip)(tiff, index, plain, (tmsize_t)size);
    } else {
        Buffer coded = code_chunk(form, (Bytes){plain, size});
        if (index == form->damaged_chunk) damage_bytes(&coded, &seed);
        written = (form->tiled ? TIFFWriteRawTile : TIFFWriteRawStrip)(tiff, index, coded.data, (tmsize_t)coded.size);
        buffer_free(&coded);
    }
    CHECK(written > 0, "libtiff did not write a chunk");
    free(plain);
}

static int chunk_count(const Form *form) {
    return (int)(divide_up(form->width, form->chunk_width) * divide_up(form->height, form->chunk_rows));
}

/* The chunks lie in the file in order, or the other way round. */
static Buffer make_file(const Form *form) {
    char mode[] = {'w', form->big_endian ? 'b' : 'l', form->big_tiff ? '8' : '4', 0};
    int fd = memfd_create("tiff", 0);
    /* The reader's handlers are for its own files. */
    TIFFErrorHandlerExt catch_error = TIFFSetErrorHandlerExt(NULL);
    TIFFErrorHandlerExt catch_warning = TIFFSetWarningHandlerExt(NULL);
    TIFF *tiff = TIFFFdOpen(fd, "", mode);
    CHECK(tiff, "libtiff did not start a file");
    set_tags(tiff, form);
    bool backwards = !pick(0, 7);
    for (int i = 0; i < chunk_count(form); i++) write_chunk(tiff, form, backwards ? chunk_count(form) - 1 - i : i);
    CHECK(TIFFFlush(tiff), "libtiff did not end the file");
    Buffer file = {0};
    Input input;
    Bytes bytes;
    MUST(input_from_fd(&input, fd, &error) && input_view(&input, 0, input.size, &bytes, &error) &&
         buffer_append(&file, bytes.data, bytes.size, &error));
    input_close(&input);
    TIFFClose(tiff);
    TIFFSetErrorHandlerExt(catch_error);
    TIFFSetWarningHandlerExt(catch_warning);
    return file;
}

static void add_sound_file(Form form) {
    check_file(&check, make_file(&form), FORMAT_TIFF, OPTIONS, true);
}

static void add_damaged_chunk(Form form) {
    form.by_libtiff = false;
    form.damaged_chunk = pick(0, chunk_count(&form) - 1);
    check_file(&check, make_file(&form), FORMAT_TIFF, OPTIONS, false);
}

/* The directory and its lists are at the end. */
static void add_flipped_bits(Form form) {
    Buffer file = make_file(&form);
    int reach = (int)(pick(0, 1) ? min64((int64_t)file.size, 250) : (int64_t)file.size);
    for (int i = pick(1, 2); i > 0; i--) file.data[file.size - pick(1, reach)] ^= 1 << pick(0, 7);
    check_file(&check, file, FORMAT_TIFF, OPTIONS, false);
}

/* What the lane's warm-up gives a decoder. */
static void add_zeros(Form form) {
    const GpuDecoding *decoding = check_file(&check, make_file(&form), FORMAT_TIFF, OPTIONS, false);
    CHECK(decoding, "a sound file was not accepted");
    MUST(cuda_ok(cudaMemsetAsync(decoding->uploaded, 0, decoding->upload_bytes, check.stream.cuda), &error));
}

static void add_damaged_file(void) {
    int kind = pick(0, 19);
    if (kind < 10)
        add_damaged_chunk(draw_form());
    else if (kind < 19)
        add_flipped_bits(draw_form());
    else
        add_zeros(draw_form());
    if (!pick(0, 9)) add_sound_file(draw_form());
}

/* One strip of just over a megabyte, and perhaps a short one after it. */
static void add_long_file(int64_t index) {
    Form form = draw_form();
    form.compression = COMPRESSION_LZW;
    form.tiled = false;
    form.width = pick(500, 3000);
    form.chunk_width = form.width;
    form.chunk_rows = (1 << 20) / (form.width * form.channels * form.bits / 8) + 1;
    form.height = form.chunk_rows + (index % 3 == 1);
    form.by_libtiff = index % 3 == 0;
    (index % 3 == 2 ? add_damaged_chunk : add_sound_file)(form);
}

int main(int argc, char **argv) {
    CHECK(argc == 2, "no test is named");
    check_open(&check, &tiff_gpu_decoder);
    TIFFSetWarningHandler(NULL); /* It advises against the older number for Deflate. */
    seed = setting("SEED", 1);
    if (!strcmp(argv[1], "sound")) {
        side = (int)test_size("SIDE", 500, 100);
        for (int64_t i = test_size("CASES", 500, 100); i > 0; i--) add_sound_file(draw_form());
    } else if (!strcmp(argv[1], "long")) {
        side = 1;
        for (int64_t i = test_size("CASES", 60, 3); i > 0; i--) add_long_file(i);
    } else {
        side = (int)test_size("SIDE", 80, 50);
        for (int64_t i = test_size("CASES", 2000, 150); i > 0; i--) add_damaged_file();
    }
    check_close(&check);
    CHECK(check.refused || strcmp(argv[1], "damage") != 0, "nothing was refused");
    return 0;
}
