# The Python package. Its tests run on the installed wheel, from outside the checkout's sources.

PYTHON_SITE := $(abspath build/python/site)

.PHONY: wheel
# As `pip install .` builds it, but with the pinned maturin. Cargo reuses the dependencies of liblandau.a.
wheel: .tools/test-ready
	rm -rf build/python
	PATH="$(abspath $(VENV)):$$PATH" pip wheel --quiet --no-deps --no-build-isolation --wheel-dir build/python .

TEST_BUILDS += wheel

.PHONY: python-site
python-site: wheel
	$(VENV)/pip install --quiet --no-deps --target "$(PYTHON_SITE)" build/python/*.whl

CHECKS += test-python-package
test-python-package: python-site build/liblandau.a $(LANDAU)
	LANDAU=$(abspath $(LANDAU)) PYTHONPATH="$(PYTHON_SITE)" $(VENV)/pytest -q python/tests
	cd build/python && PYTHONPATH="$(PYTHON_SITE)" "$(abspath $(VENV))/python" -m mypy.stubtest landau

# Not part of `make test`, since it compiles the library again.
.PHONY: test-python-git-install
test-python-git-install: .tools/test-ready $(LANDAU)
	rm -rf build/python-git
	CARGO_TARGET_DIR="$(abspath $(TARGET))" $(VENV)/pip install --quiet --no-deps --target build/python-git "git+file://$(CURDIR)"
	LANDAU=$(abspath $(LANDAU)) PYTHONPATH="$(abspath build/python-git)" $(VENV)/pytest -q python/tests/test_command_bits.py

BENCHMARKS += bench-tensor-closure
bench-tensor-closure: python-site | $(SCIPY_SITE)
	PYTHONPATH="$(PYTHON_SITE):$(SCIPY_SITE)" $(VENV)/python benches/tensor_closure.py

BENCHMARKS += bench-tensor-flags
bench-tensor-flags: python-site $(LANDAU)
	PYTHONPATH="$(PYTHON_SITE)" $(VENV)/python benches/tensor_flags.py $(LANDAU)

LINTS += lint-python-package
lint-python-package: .tools/test-ready
	$(CARGO) fmt --check --package landau-python
	$(CARGO) clippy --release --locked --package landau-python -- -D warnings
	$(VENV)/mypy python/landau python/examples benches/hosts/query.py
