// A whole SPIR-V module for Vulkan.
#include "emit/spirv/writer.h"

enum {
    OLDEST_VERSION = 0x00010300,
    DEFAULT_VERSION = 0x00010500,
    LISTS_ALL_VARIABLES = 0x00010400,
    HAS_FLOAT_CONTROLS = 0x00010400
};

// Both would start at the same byte of the host's push constants.
static void refuse_second_block(Function *entry, const Global *first, const Global *second) {
    const Global *declared = attribute_text(second->attributes, ATTR_PATH) ? second : first;
    report_error(entry->loc,
                 "'%s' uses two blocks of push constants, and Vulkan allows one: its own uniform parameters "
                 "are a block, and so is each [[vk::push_constant]]",
                 source_name(entry->attributes, entry->name));
    report_note(declared->loc, "merge this one with the other, or make it an ordinary constant buffer");
    stop_if_errors();
}

// The variables that an entry point reaches.
static Words list_interface(Writer *w, Function *entry) {
    uint32_t stamp = entry->id + 1;
    Words ids = NULL;
    const Global *pushed = NULL;
    Function **reached = NULL;
    arrput(reached, entry);
    FOR_EACH (function, reached) {
        FunctionRecord *record = &w->functions[function->id];
        w->functions[entry->id].uses_quads |= record->uses_quads;
        FOR_EACH (variable, record->variables) {
            if (variable->listed_by != stamp && (variable->is_input || w->version >= LISTS_ALL_VARIABLES))
                arrput(ids, variable->id);
            variable->listed_by = stamp;
            if (pushed && variable->push_constants && variable->push_constants != pushed)
                refuse_second_block(entry, pushed, variable->push_constants);
            pushed = pushed ? pushed : variable->push_constants;
        }
        FOR_EACH (callee, record->callees) {
            if (w->functions[callee->id].listed_by != stamp)
                arrput(reached, callee);
            w->functions[callee->id].listed_by = stamp;
        }
    }
    arrfree(reached);
    return ids;
}

// As in Direct3D: 2 by 2 threads, or four in a row if the group is one row.
static void group_into_quads(Writer *w, Function *entry, const uint32_t size[3]) {
    bool is_row = (size[1] == 1 && size[2] == 1) || has_attribute(entry->attributes, ATTR_LINEAR_QUADS);
    if (is_row ? size[0] * size[1] * size[2] % 4 : size[0] % 2 || size[1] % 2)
        fail(entry->loc, "'Sample', 'ddx' and their kin need [numthreads] with an even width and height, or one row of "
                         "a multiple of 4");
    spv_need_extension(w, "SPV_NV_compute_shader_derivatives");
    spv_need_capability(w, is_row ? SpvCapabilityComputeDerivativeGroupLinearNV
                                  : SpvCapabilityComputeDerivativeGroupQuadsNV);
    SpvExecutionMode mode = is_row ? SpvExecutionModeDerivativeGroupLinearNV : SpvExecutionModeDerivativeGroupQuadsNV;
    spv_put(w, SECTION_MODES, SpvOpExecutionMode, WORDS(w->functions[entry->id].id, mode));
}

// Otherwise a driver may take every float to be finite, and remove the guards that derivatives rely on.
static void preserve_infinities(Writer *w, Id entry) {
    static const TypeKind kinds[] = {TYPE_F16, TYPE_F32, TYPE_F64};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        uint32_t type = type_scalar(kinds[i])->id;
        if (type >= LEN(w->types) || !w->types[type][FORM_PLAIN])
            continue;
        if (w->version < HAS_FLOAT_CONTROLS)
            spv_need_extension(w, "SPV_KHR_float_controls");
        spv_need_capability(w, SpvCapabilitySignedZeroInfNanPreserve);
        spv_put(w, SECTION_MODES, SpvOpExecutionMode,
                WORDS(entry, SpvExecutionModeSignedZeroInfNanPreserve, kind_bits(kinds[i])));
    }
}

