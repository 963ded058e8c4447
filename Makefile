PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
INSTALL = $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
PYTEST = $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile

.DEFAULT_GOAL := serve
.PHONY: demo demo-stop serve test test-all test-image lint format bench-setup

demo: $(VENV)/.installed-demo
	@$(BIN)/python -u demo.py $(ARGS)

demo-stop: $(VENV)/.installed-demo
	@$(BIN)/python demo.py --stop

serve: $(VENV)/.installed  ## Options go in ARGS, as in: make serve ARGS="--port 9000"
	@exec $(BIN)/facespace serve $(ARGS)

test: $(VENV)/.installed-test
	$(PYTEST) --quick $(ARGS)

test-all: $(VENV)/.installed-test-all
	$(PYTEST) $(ARGS)

test-image: $(VENV)/.installed-test
	VENV=$(VENV) .ci/try-image $(ARGS)

lint: $(VENV)/.installed-test-all $(VENV)/.installed-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	folder=$$(mktemp -d) && export FACESPACE_DATABASE_URL=sqlite:///$$folder/check.db \
		&& $(BIN)/alembic upgrade head && $(BIN)/alembic check && rm -r $$folder

format: $(VENV)/.installed-lint
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

# OpenVINO comes without its one dependency, which only reports usage to its maker.
bench-setup: $(VENV)/.installed-test-all $(VENV)/.installed-bench
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --no-deps openvino

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' \
		|| { echo "Facespace needs Python 3.11 or later. Name one: make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[video]'
	@touch $@

$(VENV)/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[video,$*]'
	@touch $@ $(VENV)/.installed
