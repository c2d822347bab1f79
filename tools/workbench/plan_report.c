#include "tools/workbench/plan_report.h"

#include "tools/workbench/json_text.h"

#include <inttypes.h>

enum { MAX_NAMES_LISTED = 6 };

// What one thread's tapes take for this loop, unless an outer loop counts them.
static uint64_t own_tape_bytes(const PlannedLoop *loop) {
    return loop->is_on_outer_tape ? 0 : loop->bytes * loop->capacity;
}

static const char *counted(uint64_t count, const char *noun) {
    return format("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

static const char *describe_stored(PlannedValues values) {
    const char *parts = values.count > 1 ? format(" (%u values)", values.count) : "";
    return format("stores %s%s, %s an iteration: %s", values.what, parts, counted(values.bytes, "byte"), values.why);
}

// There are many more of these than of stored values, so all that have one reason share a sentence.
static const char *describe_recomputed(const PlannedLoop *loop, const char *why) {
    const char **names = NULL;
    uint64_t count = 0, bytes = 0;
    FOR_EACH (values, loop->recomputed) {
        if (values.why != why)
            continue;
        count += values.count;
        bytes += values.bytes;
        bool is_new = values.what[0] == '\'';
        FOR_EACH (name, names)
            is_new &= !equal(name, values.what);
        if (is_new && LEN(names) < MAX_NAMES_LISTED)
            arrput(names, values.what);
    }
    Text among = NULL;
    FOR_EACH (name, names)
        text_printf(&among, "%s%s", name_index ? ", " : count > LEN(names) ? " (among them " : " (", name);
    return format("does not store %s%s%s, %s an iteration: %s", counted(count, "value"), among ? among : "",
                  among ? ")" : "", counted(bytes, "byte"), why);
}

static const char *describe_loop(const PlannedLoop *loop) {
    if (!loop->bytes)
        return format("loop in '%s': nothing is stored", loop->function);
    return format("loop in '%s': %" PRIu64 " bytes x %u iterations = %" PRIu64 " bytes%s", loop->function, loop->bytes,
                  loop->capacity, loop->bytes * loop->capacity,
                  loop->is_replayed ? "; more iterations are replayed from checkpoints" : "");
}

static bool is_first_with_its_reason(const PlannedLoop *loop, uint32_t index) {
    for (uint32_t i = 0; i < index; i++)
        if (loop->recomputed[i].why == loop->recomputed[index].why)
            return false;
    return true;
}

PlanRemark *plan_remarks(PlannedLoop **loops) {
    PlanRemark *remarks = NULL;
    FOR_EACH (loop, loops) {
        FOR_EACH (values, loop->stored)
            arrput(remarks, ((PlanRemark){values.loc, describe_stored(values), 0}));
        arrput(remarks, ((PlanRemark){loop->loc, describe_loop(loop), own_tape_bytes(loop)}));
        FOR_EACH (values, loop->recomputed)
            if (is_first_with_its_reason(loop, values_index))
                arrput(remarks,
                       ((PlanRemark){loop->loc, format("note: %s", describe_recomputed(loop, values.why)), 0}));
        FOR_EACH (note, loop->notes)
            arrput(remarks, ((PlanRemark){loop->loc, format("note: %s", note), 0}));
    }
    return remarks;
}

typedef struct {
    const char *function;
    uint32_t loops, replayed;
    uint64_t tape_bytes;
} Total;

// One for each function, whose loops lie together.
static Total *totals_of(PlannedLoop **loops) {
    Total *totals = NULL;
    FOR_EACH (loop, loops) {
        if (!totals || !equal(arrlast(totals).function, loop->function))
            arrput(totals, (Total){.function = loop->function});
        arrlast(totals).loops++;
        arrlast(totals).replayed += loop->is_replayed;
        arrlast(totals).tape_bytes += own_tape_bytes(loop);
    }
    return totals;
}

Text plan_report_text(PlannedLoop **loops) {
    Text out = NULL;
    FOR_EACH_OF (remark, plan_remarks(loops))
        text_printf(&out, "%s:%u:%u: %s\n", source_path(remark.loc.file), remark.loc.line, (unsigned)remark.loc.column,
                    remark.text);
    FOR_EACH_OF (total, totals_of(loops))
        text_printf(&out, "total for '%s': %s of tape a thread; %s, %u replayed\n", total.function,
                    counted(total.tape_bytes, "byte"), counted(total.loops, "loop"), total.replayed);
    if (!loops)
        text_append(&out, "total: no reverse sweep goes back through a loop, so there are no tapes\n");
    return out;
}

static json_t *values_json(const PlannedValues *groups) {
    json_t *list = json_array();
    FOR_EACH (values, groups) {
        json_t *fields = json_pack("{so si sI ss}", "what", json_from_text(values.what), "count", values.count,
                                   "bytes_per_iteration", (json_int_t)values.bytes, "why", values.why);
        json_array_append_new(list, json_with_location(fields, values.loc));
    }
    return list;
}

static json_t *loop_json(const PlannedLoop *loop) {
    json_t *notes = json_array();
    FOR_EACH (note, loop->notes)
        json_array_append_new(notes, json_from_text(note));
    json_t *fields = json_pack("{so sI sI sI sb so so so}", "function", json_from_text(loop->function),
                               "bytes_per_iteration", (json_int_t)loop->bytes, "capacity", (json_int_t)loop->capacity,
                               "tape_bytes", (json_int_t)own_tape_bytes(loop), "replayed", loop->is_replayed, "stored",
                               values_json(loop->stored), "recomputed", values_json(loop->recomputed), "notes", notes);
    return json_with_location(fields, loop->loc);
}

Text plan_report_json(PlannedLoop **loops) {
    json_t *loop_list = json_array(), *functions = json_array();
    uint64_t tape_bytes = 0;
    FOR_EACH (loop, loops)
        json_array_append_new(loop_list, loop_json(loop));
    FOR_EACH_OF (total, totals_of(loops)) {
        tape_bytes += total.tape_bytes;
        json_array_append_new(functions, json_pack("{so sI si si}", "name", json_from_text(total.function),
                                                   "tape_bytes", (json_int_t)total.tape_bytes, "loops", total.loops,
                                                   "replayed_loops", total.replayed));
    }
    return json_to_text(
        json_pack("{sI so so}", "tape_bytes", (json_int_t)tape_bytes, "functions", functions, "loops", loop_list),
        JSON_INDENT(2));
}
