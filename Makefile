# Needs only Python 3.11+ and make. With micromamba on the PATH, `make test` also tests in QGIS and R.
PYTHON ?= python3
TOOLS ?= $(HOME)/.cache/spatialrisk-tools
UV := .tools/bin/uv
BIN := .venv/bin
export SPATIALRISK_TOOLS := $(TOOLS)

.PHONY: demo test lint setup tools plugin

demo: setup
	$(BIN)/spatialrisk demo

test: lint tools
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile

lint: setup
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

setup: $(UV)
	$(UV) sync --quiet --frozen --inexact --compile-bytecode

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
	.tools/bin/pip install --quiet uv

$(TOOLS)/qgis/ready:
	micromamba create --quiet -y -p $(@D) -c conda-forge qgis=3.44
	touch $@

$(TOOLS)/r/ready:
	micromamba create --quiet -y -p $(@D) -c conda-forge r-base=4.5 r-reticulate r-sf r-terra r-testthat r-ranger r-caret r-rsample r-spatstat \
		r-parsnip r-workflows r-recipes r-randomforest r-mgcv r-mass
	touch $@
