PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
DISTRIBUTED := build/venv-distributed
LOWEST := build/venv-lowest
JAX_VERSION = $(shell $(BIN)/python -c 'from importlib.metadata import version; print(version("jaxlib"))')
# uv leaves compiling to the first import, which every process would otherwise repeat.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test lint pytest test-distributed test-lowest
.PHONY: bench bench-accelerator model results docs requirements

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

# The checks run beside the tests, which leave a core idle as they start and end.
test: $(READY)
	@$(MAKE) --no-print-directory --jobs=2 lint pytest

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

pytest: $(READY)
	$(BIN)/pytest --numprocesses=2 --dist=loadgroup --no-loadscope-reorder

# Spark and Hugging Face Datasets get an environment of their own. Spark needs Java 17 or later.
test-distributed: $(DISTRIBUTED)/.ready
	$(DISTRIBUTED)/bin/pytest -o cache_dir=$(DISTRIBUTED)/pytest-cache tests/distributed

$(DISTRIBUTED)/.ready: requirements.txt pyproject.toml | $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(DISTRIBUTED)
	$(BIN)/uv pip install --quiet --python $(DISTRIBUTED)/bin/python -r requirements.txt \
		-e '.[huggingface,spark]'
	touch $@

# Runs the tests with the lowest version of each dependency that pyproject.toml allows.
test-lowest: $(LOWEST)/.ready
	$(LOWEST)/bin/pytest -o cache_dir=$(LOWEST)/pytest-cache \
		--numprocesses=2 --dist=loadgroup --no-loadscope-reorder

$(LOWEST)/.ready: pyproject.toml | $(READY)
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip install --quiet --python $(LOWEST)/bin/python --resolution=lowest-direct \
		-r pyproject.toml --extra=dev -e .
	touch $@

bench: $(READY)
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[bench]'
	$(BIN)/pytest --quiet tests/benchmarks/test_baselines.py
	$(BIN)/python -m benchmarks.run --quick --output_dir=runs/benchmarks

# XLA's GPU compiler needs no GPU. It gets a folder of its own, or JAX would look for one at every
# start. A CUDA plugin that is already installed serves as well.
bench-accelerator: $(READY)
	$(BIN)/python -c 'import jax_plugins' 2>/dev/null || $(BIN)/python -m pip install --quiet \
		--disable-pip-version-check --no-deps --upgrade --target=.venv/cuda-compiler \
		jax-cuda13-plugin==$(JAX_VERSION) jax-cuda13-pjrt==$(JAX_VERSION) \
		'nvidia-cuda-nvcc==13.0.*' 'nvidia-nvvm==13.0.*'
	$(BIN)/python -m benchmarks.accelerator

model: $(READY)
	$(BIN)/python -m distillation.build

results: $(READY)
	$(BIN)/negjax report --runs=experiments/results --output_dir=runs/results
	mkdir -p docs/report
	cp runs/results/tables.md runs/results/*_cues.png docs/report/

docs: $(READY)
	$(BIN)/python docs/generate_api.py

requirements: $(READY)
	$(BIN)/uv pip compile --quiet --universal --python-version=3.11 --extra=dev --no-annotate \
		--custom-compile-command='make requirements' pyproject.toml -o requirements.txt
