// Pointers to groupshared memory that are kept in structs, chosen, moved and compared.
// RUN: %S/Inputs/on-devices.sh %s --set which=1
// CHECK:      type: float
// CHECK-NEXT: 7.000000
// CHECK-NEXT: 21.000000
// CHECK-NEXT: 1.000000
//TEST_INPUT: set result = out ubuffer(data=[0 0 0], stride=4)
RWStructuredBuffer<float> result;
groupshared float row[4];
groupshared float single;

typealias Pointer = Ptr<float, Access::ReadWrite, AddressSpace::GroupShared>;

[numthreads(1, 1, 1)]
void computeMain(uniform int which)
{
    single = 7;
    for (int i = 0; i < 4; i++)
        row[i] = 10 * i;
    Pointer places[3] = { nullptr, __getAddress(single), __getAddress(row[which]) };
    result[0] = places[which][0];
    places[which + 1][1] += 1;
    result[1] = row[2];
    result[2] = places[which - 1] == nullptr && places[which] != nullptr ? 1 : 0;
}
