// Prints the manual's table of the IR's attributes.
#include "ir/attributes.h"

#include <stdio.h>

static void print_holders(uint32_t holders) {
    static const struct {
        AttributeHolder holder;
        const char *name;
    } names[] = {{OF_MODULE, "module"}, {OF_FUNCTION, "function"}, {OF_STRUCT, "struct"}, {OF_DATA, "data"}};
    const char *separator = "";
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (holders & names[i].holder) {
            printf("%s%s", separator, names[i].name);
            separator = ", ";
        }
    }
}

int main(void) {
    puts("# The IR's attributes\n\n"
         "`make docs` generates this table from `ir/attributes.def`. \"Data\" is a global, a field or a function's\n"
         "parameter. The verifier checks the value of each key that is listed here. Any other key is kept as it is, so "
         "an\n"
         "experiment can leave notes of its own in [the IR](ir.md).\n\n"
         "| key | on | takes | meaning |\n"
         "| --- | --- | --- | --- |");
    for (const AttributeInfo *info = attribute_info; info < attribute_info + ATTR_COUNT; info++) {
        printf("| `%s` | ", info->key);
        print_holders(info->holders);
        printf(" | %s | %s |\n", attribute_type_description(info->type), info->description);
    }
    return 0;
}
