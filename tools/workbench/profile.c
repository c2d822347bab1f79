#include "tools/workbench/profile.h"

#include "ir/target/layout.h"
#include "tools/workbench/json_text.h"

#include <inttypes.h>
#include <stdlib.h>

#define X(id, key, heading) {key, heading},
static const struct { const char *key, *heading; } columns[] = {PROFILE_COLUMNS(X)};
#undef X

// ---- Counting ----

static bool is_arithmetic(const Value *inst) {
    Shape shape = op_info[inst->op].shape;
    return shape == SHAPE_SAME || shape == SHAPE_COMPARE || shape == SHAPE_CAST || inst->op == OP_SELECT;
}

static bool ends_replayed_iteration(const Value *inst) {
    return inst->op == OP_NEXT && (inst->block->owner->flags & (VALUE_TAPE | VALUE_ADJOINT)) == VALUE_TAPE;
}

// The tape that an instruction reads or writes, or NULL.
static Value *tape_of(const Value *inst) {
    Value *root = inst->op == OP_LOAD || inst->op == OP_STORE ? pointer_root(inst->operands[0]) : NULL;
    return root && root->op == OP_VAR && root->flags & VALUE_TAPE ? root : NULL;
}

static void count_access(uint64_t *counts, Value *inst, uint64_t runs) {
    Type *type = inst->op == OP_STORE || inst->op == OP_ACCUMULATE ? inst->operands[1]->type : inst->type;
    uint64_t bytes = layout_extent((Layout){LAYOUT_NATURAL, false}, type).size * runs;
    Space space = inst->operands[0]->type->space;
    if (tape_of(inst))
        counts[inst->op == OP_LOAD ? PROFILE_TAPE_READ : PROFILE_TAPE_WRITTEN] += bytes;
    else if (space != SPACE_LOCAL && space != SPACE_PRIVATE && space != SPACE_UNIFORM)
        counts[PROFILE_MEMORY] += bytes;
    if (inst->op == OP_ACCUMULATE || (inst->op == OP_ATOMIC_ADD && type_is_float(type)))
        counts[PROFILE_ACCUMULATIONS] += type_lane_count(type) * runs;
}

static void count_instruction(uint64_t *counts, Value *inst, uint64_t runs) {
    if (is_arithmetic(inst)) {
        counts[PROFILE_OPERATIONS] += type_lane_count(inst->type) * runs;
        counts[PROFILE_COST] += (uint64_t)op_info[inst->op].cost * type_lane_count(inst->type) * runs;
    } else if (op_has(inst->op, TRAIT_ACCESSES) && inst->operands[0]->type->kind == TYPE_POINTER) {
        count_access(counts, inst, runs);
    } else if (ends_replayed_iteration(inst)) {
        counts[PROFILE_REPLAYED] += runs;
    }
}

// The traffic of a tape counts for the line of the value on it.
static Loc line_of(const Value *inst) {
    if (tape_of(inst))
        inst = tape_of(inst);
    while (inst->block->owner && (!inst->loc.line || is_terminator(inst)))
        inst = inst->block->owner;
    return (Loc){inst->loc.line, 0, inst->loc.line ? inst->loc.file : 0};
}

static uint64_t place_in_order(Loc loc) { return (uint64_t)loc.file << 32 | loc.line; }

static int compare_lines(const void *a, const void *b) {
    uint64_t left = place_in_order(((const ProfileLine *)a)->loc),
             right = place_in_order(((const ProfileLine *)b)->loc);
    return (left > right) - (left < right);
}

ProfileLine *profile_lines(const InstructionCount *counts) {
    struct {
        uint64_t key;
        ProfileLine line;
    } *by_place = NULL;
    FOR_EACH (count, counts) {
        Loc loc = line_of(count.inst);
        uint64_t place = place_in_order(loc);
        if (hmgeti(by_place, place) < 0)
            hmputs(by_place, ((__typeof__(*by_place)){place, {.loc = loc}}));
        count_instruction(hmgetp(by_place, place)->line.counts, count.inst, count.runs);
    }
    ProfileLine *lines = NULL, nothing = {0};
    for (size_t i = 0; i < hmlenu(by_place); i++)
        if (memcmp(by_place[i].line.counts, nothing.counts, sizeof nothing.counts) != 0)
            arrput(lines, by_place[i].line);
    hmfree(by_place);
    if (lines)
        qsort(lines, LEN(lines), sizeof *lines, compare_lines);
    return lines;
}

// ---- Writing ----

static ProfileLine total_of(const ProfileLine *lines) {
    ProfileLine total = {0};
    FOR_EACH (line, lines)
        for (int column = 0; column < PROFILE_COLUMN_COUNT; column++)
            total.counts[column] += line.counts[column];
    return total;
}

static void write_row(Text *out, ProfileLine line, const char *place) {
    for (int column = 0; column < PROFILE_COLUMN_COUNT; column++)
        text_printf(out, "%11" PRIu64 " ", line.counts[column]);
    text_printf(out, " %s\n", place);
}

Text profile_table(const ProfileLine *lines) {
    Text out = NULL;
    for (int column = 0; column < PROFILE_COLUMN_COUNT; column++)
        text_printf(&out, "%11s ", columns[column].heading);
    text_append(&out, " line\n");
    FOR_EACH (line, lines)
        write_row(&out, line, line.loc.line ? format("%s:%u", source_path(line.loc.file), line.loc.line) : "(no line)");
    write_row(&out, total_of(lines), "total");
    return out;
}

static json_t *counts_json(ProfileLine line) {
    json_t *object = json_object();
    for (int column = 0; column < PROFILE_COLUMN_COUNT; column++)
        json_object_set_new(object, columns[column].key, json_integer((json_int_t)line.counts[column]));
    return object;
}

Text profile_json(const ProfileLine *lines) {
    json_t *rows = json_array();
    FOR_EACH (line, lines) {
        json_t *row = json_with_location(counts_json(line), line.loc);
        json_object_del(row, "column");
        json_array_append_new(rows, row);
    }
    return json_to_text(json_pack("{so so}", "total", counts_json(total_of(lines)), "lines", rows), JSON_INDENT(2));
}
