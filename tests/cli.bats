# Usage, help, and the commands and options that only report.
load common

op_names() {
    gpuimg --help | sed -n '/^Ops:/,/^Options:/s/^  \([a-z]*\) .*/\1/p'
}

@test "success prints nothing" {
    run -0 gpuimg blur "$SAMPLES/photo.png" -o out.png
    equals "$output" ""
}

@test "--version gives the changelog's version" {
    equals "$(gpuimg --version)" "gpuimg $(sed -n 's/^## \([0-9.]*\).*/\1/p' "$ROOT/CHANGELOG.md" | head -1)"
}

@test "the help lists every op in a small group, and the four main ones first" {
    equals "$(op_names | head -4 | xargs)" "threshold blur gradient grayscale"
    equals "$(op_names | xargs)" "$(gpuimg --completions bash | sed -n "s/^ *local ops='\(.*\)'/\1/p")"
    gpuimg --help | sed -n '/^Ops:/,/^Options:/p' | awk '/^  / { if (++lines > 8) exit 1 } /:$/ { lines = 0 }'
}

@test "every example in the help runs" {
    for op in '' $(op_names); do
        gpuimg ${op:+"$op"} --help | sed -n '/^Examples:/,/^$/s/^  //p' >"$BATS_TEST_TMPDIR/examples"
        [[ -s $BATS_TEST_TMPDIR/examples ]]
        while read -r example; do
            cd "$(mktemp -d -p "$BATS_TEST_TMPDIR")"
            mkdir photos scans frames cells
            for to in . photos; do cp "$SAMPLES/photo.png" $to; done
            for to in . scans mask.png; do cp "$SAMPLES/page.png" $to; done
            for to in frames cells; do cp "$SAMPLES/cells.png" $to; done
            gpuimg convert photo.png -o photo.jpg
            run bash -c "$example" </dev/null
            equals "$example: $status" "$example: $([[ $op == compare ]] && echo 1 || echo 0)"
        done <"$BATS_TEST_TMPDIR/examples"
    done
}

@test "the manual has every op and option" {
    for op in $(op_names); do grep -Eq "^\.It Cm (.* )?$op( |$)" "$ROOT/man/gpuimg.1"; done
    for name in $(for op in '' $(op_names); do gpuimg ${op:+"$op"} --help; done | sed -n 's/^  ...\? \?--\([a-z-]*\).*/\1/p'); do
        grep -Eq "^\.It (.* )?(Fl|,) -$name( |$)" "$ROOT/man/gpuimg.1" || equals "$name" "in the manual"
    done
}

@test "a mistyped op or option gets a suggestion" {
    fails 2 "did you mean 'blur'" gpuimg blru a.png
    fails 2 "did you mean 'threshold'" gpuimg treshold a.png
    fails 2 "did you mean 'grayscale'" gpuimg greyscale a.png
    fails 2 "did you mean 'grayscale'" gpuimg blur + gray a.png
    fails 2 "did you mean 'sharpen'" gpuimg unsharp a.png
    fails 2 "did you mean 'flip --horizontal'" gpuimg mirror a.png
    fails 2 "did you mean --sigma" gpuimg blur --sigm 2 a.png
    fails 2 "did you mean --sensitivity 0.34?" gpuimg threshold --method sauvola -k 0.34 a.png
    fails 2 "did you mean --sigma 1.5?" gpuimg blur -k 1.5 a.png
    fails 2 "did you mean --scale 50%?" gpuimg resize 50% a.png
    fails 2 "name an op before" gpuimg "$SAMPLES/photo.png"
}

@test "a parameter out of range is a usage error that gives the range" {
    fails 2 "odd number from 1 to 1023" gpuimg blur -k 4 a.png
    fails 2 "odd number from 1 to 1023" gpuimg gradient --size=1025 a.png
    fails 2 "from 1 to 255" gpuimg median -k257 a.png
    for sigma in 0 101 nan 1x ''; do fails 2 "from 0.01 to 100" gpuimg blur --sigma "$sigma" a.png; done
    for level in -32769 65536 101% 1.5; do fails 2 "from -32768 to 65535" gpuimg threshold -t $level a.png; done
    fails 2 "from 0% to 100%" gpuimg threshold -t -1% a.png
    fails 2 "WxH" gpuimg resize --fit 0x10 a.png
    for scale in 0% 50%% 1000001%; do fails 2 "from 0.0001 to 10000" gpuimg resize --scale $scale a.png; done
    fails 2 "bt601|bt709|mean" gpuimg grayscale --weights luma a.png
    fails 2 "from 1 to 100" gpuimg blur --quality 0 a.png
    fails 2 "K from 0 to N - 1" gpuimg blur --shard 2/2 a.png
    fails 2 "such as 512M" gpuimg blur --memory 12Q a.png
    fails 2 "gpu:N" gpuimg blur --device cuda a.png
    fails 2 "#RRGGBB" gpuimg blur --background 1,2 a.png
}

