// RUN: sd-run %s | FileCheck %s --implicit-check-not=line
// RUN: sd-run -O %s | FileCheck %s --implicit-check-not=line
// CHECK: 5 checks
#include "Inputs/expect.h"

import Inputs.shapes_library;

export static const int detail = 3;

int which() { return 2; }
namespace outer.inner { int which() { return 3; } int nearest() { return which() * 10 + ::which(); } }
namespace outer::inner { int reopened() { return nearest(); } }
extension geometry::Circle { float area() { return 3 * radius * radius; } }

void checks() {
    using namespace everything;
    Circle circle = {2};
    EXPECT(diameter(circle), 12);
    EXPECT(circle.area(), 12);
    EXPECT(inch, 2.5);
    EXPECT(which(), 2);
    EXPECT(outer.inner.reopened(), 32);
}
