# Builds the tools into $(BUILD)/bin and libsd into $(BUILD)/lib. docs/internals/contributing.md lists the targets.
BUILD ?= build
OPT ?= -O2
PREFIX ?= /usr/local
VERSION := $(shell sed -n 's/.*SD_VERSION "\(.*\)"/\1/p' ir/context.h)

# On every core unless told otherwise. `make clean all` must go in order.
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

# Paths may hold spaces and the shell's punctuation.
quoted = '$(subst ','\'',$(1))'

CCACHE := $(shell command -v ccache)
FAST_LINKER := $(if $(shell command -v mold),-fuse-ld=mold)

# One set of objects serves the shared library and the tools. The tools are linked at a fixed address, so that they
# start without relocating their tables.
SD_CPPFLAGS := -std=gnu11 -I. -I$(BUILD)/gen
SD_CFLAGS := $(OPT) -g -fdebug-prefix-map=$(call quoted,$(CURDIR))=. -Wall -Wextra -Werror \
	-fPIC -fno-semantic-interposition -ftls-model=initial-exec
LINK = $(CC) $(OPT) $(FAST_LINKER) -Wl,--as-needed $(LDFLAGS)
JANSSON := -l:libjansson.a
SPIRV_TOOLS := -lSPIRV-Tools -lstdc++
LIBRARIES = $(SPIRV_TOOLS) $(JANSSON) -lm -ldl -pthread
SPIRV_GRAMMARS ?= $(addprefix /usr/include/spirv/unified1/,spirv.core.grammar.json extinst.glsl.std.450.grammar.json)

objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
source_of = $(filter %/$(1).c,$(2))
sources_in = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
programs_in = $(addprefix $(1)/,$(basename $(notdir $(2))))

MAINS := $(call sources_in,tools/bin)
GENERATORS := $(wildcard frontend/syntax/index_core.c emit/spirv/index_grammar.c)
EXTENSION_SOURCES := $(wildcard tools/python/*.c)
SOURCES := $(filter-out $(MAINS) $(GENERATORS) $(EXTENSION_SOURCES),$(call sources_in,ir frontend passes emit tools))
ARCHIVE := $(BUILD)/obj/all.a

TOOLS := $(call programs_in,$(BUILD)/bin,$(MAINS))
SONAME := libsd.so.$(firstword $(subst ., ,$(VERSION)))

.PHONY: all tools library python deps demo install dist clean
.DELETE_ON_ERROR:
.SECONDEXPANSION:

all: tools library
tools: $(TOOLS)
library: $(BUILD)/lib/libsd.so $(BUILD)/lib/pkgconfig/sd.pc

# In `make deps test`, nothing is compiled before the packages are there.
AFTER_DEPS := $(filter deps,$(MAKECMDGOALS))
deps:
	@tools/install-deps.sh $(if $(filter test,$(MAKECMDGOALS)),test) $(filter lint bench fuzz docs judges,$(MAKECMDGOALS)) $(DEPS)

$(BUILD)/obj/%.o: %.c | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@echo "cc $<"
	@$(CCACHE) $(CC) $(SD_CPPFLAGS) $(CPPFLAGS) $(SD_CFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

# ---- Tables made at build time ----

$(call programs_in,$(BUILD)/gen,$(GENERATORS)): $(BUILD)/gen/%: $$(call source_of,$$*,$(GENERATORS)) | $(AFTER_DEPS)
	@mkdir -p $(@D)
	@$(CC) $(SD_CPPFLAGS) -O1 $< -ljansson -o $@

$(BUILD)/gen/core_index.inc: $(BUILD)/gen/index_core $(sort $(wildcard frontend/core/*.slang))
	@$^ > $@

$(BUILD)/gen/spirv_grammar.inc: $(BUILD)/gen/index_grammar
	@$< $(SPIRV_GRAMMARS) > $@

$(BUILD)/obj/frontend/syntax/core_library.o: $(BUILD)/gen/core_index.inc
$(BUILD)/obj/emit/source/c_wide.o: $(wildcard emit/source/*.inc)
$(BUILD)/obj/emit/spirv/assembly.o: $(BUILD)/gen/spirv_grammar.inc

# sd-view holds its page.
$(BUILD)/obj/tools/workbench/view/page.o: $(addprefix tools/workbench/view/page.,html css js)

# ---- Linking ----

define link_program
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -no-pie $(LINK_FIRST) $^ $(LIBRARIES) -o $@
endef

$(ARCHIVE): $(call objects,$(SOURCES))
	@rm -f $@ && $(AR) rcsT $@ $^

$(TOOLS): $(BUILD)/bin/%: $$(call objects,$$(call source_of,$$*,$(MAINS))) $(ARCHIVE)
	$(link_program)

# A plug-in may call anything in ir/ and passes/.
$(TOOLS): LINK_FIRST = -rdynamic $(call objects,$(filter ir/% passes/%,$(SOURCES)))
# Debugging information is most of a link's time and size, so filters and emitters have none: debug with sd-opt or sdc.
$(call programs_in,$(BUILD)/bin,$(wildcard tools/bin/*/*.c)): LINK_FIRST += -Wl,--strip-debug
$(BUILD)/bin/sdc: SPIRV_TOOLS :=

