// RUN: sd-run %s | FileCheck %s --implicit-check-not=line
// RUN: sd-run -O %s | FileCheck %s --implicit-check-not=line
// CHECK: 24 checks
#include "Inputs/expect.h"

struct Defaults { int a = 1; int b = a + 1; float3 v = {1, 2, 3}; }
struct Made { int x; __init() { x = 7; } __init(int a, int b) { x = a * b; } }
struct Holder { Made made; Defaults defaults; int last; }
struct Hidden { private int secret = 3; int shown; int sum() { return secret + shown; } }
struct Base { int x; int twice() { return 2 * x; } }
struct Derived : Base { int y; }
struct Bits { int a : 3; uint b : 4; int c : 25; }
struct Padded { double d; int8_t c; }
struct Tail { Padded p; int8_t q; }

struct Counted {
    int writes, stored;
    property int value {
        get { return stored; }
        set(given) { stored = given; writes++; }
    }
    __subscript(int row, int column) -> int {
        get { return stored + row * column; }
        set { stored = newValue - row * column; writes++; }
    }
}

struct Cells {
    int cells[3];
    __subscript(int i) -> int { ref { return cells[i]; } }
}

struct Money { int cents; }
Money operator+(Money a, Money b) { return {a.cents + b.cents}; }
Money operator-(Money a) { return {-a.cents}; }
extension float { __implicit_conversion(100) __init(Money money) { this = money.cents / 100.0; } }
extension float3 { property float sum { get { return this.x + this.y + this.z; } } }

enum Size : uint8_t { Small = 2, Medium, Large = Medium * 2, Huge }
[Flags] enum Mask { Red, Green, Blue }
[UnscopedEnum] enum Side { Left, Right }
enum Step { One = 1 }
extension Size { bool isLarge() { return this >= Large; } }

Ref<int> slot(int i) {
    static int slots[2];
    return slots[i];
}

void lists() {
    Holder holder = {};
    EXPECT(holder.made.x + holder.defaults.b + holder.last, 9);
    Defaults partly = {5};
    EXPECT(partly.b + partly.v.z, 9);
    Made made = {2, 3};
    EXPECT(made.x, 6);
    Hidden hidden = {4};
    EXPECT(hidden.sum(), 7);
    Derived derived = {1, 2};
    EXPECT(derived.twice() + derived.y, 4);
    float2 pairs[] = {1, 2, 3, 4};
    EXPECT(pairs.getCount() * 10 + pairs[1].x, 23);
    int grid[2][2] = {1, 2, 3};
    EXPECT(grid[1][0] + grid[1][1], 3);
    float2x2 rows = {1, 2};
    EXPECT(rows[0][1] * 10 + rows[1][0], 12);
}

void members() {
    Counted counted = {0, 1};
    counted.value++;
    counted[2, 3] *= 2;
    EXPECT(counted.writes * 100 + counted.stored, 210);
    Cells cells = {};
    cells[1 + zero] += 4;
    EXPECT(cells.cells[1], 4);
    slot(1 + zero) = 8;
    EXPECT(slot(1), 8);
    float units = Money(250) + -Money(100);
    EXPECT(units, 1.5);
    EXPECT(float3(1, 2, 3).sum, 6);
    Bits bits = {};
    bits.a = 5;
    bits.b = 31;
    bits.c = -2;
    EXPECT(bits.a * 100 + int(bits.b) + bits.c, -287);
}

void checks() {
    lists();
    members();
    EXPECT(Size.Huge, 7);
    EXPECT(Size.Huge.isLarge(), true);
    EXPECT(Mask.Red | Mask.Blue, 5);
    EXPECT(Right, 1);
    int step = Step.One;
    EXPECT(step, 1);
    EXPECT(sizeof(Bits), 4);
    EXPECT(sizeof(Tail), 10);
    EXPECT(sizeof(Padded[2]), 25);
    EXPECT(sizeof(Padded, CDataLayout), 16);
    EXPECT(reinterpret<uint>(uint8_t2(1, 2)), 513);
}
