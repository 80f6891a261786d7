# What the scripts share that build or run gpuimg as on another system. They work from the root of the checkout, and
# unpack that system's files under build/, so that the machine's own libraries stay as they are.
# shellcheck disable=SC2034 # the variables are for the scripts

# The first glibc and C++ runtime that are supported. They are RHEL 9's.
OLDEST_RUNTIME=(sysroot_linux-64=2.34 libstdcxx-ng=11.2 libgcc-ng=11.2)

# The tests whose outcome depends on the libraries.
LIBRARY_TESTS=(tests/{bitmap,calibration,colour,jpeg,libraries,metadata,netpbm,png,srgb,tiff,webp}.bats)

fail() {
    echo "$1" >&2
    exit 1
}

# unpack_conda FOLDER PACKAGE...: conda-forge's packages, with all that they depend on.
unpack_conda() {
    rm -rf "$1"
    local said package
    # With --quiet, micromamba would not say why it failed.
    said=$(micromamba create -y -p "$1" -c conda-forge "${@:2}" 2>&1) || fail "$said"
    for package in "${@:2}"; do basename "$1/conda-meta/${package%=*}"-[0-9]*.json .json; done | paste -sd ' '
}

debian_release() {
    sed -n 's/^VERSION_CODENAME=//p' /etc/os-release
}

# unpack_debian FOLDER RELEASE ARCHITECTURE PACKAGE...: Debian's packages, with all that they depend on, from the
# machine's own mirror. apt keeps a state of its own for this, in which nothing is installed.
unpack_debian() {
    local state=$1/apt mirror package link
    # shellcheck disable=SC2016 # the variable is apt's
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $(debian_release)" | sed -n 1p)
    rm -rf "$1"
    mkdir -p "$state"/{lists,archives}/partial
    touch "$state/status"
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $2 main" >"$state/sources.list"
    local apt=(apt-get -qq -o "APT::Architecture=$3" -o "APT::Architectures=$3" -o "APT::Sandbox::User=$(id -un)"
        -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=- -o "Dir::Cache=$state"
        -o "Dir::State=$state" -o "Dir::State::Status=$state/status")
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends "${@:4}"
    for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$1"; done
    rm -r "$state"
    # An absolute link would lead out of the folder.
    find "$1" -lname '/*' | while read -r link; do ln -sfn "$1$(readlink "$link")" "$link"; done
}

# expect_headers FOLDER COMPILER...: the compiler takes every library's header from below the folder.
expect_headers() {
    local header
    for header in {expat,isa-l/igzip_lib,jpeglib,lcms2,libdeflate,stb/stb_image,tiffio,webp/decode,zstd}.h; do
        # -H lists the headers, with one dot before the outermost.
        [[ $("${@:2}" -H -E -o /dev/null -x c - <<<"#include <$header>" 2>&1) == ". $1/"* ]] ||
            fail "the compiler finds another $header"
    done
}

# expect_libraries FOLDER PROGRAM: the program loads every library from below the folder.
expect_libraries() {
    local name
    for name in expat isal jpeg lcms2 deflate tiff webp zstd; do
        [[ $(ldd "$2" | awk -v name="lib$name.so" 'index($1, name) == 1 { print $3 }') == "$1"/* ]] ||
            fail "$2 loads another lib$name"
    done
}
