PYTHON ?= python3
# The release that CI tests. Users may have any that pyproject.toml allows; `make test TORCH=torch` takes the newest.
TORCH ?= torch==2.13.0
BIN := .venv/bin
SAMPLE := hf_lld/data/sample

.PHONY: benchmark demo test test-lowest

demo: .venv/installed
	rm -rf demo-output
	$(BIN)/hf-lld train $(SAMPLE)/train.csv --test $(SAMPLE)/test.csv --epochs 2 --output-dir demo-output

test: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-logo
	$(BIN)/mypy
	$(BIN)/pytest -q -n 2 --dist loadfile

test-lowest:
	PYTHON=$(PYTHON) .ci/check-lowest -n 2 --dist loadfile

# make benchmark NAME=audit_speed ARGS="--data ~/data". With no NAME, it lists them.
benchmark: .venv/installed-test
	$(BIN)/python -m benchmarks $(NAME) $(ARGS)

.venv/installed: pyproject.toml
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet "$(TORCH)"
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install --quiet --editable ".[test]"
	touch $@
