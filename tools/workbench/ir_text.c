#include "tools/workbench/ir_text.h"

#include <ctype.h>

static bool is_word_character(char c) { return isalnum((unsigned char)c) || c == '_' || c == '.'; }

size_t ir_token_length(const char *text) {
    if (!*text)
        return 0;
    const char *end = text + (strchr("%^@$!", *text) != NULL);
    if (*end == '"') {
        for (end++; *end && *end != '"'; end++)
            end += end[0] == '\\' && end[1];
        end += *end == '"';
    }
    while (is_word_character(*end) || (*text == '!' && *end && strchr("+-:", *end)))
        end++;
    return MAX((size_t)(end - text), 1);
}
