# Every target does its own set-up; Python 3.11+ and Rust are all that is needed.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: bench demo develop integration test lint

$(VENV)/ready: pyproject.toml
	test -d $(VENV) || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BIN)/python -m pip install --quiet --group test
	$(BIN)/python -m pip install --quiet --no-deps --group templates
	touch $@

develop: $(VENV)/ready
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --quiet --profile checked

test: develop
	cargo test --quiet -p jsonladder-core
	$(BIN)/python -m pytest -q --numprocesses auto --maxprocesses 8 --dist loadfile

lint: $(VENV)/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	cargo fmt --check
	PYO3_PYTHON=$(abspath $(BIN))/python cargo clippy --quiet --all-targets -- -D warnings

FRAMEWORKS_VENV ?= .venv-frameworks

# The tests import a small part of these packages, so nothing is compiled beforehand.
$(FRAMEWORKS_VENV)/ready: pyproject.toml
	test -d $(FRAMEWORKS_VENV) || $(PYTHON) -m venv $(FRAMEWORKS_VENV)
	$(FRAMEWORKS_VENV)/bin/python -m pip install --quiet --upgrade "pip>=25.1"
	$(FRAMEWORKS_VENV)/bin/python -m pip install --quiet --no-compile --group frameworks
	$(FRAMEWORKS_VENV)/bin/python -m pip install --quiet --no-compile --no-deps --group strands
	touch $@

# Drives the real frameworks against a server on loopback, with the extension that `develop` built.
.PHONY: frameworks
frameworks: develop $(FRAMEWORKS_VENV)/ready
	PYTHONPATH=$(abspath python) $(FRAMEWORKS_VENV)/bin/python -m pytest -q frameworks \
		--numprocesses auto --maxprocesses 4 --dist loadfile $(if $(ONLY),-k "$(ONLY)")
	PYTHONPATH=$(abspath python) PYRIGHT_PYTHON_IGNORE_WARNINGS=1 \
		$(FRAMEWORKS_VENV)/bin/pyright --pythonpath $(BIN)/python tests/static_types/providers.py

# `make lint` leaves the integrations to this, since only here can mypy see the frameworks.
.PHONY: framework-types
framework-types: $(FRAMEWORKS_VENV)/ready
	$(FRAMEWORKS_VENV)/bin/mypy --cache-dir $(FRAMEWORKS_VENV)/mypy \
		$(shell find python/jsonladder/integrations -name '*.py')

BENCH_VENV ?= .venv-bench

$(BENCH_VENV)/ready: pyproject.toml
	test -d $(BENCH_VENV) || $(PYTHON) -m venv $(BENCH_VENV)
	$(BENCH_VENV)/bin/python -m pip install --quiet --upgrade "pip>=25.1"
	$(BENCH_VENV)/bin/python -m pip install --quiet --group bench
	touch $@

# The peers of `serve`. One needs a newer Python than Debian's, so this needs micromamba.
.venv-proxies/ready:
	micromamba create --yes --quiet --channel conda-forge --prefix $(abspath $(@D)) python=3.12 "pip>=25.1"
	$(@D)/bin/python -m pip install --quiet --group proxies
	touch $@

# Times the wheel that `pip install .` builds. A whole run rewrites docs/performance.md and its
# chart; `make bench ONLY=loads` runs the benchmarks whose names match, and rewrites nothing.
bench: $(BENCH_VENV)/ready .venv-proxies/ready
	$(BENCH_VENV)/bin/python -m pip install --quiet --force-reinstall --no-deps .
	$(BENCH_VENV)/bin/python -m pytest benches $(if $(ONLY),-k "$(ONLY)",--publish)

INTEGRATION_ENV ?= .venv-integration

# conda-forge has llama.cpp's server and a build of torch without CUDA; this needs micromamba.
$(INTEGRATION_ENV)/ready: pyproject.toml
	test -d $(INTEGRATION_ENV)/conda-meta || micromamba create --yes --quiet --channel conda-forge \
		--prefix $(abspath $(INTEGRATION_ENV)) python=3.11 "pip>=25.1" pytorch-cpu "llama.cpp=*=cpu*"
	$(INTEGRATION_ENV)/bin/python -m pip install --quiet --group integration
	touch $@

# Runs a real model, for some minutes, and prints the figures in docs/constrained.md.
integration: $(INTEGRATION_ENV)/ready
	$(INTEGRATION_ENV)/bin/python -m pip install --quiet ".[constrain]"
	$(INTEGRATION_ENV)/bin/python -m pytest -q -s integration $(if $(ONLY),-k "$(ONLY)")

FUZZ_TARGETS ?= strict tolerant chunked schema calls
FUZZ_SECONDS ?= 900
JSONLADDER_SUITES ?= ../shared/data

# Needs rustup's nightly toolchain. It runs under AddressSanitizer, with every assertion on.
.PHONY: fuzz
fuzz: $(FUZZ_TARGETS:%=fuzz-%)

fuzz-%:
	cargo fuzz --version 2>/dev/null || cargo install --locked cargo-fuzz
	$(PYTHON) rust/fuzz/seed.py rust/fuzz/corpus/$* $(JSONLADDER_SUITES)
	cargo +nightly fuzz run --fuzz-dir rust/fuzz --debug-assertions -O $* -- \
		-dict=rust/fuzz/tokens.dict -max_len=256 -timeout=10 -max_total_time=$(FUZZ_SECONDS)

DEMO_VENV ?= .venv-demo
SOURCES := pyproject.toml Cargo.lock $(shell find rust python -name '*.rs' -o -name '*.py')

$(DEMO_VENV)/ready: $(SOURCES)
	$(PYTHON) -m venv $(DEMO_VENV)
	@echo "Building jsonladder, which takes a few minutes the first time"
	$(DEMO_VENV)/bin/python -m pip install --quiet --disable-pip-version-check .
	touch $@

# Some of the replies are there to be rejected, for which `check` exits with 1.
demo: $(DEMO_VENV)/ready
	@mkdir -p build
	$(DEMO_VENV)/bin/jsonladder check demo/claims.jsonl --schema demo/claim.schema.json \
	    --field reply --id-field id --stop-field finish \
	    --out build/accepted.jsonl --rejects build/rejects.jsonl || test $$? = 1
	@$(DEMO_VENV)/bin/python demo/show.py build/accepted.jsonl build/rejects.jsonl

# It tests the optimised build, since the other would take hours. CPython makes valgrind see
# uninitialised values where there are none, so only bad reads count.
.PHONY: stress
stress: $(VENV)/ready
	VIRTUAL_ENV=$(abspath $(VENV)) $(BIN)/maturin develop --quiet --release
	HYPOTHESIS_PROFILE=thorough $(BIN)/python -m pytest -q tests/stress
	PYTHONMALLOC=malloc valgrind --quiet --error-exitcode=1 --undef-value-errors=no \
		$(BIN)/python tests/stress/edges.py

# Cross-compiles for 64-bit Arm and runs the tests of parsing under qemu. Needs Debian and micromamba.
.PHONY: test-arm
test-arm:
	.ci/arm test
