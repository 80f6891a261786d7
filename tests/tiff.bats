#!/usr/bin/env bats
# TIFF, against ImageMagick and libtiff's tools.

load formats

check() {
    /usr/bin/python3 "$BATS_TEST_DIRNAME/tiff_samples.py" "$1"
}

# in_every_layout FILE [OPTIONS...]: reads it alike after tiffcp has stored it in each way.
in_every_layout() {
    local options
    for options in '-c none -r 5' '-c none -B' '-c lzw -r 7 -f lsb2msb' '-c zip -8' '-c packbits -B' \
        '-c lzw -t -w 32 -l 16' '-c none -t -w 16 -l 48 -8 -B' "${@:2}"; do
        # shellcheck disable=SC2086 # several words
        tiffcp $options "$1" stored.tif
        reads_as stored.tif "$1" || { echo "with $options" && return 1; }
    done
}

@test "gray and colour, with and without alpha, at 8 and 16 bits" {
    for depth in 8 16; do
        picture -blur 0x1 -depth "$depth" rgb.tif
        picture -colorspace Gray -depth "$depth" gray.tif
        clear_picture -depth "$depth" rgba.tif
        clear_picture -colorspace Gray -depth "$depth" gray-alpha.tif
        for file in rgb gray rgba gray-alpha; do
            in_every_layout "$file.tif" '-c lzw:2 -B' '-c zip:2 -r 3' '-c zstd:2' '-c zstd -t -w 32 -l 16' '-c lzma:2'
            convert "$file.tif" -interlace plane -compress lzw -define tiff:rows-per-strip=9 planar.tif
            reads_as planar.tif "$file.tif"
            convert "$file.tif" -interlace plane -define tiff:tile-geometry=32x16 planar.tif
            reads_as planar.tif "$file.tif"
        done
    done
}

@test "bilevel pages in either polarity and every fax coding" {
    picture -monochrome source.pbm
    for polarity in minisblack miniswhite; do
        pamtotiff "-$polarity" source.pbm >bilevel.tif
        in_every_layout bilevel.tif '-c g3' '-c g3:2d:fill' '-c g4 -r 10' '-c g4 -f lsb2msb' '-c g4 -t -w 32 -l 32'
        gpuimg convert --format pbm bilevel.tif -o - | cmp - <(pnmtopnm source.pbm)
    done
}

@test "2, 4 and 12 bits, min-is-white and palettes" {
    picture source.ppm
    for maxval in 3 15 255 65535; do
        ppmtopgm source.ppm | pamdepth "$maxval" >gray.pgm
        pamtotiff -miniswhite gray.pgm >white.tif
        reads_as white.tif gray.pgm
    done
    picture -colorspace Gray -depth 12 twelve.tif
    [[ $(gpuimg info twelve.tif) == *'12-bit (maxval 4095)'* ]]
    reads_as twelve.tif twelve.tif 1
    for colours in 2 4 16 200; do
        pnmquant -quiet "$colours" source.ppm >few.ppm
        pamtotiff -quiet -indexbits 1,2,4,8 few.ppm >palette.tif
        [ "$(tag palette.tif PhotometricInterpretation)" = 3 ]
        reads_as palette.tif few.ppm
    done
}

@test "associated alpha is divided out, and inks become light" {
    printf '\x20\x40\x80\x80\x00\x00\x00\x00' >raw
    convert -size 2x1 -depth 8 rgba:raw straight.tif
    perl -0777 -pe 's/\x52\x01\x03\0\x01\0\0\0\K\x02/\x01/' straight.tif >associated.tif
    gpuimg convert associated.tif -o out.pam
    [ "$(tail -c 8 out.pam | od -An -tu1 | xargs)" = '64 128 255 128 0 0 0 0' ]
    for depth in 8 16; do
        picture -colorspace CMYK -depth "$depth" cmyk.tif
        convert cmyk.tif -colorspace sRGB light.ppm
        reads_as cmyk.tif light.ppm 0.5%
    done
}

