PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --disable-pip-version-check

# llama.cpp is compiled when it is installed. Where there is a CUDA compiler and a GPU, it is built for them.
ifneq ($(shell command -v nvcc >/dev/null && nvidia-smi -L 2>/dev/null),)
export CMAKE_ARGS ?= -DGGML_CUDA=on
endif

.PHONY: demo install test check browser

demo: install
	@exec $(BIN)/ccqa demo $(ARGS)

install: .venv/.installed

test: .venv/.installed-dev browser
	$(BIN)/pytest $(ARGS)

check: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

browser: .venv/.installed-dev
	@.ci/install-browser

.venv/.installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "CCQA needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@echo "Installing. The first time, llama.cpp is compiled, which can take ten minutes."
	$(PIP) --quiet -r requirements.txt
	$(PIP) --quiet --no-deps --editable .
	touch $@

.venv/.installed-dev: .venv/.installed requirements-dev.txt
	$(PIP) --quiet -r requirements-dev.txt
	touch $@
