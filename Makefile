PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --disable-pip-version-check

LLAMA := $(shell grep -o '^llama-cpp-python==[0-9.]*' requirements.txt)
PEER := .cache/llama-server

# llama.cpp is compiled when it is installed. Where there is a CUDA compiler and a GPU, it is built for them.
# On Apple silicon it is built for Metal unasked. NVIDIA's packages leave the compiler off the PATH.
NVCC := $(firstword $(CUDACXX) $(shell command -v nvcc) $(wildcard $(addsuffix /bin/nvcc,$(CUDA_HOME) /usr/local/cuda)))
NVIDIA := $(shell nvidia-smi -L 2>/dev/null | grep '^GPU')
CUDA := PATH="$(dir $(NVCC)):$$PATH" CMAKE_ARGS="-DGGML_CUDA=on $(CMAKE_ARGS)"
# Past pip's cache, which would hand back a wheel that was built for the CPU.
COMPILE := $(PIP) --no-cache-dir --no-deps --no-binary llama-cpp-python $(LLAMA)

.PHONY: demo install install-tune install-cuda install-metal test test-quick check browser bench bench-scale gpu-check
.PHONY: services test-services faults load bundle docker-tools tesseract

demo: install
	@.ci/install-tesseract || true
	@exec $(BIN)/ccqa demo $(ARGS)

install: .venv/.installed

install-tune: .venv/.installed-tune

test: .venv/.installed-dev .venv/.installed-tune browser
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder $(ARGS)

test-quick: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile -m "not slow and not browser" $(ARGS)

services:
	@.ci/install-postgres && .ci/install-redis

test-services: .venv/.installed-dev services
	CCQA_TEST_SERVICES=1 $(BIN)/pytest --numprocesses 2 --dist loadfile $(or $(ARGS),@tests/on_services.txt)

faults: .venv/.installed-dev services
	$(BIN)/python -m tests.faults $(ARGS)

load: .venv/.installed-dev services
	$(BIN)/python -m benchmarks.load $(ARGS)

check: .venv/.installed-dev .venv/.installed-tune
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docker-tools:
	@test -x .cache/docker-tools/bin/nginx \
		|| micromamba create -q -y -p $(abspath .cache/docker-tools) -c conda-forge docker-compose nginx \
		|| echo "Compose and nginx could not be installed with micromamba, so their tests may be skipped." >&2

bundle:
	$(PYTHON) offline/bundle.py $(ARGS)

install-cuda:
	@test -n "$(NVCC)" || { echo "nvcc was not found. Install the CUDA toolkit, or set CUDA_HOME." >&2; exit 1; }
	$(call build_for,$(CUDA))

install-metal:
	@test "$$(uname -s)" = Darwin || { echo "Metal needs macOS." >&2; exit 1; }
	$(call build_for,CMAKE_ARGS="-DGGML_METAL=on $(CMAKE_ARGS)")

define build_for
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(1) $(COMPILE) --force-reinstall
	$(MAKE) install
	$(BIN)/ccqa doctor --gpu
endef

bench: .venv/.installed-dev browser
	@command -v llama-server >/dev/null || test -x $(PEER)/bin/llama-server \
		|| micromamba create -q -y -p $(abspath $(PEER)) -c conda-forge llama.cpp \
		|| echo "llama-server could not be installed with micromamba, so it is left out." >&2
	PATH="$$PATH:$(abspath $(PEER))/bin" $(BIN)/python -m benchmarks.speed $(ARGS)

bench-scale: .venv/.installed-dev
	$(BIN)/python benchmarks/scale.py $(ARGS)

gpu-check: install
	PATH="$$PATH:$(abspath $(PEER))/bin" $(BIN)/python -m benchmarks.gpu_check $(ARGS)

tesseract: install
	@.ci/install-tesseract

browser: .venv/.installed-dev
	@.ci/install-browser

.venv/.installed: requirements.txt pyproject.toml hatch_build.py $(wildcard qa/engine/kernels/*.[ch])
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "CCQA needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing. The first time, llama.cpp is compiled, which can take ten minutes."
ifneq ($(NVIDIA),)
ifneq ($(NVCC),)
	$(CUDA) $(COMPILE) --quiet
else
	@echo "This machine has a GPU but no nvcc, so the model will run on the CPU. With the CUDA toolkit: make install-cuda" >&2
endif
endif
	$(PIP) --quiet -r requirements.txt
	$(PIP) --quiet --no-deps --editable .
	touch $@

.venv/.installed-dev: .venv/.installed requirements-dev.txt
	$(PIP) --quiet -r requirements-dev.txt
	touch $@

.venv/.installed-tune: .venv/.installed requirements-tune.txt
	$(PIP) --quiet -r requirements.txt -r requirements-tune.txt
	touch $@
