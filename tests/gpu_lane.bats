#!/usr/bin/env bats
# The lane, and the choice of device around it. A build with GPU=emulated runs these without a GPU. The CPU's path gives
# the same files, so each test also checks who decoded and encoded them.
# shellcheck disable=SC2030,SC2031 # each test shapes the emulated GPU for itself alone

load routes

# Small PNG files of several forms that the GPU decodes, in the folder `in`.
make_inputs() {
    mkdir in
    local small=(resize --width 61 --device cpu)
    gpuimg "${small[@]}" "$SAMPLES/photo.png" -o in/colour.png
    gpuimg "${small[@]}" + grayscale "$SAMPLES/page.png" -o in/gray.png
    gpuimg "${small[@]}" --depth 16 "$SAMPLES/photo.png" -o in/deep.png
    gpuimg "${small[@]}" + threshold "$SAMPLES/page.png" -o in/bilevel.png
    { printf 'P7\nWIDTH 37\nHEIGHT 9\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n' && seq 999 | head -c 1332; } |
        gpuimg convert - -o in/alpha.png
}

@test "auto starts CUDA only for work that the GPU shortens" {
    unit policy
}

@test "gpu: the lane takes every plain form, with chains, statistics and changes of depth" {
    need_gpu
    make_inputs
    export EMULATED_GPU_MEMORY=4000000000 # 16-bit histograms count for much
    for op in convert 'convert --depth 16' 'blur -k 5 + grayscale' threshold 'normalize + median + threshold + dilate' \
        'resize --scale 1.7'; do
        # shellcheck disable=SC2086 # ops and their options
        on_gpu '5 gpu>gpu' $op --verify in -o out/
    done
}

@test "gpu: any of the CPU's writers can end the lane" {
    need_gpu
    make_inputs
    for format in pam pnm bmp tga; do
        like_cpu '5 gpu>cpu' blur --format $format --verify in
    done
    like_cpu '5 gpu>cpu' blur --format tiff --compression none --verify in
    like_cpu '5 gpu>cpu' blur --format jpeg --compression small --verify in
    like_cpu '5 gpu>cpu' threshold --format pbm in
    like_cpu '5 gpu>cpu' grayscale --format pgm --verify in
    like_cpu '5 gpu>cpu' blur --compression small in
}

@test "gpu: any of the CPU's readers can begin the lane" {
    need_gpu
    make_inputs
    mkdir other
    for format in ppm tiff jpeg bmp tga; do
        gpuimg convert --device cpu in/colour.png -o other/$format.$format
    done
    gpuimg convert --device cpu in/gray.png -o other/gray.pgm
    gpuimg convert --device cpu in/deep.png -o other/deep.ppm
    pamdepth 1000 other/gray.pgm >other/maxval.pgm
    pamtopng -interlace other/ppm.ppm >other/interlaced.png
    pnmquant 20 other/ppm.ppm | pnmtopng >other/palette.png
    like_cpu '7 cpu>gpu 3 gpu>gpu' blur --format png --verify other
    like_cpu '5 cpu>gpu' blur --channel 0 in
    like_cpu '7 cpu>gpu 3 gpu>gpu' threshold --format png other
    equals "$(lane_files blur --format pam other)" 10
    like_cpu '7 cpu>cpu 3 gpu>cpu' blur --format pam other
}

@test "gpu: a new shape reaches the encoder and the header" {
    need_gpu
    make_inputs
    export EMULATED_GPU_MEMORY=4000000000
    like_cpu '5 gpu>gpu' crop --box 30x7+2+1 + normalize + rotate --angle 90 --depth 8 --suffix '' in
    equals "$(pngtopam gpu/colour.png | pamfile -size)" '7 30'
    like_cpu '5 gpu>gpu' rotate --angle 90 --format tiff in
}

@test "gpu: the lane warns of what the CPU's path does, and loses nothing in place" {
    need_gpu
    make_inputs
    gpuimg convert in/colour.png -o in/photo.jpg
    for file in in/colour.png in/photo.jpg; do seq 500 >>"$file"; done
    cp -r in before
    run -1 --separate-stderr gpuimg invert --device gpu --in-place --json in
    equals "$(count_routes <<<"$output")" '4 gpu>gpu'
    equals "$(grep -c 'would lose the data after its end' <<<"$output")" 2
    cmp in/colour.png before/colour.png
    cmp in/photo.jpg before/photo.jpg

    { head -c 33 before/gray.png && printf '\0\0\0\3tEXta\0bCRC!' && tail -c +34 before/gray.png; } >damaged.png
    equals "$(gpuimg invert --device gpu --json damaged.png -o gpu.png | grep -o 'wrong CRC.*"encoder":"gpu"' | cut -c-23)" \
        'wrong CRC in chunk tEXt'
}

@test "gpu: one batch mixes codecs at both ends" {
    need_gpu
    make_inputs
    gpuimg convert --device cpu in/gray.png -o in/netpbm.pgm
    gpuimg convert --device cpu in/colour.png -o in/tiff.tif
    pamtopng -interlace in/netpbm.pgm >in/interlaced.png
    copies 3 in/gray.png in
    copies 3 in/netpbm.pgm in/more
    like_cpu '4 cpu>cpu 1 cpu>gpu 9 gpu>gpu' blur -j 1 -r in
    equals "$(lane_files blur -j 1 -r in)" 14
}

