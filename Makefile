PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint self-check docs lock

demo: .venv/.installed
	$(BIN)/couldfail demo

test: .venv/.installed
	$(BIN)/python -m pytest -n auto --dist worksteal

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The last commit, against the tests that take seconds. They leave much unproven, so only `refuted` fails.
self-check: .venv/.installed
	$(BIN)/couldfail check --base HEAD^ --budget 15 --fail-on refuted \
		--test-command "$(BIN)/python -m pytest tests/engine/pipeline tests/languages tests/agents/audit/test_grading.py"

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
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement requirements.lock --editable .
	@touch $@
