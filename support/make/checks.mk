# Linters and the core tests.

CPP_SOURCES := $(filter-out tests/data/%,$(shell find cpp tests benches -name '*.cpp'))
CPP_TESTS := $(patsubst tests/cpp/%.cpp,build/tests/%,$(wildcard tests/cpp/*.cpp))

LINTS += lint-rust lint-cpp lint-scripts
lint-rust: | .tools/ready
	$(CARGO) fmt --check
	$(CARGO) clippy --release --locked --all-targets -- -D warnings
	$(CARGO) clippy --release --locked --no-default-features -- -D warnings

lint-cpp: test-tools
	printf '%s\n' $(filter-out $(UNLINTED),$(CPP_SOURCES)) | xargs -P 2 -I FILE clang-tidy --quiet FILE -- -std=c++17 -Iinclude

lint-scripts: test-tools
	shellcheck .ci/run $(shell find support tests benches -name '*.sh')
	$(VENV)/ruff check .
	$(VENV)/ruff format --check .
	$(if $(wildcard benches/*.py support/*.py),$(VENV)/mypy $(wildcard benches/*.py support/*.py))

CHECKS += test-rust test-cpp test-python run
# `--tests` skips the optimised builds of the examples, which `lint-rust` checks.
test-rust: | .tools/ready
	$(CARGO) test --release --locked --tests --no-fail-fast
	$(CARGO) test --release --locked --doc

TEST_BUILDS += build-rust-tests $(CPP_TESTS)
build-rust-tests: $(LANDAU)
	$(CARGO) test --release --locked --tests --no-run

# The library's own tests, without the hosts, the command, the solver or a linter.
QUICK_TESTS := structure query advance ripple_closure line_closure tensor_closure accuracy
test-quick: | .tools/ready
	$(CARGO) test --release --locked $(addprefix --test ,$(QUICK_TESTS))

# Solves the held-out runs of tests/accuracy again, which takes minutes.
accuracy-reference: | .tools/ready
	$(CARGO) test --release --locked --test accuracy -- --ignored write_reference_file

.PHONY: build-rust-tests test-quick accuracy-reference

build/tests/%: tests/cpp/%.cpp $(wildcard tests/cpp/*.hpp) $(HEADERS) build/liblandau.a
	$(link-cpp)

test-cpp: $(CPP_TESTS) | .tools/ready
	set -e; for test in $(CPP_TESTS); do $$test; done

test-python: $(LANDAU) build/liblandau.a test-tools
	LANDAU=$(abspath $(LANDAU)) $(VENV)/pytest -q -n 2 --dist loadfile tests/python
