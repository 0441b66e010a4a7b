#!/bin/sh
# Builds the simulated CUDA libraries in DIR/driver and DIR/nvrtc, unless they are up to date.
set -eu
source_directory=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"
exec 9>lock
flock 9
version=$(cat "$source_directory/driver.cpp" "$source_directory/nvrtc.cpp" "$source_directory"/*.hpp "$source_directory/simulator.sh" | cksum)
[ "$(cat version 2>/dev/null)" != "$version" ] || exit 0

rm -rf driver nvrtc
mkdir driver nvrtc
cp "$source_directory/device.hpp" driver
build_library() {
    # The fortified longjmp aborts on a change of stack.
    c++ -std=c++17 -O1 -U_FORTIFY_SOURCE -fPIC -shared -Wall -Wextra -Wpedantic -Wshadow -Werror \
        "$source_directory/$1.cpp" -Wl,-soname,"$2" -Wl,-z,nodelete -ldl -o "$1/$2"
}
build_library driver libcuda.so
build_library nvrtc libnvrtc.so
echo "$version" >version
