# The targets are run, test, test-quick, bench, install and gpu-check. Each fetches what it needs.
# The files in support/make/ add to PROGRAMS, CHECKS, BENCHMARKS, LINTS, TEST_BUILDS and TEST_PACKAGES.

CARGO ?= cargo
CXXFLAGS ?= -O2
WARNINGS := -Wall -Wextra -Wpedantic -Wshadow -Werror
VENV := .tools/venv/bin
TARGET := $(or $(CARGO_TARGET_DIR),target)
LANDAU := $(TARGET)/release/landau
HEADERS := $(shell find include -type f)
# What a program that links liblandau.a needs besides.
SYSTEM_LIBS := -lstdc++ -lm -ldl -lpthread
export ORT_DYLIB_PATH ?= $(abspath .tools/libonnxruntime.so)

# Built by `make` and installed in bin/.
PROGRAMS := $(LANDAU)
# Targets that `make test`, `make bench` and `make lint` run.
CHECKS :=
BENCHMARKS :=
LINTS :=
# What Cargo builds for the checks, before any of them runs.
TEST_BUILDS :=
TEST_JOBS ?= --jobs=3 --output-sync
# Cargo schedules its own jobs, and must not look for make's job server.
export CARGO_MAKEFLAGS :=
# Debian packages that `make test` installs.
TEST_PACKAGES := clang-tidy shellcheck

# Compiles a C++ program from the rule's .cpp prerequisites, against the static library.
define link-cpp
@mkdir -p $(@D)
$(CXX) -std=c++17 $(CXXFLAGS) $(WARNINGS) -Iinclude $(filter %.cpp,$^) build/liblandau.a \
	$(SYSTEM_LIBS) -Wl,--gc-sections -o $@
endef

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
include $(sort $(wildcard support/make/*.mk))

.PHONY: all setup test-tools run test lint bench clean FORCE $(CHECKS) $(BENCHMARKS) $(LINTS)

all: $(PROGRAMS) build/liblandau.a

setup: .tools/ready
.tools/ready: support/setup.sh support/onnxruntime.txt
	support/setup.sh
	touch $@

test-tools: .tools/test-ready
	support/debian-packages.sh $(TEST_PACKAGES)
.tools/test-ready: support/requirements-test.txt | .tools/ready
	$(VENV)/pip install --quiet -r $<
	touch $@

# Cargo knows when its outputs are stale, and leaves their dates alone when they are not.
$(LANDAU): FORCE | .tools/ready
	$(CARGO) build --release --locked

# The reference is a stored kinetic curve, so this builds neither the solver nor HDF5.
run: build/million_cells .tools/ready
	build/million_cells tests/data/gkeyll/k0.3_A0.15.csv 0.3 0.15

build/%: cpp/examples/%.cpp $(HEADERS) build/liblandau.a
	$(link-cpp)

test: test-tools
	$(MAKE) $(TEST_JOBS) all lint $(TEST_BUILDS)
	$(MAKE) $(TEST_JOBS) $(CHECKS)

lint: test-tools $(LINTS)

bench: test-tools
	$(MAKE) -j1 $(BENCHMARKS)

clean:
	rm -rf build $(TARGET)
