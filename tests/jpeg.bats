#!/usr/bin/env bats
# JPEG, against cjpeg and djpeg.

load formats

# as_djpeg FILE [CLEAN]: gives the pixels that djpeg gets from it, or from its clean twin.
as_djpeg() {
    gpuimg convert --format pnm "$1" -o - | cmp - <(djpeg -pnm "${2:-$1}")
}

# insert FILE OFFSET BYTES: prints the file with these bytes put in.
insert() {
    head -c "$2" "$1"
    printf %b "$3"
    tail -c +$(($2 + 1)) "$1"
}

# The trailer of a phone's panorama: named fields and a video.
panorama_trailer() {
    printf '\0\0\1\n\x0E\0\0\0Image_UTC_Data1500000000000\0\0\0\x18ftypmp42\0\0\0\0isommp42\0\0\x0F\xA8mdat'
    pgmnoise -randomseed 1 4000 1 | tail -c 4000
    printf SEFT
}

# with_late_height FILE FRAME_HEIGHT: prints the file with this height in its frame, and its own in a DNL marker.
with_late_height() {
    perl -0777 -spe 's/(\xFF[\xC0\xC2\xC9]\0.\x08)(..)/$1 . pack("n", $height)/se; my $true = $2;
        s/(\xFF\xDA.*?)(?=\xFF[^\0\xD0-\xD7])/$1\xFF\xDC\x00\x04$true/s' -- -height="$2" "$1"
}

@test "the file is libjpeg's own, whatever the bands and the instruction set" {
    unit jpeg_write
}

@test "our decoder takes sound sequential files, and gives libjpeg's pixels" {
    unit jpeg_read sound
}

@test "a damaged sequential file gets libjpeg's verdict, pixels and remarks" {
    unit jpeg_read damage
}

@test "baseline, progressive and arithmetic files of any sampling give djpeg's pixels" {
    SIZE=601x443 picture source.ppm
    for options in -baseline -progressive -arithmetic '-arithmetic -progressive' -grayscale -rgb '-restart 3B' \
        '-sample 1x1' '-sample 2x1' '-sample 1x2' '-sample 4x1' '-quality 100 -optimize'; do
        # shellcheck disable=SC2086 # several words
        cjpeg $options source.ppm >in.jpg
        as_djpeg in.jpg
        gpuimg convert --format pnm - < <(cat in.jpg) | cmp - <(djpeg -pnm in.jpg)
    done
}

@test "grayscale gives the Y plane, and weighs an RGB file's channels" {
    picture source.ppm
    cjpeg source.ppm >in.jpg
    gpuimg grayscale --verify --format pgm in.jpg -o - | cmp - <(djpeg -grayscale in.jpg)
    cjpeg -rgb source.ppm >rgb.jpg
    gpuimg grayscale --format pgm rgb.jpg -o - | cmp - <(djpeg -pnm rgb.jpg | gpuimg grayscale --format pgm -)
}

@test "CMYK and YCCK, with Adobe's inversion and without" {
    picture -colorspace CMYK -quality 100 ycck.jpg
    [ "$(tag ycck.jpg ColorTransform)" = 2 ]
    as_djpeg ycck.jpg
    # Without the marker the components are inks as they stand: here Y 127, neutral chroma, and black 255 - 55.
    convert -size 8x8 'xc:cmyk(127,127,127,55)' -quality 100 flat.jpg
    poke flat.jpg "$(offset_of flat.jpg Adobe)" Other
    [[ $(samples flat.jpg) == 'P3 8 8 255 28 27 27 28 27 27 '* ]]
}

@test "what is written has the pixels of cjpeg's file at the same quality" {
    SIZE=801x643 picture colour.ppm
    ppmtopgm colour.ppm >gray.pgm
    for file in colour.ppm gray.pgm; do
        gpuimg convert -f "$file" -o fast.jpg
        cmp <(djpeg fast.jpg) <(cjpeg -quality 95 "$file" | djpeg)
        gpuimg convert -f --compression small "$file" -o small.jpg
        cmp <(djpeg small.jpg) <(djpeg fast.jpg)
        (($(stat -c %s small.jpg) < $(stat -c %s fast.jpg)))
        gpuimg convert --quality 20 --format jpg "$file" -o - | djpeg |
            cmp - <(cjpeg -baseline -quality 20 "$file" | djpeg)
    done
    gpuimg convert --quality 98 --format jpg colour.ppm -o - | djpeg |
        cmp - <(cjpeg -quality 98 -sample 1x1 colour.ppm | djpeg)
}