$(BUILD)/lib/libsd.so $(BUILD)/python/sd/_native.abi3.so: JANSSON := -ljansson
# It is never unloaded, since its pool of threads outlasts every call.
$(BUILD)/lib/libsd.so: $(call objects,$(call sources_in,tools/libsd)) $(ARCHIVE)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -shared -Wl,-soname,$(SONAME),-z,nodelete,--version-script=tools/libsd/exports.map $^ $(LIBRARIES) -o $(@D)/$(SONAME)
	@ln -sf $(SONAME) $@

# Takes the prefix, and the two folders of headers. pkg-config needs a backslash before a space or a quote.
pkg_config_file = { printf 'prefix=%s\nincludedir=%s\nplugin_includedir=%s\n' $(call quoted,$(1)) $(call quoted,$(2)) \
	$(call quoted,$(3)) | sed 's/[ "'\''\#\\]/\\&/g'; sed 's/@VERSION@/$(VERSION)/' tools/libsd/sd.pc.in; }
$(BUILD)/lib/pkgconfig/sd.pc: tools/libsd/sd.pc.in
	@mkdir -p $(@D)
	@$(call pkg_config_file,$(abspath $(BUILD)),$(CURDIR)/tools/libsd,$(CURDIR)) > $@

# ---- The Python package ----

# `make python` puts it in $(BUILD)/python, for PYTHONPATH, and pip makes the wheel of that. It has all of sd in it, and
# serves every Python from 3.11 on.
PYTHON ?= python3
PYTHON_CPPFLAGS = -isystem $(call quoted,$(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))'))
PACKAGE_FILES := $(patsubst tools/%,$(BUILD)/%,$(wildcard tools/python/sd/*.py tools/python/sd/*.pyi tools/python/sd/py.typed))

python: $(BUILD)/python/sd/_native.abi3.so $(PACKAGE_FILES)

$(PACKAGE_FILES): $(BUILD)/%: tools/%
	@install -D -m 644 $< $@

$(BUILD)/obj/tools/python/%.o $(BUILD)/lint/tools/python/%.ok: SD_CPPFLAGS += $(PYTHON_CPPFLAGS)
$(BUILD)/python/sd/_native.abi3.so: $(call objects,$(EXTENSION_SOURCES)) $(ARCHIVE)
	@mkdir -p $(@D)
	@echo "link $@"
	@$(LINK) -shared -Wl,--version-script=tools/python/exports.map $^ $(LIBRARIES) -o $@

# ---- Using it ----

DEMO := sd-parse docs/examples/gradient.slang | sd-lower | sd-bwd | sd-checkpoint | sd-tape | sd-opt | sd-run
demo: tools
	@cat docs/examples/gradient.slang
	@printf '\n$$ %s\n' '$(DEMO)'
	@export PATH="$(abspath $(BUILD))/bin:$$PATH"; $(DEMO)

PLUGIN_HEADERS := $(wildcard ir/*.h ir/*.def ir/*/*.h passes/*.h passes/*.def) passes/autodiff/checkpoint.h \
	passes/legalize/legalize.h
MANUAL = $(shell find docs -type f -not -path "docs/man/*" -not -name generate.sh -not -name "*.pyc")
ROOT = $(call quoted,$(DESTDIR)$(PREFIX))
COMPLETIONS = $(ROOT)/share/bash-completion/completions
INSTALL_DATA := install -D -m 644

install: all
	install -D -t $(ROOT)/bin $(TOOLS)
	$(INSTALL_DATA) -t $(ROOT)/lib $(BUILD)/lib/$(SONAME)
	ln -sf $(SONAME) $(ROOT)/lib/libsd.so
	$(call pkg_config_file,$(PREFIX),$${prefix}/include,$${prefix}/include/sd) | $(INSTALL_DATA) /dev/stdin $(ROOT)/lib/pkgconfig/sd.pc
	$(INSTALL_DATA) -t $(ROOT)/include tools/libsd/sd.h
	for header in $(PLUGIN_HEADERS); do $(INSTALL_DATA) $$header $(ROOT)/include/sd/$$header || exit; done
	$(INSTALL_DATA) -t $(ROOT)/share/man/man1 docs/man/*.1
	$(INSTALL_DATA) -t $(ROOT)/share/doc/sd README.md CHANGELOG.md LICENSE
	for page in $(MANUAL); do $(INSTALL_DATA) $$page $(ROOT)/share/doc/sd/$$page || exit; done
	$(INSTALL_DATA) tools/completion.bash $(COMPLETIONS)/sdc
	for tool in $(filter-out sdc,$(notdir $(TOOLS))); do ln -sf sdc $(COMPLETIONS)/$$tool || exit; done

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/sd-$(VERSION).tar.gz --transform 's|^|sd-$(VERSION)/|S' --sort=name --owner=0 --group=0 \
		--exclude=__pycache__ Makefile pyproject.toml README.md CHANGELOG.md LICENSE ir frontend passes emit tools test docs \
		.ci .clang-format .clang-tidy .gitignore .ruff.toml

clean:
	rm -rf $(BUILD)

include test/rules.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
