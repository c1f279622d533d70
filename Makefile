PYTHON ?= python3
CORES ?= 8
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: all test lint bench release rulegraph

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

# After a change to the source: see "Changing the code" in docs/architecture.md.
release: .venv/installed-dev
	$(BIN)/python tests/golden.py
	$(BIN)/python -m metarepro.store.code

# Needs Graphviz. An empty folder has every run left to do, and `tred` leaves out the arrows that others imply.
rulegraph: .venv/installed
	$(BIN)/snakemake all --rulegraph dot --configfile config/laptop.yaml --directory "$$(mktemp -d)" \
		| tred | dot -Tsvg -Granksep=0.25 -Gnodesep=0.15 -Nheight=0.3 > docs/rulegraph.svg

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

# One more stamp for each extra in pyproject.toml.
.venv/installed-%: .venv/installed
	$(INSTALL) '.[$*]'
	touch $@
