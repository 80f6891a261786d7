# What the tests of the file formats share.
# shellcheck disable=SC2154 # bats sets stderr

load common

# picture [OPTION...] FILE: a seeded colour picture of odd size, from ImageMagick.
picture() {
    convert -seed 7 -size "${SIZE:-77x53}" plasma: -depth 8 "$@"
}

# The same with alpha that falls from the top, but never to 0.
clear_picture() {
    picture \( -size "${SIZE:-77x53}" gradient:white-gray20 \) -alpha off -compose CopyOpacity -composite "$@"
}

# alike A B [FUZZ]: ImageMagick sees the same size and pixels in both, alpha included.
alike() {
    local differing
    [[ $(identify -quiet -format '%wx%h ' "$1") == "$(identify -quiet -format '%wx%h ' "$2")" ]] || return
    differing=$(compare -quiet -channel RGBA -metric AE -fuzz "${3:-0}" "$1" "$2" null: 2>&1) || true
    [[ ${differing%% *} == 0 ]] || { echo "$1 and $2 differ: $differing" >&2 && return 1; }
}

# reads_as FILE EXPECTED [FUZZ]
reads_as() {
    gpuimg convert -f "$1" -o read.pam && alike read.pam "${@:2}"
}

# samples FILE: what gpuimg reads, as the words of a plain Netpbm file.
samples() {
    gpuimg convert --format pnm "$1" -o - | pnmtopnm -plain | xargs
}

# refuses FILE CAUSE [OPTION...]: fails with a message that names the file and the cause, and writes nothing.
refuses() {
    run -1 --separate-stderr gpuimg convert "${@:3}" "$1" -o refused.pam
    [[ $stderr == "gpuimg: $1: "*"$2"* && ! -e refused.pam ]] || { echo "$stderr" >&2 && return 1; }
}

# refuses_cuts FILE: is refused wherever it is cut, of some twenty places after its signature.
refuses_cuts() {
    local size length
    size=$(stat -c %s "$1")
    for ((length = 20; length < size - 30; length += size / 20)); do
        head -c "$length" "$1" >"cut-$1"
        refuses "cut-$1" '' || return
    done
}

# poke FILE OFFSET BYTES: overwrites bytes, which are given as to printf.
poke() {
    printf %b "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# offset_of FILE PATTERN: where the bytes of a Perl pattern first are.
offset_of() {
    perl -0777 -ne "print \$-[0] if /$2/s" "$1"
}

# tag FILE NAME...: the values that exiftool finds, on one line.
tag() {
    local names=("${@:2}")
    exiftool -n -s3 "${names[@]/#/-}" "$1" | paste -sd ' '
}

set_tags() {
    exiftool -q -q -overwrite_original "$@"
}

# Limits the rest of the test to this many MB of address space, which sanitizers cannot start in.
limit_memory() {
    need_native_build
    if grep -qa '__[at]san_init' "$BUILD/gpuimg"; then skip 'sanitizers reserve more address space than that'; fi
    ulimit -v $(($1 * 1024))
}
