PYTHON ?= python3
CORES ?= 8
# More for Snakemake, such as FLAGS=-p for its account of each job.
FLAGS ?=
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

# Torch's default build needs driver 580, and a card of capability 7.5 or more. Where this machine has less, its cards
# get a CUDA 12 build. On a login node, name the build that the GPU nodes need: make install TORCH_BUILD=cu126
ifndef TORCH_BUILD
TORCH_BUILD := $(shell nvidia-smi --query-gpu=compute_cap,driver_version --format=csv,noheader 2>/dev/null | awk -F, \
	'/^[0-9]/ { old += $$1 + 0 < 7.5 || $$2 + 0 < 580; blackwell += $$1 + 0 >= 10 } \
	END { if (old) print blackwell ? "cu129" : "cu126" }')
endif
TORCH_INDEX ?= https://download.pytorch.org/whl

.PHONY: all install test test-lowest test-timm lint bench reference release rulegraph

all: .venv/installed
	$(BIN)/snakemake --cores $(CORES) all $(FLAGS)

install: .venv/installed

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

test-lowest: .venv/installed-dev
	$(BIN)/python tests/lowest.py

# Apart from the rest, since this torchvision is not built for a CPU-only torch, and transformers would import it.
test-timm: .venv/installed-dev .venv/installed-hub
	$(BIN)/python -m pip install --quiet --upgrade --no-deps --target .venv/timm timm==1.1.0 torchvision==0.28.0
	PYTHONPATH=.venv/timm $(BIN)/pytest tests/test_timm.py

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

bench: .venv/installed-bench
	$(BIN)/python benchmarks/run.py $(BENCH)

# `make reference FOLDER=sine` makes each table of results/reference/sine again, with its scores and its figure.
REFERENCE = results/reference/$(or $(FOLDER),$(error Name a folder of results/reference, as in FOLDER=sine))
reference: .venv/installed
	$(BIN)/metarepro --cores $(CORES) $(basename $(notdir $(wildcard $(REFERENCE)/*.csv))) \
		--configfile $(REFERENCE)/config.yaml $(FLAGS)
	find results/$(FOLDER)/tables results/$(FOLDER)/figures \
		\( -name '*.csv' -o -name '*.md' -o -name '*.scores.parquet' -o -name '*.png' \) -exec cp {} $(REFERENCE) \;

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

.venv/torch-%: constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --extra-index-url $(TORCH_INDEX)/$* \
		$(shell grep ^torch== constraints.txt)+$*
	touch $@

.venv/installed: pyproject.toml constraints.txt $(TORCH_BUILD:%=.venv/torch-%) | $(BIN)/python
	$(INSTALL) .
	touch $@

# One more stamp for each extra in pyproject.toml.
.venv/installed-%: .venv/installed
	$(INSTALL) '.[$*]'
	touch $@
