#!/usr/bin/env bats
# threshold --method document. tests/bench/documents scores it on real pages.
load routes

# check NAME: see documents.py.
check() {
    /usr/bin/python3 -B "$BATS_TEST_DIRNAME/documents.py" "$@"
}

@test "cpu: its stages match the reference" {
    CASES=100 unit conformance stages cells ink-rules ink
}

@test "the writing is found whatever the light, fading, bed, bleed-through or resolution" {
    check conditions
}

@test "bold strokes and solid black stay solid" {
    check solids
}

@test "print on a dark box is kept" {
    check tinted_box
}

@test "the slivers of a bed along the border are not ink" {
    check slivers
}

@test "the wedges that a turn uncovers are not ink" {
    check wedges
}

@test "print close beside a bed is kept" {
    check print_beside_a_bed
}

@test "a printed rule at the border is ink" {
    check rules_at_the_border
    check hairline_at_the_border
}

@test "faint writing is found beside a black bed" {
    check faint_on_bed
}

@test "a blank page is white, and a page with one figure is not blank" {
    check blanks
}

@test "black and white is not changed, and 16 bits give what 8 do" {
    check depths
}

@test "a page gives the same from a file or a pipe, on any instruction set and in little memory" {
    gpuimg resize --width 1700 + grayscale --device cpu "$SAMPLES/page.png" -o page.pgm
    local chain=(threshold --method document --device cpu --force)
    gpuimg "${chain[@]}" -j 1 page.pgm -o expected.pbm
    gpuimg "${chain[@]}" -j 2 --memory 4M page.pgm -o result.pbm
    cmp expected.pbm result.pbm
    gpuimg "${chain[@]}" -j 2 --memory 4M - -o result.pbm < <(cat page.pgm)
    cmp expected.pbm result.pbm
    for isa in base avx2; do
        GPUIMG_ISA=$isa gpuimg "${chain[@]}" page.pgm -o result.pbm
        cmp expected.pbm result.pbm
    done
    gpuimg "${chain[@]}" --verify "$SAMPLES/page.png" -o result.pbm
}

@test "the method takes no window" {
    fails 2 '--size needs --method sauvola or mean' gpuimg threshold --method document -k 31 "$SAMPLES/page.png"
}

@test "gpu: pages come out of the lane as from the CPU" {
    need_gpu
    check pages
    like_cpu '5 gpu>gpu' threshold --method document + despeckle in/
    gpuimg threshold --method document + despeckle --device gpu - -o pipe.png <in/plain.png
    cmp pipe.png cpu/plain-*.png
}
