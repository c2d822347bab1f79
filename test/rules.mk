# Tests, linters, benchmarks, fuzzers and generated documents.
.PHONY: test unit lit golden sanitize fuzz bench judges docs lint lint-format lint-c lint-scripts

# Where the conformance cases and the gradient workloads are. `make test` needs neither.
SHARED ?= ../shared
VENV := $(BUILD)/venv
# The system's Python is the one that `make deps` gives NumPy to.
TEST_PYTHON ?= $(or $(wildcard /usr/bin/python3),$(shell command -v python3))
LIT ?= $(or $(addprefix $(TEST_PYTHON) ,$(lastword $(wildcard /usr/lib/llvm-*/build/utils/lit/lit.py))),lit)

# ---- Tests ----

# test/programs/NAME.c, or the files in test/programs/NAME/, become a program that lit tests can call.
TEST_PROGRAMS := $(call programs_in,$(BUILD)/test/bin,$(wildcard test/programs/*))

$(TEST_PROGRAMS): $(BUILD)/test/bin/%: $$(call objects,$$(call sources_in,test/programs/$$* test/programs/$$*.c)) $(ARCHIVE)
	$(link_program)

$(BUILD)/obj/test/programs/sd-run-routes/metal.o: test/programs/sd-run-routes/metal_stdlib

# Tools whose sd-run has the devices `hlsl` and `metal`.
.PHONY: routes
routes: tools $(BUILD)/test/bin/sd-run-routes
	@mkdir -p $(BUILD)/test/routes
	@ln -sf ../bin/sd-run-routes $(BUILD)/test/routes/sd-run
	@ln -sf ../../bin/sdc $(BUILD)/test/routes/sdc

$(BUILD)/test/unit-tests: LIBRARIES += $(shell pkg-config --libs check)
$(BUILD)/test/unit-tests: $(call objects,$(wildcard test/unit/*.c)) $(ARCHIVE)
	$(link_program)

test: unit lit

unit: $(BUILD)/test/unit-tests
	$<

TESTS ?= test
lit: all python $(TEST_PROGRAMS)
	@printf '#!/bin/sh\nexec %s "$$@"\n' '$(TEST_PYTHON)' | install /dev/stdin $(BUILD)/test/bin/python3
	$(LIT) -sv --param build=$(BUILD) --param 'cc=$(CC) $(filter -fsanitize=%,$(OPT))' $(LIT_FLAGS) $(TESTS)

golden: all
	$(MAKE) lit TESTS=test/golden LIT_FLAGS='--param refresh=1'

SANITIZERS := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
# stb_ds's hash shifts bytes into an int's sign bit.
$(BUILD)/obj/ir/support/containers.o: SD_CFLAGS += -fno-sanitize=shift

sanitize:
	$(MAKE) BUILD=$(BUILD)/sanitize OPT='$(SANITIZERS)' test

# ---- Fuzzers ----

FUZZERS ?= slang text binary json npy
FUZZ_SECONDS ?= 600

$(BUILD)/test/fuzzer: LINK_FIRST := -fsanitize=fuzzer
$(BUILD)/test/fuzzer: $(call objects,$(wildcard test/fuzz/*.c)) $(ARCHIVE)
	$(link_program)

fuzz: tools
	$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang OPT='$(SANITIZERS) -fsanitize=fuzzer-no-link' $(BUILD)/fuzz/test/fuzzer
	PATH="$(abspath $(BUILD))/bin:$$PATH" PYTHON=$(TEST_PYTHON) test/fuzz/run.sh $(BUILD)/fuzz $(FUZZ_SECONDS) $(FUZZERS)

# ---- Benchmarks ----

SLANGC ?= $(or $(shell command -v slangc),$(BUILD)/slangtorch/slangtorch/bin/slangc)
SUITES ?= compile real large growth

$(BUILD)/slangtorch/slangtorch/bin/slangc: | $(AFTER_DEPS)
	python3 -m pip install --quiet --no-deps --target $(BUILD)/slangtorch slangtorch
	chmod +x $@

bench: tools $(SLANGC)
	python3 test/bench/bench.py --bin $(BUILD)/bin --slangc $(SLANGC) --shared $(SHARED) $(SUITES) $(BENCH_FLAGS)

# ---- The targets' own compilers as judges ----

# DXC comes with slangpy's package for Windows, and runs under Wine.
$(BUILD)/judges/slangpy/dxcompiler.dll: | $(AFTER_DEPS)
	python3 -m pip install --quiet --no-deps --platform win_amd64 --python-version 3.12 --only-binary :all: \
		--target $(BUILD)/judges slangpy

$(BUILD)/judges/slangpy/run-dxc.exe: test/judges/Inputs/run-dxc.c $(BUILD)/judges/slangpy/dxcompiler.dll
	x86_64-w64-mingw32-gcc -O1 -Wall -Werror -municode $< -o $@

JUDGED ?= test/bench/workloads $(wildcard $(SHARED)/bench $(SHARED)/conformance)
judges: tools $(BUILD)/judges/slangpy/run-dxc.exe
	python3 test/judges/judge.py --build $(BUILD) $(JUDGE_FLAGS) $(JUDGED)

# ---- Generated documents ----

docs: tools $(BUILD)/test/bin/op-table $(BUILD)/test/bin/attribute-table $(BUILD)/test/bin/vocabulary-table
	PATH="$(abspath $(BUILD))/bin:$(abspath $(BUILD))/test/bin:$$PATH" docs/generate.sh $(notdir $(TOOLS))

# ---- Linters ----

find_files = $(sort $(shell find ir frontend passes emit tools test docs -name '$(1)' -not -path '*/Inputs/*'))
C_FILES = $(call find_files,*.c)
PYTHON_LINTERS = $(VENV)/bin/

lint: lint-format lint-scripts lint-c

lint-format: | $(AFTER_DEPS)
	@clang-format --dry-run --Werror $(C_FILES) $(call find_files,*.h)
	@! grep -rnE '#include "(frontend|passes|emit|tools)/' ir frontend passes emit | grep -vE '^(\w+)/.*#include "\1/'

$(VENV)/bin/: | $(AFTER_DEPS)
	python3 -m venv $(VENV) && $(VENV)/bin/pip install --quiet ruff mypy numpy hatchling

lint-scripts: $(PYTHON_LINTERS) | $(AFTER_DEPS)
	shellcheck .ci/run tools/completion.bash $(call find_files,*.sh)
	$(PYTHON_LINTERS)ruff check --quiet tools test docs
	$(PYTHON_LINTERS)ruff format --quiet --check tools test docs
	$(PYTHON_LINTERS)mypy --strict tools/python/sd tools/python/build_hook.py test/bench

# A file is checked again when its object would be built again. `make lint-c LINT=passes` checks one folder.
LINT :=
lint-c: $(patsubst %.c,$(BUILD)/lint/%.ok,$(filter $(or $(addsuffix %,$(LINT)),%),$(C_FILES)))

$(BUILD)/lint/%.ok: %.c .clang-tidy $$(filter $(call objects,$(SOURCES) $(MAINS)),$(BUILD)/obj/$$*.o) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(SD_CPPFLAGS) -Itools/libsd -fno-caret-diagnostics && touch $@
