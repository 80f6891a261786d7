#!/bin/bash
# Installs gpuimg outside the checkout from the .deb, from the tarball and from a clone, and has each run the README's
# first example. The arguments go to make. Installing the .deb needs root; it is removed again.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=${GPUIMG_BUILD:-$root/build}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
example=$(grep -m 1 '^gpuimg .* samples/' "$root/README.md")

# try PREFIX
try() {
    (
        cd "$(mktemp -d -p "$work")"
        cp -r "$1/share/doc/gpuimg/samples" .
        [[ -x $1/bin/gpuimg ]]
        PATH=$1/bin "$BASH" -c "$example"
        "$1/bin/gpuimg" compare samples/photo-blur.png <("$build/gpuimg" blur "$root/samples/photo.png" -o -) >/dev/null
    )
    compgen -G "$1/share/man/man1/gpuimg.1*" >/dev/null
    echo "ok: $example, from $1"
}

make -s -C "$root" "$@" BUILD="$build" deb dist

dpkg --install "$build"/gpuimg_*.deb
try /usr
dpkg --purge gpuimg

mkdir "$work/some where"
tar -C "$work/some where" --strip-components=1 -xf "$build"/gpuimg-*.tar.gz
try "$work/some where"
if ldd "$work/some where/bin/gpuimg" | grep '=>' | grep -vE 'some where|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so'; then
    echo "the tarball needs those libraries from outside" >&2
    exit 1
fi

git clone -q "file://$root" "$work/clone"
make -s -C "$work/clone" "$@" install PREFIX="$work/prefix"
rm -rf "$work/clone"
try "$work/prefix"
