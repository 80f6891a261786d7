/* libtiff gives each tag in a type of its own, and skips many, so most are copied as they are stored. */
#include "codec/tiff/tags.h"

#include "codec/bytes.h"
#include "codec/metadata/exif.h"

enum { TAG_METAMORPH_PLANES = 33629 };

bool tiff_check_kind(Input *input, Error *error) {
    IfdSource source = ifd_source(input);
    bool is_preview = false;
    bool has_children = false;
    bool is_raw = false;
    int64_t count = ifd_count(&source, source.first);
    for (int64_t i = 0; i < count; i++) {
        IfdEntry entry = ifd_entry(&source, source.first, i);
        if (entry.tag == TAG_METAMORPH_PLANES && entry.count > 1)
            return FAIL(error, "a MetaMorph stack is not supported; save it as a TIFF with many pages");
        if (entry.tag == TIFFTAG_SUBFILETYPE) is_preview = ifd_integer(&source, &entry, 0) & FILETYPE_REDUCEDIMAGE;
        has_children |= entry.tag == TIFFTAG_SUBIFD;
        is_raw |= entry.tag == TIFFTAG_DNGVERSION || entry.tag == TIFFTAG_DNGPRIVATEDATA;
    }
    if (is_raw || (is_preview && has_children))
        return FAIL(error, "camera raw is not supported; convert it to PNG or TIFF first");
    return ifd_check(&source, error);
}

bool tiff_tag_describes_picture(uint16_t tag) {
    switch (tag) {
    case TIFFTAG_MAKE:
    case TIFFTAG_MODEL:
    case TIFFTAG_PAGENAME:
    case TIFFTAG_XPOSITION:
    case TIFFTAG_YPOSITION:
    case TIFFTAG_PAGENUMBER:
    case TIFFTAG_DATETIME:
    case TIFFTAG_HOSTCOMPUTER:
    case TIFFTAG_WHITEPOINT:
    case TIFFTAG_PRIMARYCHROMATICITIES:
    case TIFFTAG_TARGETPRINTER:
    case 0xB:               /* ProcessingSoftware */
    case 0x4746 ... 0x4749: /* Microsoft's ratings */
    case 0x800D:            /* ImageID */
    case 0x828F:            /* BatteryLevel */
    case 0x829A ... 0x829D: /* TIFF/EP has EXIF's tags in the page's directory */
    case 0x8822 ... 0x8824:
    case 0x8827 ... 0x8835:
    case 0x9000 ... 0x9217:
    case 0x9286 ... 0x9292:
    case 0x9C9B ... 0x9C9F: /* Microsoft's texts */
    case 0xA000 ... 0xA004:
    case 0xA20B ... 0xA462:
    case 0xC4A5: /* PrintIM */
    case 0xC62F: /* CameraSerialNumber */
    case 0xC630: /* LensInfo */
    case 0xC6D2 ... 0xC6D3: /* Panasonic's titles */ return true;
    default: return false;
    }
}

static bool goes_into_exif(ExifDirectory directory, uint16_t tag) {
    if (directory != EXIF_MAIN) return exif_is_descriptive(directory, tag);
    /* The credits are texts too, but programs look for them in EXIF. */
    if (tag == TIFFTAG_ARTIST || tag == TIFFTAG_COPYRIGHT) return true;
    return tiff_tag_describes_picture(tag) || tag == TAG_PHOTO_DIRECTORY || tag == TAG_GPS_DIRECTORY;
}

static const char *key_of_text(uint16_t tag) {
    for (size_t i = 0; i < COUNT_OF(TEXT_TAGS); i++)
        if (TEXT_TAGS[i].tag == tag) return TEXT_TAGS[i].key;
    return tag == TIFFTAG_XMLPACKET ? XMP_KEY : NULL;
}

static bool is_block(uint16_t tag) {
    return key_of_text(tag) || tag == TIFFTAG_ICCPROFILE || tag == TIFFTAG_RICHTIFFIPTC || tag == TIFFTAG_PHOTOSHOP;
}