@test "a page too large for JPEG is refused" {
    pgmmake 0.5 65501 1 >wide.pgm
    run -1 gpuimg convert wide.pgm -o wide.jpg
    [[ $output == *'too large for JPEG'* && ! -e wide.jpg ]]
}

@test "the oddities of cameras change nothing" {
    picture ppm:- | cjpeg >clean.jpg
    local size tables
    size=$(stat -c %s clean.jpg)
    tables=$(offset_of clean.jpg '\xFF\xDB')
    insert clean.jpg "$tables" "$(seq -s ' ' 40)" >between-segments.jpg
    insert clean.jpg $((size - 2)) 'some odd bytes of no use' >after-scan.jpg
    insert clean.jpg $((size - 2)) "$(printf '\\0%.0s' {1..900})" >padded.jpg
    insert clean.jpg "$size" 'a trailer' >trailer.jpg
    { insert clean.jpg "$tables" '\xFF\xE2\x00\x06MPF\0' && cat clean.jpg; } >stereo.jpg
    cp clean.jpg revision.jpg
    poke revision.jpg 11 '\x07'
    for file in *.jpg; do as_djpeg "$file" clean.jpg; done
}

@test "a cut or damaged file is an error" {
    SIZE=300x200 picture source.ppm
    for kind in baseline progressive arithmetic; do
        cjpeg "-$kind" source.ppm >"$kind.jpg"
        refuses_cuts "$kind.jpg"
    done
    { head -c 3000 baseline.jpg && tail -c 3000 baseline.jpg; } >hole.jpg
    refuses hole.jpg 'damaged JPEG'
    { head -c 5000 baseline.jpg && tail -c +3001 baseline.jpg; } >stutter.jpg
    refuses stutter.jpg 'damaged JPEG'
    { head -c -2 baseline.jpg && tail -c 5000 baseline.jpg | head -c -2; } >overlong.jpg
    refuses overlong.jpg 'damaged JPEG'
}

@test "a whole picture needs no end marker" {
    SIZE=300x200 picture source.ppm
    for options in -baseline -progressive '-restart 1' -optimize -grayscale; do
        # shellcheck disable=SC2086 # several words
        cjpeg $options source.ppm >whole.jpg
        head -c -2 whole.jpg >endless.jpg
        head -c -1 whole.jpg >half-marker.jpg
        { cat endless.jpg && panorama_trailer; } >panorama.jpg
        { cat endless.jpg && head -c 500 /dev/zero; } >padded.jpg
        for file in endless half-marker panorama padded; do as_djpeg $file.jpg whole.jpg; done
    done
}

@test "a cut file is refused however it ends, and a whole one is not" {
    unit jpeg_endings
}

@test "the height may come after the first scan" {
    SIZE=300x200 picture source.ppm
    for options in -baseline -progressive -arithmetic '-restart 1'; do
        # shellcheck disable=SC2086 # several words
        cjpeg $options source.ppm >whole.jpg
        for height in 0 65535 3508; do
            with_late_height whole.jpg $height >late.jpg
            as_djpeg late.jpg whole.jpg
            [[ $(gpuimg info late.jpg) == *300x200* ]]
        done
    done
    with_late_height whole.jpg 0 | head -c 3000 >cut.jpg
    refuses cut.jpg 'no DNL marker'
}

@test "a frame of Motion JPEG has the standard Huffman tables" {
    picture ppm:- | cjpeg >whole.jpg
    perl -0777 -pe 's/\xFF\xC4.*?(?=\xFF\xDA)//s' whole.jpg >frame.jpg
    (($(stat -c %s frame.jpg) < $(stat -c %s whole.jpg) - 400))
    as_djpeg frame.jpg whole.jpg
}

@test "a progressive file that ends properly before its last scan is read with a warning" {
    picture ppm:- | cjpeg -progressive | perl -0777 -pe 's/(.*)\xFF\xC4.*/$1\xFF\xD9/s' >coarse.jpg
    as_djpeg coarse.jpg
    head -c -2 coarse.jpg >cut.jpg
    refuses cut.jpg 'cut short'
}

