PYTHON ?= python3
BIN := .venv/bin
INSTALL ?= $(BIN)/python -m pip install --quiet --disable-pip-version-check --no-compile
# Without bytecode, each of the many pytest processes that the tests start compiles its plugins again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test fast lint self-check docs lock

demo: .venv/.installed
	$(BIN)/couldfail demo

test: .venv/.installed
	$(BIN)/python -m pytest -n auto --dist worksteal --durations 20

# The tests that build no sample project: see tests/conftest.py.
fast: .venv/.installed
	$(BIN)/python -m pytest -n auto --dist worksteal -m "not slow"

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo

# The last commit, against the tests that take seconds. They leave much unproven, so only `refuted` fails.
self-check: .venv/.installed
	$(BIN)/couldfail check --base HEAD^ --budget 15 --fail-on refuted \
		--test-command "$(BIN)/python -m pytest tests/agents/claims/test_grading.py tests/languages tests/engine/pipeline/test_verdicts.py"

docs: .venv/.installed
	$(BIN)/python -c 'from couldfail.reports.explanations import manual; print(manual(), end="")' > docs/rules.md
	$(BIN)/couldfail schema > docs/report.schema.json

# Needs uv. The lock holds versions alone, so it installs from any package index.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev --output-file requirements.lock pyproject.toml

.venv/.installed: pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("couldfail needs Python 3.11 or newer: run make PYTHON=python3.11")'
	@test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(INSTALL) --requirement requirements.lock --editable .
	@# On every core, and without the large packages that few tests load. Some files are not meant to compile.
	@$(BIN)/python -m compileall -qq -j 0 -x '/(tests|openai|dask|distributed|pip|mypy|mypyc|lexers)/' .venv/lib || true
	@touch $@
