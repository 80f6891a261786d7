#!/bin/bash
# deb.sh ROOT VERSION OUTPUT_DIRECTORY: makes a Debian package of the tree that `make install` put in ROOT.
set -euo pipefail
root=$(realpath "$1") version=$2 output=$3

mv "$root/usr/share/doc/gpuimg/LICENSE" "$root/usr/share/doc/gpuimg/copyright"
gzip -9n "$root/usr/share/man/man1/gpuimg.1"
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"

# dpkg-shlibdeps insists on a source package around it.
source=$(mktemp -d)
trap 'rm -r "$source"' EXIT
mkdir "$source/debian"
echo 'Source: gpuimg' >"$source/debian/control"
depends=$(cd "$source" && dpkg-shlibdeps -O "$root/usr/bin/gpuimg")

mkdir -m 755 "$root/DEBIAN"
cat >"$root/DEBIAN/control" <<END
Package: gpuimg
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEBFULLNAME:-The gpuimg authors}${DEBEMAIL:+ <$DEBEMAIL>}
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: ${depends#*=}
Section: graphics
Priority: optional
Description: threshold, blur, edge-detect and gray images on the CPU or a CUDA GPU
 Runs chains of image operations on one picture or on folders of PNG, JPEG,
 TIFF and Netpbm files, with the same pixels on the CPU and the GPU.
END
dpkg-deb --root-owner-group --build "$root" "$output"
