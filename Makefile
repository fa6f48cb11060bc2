# The manual installs with the system's Python, so the tests run on it if it is new enough.
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell /usr/bin/python3 -c '$(NEW_ENOUGH)' 2>/dev/null && echo /usr/bin/python3 || echo python3)
# Named after the interpreter, so that an environment made with another one is made again.
VENV := .venv/python-$(firstword $(shell $(PYTHON) -c 'import sys; print(sys.base_prefix, sys.version)' | cksum))
BIN := .venv/bin
# Without cached bytecode, every command and keeper compiles its imports afresh.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint test-installs test-model soak bench accuracy browser servers

demo: .venv/product browser
	@$(BIN)/stepclock demo

test: SELECT = -m 'not slow'
test test-all: $(VENV)
	@$(MAKE) --no-print-directory --jobs=2 lint servers
	@scripts/ensure browser
	$(BIN)/pytest -n 3 --dist worksteal $(SELECT)

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test-installs: .venv/product browser servers
	scripts/test-installs $(ARGS)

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

$(VENV):
	@scripts/ensure venv $(PYTHON) .venv
	@touch $@

.venv/product: pyproject.toml $(VENV)
	$(BIN)/pip install --quiet --editable .
	@touch $@

.venv/development: pyproject.toml $(VENV)
	$(BIN)/pip install --quiet --editable '.[dev,postgresql]'
	@touch $@ .venv/product

.venv-peers/ready: benchmarks/peers.txt $(VENV)
	@scripts/ensure venv $(PYTHON) .venv-peers
	.venv-peers/bin/pip install --quiet --requirement $<
	@touch $@
