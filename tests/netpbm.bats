#!/usr/bin/env bats
# Netpbm, against the netpbm programs.

load formats

@test "every lossless format gives back what was written, from memory and from a pipe in odd pieces" {
    unit round_trip
}

@test "plain and raw forms of any maxval are read and written as netpbm does" {
    picture colour.ppm
    ppmtopgm colour.ppm >gray.pgm
    for file in colour.ppm gray.pgm; do
        for maxval in 2 15 100 255 256 4095 65535; do
            pamdepth "$maxval" "$file" >raw.pnm
            pnmtopnm -plain raw.pnm >plain.pnm
            gpuimg convert --verify raw.pnm -o - | cmp - raw.pnm
            gpuimg convert plain.pnm -o - | cmp - raw.pnm
            pamtopam <raw.pnm >tuples.pam
            gpuimg convert --format pnm tuples.pam -o - | cmp - raw.pnm
        done
    done
}

@test "PBM is bilevel at every width" {
    for width in 1 7 8 9 64 67; do
        pgmnoise -randomseed 1 "$width" 5 | pgmtopbm -threshold >raw.pbm
        pnmtopnm -plain raw.pbm >plain.pbm
        gpuimg convert raw.pbm -o - | cmp - raw.pbm
        gpuimg convert plain.pbm -o - | cmp - raw.pbm
        gpuimg convert --format pgm raw.pbm -o - | cmp - <(pamdepth -quiet 255 raw.pbm)
    done
}

@test "each extension gives its own form, and PNM the one that holds the pixels" {
    picture colour.ppm
    ppmtopgm colour.ppm >gray.pgm
    gpuimg convert --format ppm gray.pgm -o - | cmp - <(ppmtoppm <gray.pgm)
    gpuimg convert --format pam colour.ppm -o - | cmp - <(pamtopam <colour.ppm)
    pamstack -quiet -tupletype RGB_ALPHA colour.ppm gray.pgm >clear.pam
    gpuimg convert --format pnm clear.pam -o - | cmp - clear.pam
}

@test "known answers: byte order and maxval" {
    printf 'P5 2 1 65535\n\x00\xFF\xFF\x00' >deep.pgm
    [ "$(samples deep.pgm)" = 'P2 2 1 65535 255 65280' ]
    echo 'P2 3 1 15 0 8 15' >shallow.pgm
    gpuimg convert shallow.pgm -o shallow.png
    [ "$(pngtopnm -plain shallow.png | xargs)" = 'P2 3 1 255 0 136 255' ]
}

@test "headers as editors and other programs write them" {
    for header in 'P5\r\n2 2\r\n255\r\n' 'P5\r2 2\r255\r' 'P5#a\n#b\n2#c\n\t2 #d\r\n0255#e\n' 'P5 2 2 255\r\n' \
        'P7\r\n# a\r\nWIDTH 2\r\nHEIGHT 2\r\nDEPTH 1\r\nMAXVAL 255\r\nTUPLTYPE A B\r\nENDHDR\r\n'; do
        printf '%b\n#\r\x07' "$header" >odd.pgm
        [ "$(samples odd.pgm)" = 'P2 2 2 255 10 35 13 7' ]
        [ "$(samples - < <(cat odd.pgm))" = 'P2 2 2 255 10 35 13 7' ]
        gpuimg convert --verify odd.pgm -o - >/dev/null
    done
    for header in 'P5 2 2 255 \n' 'P5 2 2 255\n# late\n'; do
        printf '%b\x01\x02\x03\x04' "$header" >odd.pgm
        [ "$(samples odd.pgm)" = 'P2 2 2 255 1 2 3 4' ]
    done
    printf '\xEF\xBB\xBFP2\r\n2 2 255\r\n1 2 # row\r\n3 4' >notepad.pgm
    [ "$(samples notepad.pgm)" = 'P2 2 2 255 1 2 3 4' ]
}

@test "a stream keeps all its frames, of any forms, with white space between them" {
    printf 'P5 1 1 255\nA\n\nP2 2 1 9 1 2\nP1 1 1 1P6 1 1 255\nabc \n' >stream.pnm
    printf 'P5\n1 1\n255\nAP5\n2 1\n9\n\x01\x02P5\n1 1\n255\n\x00P6\n1 1\n255\nabc' >expected
    gpuimg convert --verify stream.pnm -o - | cmp - expected
    gpuimg convert --format pnm - < <(cat stream.pnm) | cmp - expected
}

@test "damage is refused with its cause" {
    while IFS='|' read -r content cause; do
        printf %b "$content" >bad.pgm
        refuses bad.pgm "$cause"
    done <<'END'
|the file is empty
P5 2 2 255\nabc|cut short
P2 2 2 255 100 200 255|cut short
P5 2|cut short
P5 2 1 100\nae|101 is above the maxval of 100
P5 1 1 4095\n\x10\x00|4096 is above the maxval
P2 1 1 15 16|16 is above the maxval
P2 2 1 255 1.5 2|expected a sample at byte 12
P2 2 1 255 1 2 3|more data follows
P5 1 1 255\nab|more data follows
P5 0 1 255\n|0x1
P5 -1 1 255\n|expected the width
P5 1 1 0\na|maxval of 0
P5 1 1 65536\naa|maxval of 65536
P5 99999999999999999999999 1 255\n|too large
P7\nWIDTH 1\nHEIGHT 1\nDEPTH 5\nMAXVAL 255\nENDHDR\nabcde|5 channels
P7\nWIDTH 1\nHEIGHT 1\nDEPTH 4\nMAXVAL 255\nTUPLTYPE CMYK\nENDHDR\nabcd|CMYK
END
}

@test "a header that promises too much is refused before memory is taken" {
    echo 'P6 60000 60000 255' >hollow.ppm
    echo 'P5 100000 100000 255' >huge.pgm
    limit_memory 200
    refuses hollow.ppm 'cannot hold 60000x60000' -j 1
    refuses huge.pgm --max-pixels -j 1
}

@test "the corpus's Netpbm files" {
    need_corpus
    for file in "$CORPUS"/misc/*.p[bgp]m; do
        gpuimg convert --verify "$file" -o - | cmp - <(pnmtopnm "$file")
    done
    gpuimg convert "$CORPUS/misc/flower_ga.pam" -o - | cmp - <(pamtopam <"$CORPUS/misc/flower_ga.pam")
}
