# What the tests of the lane share. The CPU's path gives the same files, so they check who decoded and encoded them.
# shellcheck disable=SC2154 # bats sets output

load common

# python_with_pillow ARGUMENT...
python_with_pillow() {
    local python=/usr/bin/python3
    $python -c 'import PIL' 2>/dev/null || python=python3
    $python "$@"
}

# copies COUNT FILE FOLDER
copies() {
    mkdir -p "$3"
    # shellcheck disable=SC2046 # the names have no spaces
    tee $(seq -f "$3/%g.${2##*.}" "$1") <"$2" >/dev/null
}

# count_routes <REPORT: how many files that ended well went each way, as in "2 cpu>gpu 5 gpu>gpu".
count_routes() {
    sed -n 's/.*"status":"ok".*"decoder":"\([a-z]*\)","encoder":"\([a-z]*\)".*/\1>\2/p' | sort | uniq -c | xargs
}

# on_gpu ROUTES ARGUMENT...: the command succeeds under --device gpu, and its files go these ways. It says nothing else.
on_gpu() {
    gpuimg "${@:2}" --device gpu --force --json >report 2>said
    equals "$(count_routes <report): ${*:2}" "$1: ${*:2}"
    equals "$(cat said)" ''
}

# like_cpu ROUTES ARGUMENT...: the same, and the files in gpu/ are those that the CPU writes to cpu/.
like_cpu() {
    rm -rf cpu gpu
    on_gpu "$@" -o gpu/
    gpuimg "${@:2}" --device cpu -o cpu/
    same_pictures cpu gpu
}

# lane_files ARGUMENT...: how many files go through the lane, whichever codecs they have.
lane_files() {
    gpuimg "$@" --bench --json | sed 's/.*"gpu_png":{"files":\([0-9]*\).*/\1/'
}

# run_on DEVICE STATUS ARGUMENT...: the command ends with this status. Its report is in $output, and names the same
# outputs for any device. They are then moved to a folder with the device's name.
run_on() {
    rm -rf out "$1"
    mkdir out
    run "-$2" --separate-stderr gpuimg "${@:3}" --device "$1" --json -o out/
    mv out "$1"
}

# decoded_by DECODERS STATUS ARGUMENT...: both devices end with this status, say the same and write the same. DECODERS
# counts who decoded the files that ended well under --device gpu, as in "2 cpu 5 gpu".
decoded_by() {
    local device
    for device in cpu gpu; do
        run_on $device "${@:2}"
        grep -o '"\(warning\|error\)":"[^"]*"' <<<"$output" | sort >$device.said
    done
    equals "$(sed -n 's/.*"status":"ok".*"decoder":"\([a-z]*\)".*/\1/p' <<<"$output" | sort | uniq -c | xargs)" "$1"
    diff cpu.said gpu.said
    same_pictures cpu gpu
}

# encoded_by ENCODERS ARGUMENT...: --device gpu writes and says what the CPU does. ENCODERS counts the files that each
# device then encoded, as in "1 cpu 4 gpu".
encoded_by() {
    rm -rf cpu gpu
    gpuimg "${@:2}" --device cpu -o cpu/ 2>cpu.said
    gpuimg "${@:2}" --device gpu --json -o gpu/ >report 2>gpu.said
    equals "$(sed -n 's/.*"status":"ok".*"encoder":"\([a-z]*\)".*/\1/p' report | sort | uniq -c | xargs): ${*:2}" "$1: ${*:2}"
    same_pictures cpu gpu
    equals "$(sort gpu.said)" "$(sort cpu.said)"
}

# sample COMMAND ARGUMENT...: see page_samples.py.
sample() {
    mkdir -p in
    python_with_pillow "$BATS_TEST_DIRNAME/page_samples.py" "$@"
}

# What a report says of each file, apart from devices and times.
verdicts() {
    sed 's/,"device".*//' | sort
}
