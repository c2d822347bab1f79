"""A texture of 16 x 16 features and a small network learn an image of 128 x 128. Draws neural_texture.png."""

import struct
import zlib
from pathlib import Path

import numpy as np
import sd

module = sd.load("""
Texture2D<float4> features;
SamplerState bilinear;
StructuredBuffer<float4> first;  // a row of weights for each hidden unit
StructuredBuffer<float4> second; // its colour, and its bias
RWStructuredBuffer<float3> image;

[shader("compute")] [numthreads(16, 8, 1)]
void render(uint2 pixel: SV_DispatchThreadID) {
    float4 feature = features.SampleLevel(bilinear, (pixel + 0.5) / 128, 0);
    float3 sum = 0;
    for (int unit = 0; unit < 32; unit++)
        sum += second[unit].rgb * max(dot(first[unit], feature) + second[unit].a, 0);
    image[pixel.y * 128 + pixel.x] = 1 / (1 + exp(-sum));
}""")

y, x = np.mgrid[-1:1:128j, -1:1:128j]
petals = np.hypot(x, y) / (0.7 + 0.2 * np.cos(5 * np.arctan2(y, x)))
palette = np.array([[0.98, 0.8, 0.2], [0.9, 0.35, 0.3], [0.55, 0.15, 0.4], [0.1, 0.25, 0.3]], np.float32)
target = palette[np.digitize(petals, [0.35, 0.75, 1.05])]

random = np.random.default_rng(0)
shapes = {"features": (16, 16, 4), "first": (32, 4), "second": (32, 4)}
model = {name: 0.3 * random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
moments = {name: np.zeros((2, *shape), np.float32) for name, shape in shapes.items()}
image, images = np.zeros_like(target), []

for turn in range(1, 401):
    with sd.Tape(*model.values()) as tape:
        module.render((128, 128), image=image, **model)
    for name, gradient in zip(model, tape.gradient(image, 2 * (image - target)), strict=True):
        mean, square = moments[name]  # Adam
        mean += 0.1 * (gradient - mean)
        square += 0.01 * (gradient**2 - square)
        model[name] -= 0.02 * mean / (1 - 0.9**turn) / (np.sqrt(square / (1 - 0.99**turn)) + 1e-8)
    if turn in (10, 400):
        images.append(image.copy())
    print(f"\rturn {turn}: {-10 * np.log10(np.mean((image - target) ** 2)):.1f} dB", end="", flush=True)

rows = b"".join(b"\0" + row.tobytes() for row in (255 * np.hstack([*images, target])).astype(np.uint8))
chunks = [b"IHDR" + struct.pack(">IIBBxxx", 3 * 128, 128, 8, 2), b"IDAT" + zlib.compress(rows), b"IEND"]
framed = [struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks]
Path("neural_texture.png").write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
print("\nneural_texture.png shows turn 10, the last turn and the target")
