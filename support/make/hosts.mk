# Hosts in C, C++ and Fortran, against an installed copy; and the builds from outside the checkout.

TEST_PACKAGES += cmake gfortran git libopenmpi-dev locales openmpi-bin pkg-config valgrind
TEST_PREFIX := $(abspath build/prefix)

.PHONY: test-prefix
test-prefix: all
	rm -rf "$(TEST_PREFIX)"
	$(MAKE) install PREFIX="$(TEST_PREFIX)" DESTDIR=

# It builds the CUDA example, which needs no GPU.
NVCC := .tools/nvcc/nvidia/cu13/bin/nvcc
$(NVCC): | .tools/ready
	$(VENV)/pip install --quiet --upgrade --target .tools/nvcc nvidia-cuda-nvcc==13.5.79.post1 \
		nvidia-cuda-crt==13.5.79 nvidia-nvvm==13.5.79 nvidia-cuda-runtime==13.5.76 nvidia-cuda-cccl==13.3.5.0.6

CHECKS += test-hosts
test-hosts: test-prefix test-tools | $(NVCC)
	LANDAU_PREFIX="$(TEST_PREFIX)" LANDAU_TARGET="$(abspath $(TARGET))" $(VENV)/pytest -q -n 2 --dist loadfile tests/hosts

build/split_line: private CXX = mpicxx
MPI_EXAMPLES := cpp/examples/split_grid.cpp cpp/examples/split_line.cpp
UNLINTED += $(MPI_EXAMPLES)

LINTS += lint-mpi lint-packaging
lint-mpi: test-tools
	clang-tidy --quiet $(MPI_EXAMPLES) -- -std=c++17 -Iinclude $$(mpicxx --showme:compile | sed 's/-I/-isystem /g')

lint-packaging: test-tools
	shellcheck support/packaging/*.sh
	$(VENV)/mypy benches/hosts/compare.py

BENCHMARKS += bench-hosts
SHARED_LANDAU := -Lbuild -Wl,-rpath,"$(abspath build)" -llandau -lm
build/query_c: benches/hosts/query.c include/landau.h build/liblandau.a
	$(CC) -std=c99 -O2 $(WARNINGS) -Iinclude $< $(SHARED_LANDAU) -o $@

build/query_fortran: include/landau.f90 benches/hosts/query.f90 build/liblandau.a
	gfortran -std=f2008 -O2 $(WARNINGS) -Jbuild $(filter %.f90,$^) $(SHARED_LANDAU) -o $@

bench-hosts: build/query_c build/query_fortran python-site
	$(CARGO) build --release --locked --example query_speed
	PYTHONPATH="$(abspath build/python/site)" $(VENV)/python benches/hosts/compare.py \
		Rust=$(TARGET)/release/examples/query_speed C=build/query_c Fortran=build/query_fortran \
		"Python, out=$(VENV)/python benches/hosts/query.py reuse" "Python=$(VENV)/python benches/hosts/query.py allocate"