@test "gpu: pages larger than a staging buffer cross in bands, within a small --memory" {
    need_gpu
    mkdir in
    gpuimg resize --width 777 --device cpu "$SAMPLES/photo.png" -o in/photo.ppm
    like_cpu '1 cpu>gpu' invert --memory 1M --format png in
    mv gpu/photo-*.png in/photo.png
    rm in/photo.ppm
    like_cpu '1 gpu>cpu' invert --memory 1M --format ppm in
    like_cpu '1 gpu>cpu' invert --memory 1M --format tiff --compression none in
    for format in tiff jpeg; do
        like_cpu '1 gpu>gpu' invert --memory 1M --format $format in
    done
}

@test "gpu: streams and Netpbm files of many frames are left to the CPU's path, whole" {
    need_gpu
    make_inputs
    gpuimg blur --device gpu in/gray.png -o - | same_picture - <(gpuimg blur --device cpu - <in/gray.png)
    mkdir pages
    for name in gray colour; do gpuimg convert --format pnm in/$name.png -o -; done >pages/frames.pnm
    like_cpu '1 cpu>cpu' blur pages
    equals "$(pamfile -count gpu/frames-blur.pnm)" $'gpu/frames-blur.pnm:\t2 images'
    fails 1 "more than one page" gpuimg blur --device gpu pages/frames.pnm -o one.png
}

