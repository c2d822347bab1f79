// Finds declarations in the core library, which index_core.c has sorted by name at build time.
#include "frontend/syntax.h"
#include "frontend/syntax/parser.h"

#include <stdlib.h>

// Defines core_text, in which each name is followed by a NUL, its declarations and a NUL, and core_offsets.
#include "core_index.inc"

static int compare_to_entry(const void *name, const void *offset) {
    return strcmp(name, core_text + *(const uint32_t *)offset);
}

Decl **parse_core_declarations(const char *name) {
    const uint32_t *offset = bsearch(name, core_offsets, CORE_NAME_COUNT, sizeof(*offset), compare_to_entry);
    return offset ? parse_core_text(core_text + *offset + strlen(name) + 1)->members : NULL;
}

const char *core_declaration_name(uint32_t index) {
    return index < CORE_NAME_COUNT ? core_text + core_offsets[index] : NULL;
}
