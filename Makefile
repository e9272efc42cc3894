# `make demo` and `make test` need only Python 3.11+. Choose one with: make demo PYTHON=python3.13
PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check

.PHONY: demo test test-real test-nginx lint compare

demo: .venv/has-core
	@$(BIN)/python -m a2a_demo $(ARGS)

test: .venv/has-dev
	$(BIN)/python -m pytest $(ARGS)

test-real test-nginx: test-%: .venv/has-dev
	$(BIN)/python -m pytest -n 0 -m $* -s

lint: .venv/has-dev .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy .

compare: .venv/has-benchmarks
	@$(BIN)/python -m benchmarks $(ARGS)

.venv/has-pip:
	@$(PYTHON) -c 'import sys; sys.exit("Python 3.11 or later is needed, not %d.%d: try make PYTHON=python3.13" % sys.version_info[:2] if sys.version_info < (3, 11) else 0)'
	@$(PYTHON) -m venv .venv
	@touch $@

.venv/has-core: requirements.txt .venv/has-pip
	@echo "Installing into .venv (once)..." >&2
	@$(PIP) --editable . >&2
	@touch $@

# One dependency group of pyproject.toml. pip reads groups from version 25.1 on.
.venv/has-%: pyproject.toml .venv/has-core
	@echo "Installing the $* group into .venv (once)..." >&2
	@$(PIP) 'pip>=25.1' >&2
	@$(PIP) --requirement requirements.txt --group $* >&2
	@touch $@
