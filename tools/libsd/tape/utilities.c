// The tape's own kernels, which each device compiles when it first needs one.
#include "tools/libsd/tape/tape.h"

enum { GROUP_SIZE = 256, ITEMS_FOR_A_THREAD = 4, MOST_GROUPS = 1024 };

static const char source[] =
    "#define MOVE(name, T) [shader(\"compute\")] [numthreads(256, 1, 1)] \\\n"
    "    void name(uint3 id: SV_DispatchThreadID, uniform RWStructuredBuffer<T> to, \\\n"
    "              uniform RWStructuredBuffer<T> from, uniform uint2 countAndStride) { \\\n"
    "        for (uint i = id.x; i < countAndStride.x; i += countAndStride.y) { \\\n"
    "            to[i] += from[i]; \\\n"
    "            from[i] = T(0); \\\n"
    "        } \\\n"
    "    }\n"
    "MOVE(moveHalves, half)\n"
    "MOVE(moveFloats, float)\n"
    "MOVE(moveDoubles, double)\n"
    // A thread has several loads under way at once, or it would wait on each.
    "[shader(\"compute\")] [numthreads(256, 1, 1)]\n"
    "void scale(uint3 id: SV_DispatchThreadID, uniform RWStructuredBuffer<float> to,\n"
    "           uniform StructuredBuffer<float> from, uniform StructuredBuffer<float> factor,\n"
    "           uniform uint count, uniform uint stride, uniform uint assigns) {\n"
    "    float by = factor[0];\n"
    "    for (uint first = id.x; first < count; first += 8 * stride) {\n"
    "        float added[8], old[8];\n"
    "        [ForceUnroll] for (uint k = 0; k < 8; k++) {\n"
    "            uint i = first + k * stride;\n"
    "            added[k] = i < count && by != 0 ? from[i] : 0;\n"
    "            old[k] = i < count && assigns == 0 ? to[i] : 0;\n"
    "        }\n"
    "        [ForceUnroll] for (uint k = 0; k < 8; k++)\n"
    "            if (first + k * stride < count)\n"
    "                to[first + k * stride] = old[k] + by * added[k];\n"
    "    }\n"
    "}\n"
    "uint2 scramble(uint2 x) {\n"
    "    x = (x ^ x >> 16) * 0x9e3779b1;\n"
    "    x = (x ^ x >> 14) * 0xd6e8feb9;\n"
    "    return x ^ x >> 16;\n"
    "}\n"
    "static const uint NONE = 0x7fffffff;\n"
    // A range is its count, its first address, its slot and its place among the copies. Each half of a word has its own
    // weight, or two changes of sign would cancel.
    "uint2 sumWords(StructuredBuffer<uint> words, RWStructuredBuffer<uint> copies, uint4 range, uint2 share) {\n"
    "    uint2 sum = 0;\n"
    "    for (uint i = share.x; i < range.x; i += share.y) {\n"
    "        uint word = words[i];\n"
    "        uint2 low = scramble(uint2(range.y + i, ~(range.y + i))), high = scramble(low + 0x7f4a7c15);\n"
    "        sum += (word & 0xffff) * (low | 1) + (word >> 16) * (high | 1);\n"
    "        if (range.w != NONE)\n"
    "            copies[range.w + i] = word;\n"
    "    }\n"
    "    return sum;\n"
    "}\n"
    "groupshared uint total[2];\n"
    "#define WORDS uniform StructuredBuffer<uint>\n"
    "[shader(\"compute\")] [numthreads(256, 1, 1)]\n"
    "void sumRanges(uint3 id: SV_DispatchThreadID, uint lane: SV_GroupIndex, WORDS a, WORDS b, WORDS c, WORDS d,\n"
    "               WORDS e, WORDS f, uniform RWStructuredBuffer<uint> sums, uniform RWStructuredBuffer<uint> copies,\n"
    "               uniform uint4 ranges[6], uniform uint threads) {\n"
    "    if (lane < 2)\n"
    "        total[lane] = 0;\n"
    "    GroupMemoryBarrierWithGroupSync();\n"
    "    uint4 range = ranges[id.y];\n"
    "    uint2 sum, share = uint2(id.x, threads);\n"
    "    switch (id.y) {\n"
    "    case 0: sum = sumWords(a, copies, range, share); break;\n"
    "    case 1: sum = sumWords(b, copies, range, share); break;\n"
    "    case 2: sum = sumWords(c, copies, range, share); break;\n"
    "    case 3: sum = sumWords(d, copies, range, share); break;\n"
    "    case 4: sum = sumWords(e, copies, range, share); break;\n"
    "    default: sum = sumWords(f, copies, range, share); break;\n"
    "    }\n"
    "    InterlockedAdd(total[0], sum.x);\n"
    "    InterlockedAdd(total[1], sum.y);\n"
    "    GroupMemoryBarrierWithGroupSync();\n"
    "    if (lane < 2 && range.z != NONE && total[lane] != 0)\n"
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

