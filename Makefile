PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
# uv leaves compiling to the first import, which every process would otherwise repeat.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test bench model results requirements

install: $(READY)

# uv installs in seconds what takes pip minutes. Where it cannot reach an index that pip is set
# up for, pip does the job.
$(READY): requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "negjax needs Python 3.11 or later: try make PYTHON=python3.12")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python -r requirements.txt -e . \
		|| $(BIN)/python -m pip install --quiet -r requirements.txt -e .
	touch $@

demo: $(READY)
	$(BIN)/negjax predict --text="The letter never arrived, and nobody was surprised."
	$(BIN)/negjax train --flagfile=experiments/demo.flags --overwrite
	@echo; echo 'Test sentences as resolved: <cue> {scope} [event]'
	@$(BIN)/negjax predict --checkpoint=runs/demo --ensemble --output_format=markup \
		--input=negjax/datasets/sample/test.conllup --output=runs/demo/test.txt
	@head -n 12 runs/demo/test.txt

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses=2 --dist=loadfile

bench: $(READY)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[bench]'
	$(BIN)/pytest --quiet tests/benchmarks/test_baselines.py
	$(BIN)/python -m benchmarks.run --quick --output_dir=runs/benchmarks

model: $(READY)
	$(BIN)/python -m distillation.build

results: $(READY)
	$(BIN)/negjax report --runs=experiments/results --output_dir=runs/results
	mkdir -p docs/report
	cp runs/results/tables.md runs/results/*.png docs/report/

requirements: $(READY)
	$(BIN)/uv pip compile --quiet --universal --python-version=3.11 --extra=dev --no-annotate \
		--custom-compile-command='make requirements' pyproject.toml -o requirements.txt
