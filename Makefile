PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup run lint test browser-test deployment-test chaos-test docs bench chaos fuzz lock

setup: .venv/.installed

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Ackord needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

run: setup
	@exec $(BIN)/ackord dev --demo

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

test: lint
	$(BIN)/pytest --numprocesses 3 --dist loadfile

browser-test: setup
	$(BIN)/pytest tests/browser

deployment-test: setup
	$(BIN)/pytest --numprocesses 2 tests/deployment

chaos-test: setup
	$(BIN)/pytest tests/chaos

docs: setup
	$(BIN)/python -m docs.generate

bench: setup
	$(BIN)/python -m benchmarks $(ARGS)

chaos: setup
	$(BIN)/python -m chaos $(ARGS)

TARGETS ?= wire mobile game drone cursor catalog answers
fuzz: setup
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[fuzz]'
	for target in $(TARGETS); do $(BIN)/python -m fuzz $$target $(ARGS) || exit; done

# Pins the versions that are installed now.
lock:
	$(BIN)/pip freeze --exclude-editable > constraints.txt
