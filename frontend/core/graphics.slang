// Names from other stages, for files that kernels share with them. What cannot run is an error once a kernel reaches it.

T __needsLevel<T>() {
    static_assert(false, "sd samples only at an explicit level of detail; use SampleLevel");
    return {};
}

float __needsComparison() {
    static_assert(false, "comparison sampling is not supported");
    return 0;
}

void __discard() { static_assert(false, "'discard' and 'clip' belong to fragment shaders, which are not supported"); }
void clip<T>(no_diff T x) { __discard(); }

[__elementwise] T ddx_coarse<T : __BuiltinFloatingPointType>(no_diff T x) { return __needsFragments<T>(); }
[__elementwise] T ddx_fine<T : __BuiltinFloatingPointType>(no_diff T x) { return __needsFragments<T>(); }
[__elementwise] T ddy_coarse<T : __BuiltinFloatingPointType>(no_diff T x) { return __needsFragments<T>(); }
[__elementwise] T ddy_fine<T : __BuiltinFloatingPointType>(no_diff T x) { return __needsFragments<T>(); }

T __needsFragments<T>() {
    static_assert(false, "coarse and fine differences belong to fragment shaders, which are not supported");
    return {};
}

struct RayDesc {
    float3 Origin;
    float TMin;
    float3 Direction;
    float TMax;
}
