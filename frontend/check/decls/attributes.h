// What the checking of attributes shares with the rest of the front end.
#ifndef SD_FRONTEND_CHECK_DECLS_ATTRIBUTES_H
#define SD_FRONTEND_CHECK_DECLS_ATTRIBUTES_H

#include "frontend/check/check.h"

// `[__AttributeUsage(_AttributeTargets.Var)] struct RangeAttribute { ... }` defines [Range]. NULL if nothing does.
Decl *user_attribute_named(Checker *c, const char *name);
size_t edit_distance(const char *a, const char *b); // ignores case

#endif
