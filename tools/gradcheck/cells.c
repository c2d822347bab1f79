// Lists the floats in a kernel's parameters, and pairs each with the places of its derivatives.
#include "ir/flow/flow.h"
#include "tools/gradcheck/launches.h"

static bool is_single(const Binding *binding) {
    return binding->kind == BINDING_VALUE || binding->kind == BINDING_CONSTANTS;
}

const char *scalar_name(const Binding *binding, uint32_t element, uint32_t leaf) {
    const char *path = holds_raw_bytes(binding) ? "" : leaf_path(binding->element, leaf);
    return is_single(binding) ? format("%s%s", binding->name, path) : format("%s[%u]%s", binding->name, element, path);
}

// As sd-grad names the parts of parameters: without indices.
static const char *path_of(const Binding *binding, uint32_t leaf) {
    Text path = NULL;
    for (const char *name = scalar_name(binding, 0, leaf); *name; name++) {
        if (*name == '[')
            name = strchr(name, ']');
        else
            text_append_span(&path, name, 1);
    }
    const char *interned = intern(path);
    arrfree(path);
    return interned;
}

// A cell for each float of a binding, which knows nothing else yet.
static Cell *floats_of(Binding *binding) {
    Cell *cells = NULL;
    uint64_t stride = 0;
    Leaf *leaves = numbers_in(binding, &stride);
    uint64_t count = is_single(binding) ? 1 : binding_size(binding) / MAX(stride, 1);
    for (uint32_t element = 0; element < count; element++)
        FOR_EACH (leaf, leaves)
            if (kind_is_float(leaf.type->kind))
                arrput(cells, ((Cell){{binding, leaf.type, element * stride + leaf.offset},
                                      .element = element,
                                      .leaf = leaf_index}));
    arrfree(leaves);
    return cells;
}

// The indices of the cells in a parameter or a part of one.
static uint32_t *cells_within(const Launches *all, const char *path) {
    uint32_t *found = NULL;
    bool *is_within = NULL; // by leaf, for the binding at hand
    FOR_EACH (cell, all->cells) {
        if (!cell.element) {
            arrsetlen(is_within, cell.leaf + 1);
            is_within[cell.leaf] = path_is_within(path_of(cell.place.binding, cell.leaf), path);
        }
        if (is_within[cell.leaf])
            arrput(found, cell_index);
    }
    arrfree(is_within);
    return found;
}

// The memory of a view has cells under the name of its buffer.
static uint32_t *cells_named(const Launches *all, const char *name) {
    const View *view = view_named(all, name);
    uint32_t *found = cells_within(all, view ? view->buffer : name);
    FOR_EACH (binding, all->data.bindings)
        if (!found && binding->global && has_attribute(binding->global->attributes, ATTR_CBUFFER))
            found = cells_within(all, format("%s.%s", binding->name, name));
    if (found)
        return found;
    Text names = NULL;
    FOR_EACH (cell, all->cells)
        if (!cell_index || cell.source != all->cells[cell_index - 1].source)
            text_printf(&names, "%s'%s'", names ? ", " : "; those that do are ", cell.place.binding->name);
    fail(NO_LOC, "the kernel has no parameter '%s' that holds floats%s", name, names ? names : "");
}

// ---- Derivatives ----

static uint32_t floats_in_element(Binding *buffer) {
    uint64_t stride = 0;
    Leaf *leaves = numbers_in(buffer, &stride);
    uint32_t count = 0;
    FOR_EACH (leaf, leaves)
        count += kind_is_float(leaf.type->kind);
    arrfree(leaves);
    return count;
}

// Sizes a buffer for this many floats, unless it is larger, and gives their places. Integers stand for the bits of
// floats.
static Place *make_room(Binding *buffer, uint32_t count) {
    uint64_t stride = 0;
    Leaf *leaves = numbers_in(buffer, &stride);
    bool has_floats = floats_in_element(buffer);
    Place *places = NULL;
    uint64_t size = 0;
    for (uint32_t before = UINT32_MAX; LEN(places) < count && LEN(places) != before; size += stride) {
        before = LEN(places);
        FOR_EACH (leaf, leaves) {
            if (kind_is_float(leaf.type->kind))
                arrput(places, ((Place){buffer, leaf.type, size + leaf.offset}));
            else if (!has_floats && kind_bits(leaf.type->kind) == kind_bits(TYPE_F32))
                arrput(places, ((Place){buffer, T_F32, size + leaf.offset}));
        }
    }
    if (LEN(places) < count || is_single(buffer) || !binding_is_writable(buffer))
        fail(NO_LOC, "'%s' cannot hold a gradient: it is not a writable buffer of floats", buffer->name);
    binding_resize(buffer, MAX(size, binding_size(buffer)));
    arrfree(leaves);
    return places;
}

