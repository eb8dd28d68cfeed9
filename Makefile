PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt --editable

.PHONY: replicate test test-real calibrate lint

replicate: .venv/installed  ## judge the claims; pass options with ARGS="--models=small"
	$(BIN)/pytest claims/ -n 4 $(ARGS)

test: .venv/installed-dev  ## the harness's own tests, on tiny models
	$(BIN)/pytest tests_unit/ -n 2 $(ARGS)

test-real: .venv/installed-dev  ## the same answers as `generate` on real weights (a 4 GB download)
	$(BIN)/pytest tests_unit/ -m real $(ARGS)

calibrate: .venv/installed-dev  ## how often the rules are right, on simulated models; rewrites docs/calibration.md
	$(BIN)/python tests_unit/calibrate.py $(ARGS)

# mypy and import-linter need the three source folders as the one package that they install as.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	rm -rf build
	$(BIN)/pip install --quiet --no-deps --no-build-isolation --target build/site .
	MYPYPATH=build/site $(BIN)/mypy --package listcount
	PYTHONPATH=build/site $(BIN)/lint-imports --no-cache

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) '.[dev]'
	touch $@