static void write_entry_point(Writer *w, Function *entry, bool is_only) {
    Id id = w->functions[entry->id].id;
    const char *name = is_only && !w->options->keep_entry_names ? "main" : source_name(entry->attributes, entry->name);
    if (hmgeti(w->entry_names, intern(name)) >= 0)
        fail(entry->loc, "two kernels are named '%s', so a host could not tell them apart", name);
    hmput(w->entry_names, intern(name), true);
    Words interface = list_interface(w, entry);
    spv_put_string(w, SECTION_ENTRY_POINTS, SpvOpEntryPoint, WORDS(SpvExecutionModelGLCompute, id), name, interface);
    arrfree(interface);
    uint32_t size[3];
    entry_group_size(entry, size);
    spv_write_group_size(w, entry, size);
    preserve_infinities(w, id);
    if (w->functions[entry->id].uses_quads)
        group_into_quads(w, entry, size);
    if (has_attribute(entry->attributes, ATTR_RECONVERGES)) {
        enum { MAXIMALLY_RECONVERGES = 6023 }; // newer than the headers that sd needs
        spv_need_extension(w, "SPV_KHR_maximal_reconvergence");
        spv_put(w, SECTION_MODES, SpvOpExecutionMode, WORDS(id, MAXIMALLY_RECONVERGES));
    }
}

// A module with no entry point is a library.
static void write_exports(Writer *w) {
    spv_need_capability(w, SpvCapabilityLinkage);
    Words linkage = NULL;
    arrput(linkage, SpvLinkageTypeExport);
    FOR_EACH (function, w->module->functions)
        if (function->flags & FUNCTION_EXPORT)
            spv_put_string(w, SECTION_DECORATIONS, SpvOpDecorate,
                           WORDS(w->functions[function->id].id, SpvDecorationLinkageAttributes), function->name,
                           linkage);
    arrfree(linkage);
}

static void write_roots(Writer *w) {
    SpvAddressingModel addressing = SpvAddressingModelLogical;
    if (w->uses_device_pointers) {
        spv_need_promoted_extension(w, "SPV_KHR_physical_storage_buffer");
        spv_need_capability(w, SpvCapabilityPhysicalStorageBufferAddresses);
        addressing = SpvAddressingModelPhysicalStorageBuffer64;
    }
    spv_put(w, SECTION_ENTRY_POINTS, SpvOpMemoryModel, WORDS(addressing, SpvMemoryModelGLSL450));
    uint32_t entry_count = 0;
    FOR_EACH (function, w->module->functions)
        entry_count += (function->flags & FUNCTION_ENTRY) != 0;
    FOR_EACH (function, w->module->functions)
        if (function->flags & FUNCTION_ENTRY)
            write_entry_point(w, function, entry_count == 1);
    if (!entry_count)
        write_exports(w);
}

void emit_spirv(Text *out, Module *module, const EmitOptions *options) {
    if (module_target(module) != TARGET_SPIRV)
        fail(NO_LOC, "the module has not been legalised for SPIR-V");
    Writer writer = {.module = module, .options = options, .next_id = 1}, *w = &writer;
    w->version = options->spirv_version ? MAX(options->spirv_version, OLDEST_VERSION) : DEFAULT_VERSION;
    w->device_layouts.layout.rules = spirv_pointer_rules(module);
    spv_need_capability(w, SpvCapabilityShader);
    module_number(module);
    w->functions = NEW_ARRAY(FunctionRecord, LEN(module->functions));
    FOR_EACH (function, module->functions)
        w->functions[function->id].id = new_id(w);
    FOR_EACH (function, module->functions)
        spv_write_function(w, function);
    write_roots(w);

    enum { NO_GENERATOR = 0, NO_SCHEMA = 0 };
    uint32_t header[] = {SpvMagicNumber, w->version, NO_GENERATOR, w->next_id, NO_SCHEMA};
    text_append_span(out, header, sizeof header);
    for (Section section = 0; section < SECTION_COUNT; section++) {
        if (w->sections[section])
            text_append_span(out, w->sections[section], LEN(w->sections[section]) * sizeof(uint32_t));
        arrfree(w->sections[section]);
    }
    arrfree(w->types);
    hmfree(w->declarations);
    hmfree(w->constants);
    hmfree(w->strings);
    hmfree(w->variables);
}
