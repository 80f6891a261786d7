#!/usr/bin/env bats
# GPUs that are unlike a server's: integrated ones, those under a display's watchdog, and those that are slow to start.
# shellcheck disable=SC2030,SC2031 # each test shapes the emulated GPU for itself alone

load routes

# most EVENT ARGUMENT...: the largest number that the emulator logs for an event while gpuimg runs under --device gpu.
most() {
    rm -f log
    EMULATED_GPU_LOG=log gpuimg "${@:2}" --device gpu --force
    sed -n "s/^$1 //p" log | sort -n | tail -1
}

# black WIDTH HEIGHT MAXVAL FILE
black() {
    echo "P5 $1 $2 $3" >"$4"
    truncate -s +$(($1 * $2 * ($3 > 255 ? 2 : 1))) "$4"
}

# noise SIDE FILE [OPTION=VALUE...]: a square of random colours, saved by Pillow with these options.
noise() {
    mkdir -p in
    python_with_pillow -c '
import ast, random, sys
from PIL import Image
side = int(sys.argv[1])
options = {name: ast.literal_eval(value) for name, value in (each.split("=") for each in sys.argv[3:])}
Image.frombytes("RGB", (side, side), random.Random(1).randbytes(3 * side * side)).save(sys.argv[2], **options)' "$@"
}

@test "gpu: an integrated GPU and the host have half of --memory each" {
    need_emulator
    EMULATED_GPU_INTEGRATED=1 gpu_unit integrated
}

@test "gpu: on an integrated GPU the lane stays within --memory" {
    need_emulator
    gpuimg resize --width 61 "$SAMPLES/photo.png" -o one.png
    copies 100 one.png in
    (($(most memory blur --memory 4M in -o out/) > 4 << 20))
    export EMULATED_GPU_INTEGRATED=1
    (($(most memory blur --memory 4M in -o out/) <= 2 << 20))
    like_cpu '100 gpu>gpu' blur --memory 4M in
}

@test "gpu: on an integrated GPU bands stay within --memory, and one that is larger proceeds" {
    need_emulator
    gpuimg resize --width 600 --height 400 "$SAMPLES/photo.png" -o one.ppm
    cat one.ppm one.ppm >two.ppm # the lane leaves these to the engines
    copies 16 two.ppm in
    export EMULATED_GPU_INTEGRATED=1
    (($(most memory invert --memory 4M -j 8 in -o out/) <= 2 << 20))
    like_cpu '16 cpu>cpu' rotate --angle 90 --memory 1M -j 8 in
    equals "$(grep -c '"device":"gpu"' report)" 16
}

@test "gpu: launches that are split for a watchdog match the reference" {
    gpu_unit split_launches
}

@test "gpu: under a watchdog a launch does not grow with the image, and otherwise it is not split" {
    need_emulator
    export EMULATED_GPU_SKIP_KERNELS=1 EMULATED_GPU_MEMORY=8000000000 EMULATED_GPU_PROCESSORS=1
    while read -r width height maxval ops; do
        black "$width" "$height" "$maxval" short.pgm
        black "$width" $((2 * height)) "$maxval" tall.pgm
        # shellcheck disable=SC2206 # ops and their options
        local job=(launch $ops -j 1 -o out.pgm)
        whole=$(most "${job[@]}" short.pgm)
        (($(most "${job[@]}" tall.pgm) > whole))
        split=$(EMULATED_GPU_WATCHDOG=1 most "${job[@]}" short.pgm)
        ((split < whole))
        (($(EMULATED_GPU_WATCHDOG=1 most "${job[@]}" tall.pgm) * 10 <= split * 11))
    done <<END
4096 8192 255 invert
1024 8192 255 median -k 255
512 2048 65535 median -k 63
END
}

@test "gpu: under a watchdog a very slow median is made a few rows at a time" {
    need_emulator
    export EMULATED_GPU_SKIP_KERNELS=1 EMULATED_GPU_PROCESSORS=1 EMULATED_GPU_WATCHDOG=1
    black 4096 64 65535 wide.pgm
    EMULATED_GPU_LOG=log gpuimg median -k 255 --device gpu wide.pgm -o out.pgm
    (($(grep -c launch log) >= 2 * 64 / 4)) # the lane's first batch is run twice
}

@test "gpu: under a watchdog a launch does not grow with the number of images" {
    need_emulator
    export EMULATED_GPU_SKIP_KERNELS=1
    black 512 512 65535 one.pgm
    copies 4 one.pgm few
    copies 8 one.pgm many
    local job=(launch median -k 31 -j 1 -o out/)
    equals "$(most "${job[@]}" many)" $((2 * $(most "${job[@]}" few)))
    export EMULATED_GPU_WATCHDOG=1
    equals "$(most "${job[@]}" many)" "$(most "${job[@]}" few)"
}

