# landau-fluid, and the benchmarks of the ripple and line closures.

FLUID := build/landau-fluid
FLUID_HEADERS := $(wildcard cpp/fluid/*.hpp)

PROGRAMS += $(FLUID)
$(FLUID): cpp/fluid/main.cpp $(FLUID_HEADERS) $(HEADERS) build/liblandau.a
	$(link-cpp)

BENCHMARKS += bench-closure
build/bench/closure_cost: $(FLUID_HEADERS)
bench-closure: build/bench/closure_cost build/bench/closure_lines $(FLUID) $(LANDAU)
	build/bench/closure_cost
	build/bench/closure_lines
	$(VENV)/python benches/closure.py $(LANDAU) $(FLUID)

BENCHMARKS += bench-line-closure bench-line-speed
bench-line-closure: $(FLUID) $(LANDAU) .tools/test-ready
	$(VENV)/python benches/line_accuracy.py $(LANDAU) $(FLUID)
	$(VENV)/python benches/line_flag.py $(LANDAU) $(FLUID)
	$(VENV)/python benches/line_inhomogeneity.py $(LANDAU) $(FLUID)

build/line_time_c: benches/line_time/host.c include/landau.h build/liblandau.a
	$(CC) -std=c99 -O2 $(WARNINGS) -Iinclude $< $(SHARED_LANDAU) -o $@

build/line_time_cpp: benches/line_time/host.cpp $(FLUID_HEADERS) $(HEADERS) build/liblandau.a
	$(link-cpp)

build/line_time_fortran: include/landau.f90 benches/line_time/host.f90 build/liblandau.a
	gfortran -std=f2008 -O2 $(WARNINGS) -Jbuild $(filter %.f90,$^) $(SHARED_LANDAU) -o $@

SCIPY_SITE := .tools/scipy-1.17.1
$(SCIPY_SITE): | .tools/ready
	$(VENV)/pip install --quiet --no-deps --target $@ scipy==1.17.1

LINE_TIME_HOSTS := build/line_time_c build/line_time_cpp build/line_time_fortran
bench-line-speed: $(LINE_TIME_HOSTS) python-site | $(SCIPY_SITE)
	$(CARGO) build --release --locked --example line_speed
	PYTHONPATH="$(PYTHON_SITE):$(SCIPY_SITE)" $(VENV)/python benches/line_time/compare.py \
		$(TARGET)/release/examples/line_speed $(LINE_TIME_HOSTS)

test-python: $(FLUID)

build/tests/heat_flux: $(FLUID_HEADERS)

# What a host's CI would do: our closure must pass, and Hammett-Perkins must not.
CHECKS += test-fluid
FLUID_CASE := --mode 0.3:0.08 --mode 0.45:0.1:1 --t-end 40
test-fluid: $(FLUID) $(LANDAU) .tools/test-ready
	LANDAU=$(abspath $(LANDAU)) PYTHONPATH=benches $(VENV)/pytest -q tests/fluid
	$(FLUID) --closure learned $(FLUID_CASE) --out build/learned.csv
	$(LANDAU) check --curve build/learned.csv $(FLUID_CASE) --tolerance 0.05
	$(FLUID) --closure hammett-perkins $(FLUID_CASE) --out build/hammett-perkins.csv
	$(LANDAU) check --curve build/hammett-perkins.csv $(FLUID_CASE) --tolerance 0.05 2>&1 | grep 'above the tolerance'
	$(FLUID) --closure learned --mode 0.3:nan --t-end 1 2>&1 | grep 'the amplitude must be a number'
	$(LANDAU) check closure
	$(CARGO) test --release --locked --test ripple_closure -- --ignored

.PHONY: closure-figure
closure-figure: $(FLUID) | .tools/ready
	$(CARGO) run --release --locked --example closure_figure -- $(FLUID) docs/images/closure.svg

# The figures of docs/learned-line-closure.md.
BENCHMARKS += bench-learned-line
bench-learned-line: | .tools/ready
	$(CARGO) test --release --locked --test line_closure -- --ignored --nocapture --test-threads 1 --skip report_stability learned_accuracy
	$(CARGO) run --release --locked --example line_speed 64 1024 4096 65536
	$(CARGO) run --release --locked --example line_speed line-closure 64 1024 4096 65536

# Not part of `make test`, since it takes minutes.
.PHONY: test-learned-stability
test-learned-stability: | .tools/ready
	$(CARGO) test --release --locked --test line_closure -- --ignored --nocapture report_stability
