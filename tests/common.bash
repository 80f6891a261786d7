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

# same_picture A B. Bytes cannot be compared: now and then ISA-L finds other matches because of where its state lies in
# memory.
same_picture() {
    gpuimg compare "$1" "$2"
}

# same_pictures A B: two folders have the same files, hidden ones too, with the same pixels.
same_pictures() {
    local plain
    plain=$(mktemp -d -p "$BATS_TEST_TMPDIR")
    equals "$(files_in "$2")" "$(files_in "$1")"
    gpuimg convert --device cpu -r --format pam "$1" -o "$plain/first/"
    gpuimg convert --device cpu -r --format pam "$2" -o "$plain/second/"
    diff -r "$plain/first" "$plain/second"
    rm -r "$plain"
}
