# The libraries for C, C++ and Fortran hosts, and their installation.

PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
# The shell leaves the ~ in `make install PREFIX=~/x` alone.
prefix = $(shell realpath -ms -- "$(subst ^,,$(subst ^~/,$(HOME)/,^$(PREFIX)))")
staged = $(DESTDIR)$(prefix)
ORT_WHEEL = $$(dirname "$$(realpath .tools/libonnxruntime.so)")/..

.PHONY: header dist install install-library uninstall

# Without the tools, so that a host links neither HDF5 nor a thread pool.
$(TARGET)/release/liblandau.a: FORCE
	$(CARGO) rustc --release --locked --lib --no-default-features --crate-type staticlib

# Makes build/liblandau.so too.
build/liblandau.a: $(TARGET)/release/liblandau.a support/packaging/libraries.sh
	CXX="$(CXX)" support/packaging/libraries.sh $< $(@D)

# Rewrites the generated headers, the Fortran module, the cxx bridge and docs/api.md.
header:
	$(CARGO) run --release --locked --package landau-bindgen

dist: | .tools/ready
	CARGO="$(CARGO)" support/packaging/dist.sh build/landau-$(VERSION).tar.gz

install: all install-library | .tools/ready
	install -D -t "$(staged)/bin" $(PROGRAMS)
	install -D .tools/libonnxruntime.so "$(staged)/lib/landau/libonnxruntime.so"
	install -m 644 "$(ORT_WHEEL)/LICENSE" "$(staged)/lib/landau/onnxruntime-LICENSE"
	install -m 644 "$(ORT_WHEEL)/ThirdPartyNotices.txt" "$(staged)/lib/landau/onnxruntime-ThirdPartyNotices.txt"

# What a host needs to link. Building it takes only Cargo and a C++ compiler.
install-library: build/liblandau.a
	set -e; for header in $(HEADERS); do install -D -m 644 $$header "$(staged)/$$header"; done
	install -D -m 644 -t "$(staged)/lib" build/liblandau.a
	install -t "$(staged)/lib" $$(realpath build/liblandau.so)
	cp -Pf build/liblandau.so build/$$(readlink build/liblandau.so) "$(staged)/lib"
	{ echo "prefix=$(prefix)" | sed 's/ /\\ /g'; sed 's/@VERSION@/$(VERSION)/' support/packaging/landau.pc.in; } >build/landau.pc
	install -D -m 644 -t "$(staged)/lib/pkgconfig" build/landau.pc
	sed 's/@VERSION@/$(VERSION)/' support/packaging/cmake/landau-config-version.cmake.in >build/landau-config-version.cmake
	install -D -m 644 -t "$(staged)/lib/cmake/landau" support/packaging/cmake/*.cmake build/landau-config-version.cmake
	install -D -m 644 -t "$(staged)/share/doc/landau" LICENSE

uninstall:
	cd "$(staged)" && rm -f $(addprefix bin/,$(notdir $(PROGRAMS))) $(HEADERS) lib/liblandau.* lib/pkgconfig/landau.pc
	cd "$(staged)" && rm -rf include/landau lib/landau lib/cmake/landau share/doc/landau
