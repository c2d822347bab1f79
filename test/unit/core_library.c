// A compilation checks only the parts of the core library that it uses, so this checks all of it.
#include "frontend/check/check.h"
#include "frontend/syntax.h"
#include "test/unit/unit.h"

static uint32_t check_whole(Checker *checker, Decl *decl) {
    uint32_t bodies = decl->body != NULL;
    check_header(checker, decl);
    if (decl->body || (decl->init && decl->kind == DECL_VARIABLE))
        check_body(checker, decl);
    ck_assert_msg(error_count() == 0, "%s", context_take_diagnostics(context_current()));
    FOR_EACH (member, decl->members)
        bodies += check_whole(checker, member);
    return bodies;
}

UNIT_TEST(the_whole_core_library_is_well_typed) {
    Checker *checker = checker_new(&(FrontendOptions){0});
    uint32_t bodies = 0;
    for (uint32_t i = 0; core_declaration_name(i); i++) {
        Decl **decls = core_declarations(checker, intern(core_declaration_name(i)));
        FOR_EACH (decl, decls)
            bodies += check_whole(checker, decl);
    }
    ck_assert_uint_gt(bodies, 300);
}