@test "gpu: the lane writes the CPU's bytes for files with metadata, and for large ones" {
    need_gpu
    need_corpus
    mkdir in
    cp "$CORPUS/misc/rgb16_iccp_phys.png" "$SAMPLES"/*.png in
    { printf 'P5 900 700 255\n' && head -c 630000 /dev/zero; } | gpuimg convert - -o in/flat.png
    cp "$CORPUS"/photos/kodim01.png in # larger than a pinned buffer, in and out
    like_cpu '6 gpu>gpu' invert in
}

@test "gpu: damaged files fail alone in the lane, with the CPU's messages" {
    need_gpu
    make_inputs
    head -c 500 in/colour.png >in/cut.png
    { head -c 700 in/deep.png && printf '\125\252' && tail -c +703 in/deep.png; } >in/changed.png
    printf 'P2 2 2 255 1 2 x 4' >in/letter.pgm
    gpuimg convert --format jpeg in/colour.png -o - | head -c -200 >in/short.jpg
    for device in cpu gpu; do
        run -1 --separate-stderr gpuimg threshold --format png --json --device $device in -o $device/
        grep -o '"input":"[^"]*"\|"error":"[^"]*"' <<<"$output" | sort >$device.said
    done
    equals "$(count_routes <<<"$output")" '5 gpu>gpu'
    diff cpu.said gpu.said
    equals "$(grep -c '"error"' gpu.said)" 4
    same_pictures cpu gpu
}

@test "gpu: the lane follows the rules about existing files and failed writes" {
    need_gpu
    make_inputs
    on_gpu '5 gpu>gpu' invert --suffix '' in -o out/
    fails 1 "exists" gpuimg invert --device gpu --suffix '' in -o out/
    equals "$(gpuimg invert --device gpu --in-place --json in | count_routes)" '5 gpu>gpu'
    same_pictures in out
    for format in png ppm; do
        fails 1 "cannot write" bash -c "ulimit -f 1 && gpuimg invert --device gpu --format $format in/deep.png -o full/"
        equals "$(files_in full)" ''
    done
}

@test "gpu: many batches go round, on one thread and on more than there are staging buffers" {
    need_gpu
    make_inputs
    copies 60 in/gray.png in
    for threads in 1 20; do
        EMULATED_GPU_MEMORY=6000000 like_cpu '65 gpu>gpu' blur -j $threads in
        EMULATED_GPU_MEMORY=1000000 like_cpu '65 gpu>cpu' grayscale --depth 8 --format pgm --memory 4M -j $threads in
    done
}

@test "gpu: with almost no free memory the lane takes nothing, and the job is still done" {
    need_emulator
    make_inputs
    EMULATED_GPU_MEMORY=50000 like_cpu '1 cpu>cpu' blur --format pgm in/gray.png
}

@test "gpu: a failed allocation makes the batches smaller, and the lane goes on" {
    need_emulator
    make_inputs
    copies 60 in/gray.png in
    export EMULATED_GPU_MEMORY=24000000
    for failing in 1 2 1-2 1,3; do
        EMULATED_GPU_FAIL_MALLOC=$failing like_cpu '65 gpu>gpu' blur -j 3 in
    done
    for failing in 1 2-; do
        EMULATED_GPU_FAIL_PINNED=$failing like_cpu '65 gpu>gpu' blur -j 3 in
    done
    EMULATED_GPU_USABLE_MEMORY=5000000 like_cpu '65 gpu>gpu' blur -j 3 in
}

@test "gpu: threads share what little memory there is, and the lane says what it has given up" {
    need_emulator
    make_inputs
    copies 45 in/gray.png many
    # This holds one band and its result, but not two, and not the decoder's scratch.
    EMULATED_GPU_USABLE_MEMORY=9000 gpuimg blur --device gpu --format pgm --json -j 8 many -o gpu/ >report 2>said
    equals "$(count_routes <report)" '45 cpu>cpu'
    equals "$(grep -c '"device":"gpu"' report)" 45
    equals "$(cat said)" 'gpuimg: out of GPU memory; the CPU does some of the work'
}

@test "gpu: no file fails because the lane has taken the memory that its bands need" {
    need_emulator
    make_inputs
    for name in gray colour; do gpuimg convert --format pnm in/$name.png -o -; done >in/z.pnm
    EMULATED_GPU_FAIL_MALLOC=2- gpuimg blur --device gpu --json -j 1 in -o gpu/ >report 2>said
    equals "$(count_routes <report)" '1 cpu>cpu 5 gpu>gpu'
    equals "$(cat said)" 'gpuimg: out of GPU memory; the CPU does some of the work'
    gpuimg blur --device cpu in -o cpu/
    same_pictures cpu gpu
    fails 1 'out of GPU memory' env EMULATED_GPU_FAIL_MALLOC=1- gpuimg blur --device gpu - -o alone.png <in/gray.png
}

@test "gpu: after a fault at any CUDA call, --device gpu reports it and leaves only sound files" {
    need_emulator
    make_inputs
    rm in/{deep,colour,alpha}.png
    gpuimg convert in/gray.png -o in/netpbm.pgm
    on_gpu '1 cpu>cpu 2 gpu>gpu' threshold in -o sound/
    for ((call = 1; call < 400; call += 3)); do
        rm -rf out && mkdir out
        run env EMULATED_GPU_FAIL_CALL=$call gpuimg threshold --device gpu -j 2 in -o out/
        for file in $(files_in out); do same_picture "out/$file" "sound/$file"; done
        ((status)) || break
        [[ $status == 1 && $output == *"unspecified launch failure"* ]]
    done
    ((call > 100 && call < 400))
}

@test "gpu: a fault in the lane is told even if no file fails of it" {
    need_emulator
    make_inputs
    run -0 env EMULATED_GPU_FAIL_LAUNCH=1 gpuimg convert --device gpu in -o out/
    equals "$output" 'gpuimg: the GPU failed: unspecified launch failure; the CPU decodes and encodes the rest'
    equals "$(find out -type f | wc -l)" 5
}

@test "gpu: a run that is closed joins its threads and gives back all its device memory" {
    need_emulator
    make_inputs
    gpuimg convert in/gray.png --format pgm -o - >page.pgm
    cat page.pgm page.pgm >in/frames.pgm # for the engines
    gpu_unit run_close blur --device gpu --force in -o out/
}

# until_auto_warns WARNING ARGUMENT...: lengthens the job in `in` until it is worth starting the GPU, which then fails.
until_auto_warns() {
    for ((count = 50; count <= 6400; count *= 2)); do
        copies $count one.png in
        gpuimg "${@:2}" -j 2 --force --json in -o auto/ >report 2>said
        [[ ! -s said ]] || break
    done
    equals "$(cat said)" "gpuimg: $1; the CPU does the rest"
    equals "$(find auto -type f | wc -l)" $count
}

@test "gpu: when the lane fails in mid-run, auto finishes on the CPU and says so" {
    need_emulator
    gpuimg resize --width 200 "$SAMPLES/photo.png" -o one.png
    EMULATED_GPU_MEMORY=30000000 EMULATED_GPU_FAIL_LAUNCH=25 \
        until_auto_warns 'the GPU failed: unspecified launch failure' blur --sigma 20
    gpuimg blur --sigma 20 --device cpu in -o cpu/
    same_pictures cpu auto
}

@test "gpu: auto moves heavy bands to the GPU, and back when it fails" {
    need_emulator
    gpuimg resize --width 200 "$SAMPLES/photo.png" -o one.ppm
    cp one.ppm one.png
    EMULATED_GPU_FAIL_LAUNCH=2 until_auto_warns 'the GPU failed: unspecified launch failure' median -k 21 --format pam
    gpuimg median -k 21 --device cpu one.ppm -o wanted.pam
    equals "$(cksum wanted.pam auto/* | cut -d' ' -f1 | sort -u | wc -l)" 1
}

@test "gpu: auto says why CUDA did not start, unless there is no GPU" {
    need_emulator
    gpuimg resize --width 200 "$SAMPLES/photo.png" -o one.png
    EMULATED_GPU_FAIL_CALL=1 until_auto_warns 'CUDA did not start: unspecified launch failure' median -k 21
    for absence in EMULATED_GPU_DRIVER=0 CUDA_VISIBLE_DEVICES=; do
        run -0 env $absence gpuimg median -k 21 -j 2 --force in -o auto/
        equals "$output" ''
    done
}

@test "gpu: auto leaves the GPU alone for a short job" {
    need_gpu
    make_inputs
    gpuimg blur --json in -o out/ >report
    equals "$(grep -c '"device":"cpu"' report)" 5
}
