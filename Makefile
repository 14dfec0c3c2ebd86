PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: demo test test-cluster lint install install-dev

demo: install
	$(BIN)/sweeper run search_spaces/demo.yaml

test: install-dev
	$(BIN)/pytest

# Needs root, iproute2 and PostgreSQL. Its hosts and disks are made in namespaces of its own.
test-cluster: install-dev
	unshare --net --mount sh -c 'ip link set lo up && $(BIN)/pytest tests/cluster'

lint: install-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

install: .venv/installed
install-dev: .venv/installed-dev

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	@echo "Installing into .venv, which takes a few minutes the first time."
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev,postgres,text]'
	touch $@
