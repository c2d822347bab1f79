// Many threads may store one value to one address. Its adjoint is then taken atomically, so that it counts once; and
// plainly only where the address is provably the thread's own.
// RUN: takes() { sd-grad %s --entry $1 --wrt x | grep -c atomic_exchange || true; }
// RUN: for k in flat record rows columns tiled pointed; do test $(takes $k) = 0; done
// RUN: for k in pairs column unguarded shifted sliding neighbours halo wide; do test $(takes $k) != 0; done
// RUN: run() { sd-grad %s --entry $1 --wrt x | sd-run -e $1_bwd --set x=1,1,1,1,1,1,1,1,1 --zeros d_x=9 --zeros y=9 \
// RUN:   --set d_y=1,2,3,4,5,6,7,8,9 --set width=4 --print d_x "${@:2}" | xargs; }
// RUN: for d in interp cpu; do \
// RUN:   run flat --device $d --groups 2,3,2 | FileCheck %s; \
// RUN:   run unguarded --device $d --groups 2,1,1 | FileCheck %s --check-prefix=ROWS; \
// RUN:   run neighbours --device $d --groups 2,1,1 | FileCheck %s; \
// RUN:   run halo --device $d | FileCheck %s --check-prefix=HALO; done
// CHECK: 2.000000 4.000000 6.000000 8.000000 10.000000 12.000000 14.000000 16.000000
// ROWS: 2.000000 4.000000 6.000000 8.000000 10.000000 12.000000 14.000000 16.000000 18.000000
// HALO: 1.000000 3.000000 5.000000 7.000000 4.000000 0.000000
StructuredBuffer<float> x;
RWStructuredBuffer<float> y;
RWStructuredBuffer<double> precise_y;
uniform uint width;
uniform float* address;
groupshared float tile[5];
#define LINE(name) [shader("compute")] [numthreads(4, 1, 1)] void name(uint3 id: SV_DispatchThreadID, uint i: SV_GroupIndex)
#define GRID(name) [shader("compute")] [numthreads(4, 2, 1)] void name(uint3 id: SV_DispatchThreadID, uint i: SV_GroupIndex)

void twice(uint at) { if (at < 9) y[at] = 2 * x[at]; }

LINE(flat) { twice(id.x); }
LINE(record) { y[3 * id.x] = x[0]; y[3 * id.x + 1] = x[1]; y[3 * id.x + 2] = x[2]; }
LINE(columns) { for (uint k = 0; k < width; k++) twice(id.x * width + k); }
LINE(tiled) { tile[i] = x[id.x]; GroupMemoryBarrierWithGroupSync(); y[width + id.x] = tile[3 - i]; }
LINE(pointed) { address[id.x] = x[id.x]; }
GRID(rows) { if (id.x >= width) return; twice(id.y * width + id.x); }

LINE(pairs) { twice(id.x / 2); }
LINE(sliding) { for (uint k = 0; k < width; k++) twice(id.x + k); }
LINE(neighbours) { twice(id.x); twice(id.x + 1); }
LINE(halo) { tile[i] = x[i]; tile[i + 1] = x[i + 1]; GroupMemoryBarrierWithGroupSync(); y[i] = tile[i] + tile[i + 1]; }
LINE(wide) { precise_y[0] = x[0]; }
GRID(column) { twice(id.x); }
GRID(unguarded) { twice(id.y * width + id.x); }
GRID(shifted) { int column = id.x - 1; if (column < int(width)) twice(id.y * width + column); }
