#include "tools/driver/spirv_tools.h"

#include <spirv-tools/libspirv.h>

static void release_context(void *tools) { spvContextDestroy(tools); }
static void release_diagnostic(void *diagnostic) { spvDiagnosticDestroy(diagnostic); }

static spv_context open_tools(void) {
    spv_context tools = spvContextCreate(SPV_ENV_VULKAN_1_3);
    context_defer(release_context, tools);
    return tools;
}

static void check(spv_result_t result, spv_diagnostic diagnostic) {
    context_defer(release_diagnostic, diagnostic);
    if (result != SPV_SUCCESS)
        fail(NO_LOC, "invalid SPIR-V: %s", diagnostic ? diagnostic->error : "no reason given");
}

void spirv_validate(Text words) {
    spv_diagnostic diagnostic = NULL;
    spv_result_t result =
        spvValidateBinary(open_tools(), (const uint32_t *)words, arrlenu(words) / sizeof(uint32_t), &diagnostic);
    check(result, diagnostic);
}

Text spirv_disassemble(Text words, bool colour) {
    uint32_t style = SPV_BINARY_TO_TEXT_OPTION_INDENT | SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES |
                     (colour ? SPV_BINARY_TO_TEXT_OPTION_COLOR : 0);
    spv_text listing = NULL;
    spv_diagnostic diagnostic = NULL;
    spv_result_t result = spvBinaryToText(open_tools(), (const uint32_t *)words, arrlenu(words) / sizeof(uint32_t),
                                          style, &listing, &diagnostic);
    check(result, diagnostic);
    Text text = NULL;
    text_append_span(&text, listing->str, listing->length);
    spvTextDestroy(listing);
    return text;
}
