#!/usr/bin/env bats
# What must hold although the versions of a library differ. libtiff 4.5 changed how it reports faults and follows
# directories, and libjpeg-turbo 3 began to read lossless files.

load formats

# one_pixel_pages COUNT NEXT: a TIFF whose last directory points to directory NEXT, from 1, or to none if that is 0.
one_pixel_pages() {
    perl -e 'my ($count, $next) = @ARGV;
        sub place { $_[0] && 10 + 78 * ($_[0] - 1) }
        print "II*\0", pack("V", place(1)), "x\0";
        print pack("v(vvVV)6V", 6, 256, 4, 1, 1, 257, 4, 1, 1, 258, 3, 1, 8, 262, 3, 1, 1, 273, 4, 1, 8, 279, 4, 1, 1,
            place($_ < $count ? $_ + 1 : $next)) for 1 .. $count' "$@"
}

@test "directories that form a circle are refused" {
    one_pixel_pages 3 0 >sound.tif
    gpuimg convert sound.tif -o out.tif
    for next in 1 2 3; do
        one_pixel_pages 3 $next >circle.tif
        fails 1 'damaged TIFF' timeout 60 gpuimg convert circle.tif -o refused.tif
        [ ! -e refused.tif ]
    done
}

@test "a file with more pages than libtiff 4.4 can count is read whole, or refused by name" {
    one_pixel_pages 65540 0 >long.tif
    run --separate-stderr gpuimg convert -j 1 --format pgm long.tif -o out.pgm
    if ((status == 0)); then
        equals "$(grep -ac P5 out.pgm)" 65540
    else
        # shellcheck disable=SC2154 # bats sets stderr
        [[ $stderr == *'not supported: cannot handle more than 65535'* && ! -e out.pgm ]]
    fi
}

@test "libtiff's errors and warnings reach the file that caused them, among many that are read at once" {
    SIZE=300x200 picture source.tif
    mkdir in
    # libtiff fails on the first kind of damage, and only warns of the second.
    for method in lzma jpeg; do
        tiffcp -r 64 -c $method source.tif sound.tif
        cp sound.tif damaged.tif
        poke damaged.tif 1000 "$(printf '\\xFF\\xD3\\0\\0%.0s' {1..40})"
        for copy in {1..8}; do
            cp sound.tif "in/$copy-$method-sound.tif"
            cp damaged.tif "in/$copy-$method-damaged.tif"
        done
    done
    run -1 gpuimg convert --device cpu -j 8 in -o out/
    equals "$(grep -c 'damaged.tif: damaged TIFF' <<<"$output")" 16
    equals "$(grep -vc '^gpuimg: ' <<<"$output")" 0
    equals "$(files_in out)" "$(cd in && printf '%s\n' *-sound.tif | LC_ALL=C sort | paste -sd ' ')"
}

@test "a sound lossless JPEG is refused by name" {
    # The frame is 8x8 and gray. Its table has one code, a bit that stands for no difference.
    local frame='ffc3 000b 08 0008 0008 01 011100'
    local table='ffc4 0014 00 01000000000000000000000000000000 00'
    local scan='ffda 0008 01 0100 01 00 00 0000000000000000'
    perl -e 'print pack "H*", $ARGV[0] =~ tr/ //dr' "ffd8 $frame $table $scan ffd9" >lossless.jpg
    refuses lossless.jpg 'lossless JPEG is not supported'
    fails 1 'lossless JPEG is not supported' gpuimg info lossless.jpg
}
