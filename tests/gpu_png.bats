#!/usr/bin/env bats
# PNG on the GPU, and the scheduling around it. A build with GPU=emulated runs these without a GPU.

load common

# Small files of every form that the lane takes, in the folder `in`.
make_inputs() {
    mkdir in
    local small=(resize --width 61 --device cpu)
    gpuimg "${small[@]}" "$SAMPLES/photo.png" -o in/colour.png
    gpuimg "${small[@]}" "$SAMPLES/page.png" -o in/gray.png
    gpuimg "${small[@]}" --depth 16 "$SAMPLES/photo.png" -o in/deep.png
    gpuimg "${small[@]}" + threshold "$SAMPLES/page.png" -o in/bilevel.png
    { printf 'P7\nWIDTH 37\nHEIGHT 9\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n' && seq 999 | head -c 1332; } |
        gpuimg convert - -o in/alpha.png
}

# copies COUNT FILE FOLDER
copies() {
    mkdir -p "$3"
    # shellcheck disable=SC2046 # the names have no spaces
    tee $(seq -f "$3/%g.png" "$1") <"$2" >/dev/null
}

# lane_files ARGUMENT...: how many files the GPU decodes and encodes itself.
lane_files() {
    gpuimg "$@" --bench --json | sed 's/.*"gpu_png":{"files":\([0-9]*\).*/\1/'
}

@test "Huffman codes fitted to random blocks are read by zlib" {
    unit huffman
}

@test "the GPU's inflate steps agree with zlib on sound and damaged streams" {
    unit inflate
}

@test "auto's policy starts CUDA only for work that the GPU shortens" {
    unit policy
}

@test "gpu: PNG files from several encoders decode as libpng has them" {
    gpu_unit png_codec decode
}

@test "gpu: a damaged PNG is never accepted where the CPU refuses it" {
    gpu_unit png_codec damage
}

@test "gpu: libpng reads what the GPU encodes" {
    gpu_unit png_codec encode
}

@test "gpu: PngSuite gives the CPU's pixels and messages" {
    need_corpus
    gpu_unit png_codec files "$CORPUS"/pngsuite/*.png
    for device in cpu gpu; do
        run -1 gpuimg invert --device $device "$CORPUS/pngsuite" -o $device/
        sort <<<"$output" >$device.said
    done
    diff cpu.said gpu.said
    same_pictures cpu gpu
}

@test "gpu: the lane takes every plain form, with chains, statistics and changes of depth" {
    need_gpu
    make_inputs
    equals "$(lane_files blur in)" 5
    for op in convert 'convert --depth 16' 'blur -k 5 + grayscale' threshold 'normalize + median + threshold + dilate' \
        'resize --scale 1.7'; do
        # shellcheck disable=SC2086 # ops and their options
        gpuimg $op --device gpu --verify --force --json in -o out/ >report
        equals "$op $(grep -c '"status":"ok".*"device":"gpu"' report)" "$op 5"
    done
}

@test "gpu: the lane leaves other outputs to the CPU's encoders" {
    need_gpu
    make_inputs
    equals "$(lane_files blur --compression small in)" 0
    equals "$(lane_files blur --format tiff in)" 0
    gpuimg blur --device gpu in/gray.png -o - | same_picture - <(gpuimg blur --device cpu - <in/gray.png)
}

@test "gpu: the lane keeps metadata, and writes about the CPU's size" {
    need_gpu
    need_corpus
    mkdir in
    cp "$CORPUS/misc/rgb16_iccp_phys.png" "$SAMPLES"/*.png in
    { printf 'P5 900 700 255\n' && head -c 630000 /dev/zero; } | gpuimg convert - -o in/flat.png
    cp "$CORPUS"/photos/kodim01.png in # larger than a pinned buffer, in and out
    for device in cpu gpu; do
        gpuimg invert --device $device in -o $device/
    done
    same_pictures cpu gpu
    for file in cpu/*; do
        before_pixels=$(($(grep -abom1 IDAT "$file" | head -1 | cut -d: -f1) - 4))
        cmp -n "$before_pixels" "$file" "gpu/${file#*/}"
        (($(stat -c %s "gpu/${file#*/}") < $(stat -c %s "$file") * 5 / 4 + 4000))
    done
}

