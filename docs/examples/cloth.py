"""A cloth learns how long its springs must be to hang in the shape of a vase. Draws cloth.svg."""

from pathlib import Path

import numpy as np
import sd

module = sd.load("""
[shader("compute")] [numthreads(16, 16, 1)]
void step(int2 at: SV_DispatchThreadID, uniform StructuredBuffer<float> size, uniform StructuredBuffer<float2> x,
          uniform RWStructuredBuffer<float2> v, uniform RWStructuredBuffer<float2> next) {
    int i = at.y * 16 + at.x;
    float2 force = float2(0, 0.1);
    for (int n = 0; n < 9; n++) {
        int2 offset = int2(n % 3, n / 3) - 1, other = at + offset;
        if (n == 4 || any(other < 0) || any(other > 15)) continue;
        int j = other.y * 16 + other.x;
        float2 d = x[j] - x[i];
        force += 20 * (d - normalize(d) * length(float2(offset)) * (size[9 * i + n] + size[9 * j + 8 - n]) / 2);
    }
    v[i] = at.y == 0 ? float2(0) : 0.95 * v[i] + 0.1 * force;
    next[i] = x[i] + 0.1 * v[i];
}""")

flat = np.stack(np.meshgrid(np.arange(16) - 7.5, np.arange(16)), -1).astype(np.float32)
target = flat.copy()
target[..., 0] *= 1 - 0.3 * np.sin(flat[..., 1] / 2.6)
lengths, momentum, shapes = np.ones((16, 16, 9), np.float32), 0, []

for turn in range(100):
    size, x, spare, v = sd.array(lengths), sd.array(flat), sd.array(flat), sd.zeros(flat.shape)
    with sd.Tape(size) as tape:
        for _ in range(200):
            module.step((16, 16), size=size, x=x, v=v, next=spare)
            x, spare = spare, x
    error = x.numpy() - target
    momentum = 0.9 * momentum + tape.gradient(x, 2 * error).numpy()
    lengths -= 1e-3 * momentum
    shapes.append(x.numpy())
    print(f"\rturn {turn + 1}: loss {np.sum(error**2):9.3f}", end="", flush=True)

cloths = [shapes[0] + (9, 1), shapes[-1] + (29, 1), target + (51, 1)]
lines = [" ".join(f"{a:.2f}" for a in line.flat) for cloth in cloths for line in (*cloth, *cloth.swapaxes(0, 1))]
svg = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 62 18"><path d="M{}" fill="none" {}/></svg>\n'
Path("cloth.svg").write_text(svg.format("M".join(lines), 'stroke="teal" stroke-width="0.08"'))
print("\ncloth.svg shows the first cloth, the last and the target")