@test "unspecified extra samples are data, however many and however stored" {
    check bands
    check large_planes
}

@test "signed samples stay signed, and their alpha is a band" {
    check signed
}

@test "Lab becomes sRGB, and is not replaced in place" {
    check lab
}

@test "inks become sRGB by their profile, which does not stay" {
    check inks
}

@test "a fax may have a few faulty or missing lines, which are made white" {
    check fax
}

@test "a sparse file has its value for no data where chunks are left out" {
    check sparse
}

@test "no flipped bit in a strip or tile with a checksum gives wrong pixels" {
    check sums
}

@test "only colour is inverted, divided by alpha, or looked up" {
    check beside_colour
}

@test "a palette page keeps its indices and its entries" {
    check palettes
}

@test "a lookup table for display leaves the values gray, and is kept" {
    check display_tables
}

@test "JPEG and YCbCr pages are as libtiff shows them" {
    picture rgb.tif
    picture -colorspace Gray gray.tif
    tiffcp -c jpeg -r 16 rgb.tif strips.tif
    tiffcp -c jpeg -t -w 32 -l 32 rgb.tif tiles.tif
    tiffcp -c jpeg:r -r 16 rgb.tif jpeg-rgb.tif
    tiffcp -c jpeg -r 16 gray.tif jpeg-gray.tif
    picture -colorspace YCbCr -compress lzw -define tiff:rows-per-strip=8 ycbcr.tif
    for file in strips tiles jpeg-rgb jpeg-gray ycbcr; do
        tiff2rgba -n "$file.tif" expected.tif
        reads_as "$file.tif" expected.tif
    done
}

@test "one huge strip is read in little memory" {
    need_native_build
    pgmnoise -randomseed 1 500 500 | pnmtile 8000 8000 >big.pgm
    pamtotiff -rowsperstrip 8000 big.pgm >none.tif
    for method in lzw zip:p1 zstd:p1 packbits; do tiffcp -m 0 -r 8000 -c "$method" none.tif "${method%:*}.tif"; done
    for file in *.tif; do
        /usr/bin/time -o peak -f %M gpuimg convert -j 1 --format pgm "$file" -o - | cmp - big.pgm
        grep -qa '__[at]san_init' "$BUILD/gpuimg" || (($(<peak) < 32 * 1024))
    done
}

@test "every page is kept, and a thumbnail is not a page" {
    picture first.tif
    picture -resize 10x10 thumbnail.tif
    tiffset -s 254 1 thumbnail.tif
    SIZE=20x30 picture -monochrome -depth 1 second.tif
    tiffcp thumbnail.tif first.tif thumbnail.tif second.tif thumbnail.tif pages.tif
    gpuimg convert pages.tif -o out.tif
    [ "$(identify -format '%wx%h %C, ' out.tif)" = '77x53 Zip, 20x30 Group4, ' ]
    alike 'out.tif[0]' first.tif
    alike 'out.tif[1]' second.tif
    reads_as thumbnail.tif thumbnail.tif
    run -1 gpuimg convert pages.tif -o out.png
    [[ $output == *'more than one page'* && ! -e out.png ]]
}

# imagej_stack FRAMES: one directory for 2x1 frames that follow it.
imagej_stack() {
    perl -e 'my $text = "ImageJ=1.54\nimages=3\n\0"; my $at = 8 + 2 + 7 * 12 + 4;
        print "II*\0", pack("Vv(vvVV)7V", 8, 7, 256, 4, 1, 2, 257, 4, 1, 1, 258, 3, 1, 8, 262, 3, 1, 1,
            270, 2, length $text, $at, 273, 4, 1, $at + length $text, 279, 4, 1, 2, 0), $text, $ARGV[0]' "$1"
}

