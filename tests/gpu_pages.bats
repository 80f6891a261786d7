#!/usr/bin/env bats
# Files of many pages in the lane. A build with GPU=emulated runs these without a GPU. The CPU's path gives the same
# files, so each test also checks who decoded and encoded them. A file's "decoder" is the GPU if that of any page is.
# shellcheck disable=SC2030,SC2031 # each test shapes the emulated GPU for itself alone

load routes

# reports_alike STATUS ARGUMENT...: both devices end with this status, and report and write the same. The GPU's report
# is left in `report`.
reports_alike() {
    local device
    for device in cpu gpu; do
        run_on $device "$@"
        echo "$output" >report
        verdicts <report >$device.said
    done
    diff cpu.said gpu.said
    same_pictures cpu gpu
}

# as_on_cpu ROUTES STATUS ARGUMENT...: the same, and the files that ended well went these ways.
as_on_cpu() {
    reports_alike "${@:2}"
    equals "$(count_routes <report): ${*:3}" "$1: ${*:3}"
}

@test "gpu: pages of mixed sizes and forms go through the lane, with any codec at either end" {
    need_gpu
    export EMULATED_GPU_MEMORY=4000000000 # 16-bit histograms count for much
    sample book in/mixed.tif 9 plain lzw fax deflate jpeg packbits deep turned inks
    sample book in/faxes.tif 3 fax
    sample book in/small-copies.tif 4 lzw thumbnail fax thumbnail
    as_on_cpu '1 cpu>gpu 2 gpu>gpu' 0 blur --verify in
    grep -q 'its CMYK inks' report
    as_on_cpu '1 cpu>gpu 2 gpu>gpu' 0 threshold in
    as_on_cpu '1 cpu>cpu 2 gpu>cpu' 0 invert --compression none in
    as_on_cpu '1 cpu>cpu 2 gpu>cpu' 0 rotate --angle 90 --format pam --verify in
    as_on_cpu '3 cpu>gpu' 0 invert --channel 0 in
    equals "$(lane_files invert in)" 3
}

@test "gpu: one file takes turns between the GPU's encoder and the CPU's, unless idle threads would share that" {
    need_gpu
    sample book in/book.tif 6 fax plain lzw
    as_on_cpu '1 gpu>gpu' 0 convert --compression small -j 1 in
    sample book in/book.tif 3 plain
    as_on_cpu '1 gpu>cpu' 0 invert --compression small -j 1 in
    as_on_cpu '1 cpu>cpu' 0 invert --compression small -j 4 in
}

@test "gpu: more pages than fit in all slots are written in order, on one thread and on many" {
    need_gpu
    sample book in/book.tif 70 plain deflate plain fax plain
    export EMULATED_GPU_MEMORY=3000000
    for threads in 1 3 20; do
        as_on_cpu '1 gpu>gpu' 0 invert -j $threads in
    done
    sample repeated in/large.tif 12 800 # which is read through its descriptor, by several workers at once
    EMULATED_GPU_MEMORY=20000000 as_on_cpu '2 gpu>cpu' 0 crop --box 5x5 --format pam --memory 4M -j 6 in
}

@test "gpu: many files of a few pages need few descriptors" {
    need_gpu
    sample book one.tif 3 plain fax plain
    for ((i = 0; i < 150; i++)); do cp one.tif in/$i.tif; done
    [[ $GPUIMG_GPU != emulated ]] || ulimit -n 64 # a real driver takes dozens for itself
    EMULATED_GPU_MEMORY=3000000 as_on_cpu '150 gpu>cpu' 0 convert --compression none -j 4 in
    # The first pages lie together in the batch, apart from the others, which have another encoder.
    sample book one.tif 3 fax plain plain
    for ((i = 0; i < 150; i++)); do cp one.tif in/$i.tif; done
    as_on_cpu '150 gpu>gpu' 0 convert --compression small -j 4 in
}

@test "gpu: OME and ImageJ stacks keep their descriptions in the lane, unless their pages share findings" {
    need_gpu
    export EMULATED_GPU_MEMORY=4000000000
    sample stacks in
    as_on_cpu '4 gpu>gpu' 0 resize --scale 0.5 --verify in
    grep -q 'PhysicalSizeX="1' gpu/a-*.ome.tif
    grep -q 'slices=3' gpu/hidden-*.tif
    as_on_cpu '4 gpu>gpu' 0 invert --strip in
    as_on_cpu '4 gpu>cpu' 0 invert --format pgm in
    as_on_cpu '4 gpu>gpu' 0 threshold --scope page in
    as_on_cpu '4 cpu>cpu' 0 threshold in
}

@test "gpu: a page that the lane cannot take gives all of its file to the CPU's path" {
    need_gpu
    sample book in/sound.tif 5 plain
    sample book in/palette.tif 5 plain plain plain palette
    as_on_cpu '1 cpu>cpu 1 gpu>gpu' 0 rotate --angle 180 in
    as_on_cpu '' 1 invert --format png in
    equals "$(grep -c 'more than one page' report)" 2
}

