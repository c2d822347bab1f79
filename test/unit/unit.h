// Unit tests on Check. `UNIT_TEST(name) { ... }` registers itself, and runs in a fresh context; a fail() or an error
// that it leaves reported fails it. CK_RUN_CASE=FILE picks the tests of one file, as in CK_RUN_CASE=test/unit/diff.c.
#ifndef SD_TEST_UNIT_UNIT_H
#define SD_TEST_UNIT_UNIT_H

#include <check.h>
#undef fail // Check's deprecated macro, which would hide the IR's

#include "ir/context.h"

void unit_register(const char *file, const TTest *test);
void unit_run(void (*body)(void *unused));

#define UNIT_TEST(name)                                                                               \
    static void name##_body(void *unused);                                                            \
    START_TEST(name) { unit_run(name##_body); }                                                       \
    __attribute__((constructor)) static void name##_register(void) { unit_register(__FILE__, name); } \
    static void name##_body(__attribute__((unused)) void *unused)

#endif
