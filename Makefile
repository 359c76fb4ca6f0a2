PYTHON ?= python3
BIN := .venv/bin

# Without bytecode, each of Ray's processes compiles all it imports: a start takes four times as
# long, and half a gigabyte more.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test lint bytecode constraints

run: .venv/.run
	$(BIN)/tolka serve $(ARGS)

# One process takes the tests that start Ray, and the other the rest.
test: bytecode
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Apart from the install, so that it can run beside `lint`.
bytecode: .venv/.bytecode

# Pins what is installed now.
constraints: .venv/.dev
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --constraint constraints.txt --editable .
	touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --no-compile --constraint constraints.txt --editable '.[dev]'
	touch $@ .venv/.run

# It fails on the few files that packages ship for other versions of Python.
.venv/.bytecode: .venv/.dev
	$(BIN)/python -m compileall -qq -j0 .venv/lib || true
	touch $@