@test "gpu: damaged files fail alone in the lane, with the CPU's messages" {
    need_gpu
    make_inputs
    head -c 500 in/colour.png >in/cut.png
    { head -c 700 in/deep.png && printf '\125\252' && tail -c +703 in/deep.png; } >in/changed.png
    for device in cpu gpu; do
        run -1 gpuimg threshold --device $device in -o $device/
        sort <<<"$output" >$device.said
    done
    diff cpu.said gpu.said
    equals "$(wc -l <gpu.said)" 2
    same_pictures cpu gpu
}

@test "gpu: the lane follows the rules about existing files and failed writes" {
    need_gpu
    make_inputs
    gpuimg invert --device gpu --suffix '' in -o out/
    fails 1 "exists" gpuimg invert --device gpu --suffix '' in -o out/
    gpuimg invert --device gpu --in-place in
    same_pictures in out
    fails 1 "cannot write" bash -c 'ulimit -f 1 && gpuimg invert --device gpu in/deep.png -o full/'
    equals "$(files_in full)" ''
}

@test "gpu: many loads go round, on one thread and on more than there are ferries" {
    need_gpu
    make_inputs
    copies 60 in/gray.png in
    gpuimg blur --device cpu in -o cpu/
    for threads in 1 20; do
        EMULATED_GPU_MEMORY=6000000 gpuimg blur --device gpu -j $threads in -o $threads/
        same_pictures cpu $threads
    done
    diff -r 1 20
}

@test "gpu: with almost no free memory the lane takes nothing, and the job is still done" {
    need_emulator
    make_inputs
    export EMULATED_GPU_MEMORY=500000
    equals "$(lane_files blur -j 1 in)" 0
    gpuimg blur --device gpu -j 1 --verify in -o out/
    equals "$(files_in out)" 'alpha-blur.png bilevel-blur.png colour-blur.png deep-blur.png gray-blur.png'
}

@test "gpu: after a fault at any CUDA call, --device gpu reports it and leaves only sound files" {
    need_emulator
    make_inputs
    rm in/{deep,colour,alpha}.png
    gpuimg threshold --device gpu in -o sound/
    for ((call = 1; call < 300; call += 3)); do
        rm -rf out && mkdir out
        run env EMULATED_GPU_FAIL_CALL=$call gpuimg threshold --device gpu -j 2 in -o out/
        for file in $(files_in out); do same_picture "out/$file" "sound/$file"; done
        ((status)) || break
        [[ $status == 1 && $output == *"unspecified launch failure" ]]
    done
    ((call > 100 && call < 300))
}

# until_auto_warns ARGUMENT...: lengthens the job in `in` until it is worth starting the GPU, which then fails.
until_auto_warns() {
    for ((count = 50; count <= 6400; count *= 2)); do
        copies $count one.png in
        gpuimg "$@" -j 2 --force in -o auto/ 2>said
        [[ ! -s said ]] || break
    done
    equals "$(cat said)" "gpuimg: the GPU failed: unspecified launch failure; the CPU does the rest"
    equals "$(find auto -type f | wc -l)" $count
}

@test "gpu: when the lane fails in mid-run, auto finishes on the CPU and says so" {
    need_emulator
    gpuimg resize --width 200 "$SAMPLES/photo.png" -o one.png
    EMULATED_GPU_MEMORY=30000000 EMULATED_GPU_FAIL_LAUNCH=25 until_auto_warns blur --sigma 20
    gpuimg blur --sigma 20 --device cpu in -o cpu/
    same_pictures cpu auto
}

@test "gpu: auto moves heavy bands to the GPU, and back when it fails" {
    need_emulator
    gpuimg resize --width 200 "$SAMPLES/photo.png" -o one.png
    EMULATED_GPU_FAIL_LAUNCH=2 until_auto_warns median -k 21 --format pam
    gpuimg median -k 21 --device cpu one.png -o wanted.pam
    equals "$(cksum wanted.pam auto/* | cut -d' ' -f1 | sort -u | wc -l)" 1
}

@test "gpu: auto leaves the GPU alone for a short job" {
    need_gpu
    make_inputs
    gpuimg blur --json in -o out/ >report
    equals "$(grep -c '"device":"cpu"' report)" 5
}
