#!/usr/bin/env bats
# rotate by any angle, deskew and trim.

load routes

check() {
    /usr/bin/python3 -B "$BATS_TEST_DIRNAME/geometry.py" "$1" cpu
}

@test "rotate is SciPy's bilinear turn, on a canvas that holds all of the picture" {
    check rotate
}

@test "rotate uncovers the background or transparency, expands palettes and obeys --max-pixels" {
    check backgrounds
}

@test "georeferencing and resolution follow a turn, and oblong pixels get a warning" {
    check metadata
}

@test "deskew levels any script, in columns too, whatever the sheet's edges do" {
    check deskew
}

@test "deskew leaves alone what has no lines, or is level, or is beyond --max" {
    check untouched
}

@test "deskew fills the corners with paper or bed, and keeps bilevel pages so" {
    check corners
}

@test "trim + deskew leaves the threshold no edge of the sheet, however the print lies on it" {
    check askew_on_bed
}

@test "a bed is no ink where deskew has filled a corner beside it with paper" {
    check bed_beside_filled_corners
}

@test "deskew turns no print off the page, after trim too" {
    check print_in_corners
}

@test "trim is exact on even borders" {
    check even_borders
}

@test "trim cuts a bed on any sides to the sheet's bounding box" {
    check beds
}

@test "trim keeps print in the margins, and leaves blank pictures whole" {
    check print_in_margins
}

@test "trim keeps faint writing that runs off the picture" {
    check faint_print_at_the_edge
}

@test "extra bands share their page's angle and box, and stacks are refused" {
    check bands_and_stacks
}

@test "trim + deskew gives what its steps give, from a pipe too and in little memory" {
    check samples
    gpuimg trim in -o trimmed/ --suffix ''
    gpuimg deskew trimmed -o steps/ --suffix ''
    local file options
    for file in gray bilevel colour alpha deep margins; do
        run -1 cmp -s in/$file.png trimmed/$file.png
        run -1 cmp -s trimmed/$file.png steps/$file.png
    done
    for options in '--device cpu' '--device cpu --memory 1M' '--device cpu -j 1 --verify'; do
        # shellcheck disable=SC2086 # the options are several words
        gpuimg trim + deskew $options --force in -o chain/ --suffix ''
        same_pictures steps chain
    done
    for options in 1G 1M; do
        # shellcheck disable=SC2002 # a pipe cannot be read twice, as a file can
        cat in/colour.png | gpuimg trim + deskew --memory $options - | cmp - steps/colour.png
    done
}

@test "gpu: rotate, deskew and trim run in the lane, and give the CPU's files" {
    need_gpu
    check samples
    like_cpu '8 gpu>gpu' trim + deskew + threshold in
    like_cpu '8 gpu>gpu' deskew + trim --margin 3 + rotate --angle -37 in
    gpuimg trim + deskew --device gpu --memory 1M - <in/colour.png >piped.png
    gpuimg trim + deskew --device cpu in/colour.png -o - | cmp - piped.png
}
