# Needs only Python 3.11+ and make. With micromamba on the PATH, `make test` also tests in QGIS and R.
# `make test-newest` needs micromamba.
PYTHON ?= python3
TOOLS ?= $(HOME)/.cache/spatialrisk-tools
UV := .tools/bin/uv
BIN := .venv/bin
NEWEST := $(TOOLS)/newest
ONE_THREAD := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
# In their own order the long QGIS and R tests come early, so that no core waits for them at the end.
IN_PARALLEL := -n 2 --dist loadfile --no-loadscope-reorder
export SPATIALRISK_TOOLS := $(TOOLS)

# The lock holds the newest wheels, which older Macs cannot use. There, take the newest that need no compiler.
ifeq ($(shell uname),Darwin)
INSTALL = export MACOSX_DEPLOYMENT_TARGET=$$(sw_vers -productVersion | cut -d. -f1).0; \
	$(UV) venv --quiet --allow-existing --python ">=3.11,<3.13" && $(UV) pip install --quiet --only-binary :all: -e .
else
INSTALL = $(UV) sync --quiet --frozen --inexact --compile-bytecode --no-default-groups
endif

.PHONY: demo test test-quick test-long test-newest lint setup tools generate plugin

demo: $(UV)
	$(INSTALL)
	$(BIN)/spatialrisk demo

test: lint tools
	$(ONE_THREAD) $(BIN)/pytest $(IN_PARALLEL) -m "not long"

# The installers, the guides, and the simulations that measure how often the intervals hold.
test-long: tools
	$(ONE_THREAD) $(BIN)/pytest -n 2 -m long

# The methods, the table readers, and the pinned figures of whole runs.
test-quick: setup
	$(ONE_THREAD) $(BIN)/pytest $(IN_PARALLEL) tests/release/test_numbers.py tests/results \
		$(addprefix tests/io/test_,column_types.py decoding.py layers.py round_trips.py tables.py) \
		$(addprefix tests/,geo numerics patterns sampling totals tuning validation weights)

# Most users have a newer Python than the lock's, and so newer libraries. These tests use them most.
test-newest: $(UV) $(NEWEST)/ready
	$(UV) pip install --quiet --python $(NEWEST)/bin/python --upgrade --only-binary :all: -e . --group dev
	$(ONE_THREAD) $(NEWEST)/bin/python -m pytest $(IN_PARALLEL) \
		tests/models/test_libraries.py tests/io tests/results/test_page.py tests/results/test_reuse.py

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The tests start the command many times, and Python may have been told to keep no compiled files.
setup: $(UV)
	$(INSTALL) --group dev
	$(BIN)/python -m compileall -q spatialrisk

generate: setup
	$(BIN)/python -m codegen

plugin: setup
	$(UV) build --quiet --wheel
	$(BIN)/python qgis_plugin/build.py dist/spatialrisk-$$($(BIN)/spatialrisk --version | cut -d' ' -f2)-py3-none-any.whl

ifneq ($(shell command -v micromamba),)
tools: setup $(TOOLS)/qgis/ready $(TOOLS)/r/ready
	micromamba run -p $(TOOLS)/r $(UV) sync --quiet --frozen --extra r --compile-bytecode
else
tools:
	@echo "micromamba is not installed, so the QGIS and R tests will skip."
endif

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --only-binary :all: uv

$(NEWEST)/ready:
	micromamba create --quiet -y -p $(@D) -c conda-forge python=3.12
	touch $@

$(TOOLS)/qgis/ready:
	micromamba create --quiet -y -p $(@D) -c conda-forge qgis=3.44
	touch $@

$(TOOLS)/r/ready:
	micromamba create --quiet -y -p $(@D) -c conda-forge r-base=4.5 r-reticulate r-sf r-terra r-testthat r-ranger r-caret r-rsample r-spatstat \
		r-parsnip r-workflows r-recipes r-randomforest r-mgcv r-mass r-ggplot2
	touch $@
