#include "tools/workbench/ir_text.h"

#include "ir/forms/syntax.h"

size_t ir_token_length(const char *text) {
    if (!*text)
        return 0;
    const char *end = text + (strchr("%^@$!", *text) != NULL);
    if (*end == '"') {
        for (end++; *end && *end != '"'; end++)
            end += end[0] == '\\' && end[1];
        end += *end == '"';
    }
    while (is_name_character(*end) || (*text == '!' && *end && strchr("+-:", *end)))
        end++;
    return MAX((size_t)(end - text), 1);
}
