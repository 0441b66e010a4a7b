# The CUDA tests that need no GPU, and the directory that runs the rest on one.

.PHONY: nvrtc gpu-check gpu-check-simulated

NVRTC := .tools/nvrtc/nvidia/cu13/lib/libnvrtc.so
nvrtc: $(NVRTC)
$(NVRTC): | .tools/ready
	$(VENV)/pip install --quiet --no-deps --upgrade --target .tools/nvrtc nvidia-cuda-nvrtc==13.5.79
	ln -s libnvrtc.so.13 $@
test-rust: | $(NVRTC)

# These use a stand-in for the runtime's header, so that building them needs no toolkit. They link the shared
# library, so that build/gpu-check holds one copy of the built-in models for all three.
CUDA_INCLUDES := -Itests/cuda/runtime -Icpp/examples
CUDA_PROGRAMS := $(addprefix build/cuda/,device_arrays device_cells device_speed)
build/cuda/device_arrays: tests/cuda/device_arrays.cpp
build/cuda/device_cells: cpp/examples/device_cells.cu
build/cuda/device_speed: benches/gpu/device_speed.cpp
$(CUDA_PROGRAMS): cpp/examples/device_array.hpp tests/cuda/runtime/cuda_runtime.h $(HEADERS) build/liblandau.a
	@mkdir -p $(@D)
	$(CXX) -std=c++17 $(CXXFLAGS) $(WARNINGS) -Iinclude $(CUDA_INCLUDES) -x c++ $(filter %.cpp %.cu,$^) \
		-x none build/liblandau.so $(SYSTEM_LIBS) -Wl,-rpath,'$$ORIGIN:$$ORIGIN/..' -o $@

SIMULATOR := $(abspath $(TARGET))/tmp/cuda-simulator
SIMULATED := LD_LIBRARY_PATH=$(SIMULATOR)/driver:$(SIMULATOR)/nvrtc

CHECKS += test-cuda
test-cuda: $(CUDA_PROGRAMS)
	tests/cuda/simulator.sh $(SIMULATOR)
	$(SIMULATED) build/cuda/device_arrays
	$(SIMULATED) build/cuda/device_cells

# These need more include paths than `lint-cpp` gives, and the simulator copies the driver's C interface.
UNLINTED += $(wildcard tests/cuda/*.cpp benches/gpu/*.cpp)
LINTS += lint-cuda
lint-cuda: test-tools
	clang-tidy --quiet tests/cuda/device_arrays.cpp benches/gpu/device_speed.cpp -- -std=c++17 -Iinclude $(CUDA_INCLUDES)
	$(VENV)/mypy benches/gpu/*.py

build/cuda/provider-sm%.tar.xz: benches/gpu/pack_provider.py | .tools/ready
	$(VENV)/pip download --quiet --no-deps --only-binary :all: --python-version 3.11 -d build/cuda/wheel \
		"$$(sed -n 's/^onnxruntime\(==[^ ]*\).*/onnxruntime-gpu\1/p' support/onnxruntime.txt)"
	$(VENV)/python $< build/cuda/wheel/*.whl $* $@
	rm -r build/cuda/wheel

# With PROVIDER_SM=90, the directory includes ONNX Runtime's CUDA provider for that architecture.
PROVIDER_ARCHIVE := $(PROVIDER_SM:%=build/cuda/provider-sm%.tar.xz)
gpu-check: $(LANDAU) $(CUDA_PROGRAMS) $(PROVIDER_ARCHIVE)
	rm -rf build/gpu-check
	install -D -s -t build/gpu-check $(LANDAU) $(CUDA_PROGRAMS) build/$$(readlink build/liblandau.so)
	$(CARGO) test --release --locked --test cuda --no-run --message-format json >build/cuda/tests.json
	install -s "$$(sed -n '/"kind":\["test"\]/s/.*"executable":"\([^"]*\)".*/\1/p' build/cuda/tests.json)" \
		build/gpu-check/agreement
	install -t build/gpu-check benches/gpu/run.sh benches/gpu/solver_peer.py
	test "$$(du -sm build/gpu-check | cut -f1)" -lt 50
	$(if $(PROVIDER_ARCHIVE),cp $(PROVIDER_ARCHIVE) build/gpu-check/provider.tar.xz)
	du -sh build/gpu-check
	@echo "Copy build/gpu-check to a CUDA machine, and run its run.sh."

# The directory's own script, on the simulated device. Its times mean nothing.
gpu-check-simulated: gpu-check test-tools
	tests/cuda/simulator.sh $(SIMULATOR)
	$(SIMULATED) PYTHON=$(abspath $(VENV))/python LANDAU_PEER=numpy LANDAU_SWEEP_RUNS=1 \
		LANDAU_CELLS_AND_REPEATS="10000 1" build/gpu-check/run.sh