@test "gpu: a damaged middle page gets the CPU's verdict, and leaves no output" {
    need_gpu
    sample book in/sound.tif 5 deflate
    sample book in/data.tif 40 plain deflate
    sample damage in/data.tif 31
    sample book whole.tif 30 plain
    head -c "$(($(wc -c <whole.tif) * 3 / 4))" whole.tif >in/cut.tif
    for threads in 1 5; do
        EMULATED_GPU_MEMORY=3000000 as_on_cpu '1 gpu>gpu' 1 invert -j $threads in
        equals "$(files_in gpu)" sound-invert.tif
    done
}

@test "gpu: in place, a file is replaced whole, or is left as it was if a late page would lose something" {
    need_gpu
    sample book in/sound.tif 20 plain deflate
    sample book in/inks.tif 20 plain plain plain plain plain plain plain plain plain plain plain plain inks
    cp -r in cpu
    run -1 gpuimg invert --device cpu --in-place cpu
    run -1 --separate-stderr env EMULATED_GPU_MEMORY=3000000 gpuimg invert --device gpu --in-place --json in
    equals "$(count_routes <<<"$output")" '1 gpu>gpu'
    [[ $output == *'would lose its CMYK inks'* ]]
    for name in sound inks; do cmp cpu/$name.tif in/$name.tif; done
}

@test "gpu: a write that fails after some pages is reported, and leaves nothing" {
    need_gpu
    sample book in/book.tif 30 lzw
    fails 1 "cannot write" bash -c "ulimit -f 8 && gpuimg invert --device gpu --compression none in -o full/"
    equals "$(files_in full)" ''
}