bool tiff_metadata_carries(uint16_t tag) {
    enum { TAG_PADDING = 0xEA1C };
    return goes_into_exif(EXIF_MAIN, tag) || is_block(tag) || tag == TIFFTAG_ORIENTATION || tag == TAG_PADDING ||
           tag == TIFFTAG_XRESOLUTION || tag == TIFFTAG_YRESOLUTION || tag == TIFFTAG_RESOLUTIONUNIT;
}

static bool add_block(Metadata *metadata, uint16_t tag, Bytes block, Error *error) {
    switch (tag) {
    case TIFFTAG_ICCPROFILE:
        return metadata->profile.size || buffer_append(&metadata->profile, block.data, block.size, error);
    case TIFFTAG_RICHTIFFIPTC: return metadata_set_iptc(metadata, block.data, block.size, error);
    case TIFFTAG_PHOTOSHOP: return metadata_add_photoshop(metadata, block.data, block.size, error);
    default: return metadata_add_string(metadata, key_of_text(tag), block.data, block.size, error);
    }
}

/* Blocks are read as bytes whatever their type, because Photoshop declares IPTC's records as LONGs. */
static bool read_block(IfdSource *source, const IfdEntry *entry, Metadata *metadata, Error *error) {
    if (!entry->size) {
        if (entry->count) remarks_omit_metadata(&metadata->remarks, "its unreadable TIFF tag %d", entry->tag);
        return true;
    }
    Buffer block = {0};
    bool ok =
        ifd_append_stored(source, entry, &block, error) && add_block(metadata, entry->tag, buffer_bytes(&block), error);
    buffer_free(&block);
    return ok;
}

static bool read_entries(IfdSource *source, int64_t directory, Metadata *metadata, Error *error) {
    IfdEntry blocks[TEXT_TAG_COUNT + 4];
    size_t block_count = 0;
    bool has_exif = false;
    int64_t count = ifd_count(source, directory);
    for (int64_t i = 0; i < count; i++) {
        IfdEntry entry = ifd_entry(source, directory, i);
        has_exif |= goes_into_exif(EXIF_MAIN, entry.tag);
        /* Of entries with the same tag, only the first counts, as in libtiff. */
        bool is_new = is_block(entry.tag);
        for (size_t j = 0; is_new && j < block_count; j++) is_new = blocks[j].tag != entry.tag;
        if (is_new) blocks[block_count++] = entry;
    }
    for (size_t i = 0; i < block_count; i++)
        if (!read_block(source, &blocks[i], metadata, error)) return false;
    ExifSelection selection = {.keeps = goes_into_exif, .remarks = &metadata->remarks};
    return !has_exif || exif_build(source, directory, &selection, &metadata->exif, error);
}

static void read_resolution(TIFF *tiff, Metadata *metadata) {
    float x = 0;
    float y = 0;
    TIFFGetField(tiff, TIFFTAG_XRESOLUTION, &x);
    if (!TIFFGetField(tiff, TIFFTAG_YRESOLUTION, &y)) y = x;
    uint16_t unit = tiff_short(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
    ResolutionUnit metric = unit == RESUNIT_CENTIMETER ? PER_CENTIMETRE : PER_NO_UNIT;
    metadata_set_resolution(metadata, x, y, unit == RESUNIT_INCH ? PER_INCH : metric);
}

bool tiff_read_metadata(TiffFile *file, IfdSource *source, Metadata *metadata, Error *error) {
    read_resolution(file->tiff, metadata);
    if (!read_entries(source, (int64_t)TIFFCurrentDirOffset(file->tiff), metadata, error) ||
        !ifd_check(source, error) || !metadata_finish(metadata, error))
        return false;
    uint16_t orientation = 0;
    if (TIFFGetField(file->tiff, TIFFTAG_ORIENTATION, &orientation) && orientation >= 1 && orientation <= 8)
        metadata->orientation = orientation > 1 ? orientation : 0;
    return true;
}
