PYTHON ?= python3
BIN := .venv/bin
NODE_PROGRAMS := tests/frameworks/unmodified

.PHONY: demo test lint docs test-docs test-model test-frameworks test-install test-faults test-programs test-pages test-large test-simulations test-slow calibrate bench

# Runs a bundled study, and prints where its report is.
demo: .venv/installed
	$(BIN)/swarmscope run follower-counts

test: .venv/installed-dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The manual as a site, in site/. A broken link, or a page that the navigation lacks, fails it.
docs: .venv-docs/installed
	.venv-docs/bin/mkdocs build --strict

# The site, and the commands of the tutorials, the README and the gating recipe, as they are written.
test-docs: .venv/installed-dev docs
	$(BIN)/pytest -m tutorials -n auto --maxprocesses 4 --dist worksteal

# A small real model plays through llama-server on loopback. Needs micromamba or llama-server.
test-model: .venv/installed-dev
	$(BIN)/pytest -m real_model -s

# Real LangGraph, AutoGen, CrewAI and OpenAI Agents programs, in an environment of their own.
# One more program needs Node 20 or later.
test-frameworks: .venv/installed-dev .venv-frameworks/installed $(NODE_PROGRAMS)/node_modules/installed
	$(BIN)/pytest -m frameworks -n auto --maxprocesses 4

# The wheel and the repository, installed in a new environment that is then made read-only.
test-install: .venv/installed-dev
	$(BIN)/pytest -m install

# One study through 1,000 kills, refusals and errors. SEED=N makes other ones.
test-faults: .venv/installed-dev
	$(BIN)/pytest -m faults -s

# Programs that hang, crash and flood, and probes that are killed and resumed.
test-programs: .venv/installed-dev
	$(BIN)/pytest -m programs -n auto --maxprocesses 4

# The explorer, every finding's evidence and the bundled studies' reports, in a browser.
test-pages: .venv/installed-dev
	$(BIN)/pytest -m pages -n auto --maxprocesses 4 --dist worksteal

# Very large logs and graphs, and real Dask clusters on loopback.
test-large: .venv/installed-dev
	$(BIN)/pytest -m large -n auto --maxprocesses 4 --dist worksteal

# Tests that repeat an analysis hundreds of times.
test-simulations: .venv/installed-dev
	$(BIN)/pytest -m simulation -n auto --maxprocesses 4

# The tests of the last three targets and of the manual, in one go.
test-slow: .venv/installed-dev
	$(BIN)/pytest -m "pages or large or simulation or tutorials" -n auto --maxprocesses 4 --dist worksteal

# Every finding's error rates, by simulation. ONLY="traffic gate" runs some, and WRITE=1 updates the manual.
calibrate: .venv/installed-dev
	$(BIN)/python -m calibration $(ONLY) $(if $(WRITE),--write)

bench: .venv/installed-dev .venv-peers/installed .venv-litellm/installed
	$(BIN)/python -m benchmarks

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "swarmscope needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# The pins were resolved on Python 3.11, the oldest that is supported.
.venv/installed: pyproject.toml requirements-dev.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint requirements-dev.txt --editable .
	$(BIN)/python -m compileall -q src
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt
	@touch $@

# The one package is pinned and needs no others, so a lock file would add only a registry's address.
$(NODE_PROGRAMS)/node_modules/installed: $(NODE_PROGRAMS)/package.json
	cd $(NODE_PROGRAMS) && npm install --silent --no-package-lock --no-audit --no-fund --ignore-scripts
	@touch $@

# Other projects' pins conflict with ours.
.venv-%/installed: requirements-%.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet uv
	$(@D)/bin/uv pip install --quiet --python $(@D) --requirement $<
	@touch $@
