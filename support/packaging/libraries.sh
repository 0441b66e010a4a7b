#!/bin/sh
# Usage: libraries.sh CARGO_STATIC_LIBRARY DIRECTORY
# Makes liblandau.a and liblandau.so in DIRECTORY, with no global symbol but the C names and the C++
# entry points. The runtimes of Rust and cxx become local, so they cannot clash with a host's own.
set -eu
root=$(dirname "$0")/../..
archive=$1
directory=$2
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$root/Cargo.toml")
abi=$(sed -n 's/^#define LANDAU_ABI //p' "$root/include/landau.h")

mkdir -p "$directory"
staging=$(mktemp -d "$directory/link.XXXXXX")
trap 'rm -rf "$staging"' EXIT

# Rust mangles this crate's names as C++ would, but ends them with a hash.
"${READELF:-readelf}" --syms --wide "$archive" |
    awk '$5 != "LOCAL" && $7 != "UND" { print $8 }' |
    grep -E '^(landau_|_ZN6landau6bridge)' |
    grep -Ev '17h[0-9a-f]{16}E|\$' | sort -u >"$staging/public"

# Section groups are dissolved, or the host's linker would drop those that the host also has.
sed 's/^/--undefined=/' "$staging/public" >"$staging/roots"
"${LD:-ld}" -r --gc-sections --force-group-allocation --strip-debug "@$staging/roots" "$archive" -o "$staging/landau.o"
# Dropped code leaves its imports behind, and the weak ones would now be required of the host.
"${READELF:-readelf}" --syms --wide "$staging/landau.o" | awk '$7 == "UND" { print $8 }' >"$staging/imports"
"${OBJCOPY:-objcopy}" --keep-global-symbols="$staging/public" --strip-unneeded-symbols="$staging/imports" \
    --remove-section=.llvmbc --remove-section=.llvmcmd "$staging/landau.o"
"${AR:-ar}" rcsD "$staging/liblandau.a" "$staging/landau.o"

{ echo '{ global:' && sed 's/$/;/' "$staging/public" && echo 'local: *; };'; } >"$staging/map"
shared=liblandau.so.$abi.${version#*.}
# shellcheck disable=SC2086 # CXX and LDFLAGS may hold several words.
${CXX:-c++} -shared ${LDFLAGS:-} "$staging/landau.o" -Wl,--gc-sections,--no-undefined,-Bsymbolic-functions \
    -Wl,-soname,"liblandau.so.$abi" -Wl,--version-script="$staging/map" -ldl -lpthread -o "$staging/$shared"

mv "$staging/$shared" "$staging/liblandau.a" "$directory"
ln -sf "$shared" "$directory/liblandau.so.$abi"
ln -sf "liblandau.so.$abi" "$directory/liblandau.so"