@test "wrong usage exits 2 and writes nothing" {
    cp "$SAMPLES/photo.png" a.png
    fails 2 "name an op" gpuimg
    fails 2 "name an input" gpuimg blur
    fails 2 "must follow +" gpuimg blur a.png +
    fails 2 "needs a value" gpuimg blur a.png -o
    fails 2 "has no option --level" gpuimg threshold + blur --level 3 a.png
    fails 2 "not both" gpuimg blur -k 3 --sigma 1 a.png
    fails 2 "needs --method" gpuimg threshold -k 5 a.png
    fails 2 "give --width" gpuimg resize a.png
    fails 2 "cannot be part of a chain" gpuimg blur + compare a.png
    fails 2 "names no format" gpuimg blur a.png -o out
    fails 2 "cannot write 'heic'" gpuimg blur a.png -o out.heic
    fails 2 "does not match" gpuimg blur a.png -o out.png --format jpg
    fails 2 "no depth of 16" gpuimg blur a.png -o out.jpg --depth 16
    fails 2 "cannot share standard output" gpuimg blur a.png -o - --json
    fails 2 "do not go together" gpuimg blur a.png --force --skip-existing
    fails 2 "end -o with /" gpuimg blur . -o out.png
    fails 2 "end -o with /" gpuimg blur a.png "$SAMPLES/page.png" -o out.png
    equals "$(files_in .)" a.png
}

@test "options may stand anywhere, and -- ends them" {
    cp "$SAMPLES/photo.png" ./-k.png
    cp "$SAMPLES/photo.png" a.png
    gpuimg -j1 blur a.png -fk5
    gpuimg blur --size=5 -- -k.png
    same_picture a-blur.png ./-k-blur.png
}

@test "--json gives a line for each input" {
    cp "$SAMPLES/photo.png" a.png
    cp a.png b.png
    cp a.png b-blur.png
    run -1 --separate-stderr gpuimg blur --json --skip-existing --device cpu a.png b.png c.png
    equals "$(jq -rs 'sort_by(.input)[] | "\(.input) \(.output) \(.status) \(.device) \(.error)"' <<<"$output")" \
        "a.png a-blur.png ok cpu null
b.png b-blur.png skipped null null
c.png c-blur.png failed cpu cannot open: No such file or directory"
    jq -se '.[] | select(.status == "ok") | .decode_ms > 0 and .compute_ms > 0 and .encode_ms > 0 and .total_ms > 0' <<<"$output"
}

@test "--dry-run lists outputs and makes nothing" {
    equals "$(gpuimg threshold --dry-run "$SAMPLES/page.png" -o new/)" "$SAMPLES/page.png -> new/page-thr.png"
    [[ ! -e new ]]
}

@test "a terminal shows progress once a run is slow, and is left clean" {
    run -0 script -qec "(sleep 1; cat '$SAMPLES/photo.png') | gpuimg blur - -o out.png" /dev/null
    [[ $output == *"0/1 files"*$'\r\e[K' ]]
    run -2 script -qec "gpuimg blur '$SAMPLES/photo.png' -o -" /dev/null
    [[ $output == *"is a terminal"* ]]
}

@test "without a GPU, --device gpu names the cause and auto works" {
    export CUDA_VISIBLE_DEVICES=
    fails 1 "gpuimg: " gpuimg blur --device gpu:99 "$SAMPLES/photo.png" -o out.png
    [[ ! -e out.png ]]
    gpuimg blur --device auto "$SAMPLES/photo.png" -o out.png
}

@test "--bench times the reference and the CPU, says why not the GPU, and writes only with -o" {
    cp "$SAMPLES/photo.png" .
    run -0 gpuimg threshold --bench --device cpu photo.png
    [[ $output == *reference*cpu*"results agree"*"No GPU was timed: --device cpu"* ]]
    gpuimg blur --bench --json --device cpu - <photo.png -o piped.png |
        jq -e '.agree and [.rows[].name] == ["reference", "cpu"] and all(.rows[]; .kernel_ms > 0 and .whole_job_ms > 0)'
    equals "$(files_in .)" "photo.png piped.png"
}

@test "info gives size, depth and resolution" {
    convert "$SAMPLES/cells.png" -units PixelsPerInch -density 300 cells.png
    equals "$(gpuimg info cells.png)" "cells.png: PNG 360x240 gray 16-bit 300 dpi"
    equals "$(echo 'P2 1 1 15 0 P3 2 1 255 0 0 0 0 0 0' | gpuimg info --json - | jq -c '[.page, .pages, .width, .channels, .maxval]' | xargs)" \
        "[1,2,1,1,15] [2,2,2,3,255]"
    fails 1 "missing.png: cannot open" gpuimg info missing.png cells.png
}

