#!/bin/sh
# Usage: dist.sh DIRECTORY/NAME.tar.gz
# Packs the last commit with every crate and wheel that building it needs, for a machine with no network.
set -eu
archive=$(realpath -m "$1")
name=$(basename "$archive" .tar.gz)
cd "$(dirname "$0")/../.."

mkdir -p "$(dirname "$archive")"
staging=$(mktemp -d "$archive.XXXXXX")
trap 'rm -rf "$staging"' EXIT
git archive --prefix="$name/" -o "$staging/source.tar" HEAD
tar -xf "$staging/source.tar" -C "$staging"

download_wheels() {
    .tools/venv/bin/pip download --quiet --no-deps --only-binary :all: -d "$staging/$name/vendor/wheels" "$@"
}
download_wheels "$(grep -o 'cmake==[0-9.]*' support/setup.sh)"
download_wheels --python-version 3.11 --platform "manylinux_2_28_$(uname -m)" --require-hashes -r support/onnxruntime.txt

cd "$staging/$name"
cat >support/make/offline.mk <<'END'
# Set-up takes its wheels from this archive.
.tools/ready: export PIP_NO_INDEX := 1
.tools/ready: export PIP_FIND_LINKS := vendor/wheels
END
"${CARGO:-cargo}" vendor --quiet --locked --respect-source-config vendor/crates >/dev/null
cat >>.cargo/config.toml <<'END'

[source.crates-io]
replace-with = "archive"

[source.archive]
directory = "vendor/crates"
END

cd ..
tar --owner=0 --group=0 --sort=name -czf archive "$name"
mv archive "$archive"