@test "gpu: under a watchdog the CPU decodes a stream that is too long for one block" {
    need_emulator
    export EMULATED_GPU_PROCESSORS=13
    noise 1500 in/long.png compress_level=0
    noise 1500 in/strip.tif 'compression="tiff_adobe_deflate"' strip_size=10000000
    like_cpu '2 gpu>gpu' crop --box 4x4 in
    export EMULATED_GPU_WATCHDOG=1
    noise 2800 in/long.jpg quality=100 subsampling=0
    like_cpu '3 cpu>gpu' crop --box 4x4 in
    rm in/*
    noise 1500 in/strips.tif 'compression="tiff_adobe_deflate"'
    noise 100 in/short.png
    noise 100 in/short.jpg
    like_cpu '3 gpu>gpu' crop --box 4x4 in
}

@test "gpu: under a watchdog the codecs get smaller batches, and the CPU encodes a result that is too large" {
    need_emulator
    export EMULATED_GPU_PROCESSORS=1 EMULATED_GPU_MEMORY=8000000000
    noise 600 one.png compress_level=0
    copies 4 one.png in
    EMULATED_GPU_LOG=whole like_cpu '4 gpu>gpu' crop --box 4x4 in
    EMULATED_GPU_LOG=split EMULATED_GPU_WATCHDOG=1 like_cpu '4 gpu>gpu' crop --box 4x4 in
    (($(grep -c launch split) > $(grep -c launch whole)))
    black 4200 4200 255 large.pgm
    EMULATED_GPU_WATCHDOG=1 like_cpu '1 cpu>cpu' convert --format png -j 1 large.pgm
}

# auto_wants_gpu ARGUMENT...: runs a job on `in`, and succeeds if it wanted the GPU. The test ends unless the job ends
# well, says nothing and stays on the CPU. The time limit only keeps a failure from lasting for ever.
auto_wants_gpu() {
    rm -rf log auto
    EMULATED_GPU_LOG=log timeout 300 gpuimg "$@" --json in -o auto/ >report 2>said || exit
    equals "$(cat said)$(grep '"gpu"' report)" '' || exit
    [[ -s log ]]
}

# never_waits SETTING: the CPU does jobs that would go to the GPU in each of auto's ways, and the program ends.
never_waits() {
    export "$1=never"
    gpuimg resize --width 800 --device cpu "$SAMPLES/photo.png" -o one.png
    for ((count = 50; count <= 6400; count *= 2)); do
        copies $count one.png in
        ! auto_wants_gpu crop --box 4x4 -j 2 || break
    done
    [[ -s log ]]
    equals "$(find auto -type f | wc -l)" $count

    rm -r in
    gpuimg resize --width 200 --device cpu one.png -o one.ppm
    for ((count = 50; count <= 6400; count *= 2)); do
        copies $count one.ppm in
        ! auto_wants_gpu median -k 21 -j 2 || break
    done
    [[ -s log ]]
    equals "$(find auto -type f | wc -l)" $count

    rm -r in
    for side in 2000 4000 8000; do
        sample slow_start in/book.tif $side
        ! auto_wants_gpu crop --box 4x4 -j 3 || break
    done
    [[ -s log ]]
    gpuimg crop --box 4x4 --device cpu in -o cpu/
    same_pictures cpu auto

    rm in/*
    black 40000 600 255 in/slow_bands.pgm
    auto_wants_gpu median -k 101 -j 1
    cmp <(tail -c 24000000 auto/*) <(tail -c 24000000 in/*)
}

@test "gpu: auto ends its job and exits although CUDA never starts" {
    need_emulator
    never_waits EMULATED_GPU_START_AFTER
}

@test "gpu: auto ends its job and exits although the kernels are never compiled" {
    need_emulator
    never_waits EMULATED_GPU_COMPILE_AFTER
}

# frames_until EVENT: prints frames until the emulator has logged an event, and counts them in the file `frames`.
frames_until() {
    until grep -qs "$1" log; do
        cat one.pgm && echo >>frames || return
    done
}

@test "gpu: auto takes up a GPU that becomes ready late" {
    need_emulator
    gpuimg resize --width 200 + grayscale "$SAMPLES/photo.png" -o one.pgm
    gpuimg median -k 21 --device cpu one.pgm -o wanted.pgm
    {
        frames_until starting
        touch started
        frames_until compiling
        touch compiled
        frames_until launch
    } | EMULATED_GPU_LOG=log EMULATED_GPU_START_AFTER=started EMULATED_GPU_COMPILE_AFTER=compiled \
        timeout 300 gpuimg median -k 21 -j 1 - >out.pgm
    equals "$(cut -d' ' -f1 log | uniq | head -2 | xargs)" 'starting compiling'
    grep -q launch log
    sed 's/.*/wanted.pgm/' frames | xargs cat | cmp - out.pgm
}