@test "CMYK and YCCK are converted through their profile" {
    /usr/bin/python3 "$BATS_TEST_DIRNAME/support/press_profile.py" >press.icc
    /usr/bin/python3 -c 'from PIL import Image
Image.new("CMYK", (8, 8), (255, 0, 0, 0)).save("cmyk.jpg", quality=100, icc_profile=open("press.icc", "rb").read())'
    convert -size 8x8 'xc:cmyk(255,0,0,0)' -quality 100 ycck.jpg
    set_tags '-ICC_Profile<=press.icc' ycck.jpg
    equals "$(tag ycck.jpg ColorTransform)" 2
    convert -size 8x8 'xc:rgb(0,146,216)' -depth 8 expected.ppm
    for file in cmyk ycck; do
        gpuimg convert $file.jpg -o $file.png
        alike $file.png expected.ppm 1%
        equals "$(tag $file.png ColorSpaceData)" ''
    done
}

@test "a stream of JPEGs is refused rather than cut to its first" {
    picture ppm:- | cjpeg >one.jpg
    cat one.jpg one.jpg >two.jpg
    refuses two.jpg 'stream of many JPEGs'
    run -1 gpuimg convert - -o out.png < <(cat two.jpg)
    [[ $output == *'stream of many JPEGs'* ]]
}

@test "12-bit and lossless files, and endless scans, are refused by name" {
    picture ppm:- | cjpeg -grayscale >clean.jpg
    local frame
    frame=$(offset_of clean.jpg '\xFF\xC0')
    cp clean.jpg deep.jpg
    poke deep.jpg $((frame + 4)) '\x0C'
    refuses deep.jpg '12-bit JPEG is not supported'
    cp clean.jpg lossless.jpg
    poke lossless.jpg $((frame + 1)) '\xC3'
    refuses lossless.jpg JPEG
    echo '0: 0 0 0 0;' >script
    jpegtran -scans script clean.jpg | perl -0777 -pe 's/(\xFF\xDA.*)(\xFF\xD9)$/($1 x 600) . $2/se' >scans.jpg
    refuses scans.jpg 'more than 500 scans'
}

@test "a header that promises too much is refused before memory is taken" {
    picture ppm:- | cjpeg -progressive >hollow.jpg
    poke hollow.jpg $(($(offset_of hollow.jpg '\xFF\xC2') + 5)) '\xEA\x60\xEA\x60'
    pgmmake 0.5 8 8 | cjpeg -arithmetic >arithmetic.jpg
    poke arithmetic.jpg $(($(offset_of arithmetic.jpg '\xFF\xC9') + 5)) '\xEA\x60\xEA\x60'
    limit_memory 200
    refuses hollow.jpg 'cannot hold 60000x60000' -j 1
    refuses arithmetic.jpg 'cannot hold 60000x60000' -j 1
}

