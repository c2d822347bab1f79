#include "test/unit/unit.h"

enum { TIMEOUT_SECONDS = 120 };

static Suite *suite;

void unit_register(const char *file, const TTest *test) {
    if (!suite)
        suite = suite_create("sd");
    TCase *group = tcase_create(file);
    tcase_set_timeout(group, TIMEOUT_SECONDS);
    tcase_add_test(group, test);
    suite_add_tcase(suite, group);
}

void unit_run(void (*body)(void *unused)) {
    Context *context = context_create();
    if (!context_run(context, body, NULL))
        ck_abort_msg("%s", context_take_diagnostics(context));
    context_destroy(context);
}

int main(void) {
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
