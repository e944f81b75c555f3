PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
# DVC runs its stages with whatever is on PATH.
export PATH := $(BIN):$(PATH)

.PHONY: install repro test lint speed

install: .venv/installed

repro: install
	"$(BIN)/dvc" repro

test: install
	"$(BIN)/pytest" -q tests --numprocesses auto --maxprocesses 4 --dist loadfile
	"$(BIN)/pytest" -q suites/ --benchmark-only --benchmark-json timings/test.json

lint: install
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

speed: install
	"$(BIN)/pytest" -q suites/ --benchmark-only --speed -m speed --benchmark-json timings/speed.json

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/pip" install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