@test "an ImageJ stack with one directory keeps all its frames" {
    imagej_stack abcdef >stack.tif
    gpuimg convert --format pgm stack.tif -o - | cmp - <(printf 'P5\n2 1\n255\n%s' ab cd ef)
    imagej_stack abcde >cut.tif
    refuses cut.tif 'lacks frames'
}

@test "float, 32-bit and raw files are refused by name" {
    picture -define quantum:format=floating-point -depth 32 -compress zip float.tif
    refuses float.tif floating-point
    picture -depth 32 wide.tif
    refuses wide.tif 32-bit
    picture raw.tif
    set_tags -DNGVersion=1.4.0.0 raw.tif
    refuses raw.tif 'camera raw'
}

@test "damage is an error, not a stripe" {
    SIZE=300x200 picture source.tif
    SIZE=300x200 picture -monochrome -depth 1 bilevel.tif
    for method in none lzw zip zstd packbits jpeg g3 g4; do
        tiffcp -r 64 -c "$method" "$([[ $method == g? ]] && echo bilevel || echo source).tif" "$method.tif"
        refuses_cuts "$method.tif"
        [[ $method == none || $method == zstd || $method == packbits ]] && continue
        poke "$method.tif" 1000 "$(printf '\\xFF\\xD3\\0\\0%.0s' {1..40})"
        refuses "$method.tif" 'damaged TIFF'
    done
}

@test "a header that promises too much is refused before memory is taken" {
    picture source.tif
    for method in none lzw zip jpeg; do
        tiffcp -r 64 -c "$method" source.tif "$method.tiff"
        for field in 278 256 257; do tiffset -s "$field" 60000 "$method.tiff" 2>/dev/null; done
    done
    limit_memory 200
    for file in *.tiff; do
        run -1 gpuimg convert -j 1 "$file" -o out.pam
        [[ $output == *'too short'* || $output == *'cannot hold'* ]]
    done
}

@test "what is written is read back exactly by libtiff, also through a pipe" {
    for depth in 8 16; do
        SIZE=700x500 picture -blur 0x1 -depth "$depth" rgb.png
        SIZE=700x500 clear_picture -colorspace Gray -depth "$depth" gray-alpha.png
        for name in rgb gray-alpha; do
            gpuimg convert -f "$name.png" -o fast.tif
            gpuimg convert -f --compression small "$name.png" -o small.tif
            alike fast.tif "$name.png"
            alike small.tif "$name.png"
            (($(stat -c %s small.tif) < $(stat -c %s fast.tif) + depth / 16)) # 16-bit noise may tie
            gpuimg convert --format tif "$name.png" -o - | same_picture - fast.tif
            [ -z "$(tiffinfo -D fast.tif 2>&1 >/dev/null)" ]
        done
    done
}

@test "a bilevel result is Group 4" {
    pgmnoise -randomseed 1 3001 300 | pnmsmooth -quiet >page.pgm
    gpuimg threshold -t 128 page.pgm -o page.tif
    [ "$(tag page.tif Compression BitsPerSample)" = '4 1' ]
    tifftopnm -quiet page.tif | cmp - <(gpuimg threshold -t 128 --format pbm page.pgm -o -)
}

@test "Group 4 has the right word for every run length, and takes any width" {
    perl -e 'print "P4 11000 5600\n";
        print pack("B11000", "0" x $_ . "1" x $_), pack("B11000", "")
            for 0 .. 2699, map { 5000 + 5 * $_ } 1 .. 100' >runs.pbm
    for width in 1 2 63 64 65 129; do
        pgmnoise -randomseed 1 "$width" 200 | pgmtopbm -threshold >"noise-$width.pbm"
    done
    for file in *.pbm; do
        gpuimg convert -f "$file" -o out.tif
        tifftopnm -quiet -byrow out.tif | cmp - <(pnmtopnm "$file")
    done
}

@test "a file that passes 4 GiB becomes a BigTIFF" {
    unit big_tiff
}
