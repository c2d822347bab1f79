module shapes_library;
__include shapes_part;
__exported import units;

extern static const int detail = 1;

namespace geometry {
    public struct Circle { public float radius; }
    public float diameter(Circle circle) { return twice(circle.radius) * detail; }
}

public namespace everything { using geometry; }
int which() { return 1; }
