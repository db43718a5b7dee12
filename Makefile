PYTHON ?= python3.11
PYTHON_3_12 ?= python3.12
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check

# What crosses the most libraries in the least time.
SMOKE := tests/tables/test_formats.py tests/service/test_store.py tests/service/test_requests.py \
	tests/service/test_frozen_store.py tests/interfaces/test_frozen_estimators.py \
	tests/interfaces/test_run.py::test_run_writes_the_results_and_replaces_them_only_when_told
TEST_TOOLS := hypothesis openpyxl polars pytest

# Tests start a hundred processes, and none should have to compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-lowest test-python3.12 lint benchmarks

demo: .venv/installed
	$(BIN)/engplvm demo

test: .venv/installed
	$(BIN)/pytest -n 2 --dist loadfile --no-loadscope-reorder

# With the lowest version of each dependency that pyproject.toml allows.
test-lowest: .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) .venv-lowest
	$(BIN)/uv pip install --quiet --python .venv-lowest --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python .venv-lowest $(TEST_TOOLS)
	.venv-lowest/bin/pytest $(SMOKE)

test-python3.12: .venv/installed
	$(BIN)/uv venv --quiet --clear --python $(PYTHON_3_12) .venv-3.12
	$(BIN)/uv pip install --quiet --python .venv-3.12 --constraint constraints.txt \
		--editable . $(TEST_TOOLS)
	.venv-3.12/bin/pytest $(SMOKE)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# INPUTS is a folder whose data/ holds public tables: see docs/benchmarks/inputs.md.
benchmarks: .venv/installed .venv-peers/installed
	$(BIN)/python -m benchmarks.speed $(if $(INPUTS),--inputs $(INPUTS))

.venv/installed: pyproject.toml constraints.txt
	@echo "Installing into .venv. The first time takes a few minutes."
	$(PYTHON) -m venv .venv
	$(INSTALL) --no-compile --constraint constraints.txt --editable '.[dev]'
	@# On every core, where pip would use one. A few packages hold files that are not valid Python.
	@$(BIN)/python -W ignore -m compileall -qq -j 0 -x /tests/ .venv/lib || true
	touch $@

.venv-peers/installed: benchmarks/peers/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	touch $@
