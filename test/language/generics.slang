// RUN: sd-run %s | FileCheck %s --implicit-check-not=line
// RUN: sd-run -O %s | FileCheck %s --implicit-check-not=line
// CHECK: 24 checks
#include "Inputs/expect.h"

interface IContainer {
    associatedtype Item : IArithmetic;
    static const int size;
    Item at(int i);
    Item total() {
        Item sum = Item(0);
        for (int i = 0; i < size; i++)
            sum = sum + at(i);
        return sum;
    }
}

struct Row<T : IArithmetic, let N : int = 2> : IContainer {
    typealias Item = T;
    static const int size = N;
    T items[N];
    T at(int i) { return items[i]; }
}

Row<T, N + 1> append<T : IArithmetic, let N : int>(Row<T, N> row, T item) {
    Row<T, N + 1> longer;
    for (int i = 0; i < N; i++)
        longer.items[i] = row.at(i);
    longer.items[N] = item;
    return longer;
}

int firstOf<C : IContainer>(C container) where C.Item == int { return container.at(0); }
int triangle<let N : int>() { return N > 0 ? N + triangle<N - 1>() : 0; }
int lanes<T, let N : int>(vector<T, N> v) { return N; }
T made<T>() { return T(); }
bool isBefore<T : IComparable>(T a, T b) { return a < b; }
float lastOf<A : IArray<float>>(A array) { return array[array.getCount() - 1]; }
int asInt<T>(T x) where optional T : IInteger { if (T is IInteger) return x.toInt(); return -1; }
int texelSize<T : ITexelElement>() { return T.elementCount * sizeof(T.Element); }

interface ITagged {}
interface INamed { int name(); }
struct Plain : ITagged {}
struct Special : ITagged, INamed { int name() { return 1; } }
extension<T : ITagged> T : INamed { int name() { return 2; } }
int nameOf<T : INamed>(T x) { return x.name(); }

struct Tally<T> { static int count = 0; }

int sum<each T>(expand each T terms) where T == int {
    int total = 0;
    expand total += each terms;
    return total * 10 + countof(T);
}

Tuple<expand Optional<each T>> wrapped<each T>(Tuple<T> values) { return makeTuple(expand Optional<each T>(each values)); }
int apply<F : IFunc<int, int>>(F function) { return function(3); }
int applyAny(functype(int) -> int function) { return function(4); }
int twice(int x) { return 2 * x; }
Optional<int> halved(int x) { return x % 2 == 0 ? Optional<int>(x / 2) : none; }

void parameters() {
    Row<int> row = {{1, 2}};
    EXPECT(append(row, 4).total(), 7);
    EXPECT(firstOf(row), 1);
    EXPECT(triangle<4>(), 10);
    EXPECT(lanes(1.0) * 10 + lanes(int3(1)), 13);
    EXPECT(made<Row<float>>().total(), 0);
    EXPECT(isBefore(int2(1, 5), int2(2, 3)), true);
    EXPECT(lastOf(float3(1, 2, 3)), 3);
    EXPECT(asInt(3u) * 10 + asInt(2.0), 29);
    EXPECT(nameOf(Plain()) * 10 + nameOf(Special()), 21);
    EXPECT(texelSize<half3>() * 10 + texelSize<float>(), 64);
    Tally<int>.count++;
    EXPECT(Tally<int>.count * 10 + Tally<float>.count, 10);
    EXPECT(__isFloat<half2>() && !__isInt<float>() && __type_equals(1, int32_t(2)), true);
}

void packs() {
    EXPECT(sum(1, 2, 3), 63);
    EXPECT(sum(), 0);
    var pair = makeTuple(1, 2.5);
    pair._1_0 = makeTuple(3.5, 4);
    EXPECT(pair._0 + pair._1, 7.5);
    EXPECT(countof(concat(pair, pair)), 4);
    EXPECT(wrapped(pair)._1.value, 3.5);
    EXPECT(makeTuple(1, 5) < makeTuple(1, 6), true);
}

void checks() {
    parameters();
    packs();
    int captured = 1;
    let add = (int x) => x + captured;
    captured = 100;
    EXPECT(apply(add), 4);
    EXPECT(applyAny(twice), 8);
    if (let result = halved(6 + zero))
        EXPECT(result, 3);
    EXPECT(halved(7 + zero) == none, true);
    Optional<float> widened = halved(8);
    EXPECT(widened.value, 4);
    Conditional<int, false> absent = 2;
    EXPECT(absent.get().hasValue, false);
}
