#include "tools/workbench/stats.h"

#include "ir/target/layout.h"
#include "tools/workbench/json_text.h"

#include <inttypes.h>

StageStats stage_stats(const char *name, double milliseconds, Module *module) {
    StageStats stats = {.name = name, .milliseconds = milliseconds, .functions = LEN(module->functions)};
    FOR_EACH (function, module->functions)
        FOR_INSTS_DEEP (inst, function->body) {
            stats.instructions++;
            stats.ops[inst->op]++;
            if (inst->op == OP_VAR)
                stats.variable_bytes += layout_extent((Layout){LAYOUT_NATURAL, false}, inst->type->element).size;
        }
    return stats;
}

Text stats_table(const StageStats *stages, StatsColumns columns) {
    Text out = NULL;
    text_printf(&out, "%-22s%s%s\n", "stage", columns.times ? "        ms" : "",
                columns.sizes ? "  functions  instructions   loops   calls  variable bytes" : "");
    double total = 0;
    FOR_EACH (stage, stages) {
        total += stage.group ? 0 : stage.milliseconds;
        text_printf(&out, "%-22s", stage.group ? format("%s/%s", stage.group, stage.name) : stage.name);
        if (columns.times)
            text_printf(&out, "%10.3f", stage.milliseconds);
        if (columns.sizes)
            text_printf(&out, "%11u%14u%8u%8u%16" PRIu64, stage.functions, stage.instructions, stage.ops[OP_LOOP],
                        stage.ops[OP_CALL], stage.variable_bytes);
        text_append(&out, "\n");
    }
    if (columns.times)
        text_printf(&out, "%-22s%10.3f\n", "total", total);
    return out;
}

static json_t *op_counts(const StageStats *stage) {
    json_t *counts = json_object();
    for (int op = 0; op < OP_COUNT; op++)
        if (stage->ops[op])
            json_object_set_new(counts, op_info[op].name, json_integer(stage->ops[op]));
    return counts;
}

Text stats_json(const StageStats *stages, StatsColumns columns) {
    json_t *rows = json_array(), *steps = json_array();
    FOR_EACH (stage, stages) {
        json_t *row = json_pack("{ss}", "name", stage.name);
        if (columns.times)
            json_object_set_new(row, "milliseconds", json_real(stage.milliseconds));
        if (columns.sizes)
            json_object_update_new(row, json_pack("{si si sI so}", "functions", stage.functions, "instructions",
                                                  stage.instructions, "variable_bytes",
                                                  (json_int_t)stage.variable_bytes, "ops", op_counts(&stage)));
        if (!stage.group && json_array_size(steps)) {
            json_object_set_new(row, "steps", steps);
            steps = json_array();
        }
        json_array_append_new(stage.group ? steps : rows, row);
    }
    json_decref(steps);
    return json_to_text(json_pack("{so}", "stages", rows), JSON_INDENT(2) | JSON_REAL_PRECISION(6));
}
