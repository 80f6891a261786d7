# Storage that is slow to answer. tests/bench/slow_storage.c delays the calls on files under $PWD, and logs them.
load common

FILES=200

# gpuimg is held to two cores, so that its default number of threads is at most 2 on any machine.
setup_file() {
    CORES=$(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0))[:2], sep=",")')
    export CORES
}

setup() {
    [[ ${GPUIMG_SANITIZE:-} != *address* ]] || export ASAN_OPTIONS=${ASAN_OPTIONS:-}:verify_asan_link_order=0
    mkdir -p "$BATS_TEST_TMPDIR/work/in"
    cd -P "$BATS_TEST_TMPDIR/work" || return
    seq -f 'P2 1 1 255 %g' $FILES | split -l 1 -a 3 -d --additional-suffix .pgm - in/
    LOG=$BATS_TEST_TMPDIR/calls
}

slowly() {
    LD_PRELOAD=$BUILD/tests/bench/slow_storage.so SLOW_PATH=$PWD/ SLOW_LOG=$LOG taskset -c "$CORES" gpuimg "$@"
}

threads_that_called() {
    grep "^$1 " "$LOG" | cut -d' ' -f2 | sort -u | wc -l
}

# The inputs that were opened by a thread that reads ahead, on one line.
files_read_ahead() {
    awk '$1 == "open64" { path[$2] = $3 } $1 == "sendfile64" { print path[$2] }' "$LOG" | sed "s|$PWD/||" | sort -u | xargs
}

@test "slow storage gets more threads than cores, and the same files" {
    gpuimg invert -j 1 in -o clean/
    slowly invert --device cpu --memory 1G "$PWD/in" -o "$PWD/out/"
    same_pictures out clean
    (($(threads_that_called pwrite64) > 2))
    SLOW_NFS=1 slowly invert --device cpu "$PWD/in" -o "$PWD/nfs/"
    same_pictures nfs clean
}

@test "slow outputs alone get more threads too" {
    SLOW_NFS=1 slowly invert --device cpu --memory 1G in -o "$PWD/out/"
    (($(threads_that_called pwrite64) > 2))
}

@test "-j, --memory and the limit on descriptors bound the threads on slow storage" {
    SLOW_MICROSECONDS=500 slowly invert --device cpu -j 2 "$PWD/in" -o "$PWD/two/"
    (($(threads_that_called pwrite64) <= 2))
    SLOW_MICROSECONDS=500 slowly invert --device cpu --memory 16M "$PWD/in" -o "$PWD/little/"
    (($(threads_that_called pwrite64) <= 4))
    (ulimit -n 64 && SLOW_NFS=1 slowly invert --device cpu "$PWD/in" -o "$PWD/few/")
    same_pictures few two
}

@test "extra threads keep to --memory when large files follow small ones" {
    [[ -z ${GPUIMG_SANITIZE:-} ]] || skip "sanitizers take memory of their own"
    pgmmake 0.5 3000 3000 >frame.pgm
    cat frame.pgm frame.pgm >frames.pgm
    for i in {1..16}; do ln frames.pgm "in/z$i.pgm"; done
    LD_PRELOAD=$BUILD/tests/bench/slow_storage.so SLOW_PATH=$PWD/ command time -o peak -f %M \
        taskset -c "$CORES" gpuimg canny --device cpu --memory 96M --format pbm "$PWD/in" -o "$PWD/out/"
    (($(cat peak) < 110000))
}

@test "reports and joined pages keep their order on slow storage" {
    equals "$(slowly info "$PWD/in")" "$(gpuimg info -j 1 "$PWD/in")"
    equals "$(slowly invert + info --stats "$PWD/in")" "$(gpuimg invert + info --stats -j 1 "$PWD/in")"
    equals "$(SLOW_MICROSECONDS=300 slowly invert -n "$PWD/in")" "$(gpuimg invert -n -j 1 "$PWD/in")"
    chmod 600 in/150.pgm
    slowly invert --join "$PWD/in" -o slow.tif
    gpuimg invert --join -j 1 in -o quick.tif
    cmp slow.tif quick.tif
    equals "$(stat -c %a slow.tif)" 600
}

