#!/usr/bin/env bats
# This build writes and says the same as the program that GPUIMG_OTHER names, which is built for another processor.

load formats

# The folder `pictures` has colour, 16 bits with and without alpha, and a slanted page with a border.
setup_file() {
    [[ -n ${GPUIMG_OTHER:-} ]] || return 0
    export PICTURES=$BATS_FILE_TMPDIR/pictures
    mkdir "$PICTURES"
    cd "$PICTURES" || return
    cp "$SAMPLES"/{photo,cells}.png .
    convert "$SAMPLES/page.png" -background gray20 -rotate 3 -bordercolor gray20 -border 9 page.png
    SIZE=131x67 clear_picture -depth 16 png64:clear.png
}

need_other() {
    [[ -n ${GPUIMG_OTHER:-} ]] || skip "GPUIMG_OTHER names no other build"
}

# like_other ARGUMENT...: both builds succeed, and write and say the same.
like_other() {
    echo "$*"
    rm -rf ours theirs
    mkdir ours theirs
    (cd ours && gpuimg "$@" >stdout 2>../stderr && sort ../stderr >stderr) || { cat stderr && return 1; }
    (cd theirs && "$GPUIMG_OTHER" "$@" >stdout 2>../stderr && sort ../stderr >stderr) || { cat stderr && return 1; }
    same_pictures ours theirs
}

RECIPES=(
    'threshold' 'threshold --method sauvola' 'threshold --method mean' 'threshold --method document'
    'blur -k 3' 'blur -k 41' 'blur --sigma 1.3' 'blur --sigma 17' 'blur --sigma 4 --region 40x30+5+7'
    'gradient' 'grayscale --weights bt709'
    'resize --scale 0.37' 'resize --scale 1.7' 'resize --width 100 --filter bicubic'
    'resize --fill 90x90 --filter bilinear'
    'crop --box 50x40+3+1 + pad --margin 5 + flip --horizontal + invert' 'rotate --angle 90' 'rotate --angle 17.3'
    'normalize --clip 2' 'clahe' 'srgb' 'convert --depth 8'
    'sharpen' 'median' 'median -k 15' 'sobel' 'canny'
    'erode' 'dilate -k 25' 'open + close' 'tophat'
    'unshade' 'trim' 'deskew' 'threshold + despeckle'
)

@test "every op gives the other build's bytes" {
    need_other
    for op in $(gpuimg --help | sed -n '/^Ops:/,/^Reports:/s/^  \([a-z]*\) .*/\1/p'); do
        [[ " ${RECIPES[*]} " == *" $op "* ]] || { echo "no recipe has $op" && return 1; }
    done
    for recipe in "${RECIPES[@]}"; do
        # shellcheck disable=SC2086 # several words
        like_other $recipe --device cpu "$PICTURES" -o out/
    done
}

@test "reports give the other build's figures" {
    need_other
    like_other threshold + objects --device cpu "$PICTURES"
    like_other deskew + trim + info --device cpu "$PICTURES"
}

@test "every format is written with the other build's bytes" {
    need_other
    for format in png jpg tif pdf pam bmp tga; do
        like_other convert --format $format --device cpu "$PICTURES" -o out/
    done
    for format in png jpg tif; do
        like_other convert --format $format --compression small --device cpu "$PICTURES" -o out/
    done
    like_other convert --format jpg --quality 60 --device cpu "$PICTURES" -o out/
    like_other threshold --format tif --device cpu "$PICTURES" -o out/
}

@test "WebP is written with the other build's bytes" {
    need_other
    like_other convert --format webp --device cpu "$PICTURES" -o out/
    like_other convert --format webp --quality 70 --device cpu "$PICTURES" -o out/
}

@test "every format is read as the other build reads it, with its metadata" {
    need_other
    mkdir in
    (cd in && bash "$BATS_TEST_DIRNAME/fuzz/formats.seeds")
    like_other rotate --angle 30 --format tif --keep-extension --keep-private --device cpu "$PWD/in" -o out/
}

@test "JPEG is decoded and reduced as the other build does, whatever its sampling" {
    need_other
    mkdir in
    pngtopam "$SAMPLES/photo.png" | pamcut -width 357 -height 235 >photo.ppm
    for sampling in 1x1 2x1 1x2 2x2 4x1; do
        cjpeg -sample $sampling -quality 90 photo.ppm >"in/$sampling.jpg"
    done
    cjpeg -grayscale -restart 2 photo.ppm >in/gray.jpg
    cjpeg -progressive photo.ppm >in/progressive.jpg
    for scale in 1 0.24 0.12 0.05; do
        like_other resize --scale $scale --format png --device cpu "$PWD/in" -o out/
    done
}

@test "colours are converted as the other build converts them" {
    need_other
    /usr/bin/python3 -B "$BATS_TEST_DIRNAME/srgb.py" profiles cpu
    mkdir in
    for profile in p3 prophoto monitor table; do
        for depth in 8 16; do
            picture -blur 0x1 -depth $depth "in/$profile-$depth.tif"
        done
        set_tags "-ICC_Profile<=$profile.icc" in/"$profile"-*.tif
    done
    picture -colorspace Lab in/lab.tif
    picture -colorspace CMYK in/inks.tif
    /usr/bin/python3 "$BATS_TEST_DIRNAME/support/press_profile.py" >press.icc
    set_tags '-ICC_Profile<=press.icc' in/inks.tif
    like_other srgb --device cpu "$PWD/in" -o out/
}
