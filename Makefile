PYTHON ?= python3
BIN := .venv/bin
# Without cached bytecode, every command and keeper compiles its imports afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint test-model soak bench accuracy browser servers

demo: .venv/product browser
	@$(BIN)/stepclock demo

test: | $(BIN)/pip
	@$(MAKE) --no-print-directory --jobs=2 lint servers
	@scripts/ensure browser
	$(BIN)/pytest -n 3 --dist worksteal

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test-model: .venv/development
	scripts/test-model

soak: .venv/development browser servers
	$(BIN)/python -m tests.soak $(ARGS)

bench: .venv/development .venv-peers/ready browser servers
	$(BIN)/python -m benchmarks $(ARGS)

accuracy: .venv/development browser
	$(BIN)/python -m tests.accuracy $(ARGS)

browser: .venv/product
	@scripts/ensure browser

# It needs nothing from pip, so apt and pip can work at once.
servers:
	@scripts/ensure servers

$(BIN)/pip:
	@scripts/ensure venv $(PYTHON)
	$(PYTHON) -m venv .venv

.venv/product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/development: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev,postgresql]'
	@touch $@ .venv/product

.venv-peers/ready: benchmarks/peers.txt | $(BIN)/pip
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	@touch $@