void move_floats(SdTape *tape, SdView to, SdView from, SdScalar scalar) {
    static const char *const names[] = {"moveHalves", "moveFloats", "moveDoubles"};
    if (scalar < SD_FLOAT16)
        fail(NO_LOC, "a tape cannot add up the derivatives of overlapping structs that mix several types of float");
    SdKernel *kernel = utility(tape->device, names[scalar - SD_FLOAT16]);
    uint64_t count = to.size / kernel->parameters[0].size;
    uint32_t groups[3] = {groups_for(count), 1, 1}, range[] = {(uint32_t)count, groups[0] * GROUP_SIZE};
    SdArgument arguments[] = {{.view = to}, {.view = from}, {.view = sd_host_view(range, sizeof range)}};
    require(launch_groups(kernel, groups, arguments));
}

void scale_floats(SdTape *tape, SdView to, SdView from, SdView factor, bool assigns) {
    uint32_t groups[3] = {groups_for(to.size / sizeof(float)), 1, 1};
    uint32_t count = (uint32_t)(to.size / sizeof(float)), stride = groups[0] * GROUP_SIZE, flag = assigns;
    SdArgument arguments[] = {{.view = to},
                              {.view = from},
                              {.view = factor},
                              {.view = sd_host_view(&count, sizeof count)},
                              {.view = sd_host_view(&stride, sizeof stride)},
                              {.view = sd_host_view(&flag, sizeof flag)}};
    require(launch_groups(utility(tape->device, "scale"), groups, arguments));
}

void sum_ranges(SdTape *tape, SdView sums, const SummedRange *ranges, uint32_t count) {
    enum { SUMS = RANGES_IN_A_LAUNCH, COPIES, TABLE, THREADS, ARGUMENT_COUNT, WORD = 4 };
    uint32_t groups[3] = {1, count, 1}, table[RANGES_IN_A_LAUNCH][4] = {0};
    SdArgument arguments[ARGUMENT_COUNT] = {[SUMS].view = sums};
    for (uint32_t i = 0; i < count; i++) {
        SummedRange range = ranges[i];
        uint32_t row[] = {range.words.size / WORD, range.first_word, range.slot, NO_SLOT};
        if (range.copy.size) {
            arguments[COPIES].view = sd_buffer_view(range.copy.buffer);
            row[3] = (range.copy.start - arguments[COPIES].view.start) / WORD;
        }
        memcpy(table[i], row, sizeof row);
        arguments[i].view = range.words;
        groups[0] = MAX(groups[0], groups_for(range.words.size / WORD));
    }
    uint32_t threads = groups[0] * GROUP_SIZE;
    arguments[TABLE].view = sd_host_view(table, sizeof table);
    arguments[THREADS].view = sd_host_view(&threads, sizeof threads);
    require(launch_groups(utility(tape->device, "sumRanges"), groups, arguments));
}
