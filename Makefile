# Needs only Python 3.11 or later, git and make. Everything is installed inside this folder.
PYTHON ?= python3
# "ci" adds the linters, and the clients of the services that CI starts.
GROUP ?= test

UV := .tools/bin/uv
RUN := $(UV) run --quiet --no-default-groups --python $(PYTHON)

.PHONY: demo test lint schemas benchmarks

demo: $(UV)
	$(RUN) --extra alternatives fairpolicy demo

test: $(UV)
	$(RUN) --group $(GROUP) pytest --numprocesses auto --maxprocesses 4 --dist worksteal

lint: $(UV)
	$(RUN) --group ci ruff check
	$(RUN) --group ci ruff format --check
	$(RUN) --group ci mypy
	$(RUN) --group ci lint-imports

schemas: $(UV)
	$(RUN) python -m fairpolicy.json_schemas schemas

# They time the package as installed from its wheel. One of them: make benchmarks ONLY=evidence
ONLY ?= alternatives bank console evidence investigate ledger monitor reports remediation sources split scale
benchmarks: $(UV)
	set -e; for name in $(ONLY); do $(RUN) --no-editable --group ci python benchmarks/$$name.py; done

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/python -m pip install --quiet --disable-pip-version-check "uv>=0.9"