@test "the corpus's JPEG files" {
    need_corpus
    for file in "$CORPUS"/misc/{arithmetic,progressive,cmyk_flower}.jpg "$CORPUS"/scans/*.jpg; do as_djpeg "$file"; done
    refuses "$CORPUS/misc/12bit.jpg" '12-bit JPEG is not supported'
}

@test "--in-place does not lose what follows the picture, or its inks" {
    picture ppm:- | cjpeg >whole.jpg
    SIZE=16x16 picture ppm:- | cjpeg >preview.jpg
    { cat whole.jpg && panorama_trailer; } >video.jpg
    { head -c -2 whole.jpg && panorama_trailer; } >panorama.jpg
    { cat whole.jpg && head -c 99 /dev/zero && cat preview.jpg; } >two.jpg
    { cat whole.jpg && echo 'what the camera measured'; } >data.jpg
    picture -colorspace CMYK inks.jpg
    for case in 'video:its video' 'panorama:its video' 'two:its second picture' 'data:the data after its end' \
        'inks:its CMYK inks'; do
        cp "${case%:*}.jpg" before
        fails 1 "would lose ${case#*:};" gpuimg invert --in-place "${case%:*}.jpg"
        cmp "${case%:*}.jpg" before
    done
    { cat whole.jpg && printf '\xFF\xD9\r\n' && head -c 30000 /dev/zero; } >padded.jpg
    gpuimg invert --in-place padded.jpg
}

@test "blank lines, a byte-order mark or a second start marker may come first" {
    picture ppm:- | cjpeg >clean.jpg
    for start in '\r\n\r\n' '\xEF\xBB\xBF ' '\xFF\xD8'; do
        insert clean.jpg 0 "$start" >odd.jpg
        as_djpeg odd.jpg clean.jpg
    done
}

@test "convert copies the coded picture, and small fits its codes" {
    SIZE=300x200 picture source.ppm
    for options in -baseline -progressive -arithmetic -grayscale -rgb '-restart 1 -sample 2x1'; do
        # shellcheck disable=SC2086 # several words
        cjpeg $options source.ppm | wrjpgcom -comment kept >in.jpg
        gpuimg convert -f in.jpg -o copy.jpg
        cmp <(tail -c +$(($(offset_of copy.jpg '\xFF\xDA') + 1)) copy.jpg) \
            <(tail -c +$(($(offset_of in.jpg '\xFF\xDA') + 1)) in.jpg)
        equals "$(tag copy.jpg Comment)" kept
        gpuimg convert -f --compression small in.jpg -o small.jpg
        for file in copy.jpg small.jpg; do cmp <(djpeg $file) <(djpeg in.jpg); done
        (($(stat -c %s small.jpg) <= $(stat -c %s copy.jpg)))
    done
    (($(stat -c %s small.jpg) < $(stat -c %s copy.jpg)))
}

@test "the copy of an odd file is one that any program reads" {
    SIZE=300x200 picture ppm:- | cjpeg >whole.jpg
    djpeg whole.jpg >whole.ppm
    with_late_height whole.jpg 0 >late.jpg
    { head -c -2 whole.jpg && panorama_trailer; } >panorama.jpg
    { head -c -2 whole.jpg && head -c 900 /dev/zero && printf '\xFF\xD9'; } >padded.jpg
    perl -0777 -pe 's/\xFF\xC4.*?(?=\xFF\xDA)//s' whole.jpg >frame.jpg
    for file in late panorama padded frame; do
        gpuimg convert -f $file.jpg -o copy.jpg
        djpeg copy.jpg >copy.ppm # A warning makes it fail.
        cmp copy.ppm whole.ppm
        [[ $(offset_of copy.jpg '\xFF\xC4') && ! $(offset_of copy.jpg Image_UTC) ]]
    done
}

# psnr_at_least DECIBELS A B
psnr_at_least() {
    local psnr
    psnr=$(compare -metric PSNR "$2" "$3" null: 2>&1) || true
    awk -v psnr="${psnr%% *}" -v least="$1" 'BEGIN { exit !(psnr >= least) }' || { echo "$psnr dB" && return 1; }
}

@test "a large JPEG is shrunk from a reduced decoding, close to the exact mean in every orientation" {
    # Each side ends with a pixel that stands for one of four, so a wrong geometry would shift the tiles.
    convert -size 1201x1029 "tile:$SAMPLES/photo.png" ppm:- | cjpeg -quality 92 >in.jpg
    for orientation in 1 3 6 8; do
        exiftool -q -overwrite_original -n -Orientation=$orientation in.jpg
        gpuimg resize -f --scale 0.13 --verify in.jpg -o reduced.ppm
        gpuimg resize -f --scale 0.13 --filter area in.jpg -o exact.ppm
        run -1 cmp -s reduced.ppm exact.ppm
        psnr_at_least 42 reduced.ppm exact.ppm
    done
}

@test "a reduced decoding leaves the result's size and resolution those of the whole picture" {
    convert -size 1201x1029 "tile:$SAMPLES/photo.png" -density 300 -units PixelsPerInch in.jpg
    for channel in '' --channel=1; do
        gpuimg resize -f --width 150 $channel in.jpg -o reduced.tif
        gpuimg resize -f --width 150 $channel --filter area in.jpg -o exact.tif
        equals "$(identify -format '%wx%h %x %y' reduced.tif)" "$(identify -format '%wx%h %x %y' exact.tif)"
    done
}

@test "a JPEG is decoded in full for a named filter, a slight shrinking, a small picture or a later step" {
    convert -size 1201x1029 "tile:$SAMPLES/photo.png" large.jpg
    convert -size 1201x500 "tile:$SAMPLES/photo.png" small.jpg
    for words in 'large resize --scale 0.1 --filter area' 'large resize --scale 0.3' 'small resize --scale 0.1' \
        'large invert + resize --scale 0.1'; do
        read -r -a command <<<"${words#* }"
        cmp <(gpuimg "${command[@]}" "${words%% *}.jpg" --format ppm -o -) \
            <(djpeg "${words%% *}.jpg" | gpuimg "${command[@]}" -)
    done
}
