PYTHON ?= python3
BIN := .venv/bin
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
# The release that the tests and the figures in the docs were run on.
TORCH := torch==2.13.0
# The full-size checks read a data mirror and reference values from this folder.
export EVENHAND_SHARED ?= $(abspath ../shared)

.PHONY: install demo chromium test test-server lint conformance bench bench-scale bench-app bench-gpu bench-server

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet $(TORCH)
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

.venv-peer/installed:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet $(TORCH)
	.venv-peer/bin/pip install --quiet "lm-eval[hf]==0.4.13"
	touch $@

demo: install
	$(BIN)/evenhand run gpt2

# The report is tested in the system's Chromium.
chromium:
	@command -v chromium || command -v chromium-browser || { \
		$(SUDO) apt-get update -qq && $(SUDO) apt-get install -y -qq chromium; }

test: install chromium
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist worksteal

.llama/bin/llama-server:
	micromamba create --yes --quiet --prefix $(abspath .llama) --channel conda-forge "llama.cpp=*=cpu*"

test-server: install .llama/bin/llama-server
	LLAMA_SERVER=$(abspath .llama/bin/llama-server) $(BIN)/pytest -m server tests/models/hosted/test_llama_server.py

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	$(BIN)/mypy

conformance: install
	$(BIN)/pytest -m conformance -v -s

MIRROR := EVENHAND_DATA="$(or $(EVENHAND_DATA),$(wildcard $(EVENHAND_SHARED)/data))"

bench: install .venv-peer/installed
	$(MIRROR) $(BIN)/python bench/speed.py .venv-peer/bin/python $(CASES)

bench-gpu: install .venv-peer/installed
	$(BIN)/pytest tests/models/local/test_gpu_paths.py
	$(MIRROR) USE_HUB_KERNELS=0 $(BIN)/python bench/gpu.py .venv-peer/bin/python
	$(BIN)/python bench/scale.py gpu

# conda-forge's llama.cpp is built for any processor, and is too slow to be a fair peer.
bench-server: install
	$(BIN)/python bench/llama_cpp_peer.py $(or $(LLAMA_SERVER),$(error Set LLAMA_SERVER to a llama-server that was built for this processor))

bench-scale: install
	$(BIN)/python bench/scale.py $(CASES)

bench-app: install chromium
	$(BIN)/python bench/app_latency.py $(DETECTOR)
