PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
SCRAPYD_VENV := .venv-scrapyd
# The tests often wait for a server, so there are more workers than cores.
WORKERS ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 3)

.PHONY: demo test test-cluster compiled lint bench docs site install scrapyd scrapyd-install deploy

install: $(VENV)/.notify

demo: $(VENV)/.base
	@$(BIN)/python sample/demo.py

# Where Python may not write bytecode, each of the many runs would compile the whole project.
compiled: | $(BIN)/python
	@$(BIN)/python -m compileall -q crawlerproj spiders

# Likewise each worker would compile all the tests.
test: export PYTHONDONTWRITEBYTECODE =
test: $(VENV)/.test compiled
	$(BIN)/python -m pytest -n $(WORKERS) --dist loadgroup --ignore tests/cluster $(ARGS)

# Each of the two processes starts a Ray cluster on loopback.
test-cluster: $(VENV)/.test $(VENV)/.cluster compiled
	$(BIN)/python -m pytest -n 2 --dist worksteal tests/cluster $(ARGS)

lint: $(VENV)/.lint site
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/crawlerproj linkcheck . --dialect github --format lines
	$(BIN)/crawlerproj linkcheck site --sources . --format lines --fail-on broken,broken-anchor,orphan
	$(BIN)/crawlerproj audit site --format lines
	@echo "Checking that the site loads nothing from another host"
	@! grep -rE '<(script|link|img)[^>]* (src|href)="(https?:)?//' site --include '*.html'

bench: $(VENV)/.bench compiled
	$(BIN)/python -m benchmarks $(ARGS)

# Rewrites the argument tables from the code.
docs: $(VENV)/.base
	$(BIN)/python -m tools.argument_tables

site: $(VENV)/.site
	@rm -rf build/manual && mkdir -p build/manual
	@cp -R README.md CHANGELOG.md CONTRIBUTING.md docs build/manual
	$(BIN)/zensical build --clean
	@echo "To read it: $(BIN)/python -m http.server -b 127.0.0.1 -d site"

scrapyd: scrapyd-install
	deploy/start-scrapyd

# The project's dependencies without the project. EXTRAS=browser adds that extra's.
scrapyd-install: | $(SCRAPYD_VENV)/bin/python
	@$(SCRAPYD_VENV)/bin/python deploy/requirements.py $(EXTRAS) >$(SCRAPYD_VENV)/wanted.txt
	@cd $(SCRAPYD_VENV) && if ! cmp -s wanted.txt installed.txt; then \
		echo "Installing scrapyd in $(SCRAPYD_VENV)" && \
		bin/python -m pip install --quiet --requirement wanted.txt && cp wanted.txt installed.txt; fi

# TARGETS="north south" names other nodes than the default.
deploy: $(VENV)/.deploy
	$(BIN)/crawlerproj deploy $(TARGETS)

$(SCRAPYD_VENV)/bin/python:
	$(PYTHON) -m venv $(SCRAPYD_VENV)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

# Any extra of pyproject.toml, installed once.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