@test "info --stats gives each channel's moments" {
    equals "$(echo 'P3 2 1 255 1 10 0 3 20 0' | gpuimg info --stats --verify --json - | jq -c '[.stats[] | [.min, .max, .mean, .variance]]')" \
        "[[1,3,2,1],[10,20,15,25],[0,0,0,0]]"
    pgmnoise -randomseed 1 -maxval 65535 1000 900 >noise.pgm
    equals "$(gpuimg info --stats -j 3 noise.pgm | awk '/mean/ { print $7 }')" "$(printf %.4f "$(pamsumm -mean -brief noise.pgm)")"
}

@test "compare counts differences and exits as cmp does" {
    echo 'P2 4 1 255 0 10 20 30' >a.pgm
    echo 'P2 4 1 255 0 13 16 30' >b.pgm
    run -1 gpuimg compare a.pgm b.pgm
    equals "$output" "2 of 4 pixels differ, largest error 4, PSNR $(pnmpsnr -machine a.pgm b.pgm) dB"
    run -1 gpuimg compare --json a.pgm b.pgm
    jq -e '.differing_pixels == 2 and .largest_error == 4 and .equal == false' <<<"$output"
    pamdepth 65535 a.pgm | ppmtoppm | gpuimg compare a.pgm -
    run -1 gpuimg compare a.pgm "$SAMPLES/photo.png"
    equals "$output" "the sizes differ: 4x1 and 360x240"
    run -1 gpuimg compare a.pgm <(cat a.pgm a.pgm)
    fails 2 "missing.pgm: cannot open" gpuimg compare a.pgm missing.pgm
}

@test "bash completes ops, their options and choices" {
    # shellcheck disable=SC2016 # for the inner shell
    offer() { bash -c 'compopt() { :; }; source <(gpuimg --completions bash); COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        _gpuimg; echo "${COMPREPLY[*]}"' _ gpuimg "$@"; }
    equals "$(offer gr)" "gradient grayscale"
    equals "$(offer threshold + bl)" blur
    equals "$(offer threshold + blur --si)" "--size --sigma"
    equals "$(offer threshold --method s)" sauvola
    equals "$(offer blur --device '')" "auto cpu gpu"
}

@test "fish completes ops, their options and choices" {
    command -v fish >/dev/null || skip "no fish"
    offer() { HOME=$PWD fish -c "gpuimg --completions fish | source; complete -C 'gpuimg $1'" | cut -f1 | sort | xargs; }
    equals "$(offer gra)" "gradient grayscale"
    equals "$(offer 'threshold + blur --si')" "--sigma --size"
    equals "$(offer 'threshold --method sa')" sauvola
}

@test "zsh completes ops, their options and choices" {
    command -v zsh >/dev/null || skip "no zsh"
    gpuimg --completions zsh >_gpuimg
    # shellcheck disable=SC2016 # for zsh
    run -0 timeout 60 zsh -fc 'zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell "fpath=(\$PWD \$fpath); autoload compinit; compinit -u -D; gpuimg() { print -r -- \$@ >typed }"
        zpty -w shell "$1"; zpty -w shell exit; zpty -r shell >/dev/null' _ $'gpuimg thr\t--met\tsa\t+ bl\t--sig\t2'
    equals "$(cat typed)" "threshold --method sauvola + blur --sigma 2"
}

@test "--quality gets one warning if no output has a format for it, and changes nothing" {
    mkdir in
    cp "$SAMPLES/photo.png" "$SAMPLES/page.png" in/
    gpuimg blur in -o plain/
    run -0 gpuimg blur --quality 50 in -o out/
    [[ ${#lines[@]} == 1 && $output == "gpuimg: warning: --quality has no effect"* ]]
    same_pictures out plain
    fails 0 "--quality has no effect" gpuimg blur --quality 50 - <in/photo.png

    gpuimg convert in/photo.png -o in/other.jpg
    equals "$(gpuimg blur --quality 50 in -o mixed/ 2>&1)" ""
    rm mixed/page-blur.png
    equals "$(gpuimg blur --quality 50 --skip-existing in -o mixed/ 2>&1)" ""
    for format in jpg webp pdf; do equals "$(gpuimg blur --quality 50 in/photo.png --format $format -o out/ 2>&1)" ""; done
}

@test "a factor that looks like a percentage is obeyed, with a warning" {
    echo 'P2 2 1 255 0 9' >a.pgm
    fails 0 "warning: --scale 50 means 50 times, or 5000%; did you mean --scale 50%?" gpuimg resize --scale 50 a.pgm
    equals "$(gpuimg resize --scale 5000% a.pgm -o same.pgm 2>&1)" ""
    cmp a-resize.pgm same.pgm
    fails 0 "did you mean --amount 80%?" gpuimg blur + sharpen --amount 80 a.pgm
    equals "$(gpuimg resize --scale 8 a.pgm -o small.pgm 2>&1)" ""
}
