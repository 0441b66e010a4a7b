#!/bin/sh
# Installs those of the named Debian packages that are missing.
set -eu

if ! command -v apt-get >/dev/null; then
    echo "this system has no apt-get: make sure that it has the equivalents of $*" >&2
    exit 0
fi
for package; do
    shift
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || set -- "$@" "$package"
done
[ $# -gt 0 ] || exit 0

run_as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}
echo "installing $*" >&2
run_as_root apt-get update -qq
run_as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@" >/dev/null