@test "the plan is the same when its names are looked up side by side" {
    mkdir -p tree/{1..20}/{a,b}
    for folder in tree/*/*; do
        cp in/000.pgm "$folder/nameless"
        ln -s "$PWD/in/001.pgm" "$folder/link.pgm"
        ln -s .. "$folder/loop"
        echo text >"$folder/label.txt"
    done
    slowly info -r "$PWD/tree" "$PWD"/in/* >slow
    (($(threads_that_called opendir) > 1))
    equals "$(wc -l <slow)" $((80 + FILES))
    gpuimg info -r -j 1 "$PWD/tree" "$PWD"/in/* | diff - slow
}

@test "--force on slow storage still refuses an output that is an input or another output" {
    gpuimg invert in -o out/
    ln -f in/199.pgm out/100-invert.pgm
    cp -r in before
    fails 1 "100-invert.pgm is an input" slowly invert --force "$PWD/in" -o "$PWD/out/"
    diff -r in before
    ln -sf 000-invert.pgm out/190-invert.pgm
    fails 2 "both would be written" slowly invert --force "$PWD/in" -o "$PWD/out/"
}

@test "--in-place on slow storage changes each file once, and syncs its journal for several at a time" {
    gpuimg invert --suffix '' in -o clean/
    echo 'P2 1 1' >in/bad.pgm
    fails 1 bad.pgm slowly invert --in-place "$PWD/in"
    (($(grep -c ^fdatasync "$LOG") < FILES))
    echo 'P2 1 1 255 0' | tee in/bad.pgm | gpuimg invert - >clean/bad.pgm
    slowly invert --in-place "$PWD/in"
    same_pictures in clean
}

@test "a small file takes at most two reads and one write" {
    for format in png jpg tif pgm; do
        pgmnoise -randomseed 1 200 200 | gpuimg convert - -o "small.$format"
        SLOW_MICROSECONDS=0 slowly blur --device cpu "$PWD/small.$format"
        (($(grep -c ^pread "$LOG") <= 2))
        equals "$(grep -c ^pwrite "$LOG")" 1
    done
}

# read_ahead_behind_pipe COUNT ARGUMENT...: holds the only worker at a pipe, which is the first input, until so many
# files have been read ahead and a little longer. The log ends there.
read_ahead_behind_pipe() {
    rm -f first.pgm
    : >"$LOG"
    mkfifo first.pgm
    SLOW_MICROSECONDS=100 slowly invert --device cpu -j 1 first.pgm "${@:2}" &
    for _ in {1..400}; do
        (($(files_read_ahead | wc -w) < $1)) || break
        sleep 0.05
    done
    sleep 0.1
    cp "$LOG" before
    cat in/000.pgm >first.pgm
    wait $!
    mv before "$LOG"
}

@test "files are read ahead while the workers wait, but none that will be skipped" {
    gpuimg invert in/00[0-2].pgm -o out/
    read_ahead_behind_pipe 3 --skip-existing "$PWD"/in/00[0-5].pgm -o out/
    equals "$(files_read_ahead)" "in/003.pgm in/004.pgm in/005.pgm"

    # The pipe's name falls into this shard.
    local shard
    shard=$(gpuimg info --shard 0/2 in/0[01]* | cut -d: -f1 | xargs)
    read_ahead_behind_pipe "$(wc -w <<<"$shard")" --shard 0/2 "$PWD"/in/0[01]* -o shard/
    equals "$(files_read_ahead)" "$shard"
}

@test "no more than a quarter of --memory is read ahead" {
    read_ahead_behind_pipe 11 --memory 1M "$PWD/in" -o out/
    (($(files_read_ahead | wc -w) > 10 && $(files_read_ahead | wc -w) <= 32))
}

@test "nothing is read ahead for headers or for one file" {
    slowly info "$PWD/in"
    equals "$(files_read_ahead)" ""
    SLOW_MICROSECONDS=300 slowly invert -n "$PWD/in"
    equals "$(files_read_ahead)" ""
    slowly invert "$PWD/in/000.pgm"
    equals "$(files_read_ahead)" ""
}

@test "gpu: the lane has more workers than cores on slow storage, and writes the same files" {
    need_gpu
    gpuimg convert --format png in -o png/
    gpuimg invert --device cpu png -o clean/
    SLOW_NFS=1 slowly invert --device gpu --memory 1G --json "$PWD/png" -o "$PWD/out/" >report
    same_pictures out clean
    equals "$(grep -c '"encoder":"gpu"' report)" $FILES
    (($(threads_that_called pwrite64) > 2))
}