static void link_gradient(Launches *all, Mode mode, const char *pair) {
    Binding *buffer = kernel_binding(&all->launches[mode].kernel, strchr(pair, '=') + 1);
    uint32_t *cells = cells_named(all, intern_span(pair, strcspn(pair, "=")));
    Place *places = make_room(buffer, LEN(cells));
    FOR_EACH (cell, cells)
        all->cells[cell].gradients[mode] = places[cell_index];
    Binding *in_reference = binding_find(all->launches[REFERENCE].kernel.bindings, buffer->name);
    if (in_reference) // which may work out the gradient too
        binding_resize(in_reference, binding_size(buffer));
    arrfree(places);
    arrfree(cells);
}

// A shadow has a buffer for each of its parameter's, in the same order: several for an array of them.
static void link_shadow(Launches *all, Mode mode, uint32_t param, const char *path) {
    uint32_t *cells = cells_within(all, path), first = 0;
    FOR_EACH (buffer, all->launches[mode].kernel.bindings) {
        if (buffer->global || buffer->param != param || is_single(buffer) || first == LEN(cells))
            continue;
        uint32_t count = 0;
        while (first + count < LEN(cells) && all->cells[cells[first + count]].source == all->cells[cells[first]].source)
            count++;
        const Cell *primal = &all->cells[cells[first]];
        if (is_single(primal->place.binding)) // each item of an array has a shadow of one element
            count = MIN(count, floats_in_element(buffer));
        if (holds_raw_bytes(buffer)) // which have the same places
            binding_resize(buffer, binding_size(primal->place.binding));
        Place *places = holds_raw_bytes(buffer) ? NULL : make_room(buffer, count);
        for (uint32_t i = 0; i < count; i++) {
            Cell *cell = &all->cells[cells[first + i]];
            cell->shadows[mode] = places ? places[i] : (Place){buffer, cell->place.type, cell->place.offset};
        }
        arrfree(places);
        first += count;
    }
    arrfree(cells);
}

static void link_derivatives(Launches *all, Mode mode) {
    Function *kernel = all->launches[mode].kernel.entry;
    FOR_EACH (pair, all->options->gradients)
        link_gradient(all, mode, pair);
    for (uint32_t param = 0; param < LEN(function_params(kernel)); param++) {
        const char *path = attribute_text(function_param_attributes(kernel, param), ATTR_SHADOW_OF);
        if (path)
            link_shadow(all, mode, param, path);
    }
}

// ---- All cells ----

bool holds_gradients(const Launches *all, const Binding *binding) {
    FOR_EACH (pair, all->options->gradients)
        if (binding_find(all->data.bindings, strchr(pair, '=') + 1) == binding)
            return true;
    return false;
}

const View *view_named(const Launches *all, const char *name) {
    for (uint32_t i = 0; i < LEN(all->views); i++)
        if (equal(all->views[i].view, name))
            return &all->views[i];
    return NULL;
}

void find_cells(Launches *all) {
    FOR_EACH (binding, all->data.bindings) {
        if (!all->launches[REFERENCE].twins[binding_index] || holds_gradients(all, binding) ||
            view_named(all, binding->name))
            continue;
        Cell *cells = floats_of(binding);
        FOR_EACH (cell, cells) {
            cell.source = binding_index;
            arrput(all->cells, cell);
        }
        arrfree(cells);
    }
    FOR_EACH (name, all->options->wrt)
        FOR_EACH_OF (cell, cells_named(all, name))
            all->cells[cell].is_input = true;
    if (all->options->loss)
        FOR_EACH_OF (cell, cells_named(all, all->options->loss))
            all->cells[cell].is_loss = true;
    for (Mode mode = 0; mode < MODE_COUNT; mode++)
        if (all->launches[mode].kernel.entry)
            link_derivatives(all, mode);
}
