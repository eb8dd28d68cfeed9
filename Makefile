PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: replicate test test-real test-oldest calibrate benchmark lint

replicate: .venv/installed  ## judge the claims; pass options with ARGS="--models=small"
	$(BIN)/pytest claims/ -n 4 $(ARGS)

test: .venv/installed-dev  ## the harness's own tests, on tiny models
	$(BIN)/python -m compileall -q harness  # or each run that a test starts may compile it again
	$(BIN)/pytest tests_unit/ -n 2 $(ARGS)

test-real: .venv/installed-dev  ## the same answers as `generate` on real weights (a 4 GB download)
	$(BIN)/pytest tests_unit/ -m real $(ARGS)

test-oldest:  ## the engine's tests on the oldest supported transformers, in an environment of their own
	$(PYTHON) -m venv build/oldest
	build/oldest/bin/pip install --quiet --editable . hypothesis transformers==5.17.0 $(shell grep ^torch== constraints.txt)
	build/oldest/bin/pytest -n 2 tests_unit/engine tests_unit/protocol/test_parsing.py -k "not scripted and not (hooks and olmo2)"

calibrate: .venv/installed-dev  ## how often the rules are right, on simulated models; rewrites docs/calibration.md
	$(BIN)/python tests_unit/calibrate.py $(ARGS)

benchmark: .venv/installed  ## speed beside lm-evaluation-harness and nnsight; see docs/performance.md
	$(INSTALL) '.[benchmark]'
	$(BIN)/python benchmarks/run.py $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=harness $(BIN)/lint-imports --no-cache --no-logo

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev]'
	touch $@
