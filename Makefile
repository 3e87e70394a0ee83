PYTHON ?= python3
BIN := .venv/bin
OPENCODE_1 := node_modules/.opencode-1
OPEN_JUDGE := .venv/open-judge
RIVAL := node_modules/.rival
NODE_TOOLS := node_modules/.installed $(OPENCODE_1)/.installed
PIP_INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --editable
# One worker more than there are cores, because many tests wait for another process.
PARALLEL_PYTEST := $(BIN)/pytest --dist worksteal -n $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
NPM_INSTALL := npm install --no-audit --no-fund --loglevel=error

# Without cached bytecode, each test worker and each engine compiles everything again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run install test test-fast test-packaging test-open-judge open-judge lint screenshots bench node-tools

run: .venv/.run
	@$(BIN)/jevtui

install: .venv/.run

test: .venv/.dev node-tools
	$(PARALLEL_PYTEST) $(ARGS)

test-fast: .venv/.dev
	$(PARALLEL_PYTEST) --ignore tests/opencode_live --ignore tests/open_judge \
		-m 'not slow' --hypothesis-profile quick $(ARGS)

test-packaging: .venv/.dev node-tools
	$(PIP_INSTALL) '.[packaging]'
	$(BIN)/pytest --timeout 900 -m packaging $(ARGS)

# Not in CI: these install PyTorch and download a model of 370 MB.
test-open-judge: .venv/.dev $(OPEN_JUDGE)/.installed
	$(BIN)/pytest --timeout 3600 -m open_judge tests/open_judge $(ARGS)

open-judge: $(OPEN_JUDGE)/.installed
	$(OPEN_JUDGE)/bin/python tests/open_judge/serve.py

lint: .venv/.dev $(NODE_TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/tsc

screenshots: .venv/.run
	$(BIN)/python -m screenshots.take

bench: .venv/.dev node_modules/.installed $(RIVAL)/.installed
	$(PIP_INSTALL) '.[bench]'
	$(BIN)/python -m benchmarks --rival $(RIVAL) $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(PIP_INSTALL) '.[dev]'
	@touch $@ .venv/.run

$(OPEN_JUDGE)/.installed: | $(BIN)/python
	$(PYTHON) -m venv $(OPEN_JUDGE)
	$(OPEN_JUDGE)/bin/pip install --quiet jev-compatible-server==0.1.1 torch==2.13.0 'transformers>=5.3' sentencepiece protobuf
	@touch $@

# Without npm, the tests against the real OpenCode skip and say why.
node-tools: $(if $(shell command -v npm),$(NODE_TOOLS))

node_modules/.installed: package.json
	$(NPM_INSTALL)
	@touch $@

# The tests link this folder's packages and lock into OpenCode 1's config folder.
$(OPENCODE_1)/.installed: tests/opencode_live/opencode-1.json | node_modules/.installed
	mkdir -p $(OPENCODE_1)
	cp $< $(OPENCODE_1)/package.json
	cd $(OPENCODE_1) && $(NPM_INSTALL) --package-lock
	@touch $@

$(RIVAL)/.installed: | node_modules/.installed
	$(NPM_INSTALL) --prefix $(RIVAL) cc-safety-net@2.4.5 @anthropic-ai/sandbox-runtime@0.0.78
	@touch $@
