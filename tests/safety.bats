# What may be replaced, and what never is.
load common

setup() {
    mkdir "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
    cp "$SAMPLES/photo.png" a.png
    gpuimg blur a.png -o ../blurred.png
}

# Root may write anywhere, so it gives that up.
unprivileged() {
    if ((EUID)); then "$@"; else setpriv --bounding-set=-dac_override,-dac_read_search "$@"; fi
}

@test "an existing file is replaced only with --force" {
    echo precious >a-blur.png
    fails 1 "--force replaces it, --skip-existing" gpuimg blur a.png
    gpuimg blur --skip-existing a.png
    equals "$(cat a-blur.png)" precious
    gpuimg blur --force a.png
    same_picture a-blur.png ../blurred.png
}

@test "an empty file is replaced, and stays as private as it was" {
    install -m 600 /dev/null out.png
    gpuimg blur --skip-existing a.png -o out.png
    same_picture out.png ../blurred.png
    equals "$(stat -c %a out.png)" 600
}

@test "a new file's mode follows the umask" {
    (umask 027 && gpuimg blur a.png)
    equals "$(stat -c %a a-blur.png)" 640
}

@test "a device or a pipe is written to" {
    mkfifo pipe.png
    gpuimg blur a.png -o pipe.png &
    same_picture pipe.png ../blurred.png
    wait $!
    gpuimg blur a.png -o /dev/null
    [[ -p pipe.png ]]
    fails 1 "No space left" gpuimg blur a.png -o /dev/full
}

@test "no input is replaced, under any of its names, without --in-place" {
    ln a.png hard.png
    ln -s a.png soft.png
    for name in a.png ./a.png hard.png soft.png; do fails 1 "--in-place" gpuimg blur --force a.png -o $name; done
    fails 1 "--in-place" gpuimg convert --force a.png
    # shellcheck disable=SC2094 # the mistake under test
    fails 1 "--in-place" gpuimg blur --force - -o a.png <a.png
    cp "$SAMPLES/page.png" b.png
    ln b.png a-blur.png
    fails 1 "--in-place" gpuimg blur --force a.png b.png
    cmp a.png "$SAMPLES/photo.png"
    cmp a-blur.png "$SAMPLES/page.png"
}

@test "a bad file fails alone, and replaces nothing" {
    head -c 5000 a.png >cut.png
    echo precious >cut-blur.png
    fails 1 "gpuimg: cut.png: " gpuimg blur --force cut.png a.png
    fails 1 "gpuimg: cut.png: " gpuimg blur --in-place cut.png
    same_picture a-blur.png ../blurred.png
    equals "$(files_in .) $(cat cut-blur.png) $(wc -c <cut.png)" "a-blur.png a.png cut-blur.png cut.png precious 5000"
}

@test "a directory or a broken link in the output's place is left alone" {
    mkdir a-blur.png
    fails 1 "not a file that can be replaced" gpuimg blur --force a.png
    ln -s nowhere a-gray.png
    fails 1 "exists" gpuimg grayscale a.png
    equals "$(readlink a-gray.png)" nowhere
}

