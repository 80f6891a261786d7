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
