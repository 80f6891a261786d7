# The ops that pad, flip, resize, redact, sharpen and equalize, against OpenCV, SciPy and Pillow. See filters.py.
load common

check() {
    /usr/bin/python3 -B "$BATS_TEST_DIRNAME/filters.py" "$1" "${2:-cpu}"
}

@test "cpu: the stages that pad, combine and equalize match the reference" {
    CASES=100 unit conformance stages pad subtract sharpen select equalize tile-counts
}

@test "flip and pad move pixels as numpy does" {
    check moves
}

@test "pad keeps a palette that has the background's colour, and else says that it gives colours" {
    check palettes
}

@test "resize --filter bicubic is Pillow's" {
    check bicubic
}

@test "resize --fill is resize and then crop, for a reduced JPEG too" {
    check fill
}

@test "georeferencing follows pad, flip and resize --fill" {
    check georeferencing
}

@test "blur --region is the whole image's blur inside its boxes" {
    check regions
}

@test "sharpen and tophat follow SciPy" {
    check sharpen
    check tophat
}

@test "clahe is within 1 of OpenCV's" {
    check clahe
}

@test "clahe's curves are the same on every instruction set, however large a tile is" {
    unit tile_curve
}

@test "clahe changes only the brightness of colour, and counts only what is visible" {
    check clahe_colour
}

@test "clahe streams an image that it may not hold, from a file or a pipe" {
    check clahe_large
}

@test "gpu: the ops that pad, flip, redact, sharpen and equalize give the CPU's files" {
    need_gpu
    mkdir in
    gpuimg crop --box 150x101+0+0 "$SAMPLES/photo.png" "$SAMPLES/cells.png" -o in/
    gpuimg grayscale + crop --box 64x48 "$SAMPLES/photo.png" -o in/gray.png
    for ops in 'flip --horizontal + pad --margin 7 + rotate --angle 90' 'resize --fill 40x70 --filter bicubic + sharpen' \
        'blur --region 30x20+5+9 --region 90x90+41+30 + tophat -k 9' 'clahe --tiles 3 + clahe --tiles 2 + normalize'; do
        # shellcheck disable=SC2086 # the ops are several words
        gpuimg $ops --device cpu --force in -o cpu/
        # shellcheck disable=SC2086
        gpuimg $ops --device gpu --force --json in -o gpu/ >report
        # The counts of 16-bit tiles may be too large for the lane, and then the GPU computes bands.
        jq -se 'length == 3 and all(.device == "gpu" and (.decoder == "gpu" or (.input | test("cells"))))' report
    done
    same_pictures cpu gpu
}

@test "blur --region counts in the upright image, and leaves no thumbnail" {
    convert "$SAMPLES/photo.png" stored.jpg
    convert "$SAMPLES/photo.png" -resize 90x60 -set comment unblurred thumbnail.jpg
    exiftool -q -overwrite_original '-ThumbnailImage<=thumbnail.jpg' '-PhotoshopThumbnail<=thumbnail.jpg' \
        -Orientation#=6 stored.jpg
    grep -q unblurred stored.jpg
    # The box lies below all the stored rows.
    gpuimg blur -k 15 --region 50x50+20+300 stored.jpg -o ours.png
    gpuimg convert stored.jpg -o upright.png
    gpuimg blur -k 15 --region 50x50+20+300 upright.png -o expected.png
    gpuimg compare ours.png expected.png
    gpuimg blur -k 15 --region 50x50+20+300 --keep-private stored.jpg -o new.jpg
    gpuimg blur -k 15 --region 50x50+20+300 --in-place stored.jpg
    run -1 grep -l unblurred ours.png new.jpg stored.jpg
}

@test "blur --region refuses a box that misses the image or has no corner, and too many boxes" {
    cp "$SAMPLES/photo.png" a.png
    fails 1 "region 9x9+360+0 lies outside the image, which is 360x240" \
        gpuimg blur --region 9x9+360+0 --region 9x9+0+0 a.png
    fails 1 "lies outside" gpuimg blur --region 9x9+0+240 a.png
    fails 2 "takes WxH+X+Y" gpuimg blur --region 9x9 a.png
    mapfile -t many < <(seq -f --region=1x1+%g+0 1002)
    fails 2 "at most 1000 times" gpuimg blur "${many[@]}" a.png
    equals "$(files_in .)" a.png
}

@test "in place, a command with another first region is another command" {
    cp "$SAMPLES/photo.png" a.png
    echo damaged >b.png
    run -1 gpuimg blur --region 50x50+0+0 --region 9x9+200+200 --in-place a.png b.png
    cp a.png once.png
    run -1 gpuimg blur --region 50x50+100+0 --region 9x9+200+200 --in-place a.png b.png
    gpuimg blur --region 50x50+100+0 --region 9x9+200+200 once.png -o twice.png
    gpuimg compare a.png twice.png
}

@test "pad, flip and clahe refuse what they cannot do" {
    cp "$SAMPLES/cells.png" a.png
    fails 2 "give --to WxH or --margin N" gpuimg pad a.png
    fails 2 "give --to WxH or --margin N" gpuimg pad --to 9x9 --margin 1 a.png
    fails 2 "give --horizontal" gpuimg flip a.png
    fails 1 "too large (362x242); see --max-pixels" gpuimg pad --margin 1 --max-pixels 86400 a.png
    fails 1 "too large" gpuimg pad --margin 200000000 a.png
    fails 1 "at most --tiles 32" gpuimg clahe --tiles 33 a.png
    equals "$(files_in .)" a.png
}
