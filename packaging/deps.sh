#!/bin/sh
# deps.sh [ci] [PACKAGE...]: installs the Debian or Ubuntu packages that are missing for the build and the tests, and
# any that are named; with "ci", also those for the linters, the fuzzers and the tests of shell completion.
set -eu

packages="gcc g++ make $(cat "$(dirname "$0")/libraries.txt")
    bats netpbm imagemagick pngcheck libtiff-tools libjpeg-turbo-progs libimage-exiftool-perl jq parallel time acl attr
    python3 python3-numpy python3-pil python3-tifffile python3-scipy python3-opencv qpdf poppler-utils webp"
if [ "${1:-}" = ci ]; then
    shift
    packages="$packages clang libclang-rt-dev clang-format clang-tidy clang-tools shellcheck mandoc python3-venv
        dpkg-dev git zsh fish"
fi
packages="$packages $*"

missing=
for package in $packages; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
$sudo apt-get update -q
# shellcheck disable=SC2086 # one word a package
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends $missing
