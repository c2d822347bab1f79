// RUN: sd-run %s | FileCheck %s
// RUN: %status 1 sdc %s -DAMBIGUOUS -no-codegen 2>&1 | grep "the call of 'sides' with () is ambiguous"
// RUN: %status 1 sdc %s -DUNLINKED -target c -o - 2>&1 | grep "'rank' has no value"
// RUN: sdc %s -DUNLINKED -no-codegen
// CHECK: type: int32_t
// CHECK-NEXT: {{^0$}}
// CHECK-NEXT: {{^1$}}
//TEST_INPUT: set verdict = out ubuffer(data=[0 0], stride=4)
#include "../core/Inputs/expect.slang"

#define IS_UNLINKED defined(UNLINKED)

// Members of one generic extension see each other, and the narrower of two extensions wins.
interface IReader<T> { T read(int i); }
interface IWriter<T> : IReader<T> { [mutating] void write(int i, T value); }
extension<T, R : IReader<T>> R {
    __subscript(int i) -> T { get { return read(i); } }
    T head() { return this[0]; }
    T again() { return head(); }
}
extension<T, W : IWriter<T>> W {
    __subscript(int i) -> T { get { return read(i); } set { write(i, newValue); } }
}
struct Cells : IWriter<int> {
    int2 cells;
    int read(int i) { return cells[i]; }
    [mutating] void write(int i, int value) { cells[i] = value; }
}

// A type conforms in two ways, and a later constraint tells the subject of an earlier one.
interface IFrom<T> {}
struct Both : IFrom<int>, IFrom<float> {}
struct Boxed : IReader<Both> { Both read(int i) { return {}; } }
int sizeOfSource<S, T : IFrom<S>, R : IReader<T>>(S source, R reader) { return sizeof(S); }

enum Unit { Metre, Foot }
struct Length<T, let unit : Unit = Unit.Metre> {}
extension<T> Length<T> { int one() { return 1; } }
extension<T> Length<T> { int two() { return one() + 1; } }

struct Tag<T> {}
extension<T> Tag<vector<T, 0>> { static int unsized() { return 7; } }

interface ISelfSimilar<T> : IDifferentiable { __constraint Differential : ISelfSimilar<T>; }
struct Similar : ISelfSimilar<float> { typealias Differential = Similar; float value; }

extern static const int rank;
struct Shape<let N : int> { int sizes[N]; }
int firstSize(Shape<rank> shape) { return shape.sizes[0]; }

__intrinsic_op(cmpGT) vector<bool, N> above<T, let N : int>(vector<T, N> a, vector<T, N> b);
__intrinsic_op(sub) int difference(int, int);

T steps<T : __BuiltinFloatingPointType>(T x) { return floor(x); }
__func_extension<T : __BuiltinFloatingPointType> fwd_diff(steps<T>)(DifferentialPair<T> x) -> DifferentialPair<T> {
    return diffPair(steps(x.p), x.d);
}

#ifdef AMBIGUOUS
extension<T : IFrom<int>> T { int sides() { return 1; } }
extension<T : IFrom<float>> T { int sides() { return 2; } }
int count(Both both) { return both.sides(); }
#endif

[numthreads(1, 1, 1)]
void computeMain() {
    Cells cells = { int2(3, 4) };
    cells[0] += cells[1];
    EXPECT(cells.again() == 7);
    EXPECT(sizeOfSource(1.0, Boxed()) == 4);
    EXPECT(Length<float>().two() == 2 && Tag<vector<float, 0>>.unsized() == 7);
    EXPECT(above(int2(1, 5), int2(2)) == bool2(false, true) && difference(5, 3) == 2);
    EXPECT(fwd_diff(steps)(diffPair(1.5, 3.0)).d == 3);
#if IS_UNLINKED
    EXPECT(firstSize({}) == 0);
#endif
}
