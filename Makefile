PYTHON ?= python3
BIN := .venv/bin
# A copy of what was installed. Contents are compared, since a checkout or a copy changes dates.
INSTALLED := .venv/installed.txt

.PHONY: demo test paper install

demo: install
	$(BIN)/python scripts/demo.py .demo pipelines/demo/digits.yaml

test: install
	$(BIN)/python -m pytest -n 2

# Every table, figure and PDF, from the records alone.
paper: install
	$(BIN)/hyperghost aggregate
	$(BIN)/hyperghost render

install:
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@cat requirements.txt pyproject.toml | cmp -s - $(INSTALLED) || { \
		$(BIN)/python -m pip install -r requirements.txt && \
		cat requirements.txt pyproject.toml > $(INSTALLED); }
