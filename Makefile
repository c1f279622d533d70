PYTHON ?= python3
CORES ?= 8
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: all test lint bench

all: .venv/installed
	$(BIN)/snakemake --cores $(CORES) all

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

bench: .venv/installed-bench
	$(BIN)/python benchmarks/run.py $(BENCH)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

# One more stamp for each extra in pyproject.toml.
.venv/installed-%: .venv/installed
	$(INSTALL) '.[$*]'
	touch $@