@test "folders that cannot be read or written are named, and the rest is done" {
    mkdir -p in/{open,sealed,shut}
    for folder in in/*; do cp a.png "$folder"; done
    chmod 555 in/sealed
    chmod 000 in/shut
    run -1 unprivileged gpuimg blur -r in
    chmod 755 in/*
    [[ $output == *"in/sealed/a.png: cannot write in in/sealed/: Permission denied"* ]]
    [[ $output == *"in/shut: cannot read the directory: Permission denied"* ]]
    equals "$(files_in in)" "open/a-blur.png open/a.png sealed/a.png shut/a.png"
}

@test "no byte of an output depends on what memory held before" {
    need_plain_build
    setarch -R true || skip "addresses cannot be held still"
    for format in png jpg tif pam bmp tga; do
        for op in blur threshold; do
            for filling in 1 254; do
                GLIBC_TUNABLES=glibc.malloc.perturb=$filling \
                    setarch -R gpuimg $op -j 1 --device cpu --format $format "$SAMPLES" -o "$filling/"
            done
        done
    done
    diff -r 1 254
}

@test "a link to nothing is no output, and --force replaces the link without writing through it" {
    ln -s nowhere.png a-blur.png
    fails 1 "link to nothing" gpuimg blur --skip-existing a.png
    fails 1 "link to nothing" gpuimg blur --dry-run a.png
    gpuimg blur --force a.png
    [[ ! -L a-blur.png && ! -e nowhere.png ]]
    same_picture a-blur.png ../blurred.png
}

# reasons ARGUMENT...: each input, its status and the reason for a skip.
reasons() {
    gpuimg "$@" --json 2>/dev/null | jq -r '"\(.input) \(.status) \(.reason // "")"' | sort | paste -sd'|'
}

@test "an original that has the name of another input's output survives --force" {
    cp "$SAMPLES/page.png" a-gray.png
    for option in --force --json --dry-run; do fails 1 "may be an original" gpuimg grayscale $option .; done
    equals "$(reasons grayscale --force .)" "./a-gray.png skipped it has the name of another input's output|./a.png failed "
    cmp a-gray.png "$SAMPLES/page.png"
    # It is no input here, so --force means what it says.
    gpuimg grayscale --force a.png
    run -1 cmp a-gray.png "$SAMPLES/page.png"
}

@test "--force writes earlier outputs anew, unless they were edited or renamed" {
    gpuimg blur -k 9 .
    cp -p a-blur.png a-blur-blur.png
    equals "$(reasons blur --force .)" "./a-blur-blur.png skipped it has the name of another input's output|$(
    )./a-blur.png skipped it is another input's earlier output, which --force replaces|./a.png ok "
    same_picture a-blur.png ../blurred.png
    rm a-blur-blur.png
    gpuimg blur --force -k 5 . -o .
    gpuimg blur --force -k 7 . -o .
    gpuimg invert --in-place a-blur.png
    fails 1 "may be an original" gpuimg blur --force .
    gpuimg invert a.png -o b.png
    mv b.png a-blur.png
    fails 1 "may be an original" gpuimg blur --force .
}

@test "a result of another input that has an output's name counts as an original" {
    gpuimg convert "$SAMPLES/page.png" -o a-blur.tif
    gpuimg convert --format png a-blur.tif
    rm a-blur.tif
    fails 1 "may be an original" gpuimg blur --force .
    gpuimg blur --force "$SAMPLES/page.png" -o a-blur.png
    fails 1 "may be an original" gpuimg blur --force .
}

@test "outputs that are links to one file are refused before anything is written" {
    cp a.png b.png
    echo precious >b-blur.png
    ln -s b-blur.png a-blur.png
    fails 2 "both would be written" gpuimg blur --force a.png b.png
    equals "$(cat b-blur.png)" precious
}

@test "standard input among other inputs is not taken for an output" {
    gpuimg blur - a.png <"$SAMPLES/photo.png" >out.png
    same_picture out.png a-blur.png
}

@test "--force accepts an earlier output that has lost its time, if the result is the same" {
    gpuimg convert a.png -o in/ --format ppm
    gpuimg blur in
    touch -d 2020-01-01 in/a-blur.ppm
    gpuimg blur --force in
    fails 1 "may be an original" gpuimg blur --force -k 5 in
    same_picture in/a-blur.ppm ../blurred.png
}

@test "a skip gives its reason in --json and --dry-run" {
    gpuimg blur a.png
    equals "$(reasons blur --skip-existing .)" \
        "./a-blur.png skipped it has the name of another input's output|./a.png skipped its output exists"
    equals "$(gpuimg blur --skip-existing --dry-run a.png)" "a.png: skipped: its output exists"
}

@test "a value or an output without its option writes nothing, and the option is suggested" {
    mkdir in
    cp a.png in/b.png
    while IFS='|' read -r words suggestion; do
        # shellcheck disable=SC2086 # one word an argument
        fails 2 "did you mean $suggestion" gpuimg $words
    done <<'END'
threshold 128 a.png|-t 128?
threshold a.png 50%|-t 50%?
threshold 128 --in-place a.png in|-t 128?
threshold sauvola a.png|--method sauvola?
grayscale + blur 5 a.png|-k 5?
blur 1.5 a.png|--sigma 1.5?
median 4 a.png|-k N?
resize 50% a.png|--scale
resize 640 a.png out.png|--width 640?
resize 64x48 a.png|--fit 64x48?
convert jpg a.png|--format jpg?
convert a.png a.jpg|-o a.jpg?
blur a.png out.png|-o out.png?
blur in out|-o out/?
blur a.png in/b.png out/|-o out/?
END
    equals "$(files_in .)" "a.png in/b.png"
    cmp a.png "$SAMPLES/photo.png"
}

@test "an op without its + writes nothing, unless a file has that name" {
    fails 2 "did you mean + threshold?" gpuimg grayscale threshold --in-place a.png
    fails 2 "did you mean + sharpen?" gpuimg blur +sharpen a.png
    fails 2 "did you mean + objects?" gpuimg median + threshold objects a.png
    fails 2 "a + needs a space on each side" gpuimg blur+sharpen a.png
    equals "$(files_in .)" "a.png"
    cmp a.png "$SAMPLES/photo.png"
    cp a.png open
    gpuimg blur open
    [[ -s open-blur ]]
}

@test "a missing file that looks like no such mistake fails alone" {
    for name in b.png 1 3; do cp a.png $name; done
    fails 1 "gone.png: cannot open" gpuimg blur a.png b.png gone.png
    fails 1 "gone.png: cannot open" gpuimg invert gone.png a.png
    fails 1 "gone.png: cannot open" gpuimg blur a.png gone.png -o out/
    fails 1 "*.jpg: cannot open" gpuimg erode a.png '*.jpg'
    fails 1 "2: cannot open" gpuimg threshold 1 2 3
    equals "$(files_in .)" "1 1-thr 3 3-thr a-blur.png a-erode.png a-invert.png a.png b-blur.png b.png out/a-blur.png"
}

@test "an output is never older than its input, so make does not build it again" {
    for _ in {1..10}; do
        echo 'P2 1 1 255 0' >b.pgm
        gpuimg blur --force b.pgm
        [[ b-blur.pgm -nt b.pgm ]]
    done
}
