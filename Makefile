PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed

.PHONY: install demo test test-full chaos bench test-vm test-azure test-provider lint generate constraints

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m compileall -q controller
	touch $@

demo: install
	$(BIN)/azurecluster demo

test: install
	$(BIN)/pytest --numprocesses 4 --dist worksteal

test-full: install
	$(BIN)/pytest --numprocesses 4 --dist worksteal --full

chaos: install
	$(BIN)/pytest tests/e2e/test_chaos.py --chaos-seeds 25 --chaos-clusters 20 --timeout 3600

bench: install
	$(BIN)/python -m tests.bench $(FIGURES)

test-vm: install
	$(BIN)/pytest tests/vm/guests.py --verbose --timeout 14400

test-azure: install
	$(BIN)/pytest tests/azure/confirm.py --verbose --timeout 3600

test-provider: install
	$(BIN)/pytest tests/e2e/test_real_provider.py --timeout 1800

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: install
	$(BIN)/azurecluster crds > crds/azurecluster.yaml
	$(BIN)/azurecluster role > manifests/azure-role.json
	$(BIN)/python -m controller.api.reference > docs/reference.md
	$(BIN)/python -m controller.api.kustomize manifests/kustomize

constraints:
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate pyproject.toml --output-file constraints.txt
