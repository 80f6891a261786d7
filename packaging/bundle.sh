#!/bin/bash
# bundle.sh ROOT: copies the libraries that ROOT/bin/gpuimg loads, bar the C library's own, to ROOT/lib/gpuimg, each
# with its Debian copyright file.
set -euo pipefail
root=$1

mkdir -p "$root/lib/gpuimg" "$root/share/doc/gpuimg/bundled"
ldd "$root/bin/gpuimg" | awk '$3 ~ /^\// { print $3 }' | while read -r library; do
    name=$(basename "$library")
    case $name in libc.so.* | libm.so.* | libdl.so.* | librt.so.* | libpthread.so.*) continue ;; esac
    install -m 644 "$library" "$root/lib/gpuimg/"
    package=$(dpkg-query -S "*/$name" | awk -F: 'NR == 1 { print $1 }')
    install -m 644 "/usr/share/doc/$package/copyright" "$root/share/doc/gpuimg/bundled/$package"
done
