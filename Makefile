PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint deploy/constraints.txt $(INSTALL_OPTIONS)
# Near the lowest priority, or the workers would starve whatever lowers its own.
PYTEST := nice -n 18 $(BIN)/pytest -m "not gpu"

# The tests start the service a hundred times.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-models test-service test-wheel test-gpu lint pins

demo: .venv/.service
	$(BIN)/wiresight demo

# Side by side: one job computes while the other mostly waits, and only one process loads torch.
test: .venv/.dev
	$(BIN)/python -c "import models.cascade, models.compiled; models.compiled.load_all()"  # once, not in each
	$(MAKE) --no-print-directory --jobs 2 --output-sync test-service test-models test-wheel

test-models: lint
	$(PYTEST) tests/models

# Collecting once compiles what each worker would otherwise compile for itself.
test-service: .venv/.dev
	-$(PYTEST) --ignore tests/models --collect-only >/dev/null
	$(PYTEST) --ignore tests/models --numprocesses 4 --dist loadfile --no-loadscope-reorder

test-wheel: .venv/.dev
	nice -n 18 $(BIN)/python -m tests.deploy.newcomer

test-gpu: .venv/.dev
	$(PIP) --editable ".[cuda]"
	$(BIN)/pytest -m gpu

lint: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	nice -n 18 $(BIN)/mypy
	$(BIN)/lint-imports

# Records the versions that are installed now.
pins: .venv/.dev
	$(BIN)/pip list --format freeze --exclude-editable --exclude pip > deploy/constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.service: pyproject.toml deploy/constraints.txt | $(BIN)/pip
	$(PIP) --editable .
	touch $@

.venv/.dev: pyproject.toml deploy/constraints.txt | $(BIN)/pip
	$(PIP) --editable ".[train,dev]"
	touch $@ .venv/.service
