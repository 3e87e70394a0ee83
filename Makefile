PYTHON ?= python3
BIN := .venv/bin

.PHONY: run install test lint screenshots bench node-tools

run: .venv/.run
	@$(BIN)/jevtui

install: .venv/.run

test: .venv/.dev node-tools
	$(BIN)/pytest $(ARGS)

lint: .venv/.dev node_modules/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	node_modules/.bin/tsc

screenshots: .venv/.run
	$(BIN)/python screenshots/take.py

bench: .venv/.dev
	$(BIN)/python -m benchmarks.latency

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/.run

# Without npm, the tests against the real OpenCode skip and say why.
node-tools: $(if $(shell command -v npm),node_modules/.installed)

node_modules/.installed: package.json
	npm install --no-audit --no-fund --loglevel=error
	@touch $@
