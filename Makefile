PYTHON ?= python3
JOBS ?= 3
BIN := .venv/bin
# Tests and benchmarks start hundreds of processes, and each would compile the sources again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-rest sqlite-pass postgresql-pass lint editors bench chaos night lowest setup lock

run: .venv/.runtime
	$(BIN)/dibs serve $(ARGS)

# Each test once, and on a throw-away PostgreSQL too where the databases could differ.
test: .venv/.dev
	@$(BOTH_PASSES) MARKS=quick SQLITE_JOBS=$(JOBS) POSTGRESQL_JOBS=0

# What `make test` leaves out: the slow tests, and the other database tests again on PostgreSQL.
test-rest: .venv/.dev
	@$(BOTH_PASSES) MARKS="not quick" SQLITE_JOBS=2 POSTGRESQL_JOBS=2

# Side by side, so that no core idles while one starts or ends. The first shows its output as it
# runs, and the second when it is done. Status 5 means that ARGS chose no test in that pass.
BOTH_PASSES = $(MAKE) --no-print-directory -j2 sqlite-pass postgresql-pass
PASS = $(BIN)/python -m pytest -m "$(MARKS)" $(ARGS)
ONLY_ARGS_MAY_EMPTY_IT = test $$? = $(if $(ARGS),5,0)
sqlite-pass:
	@DIBS_TEST_DATABASE=sqlite $(PASS) -n $(SQLITE_JOBS) || $(ONLY_ARGS_MAY_EMPTY_IT)
postgresql-pass:
	@output=$$(DIBS_TEST_DATABASE=postgresql $(PASS) -n $(POSTGRESQL_JOBS) 2>&1); status=$$?; \
	printf '\n%s\n' "$$output"; (exit $$status) || $(ONLY_ARGS_MAY_EMPTY_IT)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	DIBS_HOME=.venv/home $(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	DIBS_HOME=.venv/home $(BIN)/python manage.py makemigrations --check --dry-run

# The real Claude Code, Codex and Gemini CLI against a mock model. Needs Node.js 20 and openssl.
CLIENTS := tests/editors/npm
editors: .venv/.dev $(CLIENTS)/node_modules/.installed
	DIBS_TEST_DATABASE=sqlite $(BIN)/python -m pytest tests/editors $(ARGS)

$(CLIENTS)/node_modules/.installed: $(CLIENTS)/package-lock.json
	cd $(CLIENTS) && npm ci --ignore-scripts
	@touch $@

# Runs them all, and fails if any missed its target. `make bench BENCH=inbox` runs one.
BENCH ?= inbox families search peers endurance intake crowding startup waiting worktrees logs threads pages overlaps github scale
bench: .venv/.dev
	@status=0; for name in $(BENCH); do $(BIN)/python -m benchmarks.$$name $(ARGS) || status=1; done; exit $$status

# The fault run in full. docs/guarantees.md says what it does.
chaos: .venv/.dev
	$(BIN)/python -m tests.chaos postgresql $(ARGS)
	$(BIN)/python -m tests.chaos sqlite $(ARGS)

# `dibs run` through a whole night's faults. docs/guarantees.md says what it does.
night: .venv/.dev
	$(BIN)/python -m tests.night $(ARGS)

# Needs uv. The tests on the oldest version of each dependency that pyproject.toml allows.
LOWEST := .venv/lowest
TEST_TOOLS := axe-playwright-python build factory-boy hypothesis playwright pytest pytest-django \
	pytest-timeout pytest-xdist schemathesis time-machine
LOWEST_TESTS ?= tests/test_main_job.py tests/test_serving.py tests/hosting tests/admin tests/webhooks \
	tests/pages/test_accounts.py tests/pages/test_untrusted_text.py tests/api/test_schema.py \
	tests/agent/test_commands.py tests/agent/test_connect.py tests/agent/test_mcp.py
lowest:
	rm -rf $(LOWEST)
	uv venv -q --python 3.11 $(LOWEST)
	uv pip install -q --python $(LOWEST) --resolution lowest-direct -r pyproject.toml
	uv pip freeze -q --python $(LOWEST) > $(LOWEST)/versions.txt
	uv pip install -q --python $(LOWEST) -c $(LOWEST)/versions.txt -e . $(TEST_TOOLS)
	DIBS_TEST_DATABASE=sqlite $(LOWEST)/bin/python -m pytest -n $(JOBS) $(LOWEST_TESTS) $(ARGS)
	DIBS_TEST_DATABASE=postgresql $(LOWEST)/bin/python -m pytest -n $(JOBS) $(LOWEST_TESTS) $(ARGS)

setup: .venv/.dev

# Needs uv. The lock files name exact versions for every platform and supported Python.
lock:
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		--extra dev pyproject.toml -o requirements-dev.lock
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		-c requirements-dev.lock pyproject.toml -o requirements.lock

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Dibs needs Python 3.11 or later: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/.runtime: requirements.lock | $(BIN)/python
	$(BIN)/python -m pip install -q -r requirements.lock
	$(BIN)/python -m pip install -q --no-deps -e .
	@touch $@

.venv/.dev: requirements-dev.lock .venv/.runtime
	$(BIN)/python -m pip install -q -r requirements-dev.lock
	@touch $@
