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

@test "--in-place keeps the name, the mode and links, and changes a file once" {
    chmod 640 a.png
    ln -s a.png link.png
    gpuimg blur --in-place . a.png
    same_picture a.png ../blurred.png
    equals "$(files_in .) $(stat -c %a a.png) $(readlink link.png)" "a.png link.png 640 a.png"
}

@test "--in-place refuses -o, --skip-existing and a change of format" {
    fails 2 "do not go together" gpuimg blur --in-place a.png -o b.png
    fails 2 "do not go together" gpuimg blur --in-place --skip-existing a.png
    fails 2 "cannot turn PNG into JPEG" gpuimg blur --in-place --format jpg a.png
    cmp a.png "$SAMPLES/photo.png"
    gpuimg convert a.png -o b.jpg
    cp b.jpg ../b.jpg
    fails 1 "cannot turn JPEG into PNG" gpuimg threshold --in-place b.jpg
    cmp b.jpg ../b.jpg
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
