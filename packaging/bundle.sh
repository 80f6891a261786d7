#!/bin/bash
# bundle.sh ROOT: copies the libraries that ROOT/bin/gpuimg loads to ROOT/lib/gpuimg, each with its Debian copyright
# file. The C and C++ runtimes stay behind: every system has its own, and the builder's would need the builder's glibc.
set -euo pipefail
root=$1

# add_copyright FILE: of the package that holds a file of that name.
add_copyright() {
    local package
    package=$(dpkg-query -S "*/$1" | awk -F: 'NR == 1 { print $1 }')
    install -m 644 "/usr/share/doc/$package/copyright" "$root/share/doc/gpuimg/bundled/$package"
}

mkdir -p "$root/lib/gpuimg" "$root/share/doc/gpuimg/bundled"
ldd "$root/bin/gpuimg" | awk '$3 ~ /^\// { print $3 }' | while read -r library; do
    name=$(basename "$library")
    case ${name%%.so*} in libc | libm | libdl | librt | libpthread | libstdc++ | libgcc_s) continue ;; esac
    install -m 644 "$library" "$root/lib/gpuimg/"
    add_copyright "$name"
done
add_copyright libexpat.a
