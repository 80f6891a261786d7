#!/bin/bash
# redraw.sh DRAW: writes samples/*.png with the program DRAW, and then the README's picture of them. Needs netpbm.
set -euo pipefail

save() { gpuimg convert --compression small --force - -o "$1"; }
panel() { gpuimg "$@" --depth 8 --format ppm -o - | pnmpad -white -left 3 -right 3 -top 3 -bottom 3; }

for name in photo page cells; do "$1" "$name" | save "samples/$name.png"; done

pnmcat -tb \
    <(pnmcat -lr <(panel convert samples/photo.png) <(panel convert samples/page.png) \
        <(panel normalize samples/cells.png)) \
    <(pnmcat -lr <(panel gradient samples/photo.png) <(panel unshade + threshold samples/page.png) \
        <(panel median + threshold samples/cells.png)) |
    gpuimg resize --scale 0.75 - | save docs/before-after.png
