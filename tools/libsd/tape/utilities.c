// The tape's own kernels, which each device compiles when it first needs one.
#include "tools/libsd/tape/tape.h"

enum { GROUP_SIZE = 256, ITEMS_FOR_A_THREAD = 8, MOST_GROUPS = 1024 };

static const char source[] =
    "#define ADD(name, T) [shader(\"compute\")] [numthreads(256, 1, 1)] \\\n"
    "    void name(uint3 id: SV_DispatchThreadID, uniform RWStructuredBuffer<T> to, \\\n"
    "              uniform StructuredBuffer<T> from, uniform uint2 countAndStride) { \\\n"
    "        for (uint i = id.x; i < countAndStride.x; i += countAndStride.y) \\\n"
    "            to[i] += from[i]; \\\n"
    "    }\n"
    "ADD(addHalves, half)\n"
    "ADD(addFloats, float)\n"
    "ADD(addDoubles, double)\n"
    "uint2 scramble(uint2 x) {\n"
    "    x = (x ^ x >> 16) * 0x9e3779b1;\n"
    "    x = (x ^ x >> 14) * 0xd6e8feb9;\n"
    "    return x ^ x >> 16;\n"
    "}\n"
    // A range is its count, its first address, its slot and the threads that share it. Each half of a word has its own
    // weight, or two changes of sign would cancel.
    "uint2 sumWords(StructuredBuffer<uint> words, uint4 range, uint thread) {\n"
    "    uint2 sum = 0;\n"
    "    for (uint i = thread; i < range.x; i += range.w) {\n"
    "        uint2 low = scramble(uint2(range.y + i, ~(range.y + i))), high = scramble(low + 0x7f4a7c15);\n"
    "        sum += (words[i] & 0xffff) * (low | 1) + (words[i] >> 16) * (high | 1);\n"
    "    }\n"
    "    return sum;\n"
    "}\n"
    "groupshared uint total[2];\n"
    "#define WORDS uniform StructuredBuffer<uint>\n"
    "[shader(\"compute\")] [numthreads(256, 1, 1)]\n"
    "void sumRanges(uint3 id: SV_DispatchThreadID, uint lane: SV_GroupIndex, WORDS a, WORDS b, WORDS c, WORDS d,\n"
    "               WORDS e, WORDS f, uniform RWStructuredBuffer<uint> sums, uniform uint4 ranges[6]) {\n"
    "    if (lane < 2)\n"
    "        total[lane] = 0;\n"
    "    GroupMemoryBarrierWithGroupSync();\n"
    "    uint4 range = ranges[id.y];\n"
    "    uint2 sum;\n"
    "    switch (id.y) {\n"
    "    case 0: sum = sumWords(a, range, id.x); break;\n"
    "    case 1: sum = sumWords(b, range, id.x); break;\n"
    "    case 2: sum = sumWords(c, range, id.x); break;\n"
    "    case 3: sum = sumWords(d, range, id.x); break;\n"
    "    case 4: sum = sumWords(e, range, id.x); break;\n"
    "    default: sum = sumWords(f, range, id.x); break;\n"
    "    }\n"
    "    InterlockedAdd(total[0], sum.x);\n"
    "    InterlockedAdd(total[1], sum.y);\n"
    "    GroupMemoryBarrierWithGroupSync();\n"
    "    if (lane < 2 && total[lane] != 0)\n"
    "        InterlockedAdd(sums[2 * range.z + lane], total[lane]);\n"
    "}\n";

static SdModule *load_utilities(SdDevice *device) {
    SdProgram *program = sd_create();
    bool loaded = program && sd_load(program, &(SdSource){"<tape>", .text = source});
    SdModule *module = loaded ? sd_module_create(program, device) : NULL;
    if (!loaded)
        refuse("cannot load the tape's kernels: %s", program ? sd_diagnostics(program) : "out of memory");
    sd_destroy(program);
    require(module);
    return module;
}

static SdKernel *utility(SdDevice *device, const char *name) {
    if (!device->utilities)
        adopt_utilities(device, load_utilities(device));
    SdKernel *kernel = sd_module_kernel(device->utilities, name);
    require(kernel);
    return kernel;
}

static uint32_t groups_for(uint64_t items) {
    if (items > INT32_MAX)
        fail(NO_LOC, "a tape cannot follow an array of more than %d numbers on this device", INT32_MAX);
    return (uint32_t)MIN(items / (GROUP_SIZE * ITEMS_FOR_A_THREAD) + 1, MOST_GROUPS);
}

void add_floats(SdTape *tape, SdView to, SdView from, SdScalar scalar) {
    static const char *const names[] = {"addHalves", "addFloats", "addDoubles"};
    if (scalar < SD_FLOAT16)
        fail(NO_LOC, "a tape cannot add up the derivatives of overlapping structs that mix several types of float");
    SdKernel *kernel = utility(tape->device, names[scalar - SD_FLOAT16]);
    uint64_t count = to.size / kernel->parameters[0].size;
    uint32_t groups[3] = {groups_for(count), 1, 1}, range[] = {(uint32_t)count, groups[0] * GROUP_SIZE};
    SdArgument arguments[] = {{.view = to}, {.view = from}, {.view = sd_host_view(range, sizeof range)}};
    require(launch_groups(kernel, groups, arguments));
}

void sum_ranges(SdTape *tape, SdView sums, const SummedRange *ranges, uint32_t count) {
    uint32_t groups[3] = {1, count, 1}, table[RANGES_IN_A_LAUNCH][4] = {0};
    SdArgument arguments[RANGES_IN_A_LAUNCH + 2] = {0};
    for (uint32_t i = 0; i < count; i++)
        groups[0] = MAX(groups[0], groups_for(ranges[i].words.size / sizeof(uint32_t)));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t row[] = {ranges[i].words.size / sizeof(uint32_t), ranges[i].first_word, ranges[i].slot,
                          groups[0] * GROUP_SIZE};
        memcpy(table[i], row, sizeof row);
        arguments[i].view = ranges[i].words;
    }
    arguments[RANGES_IN_A_LAUNCH].view = sums;
    arguments[RANGES_IN_A_LAUNCH + 1].view = sd_host_view(table, sizeof table);
    require(launch_groups(utility(tape->device, "sumRanges"), groups, arguments));
}
