PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint constraints

run: .venv/.run
	$(BIN)/tolka serve $(ARGS)

# One process takes the tests that start Ray, and the other the rest.
test: .venv/.dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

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
