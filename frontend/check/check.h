// The checker: resolves names, types and overloads. A generic is checked once, against its constraints.
// Declarations are checked on demand, so that only what a program uses of the core library costs anything.
// So its four parts call each other, and each has a header in its folder. checker.h has their common state.
#ifndef SD_FRONTEND_CHECK_CHECK_H
#define SD_FRONTEND_CHECK_CHECK_H

#include "frontend/check/decls/decls.h"
#include "frontend/check/exprs/exprs.h"
#include "frontend/check/generics/generics.h"
#include "frontend/check/types/types.h"

#endif
