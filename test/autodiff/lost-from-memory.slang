// A derivative that comes from memory is followed through subscripts and wrappers; a texture's sample has none.
// RUN: %status 1 sd-parse %s 2>&1 | FileCheck %s --implicit-check-not=error: --implicit-check-not=warning:
float forgotten(float x) { return x * x; }
[Differentiable] float read(DiffTensorView t, uint i) { return t.load(i); }
[Differentiable] float scaled(DiffTensorView t, float factor) { return t[0] * factor; }
[Differentiable] float constant() { return 2.0; }
RWStructuredBuffer<float> plain;
Texture2D image;
SamplerState filter;

// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a derivative is lost in this call: 'forgotten' is not differentiable
[Differentiable] void bySubscript(DiffTensorView a, DiffTensorView o) { o[0] = forgotten(a[0]); }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a derivative is lost in this call
[Differentiable] void byWrapper(DiffTensorView a, DiffTensorView o) { o[0] = forgotten(read(a, 0)); }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a derivative is lost in this call
[Differentiable] void byMixed(DiffTensorView a, DiffTensorView o) { o[0] = forgotten(scaled(a, 2.0)); }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a derivative is lost in this call
[Differentiable] void byLater(DiffTensorView a, DiffTensorView o) { o[0] = forgotten(later(a)); }
[Differentiable] float later(DiffTensorView t) { return t[1]; }
// CHECK: :[[@LINE+1]]:{{[0-9]+}}: warning: a derivative is lost here
[Differentiable] void stored(DiffTensorView a) { plain[0] = a[0]; }
[Differentiable] void meant(DiffTensorView a, DiffTensorView o) { o[0] = forgotten(constant() + detach(a[0])); }

// CHECK: :[[@LINE+1]]:{{[0-9]+}}: error: a derivative is lost in this call: '{{.*}}SampleLevel' is not differentiable
[Differentiable] float sampled(float2 uv) { return image.SampleLevel(filter, uv, 0).x; }
[Differentiable] float held(float2 uv) { return image.SampleLevel(filter, detach(uv), 0).x * uv.x; }
