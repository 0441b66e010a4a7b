#!/bin/sh
# Runs every GPU test and benchmark in the directory that `make gpu-check` builds.
# It fails if a check fails. What cannot run on this machine is reported as not run.
set -u
cd "$(dirname "$0")" || exit 1
export LANDAU_TEST_GPU=1 ORT_DISABLE_TELEMETRY=1
python=${PYTHON:-python3}
scratch=$(mktemp -d) || exit 1
trap 'rm -rf "$scratch"' EXIT
status=0

add_summary() { echo "$1" >>"$scratch/summary"; }

run_check() {
    name=$1
    shift
    printf '\n== %s\n' "$name"
    if "$@"; then add_summary "passed   $name"; else add_summary "FAILED   $name" && status=1; fi
}

# A machine with no network cannot run `landau install-gpu`, so use the toolkit's or Python's libraries too.
packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))' 2>/dev/null)
cuda=${CUDA_HOME:-/usr/local/cuda}
for directory in "$cuda/lib64" "$packages"/nvidia/*/lib; do
    [ ! -d "$directory" ] || export LD_LIBRARY_PATH="${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$directory"
done
PATH=$PATH:$cuda/bin
[ ! -f provider.tar.xz ] || tar -xf provider.tar.xz -C "$scratch" || exit 1
for library in "$scratch"/libonnxruntime.so.* "$packages"/onnxruntime/capi/libonnxruntime.so.*; do
    [ ! -f "$library" ] || export ORT_DYLIB_PATH="${ORT_DYLIB_PATH:-$library}"
done

nvidia-smi --query-gpu=name,driver_version,memory.total --format=csv 2>/dev/null
if ! ./landau predict single-mode --t-end 1 --engine cuda >/dev/null; then
    echo "FAILED   the cuda engine cannot start, so nothing was run"
    exit 1
fi

run_check "solver and cuda engine against the CPU" ./agreement
run_check "device arrays, through C++ and C" ./device_arrays
run_check "the example" ./device_cells

provider_status=$(./landau info single-mode | sed -n 's/^engine.ort-cuda,//p')
if [ "$provider_status" = works ] || [ -f provider.tar.xz ]; then
    run_check "ort-cuda against ort" ./agreement --ignored --nocapture ort_cuda
    run_check "benchmark: every engine on host arrays" ./agreement --ignored --nocapture benchmark_host_arrays
else
    add_summary "not run  ort-cuda: $provider_status"
fi

if command -v compute-sanitizer >/dev/null; then
    for tool in memcheck racecheck initcheck synccheck; do
        # The tests make calls that the driver is meant to refuse.
        set -- compute-sanitizer --tool $tool --error-exitcode 1 --report-api-errors no
        run_check "$tool: solver and engine" "$@" ./agreement every_shape drive cuda_agrees_with_the_tables
        run_check "$tool: device arrays" "$@" ./device_arrays
    done
else
    add_summary "not run  compute-sanitizer: install the CUDA toolkit"
fi

# shellcheck disable=SC2086 # It holds two numbers, or none.
run_check "benchmark: the cuda engine" ./device_speed five-mode 40 ${LANDAU_CELLS_AND_REPEATS:-}
export LANDAU_SWEEP_OUT="$scratch/sweep.jsonl"
run_check "benchmark: the solver" ./agreement --ignored --nocapture five_mode_sweep
peer=${LANDAU_PEER:-cupy}
if "$python" -c "import $peer" 2>/dev/null; then
    run_check "benchmark: the solver's peer" "$python" solver_peer.py "$LANDAU_SWEEP_OUT" "$peer"
else
    add_summary "not run  the solver's peer: install $peer"
fi

printf '\n== Summary. Each benchmark prints its target, and passes if its results are right.\n'
cat "$scratch/summary"
exit $status
