#!/usr/bin/env bats
# PDF, --join, --pages and --drop-blank in the lane. A build with GPU=emulated runs these without a GPU.
# shellcheck disable=SC2030,SC2031 # each test shapes the emulated GPU for itself alone

load books

# joins_like_cpu ROUTES OUTPUT ARGUMENT...: both devices write, report and say the same. The GPU's inputs go these ways.
joins_like_cpu() {
    local device
    for device in cpu gpu; do
        gpuimg "${@:3}" --join --device $device --json -o "$2" >report 2>$device.said
        verdicts <report >>$device.said
        mv "$2" "$device-$2"
    done
    equals "$(count_routes <report): ${*:2}" "$1: ${*:2}"
    diff cpu.said gpu.said
    cmp "cpu-$2" "gpu-$2"
}

@test "gpu: a folder of scans becomes one PDF or TIFF in the lane" {
    need_gpu
    make_scans in ttbtb
    make_scans tall t 2000 500
    mv tall/1.png in/10.png
    make_book in/6.tif btbt
    joins_like_cpu '5 gpu>gpu' book.pdf threshold --drop-blank in
    sound_pdf gpu-book.pdf
    equals "$(pdf_images gpu-book.pdf | wc -w)" 6
    joins_like_cpu '5 gpu>gpu' book.tif threshold --drop-blank --dpi 400 --verify in
    joins_like_cpu '7 gpu>gpu' book.tif invert in
}

@test "gpu: each of a PDF's codings gives the CPU's bytes" {
    need_gpu
    mkdir in
    pgmnoise -randomseed 1 1200 700 | pamtopng >in/noise.png
    cp "$SAMPLES/page.png" "$SAMPLES/cells.png" in
    pamstack -quiet -tupletype GRAYSCALE_ALPHA <(text_page 1) <(text_page 2) | pamtopng >in/alpha.png
    joins_like_cpu '1 gpu>cpu 3 gpu>gpu' book.pdf invert in
    sound_pdf gpu-book.pdf
    joins_like_cpu '4 gpu>gpu' book.pdf invert in --quality 97
    joins_like_cpu '2 gpu>cpu' book.pdf invert in/page.png in/cells.png --compression small
    like_cpu '2 gpu>gpu' invert in/page.png in/cells.png --format pdf --verify
}

@test "gpu: the lane passes over pages that are not chosen" {
    need_gpu
    sample book in/1.tif 9 plain lzw fax deflate jpeg packbits fax fax deflate
    joins_like_cpu '1 gpu>gpu' book.pdf threshold in --pages 2-3,5,9-12
    grep -q 'ends with page 9' gpu.said
    joins_like_cpu '1 cpu>gpu' book.tif invert in --pages 3,7
    text_page 1 | pamtopng >in/2.png
    joins_like_cpu '2 gpu>gpu' book.tif invert in --pages 1
    fails 1 '--pages begins at 2' gpuimg invert in/2.png --pages 2 --device gpu
}

@test "gpu: an input that the lane gives up is joined once, or stops the book" {
    need_gpu
    make_scans in tt
    sample book in/1b.tif 5 deflate
    sample damage in/1b.tif 3
    fails 1 'nothing was written' gpuimg threshold --join in --device gpu -o book.pdf
    [[ ! -e book.pdf ]]
    # The lane takes the first pages, and not the last, which has a palette.
    make_book start.tif tt
    text_page 3 | pgmtoppm red | pnmtotiff -quiet >last.tif
    tiffcp start.tif last.tif in/1b.tif
    joins_like_cpu '1 cpu>cpu 2 gpu>gpu' book.pdf convert in
    equals "$(pdf_images gpu-book.pdf | wc -w)" 5
}

@test "gpu: a book is whole although the GPU runs short of memory" {
    need_emulator
    make_scans in tttttttt 300 300
    gpuimg threshold --join in --device cpu -o cpu.pdf
    local call
    for call in 1 2 1,2,3; do
        EMULATED_GPU_FAIL_MALLOC=$call gpuimg threshold --join in --device gpu -j 3 -o gpu.pdf --force
        cmp cpu.pdf gpu.pdf
    done
}

@test "gpu: auto moves a long input to the lane, and joins its pages once" {
    need_emulator
    local side
    for side in 2000 4000 8000; do
        sample slow_start in/book.tif $side
        gpuimg crop --box 4x4 --join --force --json -j 3 in -o auto.pdf >report
        [[ $(count_routes <report) == '1 cpu>cpu' ]] || break
    done
    equals "$(count_routes <report)" '1 gpu>gpu'
    gpuimg crop --box 4x4 --join --device cpu --json in -o cpu.pdf | jq -c .pages | cmp - <(jq -c .pages report)
    cmp cpu.pdf auto.pdf
}
