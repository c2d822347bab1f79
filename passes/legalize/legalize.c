// The order of the steps.
#include "passes/legalize/steps.h"

void legalize(Module *module, Target target, LegalizeOptions options) {
    Target present = module_target(module);
    if (present == target)
        return;
    if (present != TARGET_COUNT)
        fail(NO_LOC, "this module has been legalised for %s, so it cannot become %s", target_info[present].title,
             target_info[target].title);

    Legalizer legalizer = {.module = module, .target = target, .options = options}, *l = &legalizer;
    lower_sums(l);
    resolve_target_switches(l);
    if (target_splits_samplers(target))
        split_combined_samplers(l);
    inline_illegal_signatures(l);
    if (l->has_op[OP_UNSUPPORTED] || l->has_op[OP_TEXTURE_FILTER])
        find_needed_constants(l);
    if (l->has_op[OP_UNSUPPORTED])
        refuse_unsupported(l);
    check_demands(l);
    if (l->has_op[OP_RAY_QUERY])
        place_ray_queries(l);
    if (lacks(l, HAS_RESOURCE_VALUES)) {
        bind_parameters(l);
        select_resources_by_number(l);
        if (l->has_op[OP_GROUP_SIZE])
            resolve_group_size(l);
    } else {
        drop_views(l);
    }
    if (l->has_op[OP_TEXTURE_ATOMIC])
        give_atomic_textures_formats(l);
    if (lacks(l, HAS_SHARED_POINTERS))
        resolve_shared_pointers(l);
    if (options.checked)
        insert_bounds_checks(l);
    prove_barriers_uniform(l);
    narrow_barriers(l);
    order_coherent_accesses(l);
    if (l->has_atomics)
        expand_float_atomics(l);
    if (lacks(l, HAS_TYPED_BYTES))
        access_bytes_as_words(l);
    if (l->arguments)
        load_from_argument_buffers(l);
    apply_storage_types(l);
    flag_precise_callees(l);
    expand_ops(l);
    expand_double_basics(l);
    hide_precise_values(l);
    if (lacks(l, HAS_PRIVATE_GLOBALS))
        pass_private_globals_down(l);
    lower_aggregate_ops(l);
    fill_empty_structs(l);
    check_capabilities(l);
    arrfree(l->resource_answers);
    module_forget_effects(module);
    set_attribute_text(&module->attributes, ATTR_TARGET, target_info[target].name);
}
