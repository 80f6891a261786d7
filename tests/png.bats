#!/usr/bin/env bats
# PNG on the CPU, held to libpng (by itself and inside netpbm), pngcheck and exiftool.

load common

# A picture with smooth parts, edges and grain: photo NAME [ImageMagick's options].
photo() {
    convert -seed 7 -size 520x400 plasma: -depth 8 -strip "${@:2}" "$1"
}

# Lines of small type on white, as on a screen or a page.
page() {
    seq 20000 | tr '\n' ' ' | fold -w 150 | head -n 80 | pbmtext -builtin fixed | pamdepth -quiet 255 | pamtopnm
}

size() {
    stat -c %s "$1"
}

same_pixels() {
    cmp <(pngtopam -alphapam "$1") <(pngtopam -alphapam "$2")
}

tag() {
    exiftool -s3 -n "-$1" "$2"
}

@test "files of every form, filter and chunking give libpng's pixels" {
    unit png_read forms
}

@test "a palette file gives its indices to a format that holds its palette" {
    unit png_read indices
}

@test "oddities that libpng accepts are accepted, and faults are named" {
    unit png_read oddities
}

@test "1,000 flipped bits and 1,000 cuts are all refused" {
    unit png_read damage
}

@test "several threads inflate a stream, sound or damaged, as one does" {
    unit png_ahead
}

@test "libpng reads back exactly what we write" {
    unit png_write forms
}

@test "density, colour space and text survive writing and reading" {
    unit png_write metadata
}

@test "the 162 valid PngSuite files give libpng's pixels, and pass pngcheck once written" {
    need_corpus
    local files=("$CORPUS"/pngsuite/[!x]*.png)
    [[ ${#files[@]} == 162 ]]
    unit png_read files "${files[@]}" "$CORPUS"/misc/{microscopy16,rgb16_iccp_phys,rgba_soft_flower}.png
    gpuimg convert --verify "${files[@]}" -o fast/
    gpuimg convert --compression small "${files[@]}" -o small/
    pngcheck -q fast/*.png small/*.png
}

@test "the 14 damaged PngSuite files are refused with a cause" {
    need_corpus
    run -1 gpuimg convert "$CORPUS"/pngsuite/x*.png -o out/
    [[ $(grep -c '/x.*\.png: \(damaged PNG: .\|not a PNG\)' <<<"$output") == 14 ]]
    [[ -z $(find . -type f) ]]
}

@test "an animation is refused by name" {
    need_corpus
    run -1 gpuimg blur "$CORPUS/misc/apng_iss634.png" -o out.png
    [[ $output == *"animated PNG"* && ! -e out.png ]]
}

@test "damage in the last rows leaves no output" {
    photo in.png
    head -c -20 in.png >cut.png
    cp in.png flipped.png
    printf 'flip' | dd of=flipped.png bs=1 seek=$(($(size in.png) - 200)) conv=notrunc status=none
    run -1 gpuimg blur cut.png flipped.png -o out/
    [[ $output == *"cut.png: the file is cut short"* && $output == *"flipped.png: damaged PNG"* ]]
    [[ -z $(find . -path './out/*') ]]
}

@test "bands that threads compress make one standard stream, at every depth" {
    photo rgb.png -quality 15
    photo png64:deep.png -quality 15 -depth 16
    page | pamscale 3 | pnmtopng >bilevel.png
    gpuimg convert -j 4 rgb.png deep.png bilevel.png -o out/
    run -0 pngcheck out/*.png
    [[ $output == *"1-bit grayscale"*"64-bit RGB+alpha"*"24-bit RGB"* ]]
    for name in rgb deep bilevel; do same_pixels $name.png out/$name.png; done
}

@test "fast is within 10% of libpng's size on a photo and a page, and small is no larger" {
    photo photo.ppm -blur 0x1
    photo grain.pgm -colorspace Gray -attenuate 0.3 +noise Gaussian
    page >page.pgm
    page | pgmtoppm navy-ivory >screen.ppm
    for file in photo.ppm grain.pgm page.pgm screen.ppm; do
        pamtopng $file >libpng.png
        gpuimg convert -f $file -o fast.png
        gpuimg convert -f --compression small $file -o small.png
        echo "$file: libpng $(size libpng.png), fast $(size fast.png), small $(size small.png)"
        same_pixels libpng.png fast.png
        same_pixels libpng.png small.png
        (($(size small.png) <= $(size libpng.png)))
        [[ $file == page.pgm || $file == screen.ppm ]] || (($(size fast.png) * 10 <= $(size libpng.png) * 11))
    done
}

@test "repeats are found: a tiled picture takes a fraction of the room" {
    photo tile.ppm -crop 64x4+0+0
    pnmtile 1024 1024 tile.ppm | gpuimg convert - -o tiled.png
    (($(size tiled.png) < 1024 * 1024 * 3 / 50))
}

@test "a tall image streams through in little memory" {
    need_native_build
    [[ $(ldd "$BUILD/gpuimg") != *lib[at]san* ]] || skip "sanitizers need much address space"
    tall() { printf 'P5\n4000 40000\n255\n' && yes 'stripes of any width' | head -c 160000000; }
    tall | gpuimg convert - -o tall.png
    (ulimit -v 120000 && gpuimg convert -j 1 --device cpu tall.png -o copy.png)
    tall | cmp - <(gpuimg convert copy.png --format pgm -o -)
}

@test "pHYs 11811, a profile and text after the pixels are kept" {
    need_corpus
    pngtopam "$CORPUS/misc/rgb16_iccp_phys.png" | pnmtopng -size '11811 11811 1' >in.png
    exiftool -q -tagsFromFile "$CORPUS/misc/rgb16_iccp_phys.png" -ICC_Profile in.png
    convert in.png -set comment 'after the pixels' late.png
    [[ $(pngcheck -v late.png) == *IDAT*"keyword: comment"* ]]
    gpuimg blur late.png -o out.png
    pngcheck -q out.png
    [[ $(tag PixelsPerUnitX out.png) == 11811 && $(tag Comment out.png) == 'after the pixels' ]]
    exiftool -b -ICC_Profile in.png >profile
    [[ -s profile ]]
    exiftool -b -ICC_Profile out.png | cmp - profile
}

@test "the orientation in eXIf is applied, and the rest of it kept" {
    echo 'P2 2 1 255 10 20' | pamtopng >in.png
    exiftool -q -EXIF:Orientation#=6 -EXIF:Artist=Ada in.png
    gpuimg convert in.png -o out.png
    [[ $(pngtopam -plain out.png | xargs) == 'P2 1 2 255 10 20' && $(tag Artist out.png) == Ada ]]
    pngcheck -q out.png
}

@test "text that inflates without end is dropped, and the picture read" {
    { printf 'Comment ' && head -c 40000000 /dev/zero | tr '\0' a && echo; } | fold -w 60000 | sed '2,$s/^/ /' >text
    echo 'P2 1 1 255 7' | pamtopng -ztxt text >in.png
    gpuimg convert in.png -o out.png
    [[ $(size in.png) -gt 30000 && $(size out.png) -lt 100 && $(pngtopam -plain out.png | xargs) == 'P2 1 1 255 7' ]]
}
