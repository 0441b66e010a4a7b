# The tensor closure's examples. tests/hosts runs the one on FFTW.

TEST_PACKAGES += libfftw3-dev libfftw3-mpi-dev

build/ten_moment: $(wildcard cpp/examples/ten_moment/*pp) $(HEADERS) build/liblandau.a
	$(link-cpp)

TEST_BUILDS += build/ten_moment
CHECKS += test-ten-moment
test-ten-moment: build/ten_moment
	$< --quick build/ten_moment_quick

.PHONY: ten-moment-picture
ten-moment-picture: build/ten_moment | .tools/ready
	$< build/ten_moment_full
	$(CARGO) run --release --locked --example draw_ten_moment build/ten_moment_full docs/images/ten-moment.png

build/split_grid: private CXX = mpicxx
build/split_grid: private SYSTEM_LIBS += -lfftw3_mpi -lfftw3
