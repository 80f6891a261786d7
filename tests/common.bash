# Loaded by every test file. Each test runs in an empty folder of its own.
# shellcheck disable=SC2034 # the variables are for the test files

bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/.." && pwd)
BUILD=${GPUIMG_BUILD:-$ROOT/build}
SAMPLES=$ROOT/samples
CORPUS=${GPUIMG_CORPUS:-$ROOT/../shared/corpus}
PATH=$BUILD:$PATH

setup() {
    mkdir "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
}

need_corpus() {
    [[ -d $CORPUS ]] || skip "no test corpus at $CORPUS"
}

# Skips the test, or fails it under `make test-gpu`.
without_gpu() {
    [[ -n ${GPUIMG_REQUIRE_GPU:-} ]] || skip "$1"
    echo "$1" >&2
    return 1
}

need_gpu() {
    local cause
    cause=$(echo 'P2 1 1 255 0' | gpuimg invert --device gpu - 2>&1 >/dev/null) || without_gpu "$cause"
}

# unit NAME [ARGUMENT...]: runs the C test tests/unit/NAME.c, which exits with 77 when it needs a GPU and has none.
unit() {
    local said status=0
    said=$("$BUILD/tests/unit/$1" "${@:2}" 2>&1) || status=$?
    echo "$said"
    if ((status == 77)); then without_gpu "$said"; else return "$status"; fi
}

# Sanitizers reserve terabytes of address space and multiply memory use.
need_plain_build() {
    [[ -z ${GPUIMG_SANITIZE:-} ]] || skip "not under sanitizers"
}

# qemu takes much memory and address space of its own.
need_native_build() {
    [[ -z ${GPUIMG_QEMU:-} ]] || skip "not under qemu"
}

# fails STATUS TEXT COMMAND...: the command exits with STATUS, and says TEXT on standard error.
fails() {
    local said status=0
    said=$("${@:3}" 2>&1 >/dev/null) || status=$?
    [[ $status == "$1" && $said == *"$2"* ]] || {
        echo "expected status $1 and '$2', got status $status and '$said'" >&2
        return 1
    }
}

# equals ACTUAL EXPECTED
equals() {
    [[ $1 == "$2" ]] || {
        printf 'expected: %s\n  actual: %s\n' "$2" "$1" >&2
        return 1
    }
}

# Every file below a folder, hidden ones too, on one line.
files_in() {
    (cd "$1" && find . ! -type d | cut -c3- | LC_ALL=C sort | paste -sd' ')
}

# The samples of the Netpbm image on standard input, on one line, as netpbm reads them.
sample_values() {
    pamtable | tr '|' ' ' | xargs
}

# For tests that the emulator would take too long over.
need_real_gpu() {
    [[ ${GPUIMG_GPU:-} != emulated ]] || skip "not on the emulator"
}

gpu_unit() {
    [[ -x $BUILD/tests/unit/gpu/$1 ]] || without_gpu "built without a GPU back end"
    unit "gpu/$1" "${@:2}"
}

need_emulator() {
    [[ ${GPUIMG_GPU:-} == emulated ]] || skip "needs GPU=emulated"
}

# same_picture A B: two files have the same bytes, or the same pixels if their names give different formats.
same_picture() {
    if [[ ${1##*/} == *.* && ${2##*/} == *.* && ${1##*.} != "${2##*.}" ]]; then
        gpuimg compare "$1" "$2"
    else
        cmp -- "$1" "$2"
    fi
}

# same_pictures A B: two folders have the same files, hidden ones too, with the same bytes.
same_pictures() {
    diff -r -- "$1" "$2"
}
