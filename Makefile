# Builds the tools into $(BUILD)/bin and libsd into $(BUILD)/lib.
BUILD ?= build
OPT ?= -O2

CCACHE := $(shell command -v ccache)
FAST_LINKER := $(if $(shell command -v mold),-fuse-ld=mold)

# One set of objects serves the shared library and the tools. The tools are linked at a fixed address, so that they
# start without relocating their tables.
SD_CPPFLAGS := -std=gnu11 -I. -I$(BUILD)/gen
SD_CFLAGS := $(OPT) -g -fdebug-prefix-map=$(CURDIR)=. -Wall -Wextra -Werror \
	-fPIC -fno-semantic-interposition -ftls-model=initial-exec
LINK = $(CC) $(OPT) $(FAST_LINKER) -Wl,--as-needed $(if $(PARTIAL),$(PARTIAL_FLAGS)) $(LDFLAGS)
PARTIAL_FLAGS = -Xlinker --unresolved-symbols=ignore-all -u module_number $(foreach pass,$(if $(wildcard ir/module.c),pass_strip_derivatives pass_forward pass_reverse \
	plan_checkpoints pass_tape),$(if $(shell grep -rl '^void $(pass)\b' --include=*.c passes/autodiff),,-Xlinker --defsym=$(pass)=module_number))
TOOL_LIBRARIES := -l:libjansson.a -lm -ldl -pthread
SPIRV_LIBRARIES := -lSPIRV-Tools -lstdc++

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
source_of = $(filter %/$(1).c,$(2))
sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))

MAINS := $(sort $(shell find tools -name 'sd-*.c' -o -name sdc.c))
GENERATORS := frontend/syntax/index_core.c emit/spirv/index_grammar.c
CLI_SOURCES := $(filter-out $(MAINS),$(call sources_in,tools/cli))
LIBRARY_SOURCES := $(filter-out $(MAINS) $(GENERATORS) $(CLI_SOURCES),$(call sources_in,ir frontend passes emit tools))
ARCHIVE := $(BUILD)/obj/all.a

# A tool that differs from another only in the pass or the target that it picks is a link to it.
PASS_TOOLS := $(addprefix $(BUILD)/bin/sd-,lower unroll inline fwd bwd checkpoint tape legalize cat)
EMIT_TOOLS := $(addprefix $(BUILD)/bin/sd-emit-,c cuda hlsl metal wgsl torch)
PROGRAMS := $(addprefix $(BUILD)/bin/,$(basename $(notdir $(MAINS))))

.PHONY: all tools test test-programs unit lit clean
.DELETE_ON_ERROR:
.SECONDARY:
.SECONDEXPANSION:

all: tools
tools: $(PROGRAMS) $(PASS_TOOLS) $(EMIT_TOOLS)

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(CCACHE) $(CC) $(SD_CPPFLAGS) $(CPPFLAGS) $(SD_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(addprefix $(BUILD)/gen/,$(basename $(notdir $(GENERATORS)))): $(BUILD)/gen/%: $$(call source_of,$$*,$(GENERATORS))
	@mkdir -p $(@D)
	@$(CC) $(SD_CPPFLAGS) -O1 $< -ljansson -o $@

$(BUILD)/gen/core_index.inc: $(BUILD)/gen/index_core $(sort $(wildcard frontend/core/*.slang))
	@$^ > $@

SPIRV_GRAMMARS ?= $(addprefix /usr/include/spirv/unified1/,spirv.core.grammar.json extinst.glsl.std.450.grammar.json)
$(BUILD)/gen/spirv_grammar.inc: $(BUILD)/gen/index_grammar $(SPIRV_GRAMMARS)
	@$^ > $@

$(BUILD)/obj/frontend/syntax/core_library.o: $(BUILD)/gen/core_index.inc
$(BUILD)/obj/emit/spirv/assembly.o: $(BUILD)/gen/spirv_grammar.inc

$(ARCHIVE): $(call objects,$(LIBRARY_SOURCES) $(CLI_SOURCES))
	@mkdir -p $(@D)
	@rm -f $@ && $(AR) rcsT $@ $^

$(PROGRAMS): $(BUILD)/bin/%: $$(call objects,$$(call source_of,$$*,$(MAINS))) $(ARCHIVE)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -no-pie $(PLUGIN_HOST) $^ $(SPIRV_LIBRARIES) $(TOOL_LIBRARIES) -o $@

# A plug-in may call anything in ir/ and passes/.
$(BUILD)/bin/sdc $(BUILD)/bin/sd-opt: PLUGIN_HOST = -rdynamic $(call objects,$(filter ir/% passes/%,$(LIBRARY_SOURCES)))
$(BUILD)/bin/sdc: SPIRV_LIBRARIES :=

$(PASS_TOOLS): | $(BUILD)/bin/sd-opt
	@ln -sf sd-opt $@

$(EMIT_TOOLS): | $(BUILD)/bin/sd-emit-spirv
	@ln -sf sd-emit-spirv $@

# ---- Tests ----

# test/programs/NAME.c, or the files in test/programs/NAME/, become a program that lit tests can call.
TEST_PROGRAMS := $(addprefix $(BUILD)/test/bin/,$(basename $(notdir $(wildcard test/programs/*))))

$(TEST_PROGRAMS): $(BUILD)/test/bin/%: $$(call objects,$$(call sources_in,test/programs/$$* test/programs/$$*.c)) $(ARCHIVE)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -no-pie $^ $(SPIRV_LIBRARIES) $(TOOL_LIBRARIES) -o $@

$(BUILD)/test/unit-tests: $(call objects,$(wildcard test/unit/*.c)) $(ARCHIVE)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -no-pie $^ $(SPIRV_LIBRARIES) $(TOOL_LIBRARIES) $$(pkg-config --libs check) -o $@

test: unit lit

unit: $(BUILD)/test/unit-tests
	$<

TESTS ?= test
lit: all $(TEST_PROGRAMS)
	lit -sv --param build=$(BUILD) $(LIT_FLAGS) $(TESTS)

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
