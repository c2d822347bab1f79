// Forms that libraries use more than kernels do.
// RUN: sd-run --matrix-layout-column-major %s | FileCheck %s
// RUN: sdc %s -target cuda -entry computeMain -o - | FileCheck %s --check-prefix=CUDA
//TEST_INPUT: set output = out ubuffer(data=[0], count=9, stride=4)
RWStructuredBuffer<int> output;

interface ISum { static int sum(); }
struct End : ISum { static int sum() { return 0; } }
struct Link<let Head : int, let each Rest : int> : ISum {
    typealias Next = __packBranch(Rest, End, Link<__first(Rest), __trimFirst(Rest)>);
    static int sum() { return Head + Next.sum(); }
}

extension<T : __BuiltinArithmeticType, let R : int, let C : int, let L : int> matrix<T, R, C, L> {
    T corner() { return this[R - 1][C - 1]; }
}

int present<let has : bool>(Conditional<int, has> maybe) { if (let value = maybe) return value; return -1; }

interface IHolder { associatedtype Held; Held held(); }
interface IIntHolder : IHolder { __constraint Held == int; }
struct Seven : IIntHolder { typealias Held = int; int held() { return 7; } }
int following<T : IIntHolder>(T holder) { return holder.held() + 1; }

__file_decl { int inBlock() { return 30; } }
struct Wrapped { __transparent_block { static int member() { return 1; } } }
__ignored_block { anything { at all } }

// CUDA: __popc(
__target_intrinsic(cuda, "__popc($0)") int bits(int x) { return countbits(x); }

[numthreads(1, 1, 1)]
void computeMain()
{
    int4 halves = int4(int2(1, 2), 3);
    int results[] = { Link<1, 20, 300>.sum(), int2x2(1, 2, 3, 4).corner(), present<true>(5), present<false>(5),
                      following(Seven()), inBlock() + Wrapped.member(), bits(output[0] + 7), halves.z * halves.w,
                      bit_cast<int2x2>(int4(1, 2, 3, 4))[0][1] };
    for (int i = 0; i < 9; i++)
        output[i] = results[i];
}
// CHECK: type: int32_t
// CHECK-NEXT: {{^321$}}
// CHECK-NEXT: {{^4$}}
// CHECK-NEXT: {{^5$}}
// CHECK-NEXT: {{^-1$}}
// CHECK-NEXT: {{^8$}}
// CHECK-NEXT: {{^31$}}
// CHECK-NEXT: {{^3$}}
// CHECK-NEXT: {{^9$}}
// CHECK-NEXT: {{^2$}}
