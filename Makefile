PYTHON ?= python3
BIN := .venv/bin

# Without bytecode, each of Ray's processes compiles all it imports: a start takes four times as
# long, and half a gigabyte more.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-fast test-wheel test-lowest lint bytecode constraints

run: .venv/.run
	$(BIN)/tolka serve $(ARGS)

# One process takes the tests that start Ray, and the other the rest.
test: bytecode
	$(BIN)/pytest --numprocesses 2 --dist loadgroup $(ARGS)

# Without the tests that start servers or other programs, compile kernels, or run a model for long.
LONG_TESTS := e2e loadtest test_promises.py model/kernels model/engine/test_t5.py service/cluster \
	service/gateway service/jobs service/cli/test_train.py service/test_client.py service/test_client_jobs.py

test-fast: bytecode
	$(BIN)/pytest --numprocesses 2 --dist worksteal $(LONG_TESTS:%=--ignore tests/%) $(ARGS)

# Both make a new environment outside the checkout, and delete it afterwards.
SCRATCH = scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && $(PYTHON) -m venv "$$scratch"
test-wheel test-lowest: SHELL := bash

# As a new user installs it: no constraints, and so the newest release of everything.
test-wheel:
	$(SCRATCH) && cd "$$scratch" && \
	bin/pip wheel --no-deps "$(CURDIR)" && \
	bin/pip install --no-compile tolka-*.whl pytest pytest-asyncio pytest-timeout pytest-xdist && \
	bin/pytest -m '' "$(CURDIR)"/tests/{e2e/test_installation,model/checkpoints/test_tokenizers}.py

# The oldest release that each range in pyproject.toml admits.
test-lowest:
	$(SCRATCH) && "$$scratch/bin/pip" install uv && \
	"$$scratch/bin/uv" pip install --python "$$scratch" --resolution lowest-direct \
		--only-binary :all: --no-binary tolka --no-binary odfpy --editable '.[dev]' && \
	"$$scratch/bin/pytest" --numprocesses 2 --dist loadgroup $(ARGS)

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