@test "gpu: a signal while pages are being written leaves nothing" {
    need_emulator
    sample repeated in/book.tif 20000 64
    mkdir out
    EMULATED_GPU_MEMORY=3000000 gpuimg invert --device gpu -j 3 in -o out/ &
    local pid=$! status=0
    until [[ $(readlink /proc/$pid/fd/*) == *"$PWD/out/"* ]]; do kill -0 $pid; done
    kill -TERM $pid
    wait $pid || status=$?
    equals "$status: $(files_in out)" '143: '
}

@test "gpu: two runs that write the same files do not wait for each other for ever, on NFS too" {
    need_emulator
    sample book one.tif 12 plain fax
    for ((i = 0; i < 30; i++)); do cp one.tif in/$i.tif; done
    local convert=(timeout 60 "$BUILD/tests/gpuimg-faulty" convert --compression none --force --json in)
    "${convert[@]}" --device cpu -o cpu/
    export FAULT_FS=nfs EMULATED_GPU_MEMORY=100000
    for threads in 1 1 1 3 3 6 6 6; do
        "${convert[@]}" --device gpu -j $threads -o gpu/ >first &
        "${convert[@]}" --device gpu -j $threads -o gpu/ >second
        wait $!
        equals "$(cat first second | count_routes)" '60 gpu>cpu'
        same_pictures cpu gpu
    done
}

@test "gpu: a fault at any point of a long file loses none of it" {
    need_emulator
    sample book in/book.tif 24 plain plain fax
    gpuimg convert --compression none --device cpu in -o cpu/
    export EMULATED_GPU_MEMORY=100000
    for ((call = 20; call < 2000; call += 11)); do
        rm -rf gpu
        EMULATED_GPU_FAIL_CALL=$call gpuimg convert --compression none --device gpu -j 3 --json in -o gpu/ >report 2>said
        same_pictures cpu gpu
        [[ -s said ]] || break
        equals "$(cat said)" 'gpuimg: the GPU failed: unspecified launch failure; the CPU decodes and encodes the rest'
    done
    equals "$(count_routes <report)" '1 gpu>cpu'
    ((call > 100))
    for launch in 1 9 20; do
        rm -rf gpu
        run -0 env EMULATED_GPU_MEMORY=3000000 EMULATED_GPU_FAIL_LAUNCH=$launch gpuimg convert --device gpu in -o gpu/
        [[ $output == *'the GPU failed'* ]]
        gpuimg convert --device cpu in/book.tif -o - | cmp - gpu/*
    done
}

@test "gpu: when memory runs short the batches of a file shrink, or the CPU's path takes it" {
    need_emulator
    sample book in/book.tif 40 plain deflate
    export EMULATED_GPU_MEMORY=8000000
    for failing in 1 2 1,3; do
        EMULATED_GPU_FAIL_MALLOC=$failing as_on_cpu '1 gpu>gpu' 0 invert -j 3 in
    done
    EMULATED_GPU_FAIL_PINNED=2- as_on_cpu '1 gpu>gpu' 0 invert -j 3 in
    EMULATED_GPU_USABLE_MEMORY=9000 as_on_cpu '1 cpu>cpu' 0 invert -j 3 in
}

@test "gpu: random files of many pages are reported and written as by the CPU" {
    need_gpu
    local ops=(invert 'blur -k 3 --verify' 'threshold -t 90' 'grayscale --format pam') seed
    for ((seed = ${SEED:-1}; seed < ${SEED:-1} + ${CASES:-4}; seed++)); do
        echo "seed $seed"
        sample mix in $seed
        echo 'not a picture' >in/text.tif # so that the status is always 1
        # shellcheck disable=SC2086 # an op and its options
        EMULATED_GPU_MEMORY=$((3000000 << seed % 3)) reports_alike 1 ${ops[seed % 4]} -j $((1 + seed * 3 % 7)) in
        equals "$(grep '"status":"ok"' report | grep -vc '"device":"gpu"')" 0
        [[ $(count_routes <report) == *'gpu>'* ]]
    done
}

# The emulator is slower than the CPU, so the file only seems long: its second page is made as slow as that takes.
@test "gpu: auto moves a long file to the lane, and leaves a short one on the CPU" {
    need_emulator
    sample book in/book.tif 3 plain
    equals "$(gpuimg crop --box 4x4 --json in -o auto/ | count_routes)" '1 cpu>cpu'
    for side in 2000 4000 8000; do
        sample slow_start in/book.tif $side
        gpuimg crop --box 4x4 --force --json -j 3 in -o auto/ >report
        [[ $(count_routes <report) == '1 cpu>cpu' ]] || break
    done
    equals "$(count_routes <report)" '1 gpu>gpu'
    gpuimg crop --box 4x4 --device cpu in -o cpu/
    same_pictures cpu auto
}

@test "gpu: --split writes each page from the lane, and reports the pages in order" {
    need_gpu
    export EMULATED_GPU_MEMORY=4000000000
    sample book in/mixed.tif 9 plain lzw fax deflate jpeg packbits deep turned
    sample book in/faxes.tif 3 fax
    gpuimg convert --pages 1 in/mixed.tif -o in/single.png
    as_on_cpu '1 cpu>gpu 2 gpu>gpu' 0 blur --split --format png in
    equals "$(files_in gpu | wc -w)" 13
    as_on_cpu '1 cpu>cpu 2 gpu>cpu' 0 invert --split --format pam -j 5 in
    as_on_cpu '1 cpu>gpu 1 gpu>gpu' 1 threshold --split --pages 2-3,7 --drop-blank --format pdf in
    as_on_cpu '3 cpu>cpu' 0 invert --split --verify in
    rm in/*
    sample stacks in
    as_on_cpu '4 gpu>gpu' 0 resize --scale 0.5 --split -j 4 in
    rm in/*
    sample repeated in/long.tif 1001 16
    EMULATED_GPU_MEMORY=3000000 as_on_cpu '1 gpu>cpu' 0 invert --split --format pgm -j 6 in
    [[ -e gpu/long-invert-0001.pgm ]]
}

@test "gpu: --split keeps the rules on existing files for each page" {
    need_gpu
    sample book in/book.tif 30 plain deflate
    gpuimg invert --split --device cpu in -o cpu/
    mkdir gpu
    echo mine >gpu/book-invert-020.tif
    export EMULATED_GPU_MEMORY=3000000
    fails 1 exists gpuimg invert --split --device gpu -j 3 in -o gpu/
    equals "$(files_in gpu | wc -w)" 20
    rm gpu/book-invert-00*
    gpuimg invert --split --device gpu -j 3 --skip-existing in -o gpu/
    equals "$(files_in gpu | wc -w) $(cat gpu/book-invert-020.tif)" '30 mine'
    on_gpu '1 gpu>gpu' invert --split -j 3 in -o gpu/
    same_pictures cpu gpu
}

@test "gpu: after a fault the CPU splits off the pages that the lane has not" {
    need_emulator
    sample book in/book.tif 24 plain plain fax
    gpuimg convert --split --compression none --device cpu in -o cpu/
    export EMULATED_GPU_MEMORY=100000
    local shared=0
    for ((call = 20; call < 2000; call += 11)); do
        rm -rf out
        EMULATED_GPU_FAIL_CALL=$call gpuimg convert --split --compression none --device gpu -j 3 --json in -o out/ \
            >report 2>said
        same_pictures cpu out
        equals "$(grep -o '"page":[0-9]*' report | xargs)" "$(seq -f page:%g 24 | xargs)"
        [[ -s said ]] || break
        [[ $(count_routes <report) != '1 gpu>cpu' ]] || shared=$((shared + 1))
    done
    ((shared > 3))
}

@test "gpu: auto moves the rest of a long file that it is splitting to the lane" {
    need_emulator
    for side in 2000 4000 8000; do
        sample slow_start in/book.tif $side
        rm -rf auto
        gpuimg crop --box 4x4 --split --json -j 3 in -o auto/ >report
        [[ $(count_routes <report) == '1 cpu>cpu' ]] || break
    done
    equals "$(count_routes <report)" '1 gpu>gpu'
    gpuimg crop --box 4x4 --split --device cpu in -o cpu/
    same_pictures cpu auto
}
