// Bounds the elements that a launch reads and writes. A kernel that works on one row of a large buffer then costs the
// tape one row.
#include "tools/libsd/tape/terms.h"

// Effort counts the terms that searches work out. Launches earn it, so a kernel whose offsets differ at every launch
// spends little on each.
enum { MOST_EFFORT = 1 << 24, LEAST_EFFORT = MOST_EFFORT / 4, EFFORT_FOR_A_LAUNCH = 64, MOST_FINDINGS = 256 };

struct Footprints {
    Indices indices;
    TermId **varying;     // for each offset
    TermId *uniform;      // the terms that each launch works out
    TermId *key;          // those of them that the offsets depend on
    pthread_mutex_t lock; // of the rest
    Interval *of_terms;
    // A row for each of the latest searches: the values of the key, and then the extremes of each offset. One more row
    // is for bounds that are not worth keeping.
    Interval *findings;
    uint64_t search_count;
    uint32_t last_found;
    int64_t effort;
};

static size_t row_length(const Footprints *bounds) { return LEN(bounds->key) + LEN(bounds->indices.offsets); }
static Interval *finding(const Footprints *bounds, uint32_t row) { return bounds->findings + row * row_length(bounds); }

// ---- Kernels ----

static void list_uniform_terms(Footprints *bounds) {
    const Term *terms = bounds->indices.terms;
    bool *is_key = NEW_SCRATCH(bool, LEN(terms)), *is_used = NEW_SCRATCH(bool, LEN(terms));
    FOR_EACH (offset, bounds->indices.offsets) {
        is_key[offset.value] = is_key[offset.guard] = true;
        FOR_EACH (id, bounds->varying[offset_index])
            mark_operands(&terms[id], is_key);
    }
    FOR_EACH (reach, bounds->indices.reaches)
        is_used[reach.base] = true;
    for (uint32_t i = LEN(terms); i--;)
        if (is_used[i] || is_key[i])
            mark_operands(&terms[i], is_used);
    FOR_EACH (term, terms) {
        bounds->of_terms[term_index] = term.op == OP_CONSTANT ? only(term.number) : anything;
        if (!term.is_uniform || term.op == OP_CONSTANT)
            continue;
        if (is_used[term_index] || is_key[term_index])
            arrput(bounds->uniform, (TermId)term_index);
        if (is_key[term_index])
            arrput(bounds->key, (TermId)term_index);
    }
    scratch_free(is_used);
    scratch_free(is_key);
}

Footprints *find_footprints(Function *entry, const HostParameter *parameters) {
    Footprints *bounds = NEW(Footprints);
    *bounds = (Footprints){find_indices(entry, parameters), .lock = PTHREAD_MUTEX_INITIALIZER, .effort = MOST_EFFORT};
    FOR_EACH (offset, bounds->indices.offsets)
        arrput(bounds->varying, varying_terms_of(bounds->indices.terms, offset));
    bounds->of_terms = NEW_ARRAY(Interval, LEN(bounds->indices.terms));
    list_uniform_terms(bounds);
    bounds->findings = NEW_ARRAY(Interval, (MOST_FINDINGS + 1) * row_length(bounds));
    return bounds;
}

// ---- Launches ----

static Interval given_interval(const Term *term, SdView value) {
    if (value.place == SD_NOWHERE)
        return anything;
    int32_t number = 0;
    memcpy(&number, (const char *)host_address(value) + term->number, sizeof number);
    return only(number);
}

static void work_out_uniforms(Footprints *bounds, const uint32_t groups[3], const SdArgument *arguments) {
    FOR_EACH (id, bounds->uniform) {
        const Term *term = &bounds->indices.terms[id];
        if (term->op == OP_GROUP_COUNT)
            bounds->of_terms[id] = only((int32_t)groups[term->number]);
        else if (term->op == OP_PARAM)
            bounds->of_terms[id] = given_interval(term, arguments[term->parameter].view);
        else
            bounds->of_terms[id] = interval_of(term, bounds->of_terms);
    }
}

static bool has_key(const Footprints *bounds, const Interval *row) {
    FOR_EACH (id, bounds->key)
        if (row[id_index].low != bounds->of_terms[id].low || row[id_index].high != bounds->of_terms[id].high)
            return false;
    return true;
}

static const Interval *extremes_of_offsets(Footprints *bounds) {
    bounds->effort = MIN(bounds->effort + EFFORT_FOR_A_LAUNCH, MOST_EFFORT);
    // Launches tend to come in the same order as before.
    uint32_t count = (uint32_t)MIN(bounds->search_count, MOST_FINDINGS);
    for (uint32_t tried = 0, row = bounds->last_found; tried < count; tried++, row = row + 1 < count ? row + 1 : 0)
        if (has_key(bounds, finding(bounds, row))) {
            bounds->last_found = row;
            return finding(bounds, row) + LEN(bounds->key);
        }
    bool searches = bounds->effort >= LEAST_EFFORT;
    if (searches)
        bounds->last_found = bounds->search_count++ % MOST_FINDINGS;
    Interval *row = finding(bounds, searches ? bounds->last_found : MOST_FINDINGS);
    FOR_EACH (id, bounds->key)
        *row++ = bounds->of_terms[id];
    FOR_EACH (offset, bounds->indices.offsets)
        row[offset_index] = find_extremes(bounds->indices.terms, offset, bounds->varying[offset_index],
                                          bounds->of_terms, searches ? &bounds->effort : &(int64_t){0});
    return row;
}

// An index outside the buffer is a fault of the program, or lies behind a test that is not followed here.
static void widen(SdView *part, SdView whole, uint64_t stride, Interval index) {
    if (index.high > UINT32_MAX)
        index = anything;
    uint64_t start = (uint64_t)MAX(index.low, 0) * stride;
    uint64_t end = MIN((uint64_t)MAX(index.high + 1, 0) * stride, whole.size);
    if (start >= end)
        return;
    if (part->size)
        *part = view_between(whole, MIN(whole.start + start, part->start), MAX(whole.start + end, view_end(*part)));
    else
        *part = view_between(whole, whole.start + start, whole.start + end);
}

// With about a thread for each element, there is little to gain. A negative index is a large one.
static bool is_worth_narrowing(const SdKernel *kernel, uint32_t index, uint64_t bytes, double threads) {
    uint64_t stride = kernel->parameters[index].size;
    return kernel->host_parameters[index].type->kind == TYPE_BUFFER && stride && stride <= INT32_MAX &&
           (double)bytes >= 2 * threads * (double)stride && bytes <= INT32_MAX * stride;
}

void measure_footprints(Footprints *bounds, const SdKernel *kernel, const uint32_t groups[3],
                        const SdArgument *arguments, Footprint *footprints) {
    double threads = threads_in(kernel, groups);
    bool is_narrowed[kernel->parameter_count + 1], any = false;
    for (uint32_t i = 0; i < kernel->parameter_count; i++) {
        const HostParameter *parameter = &kernel->study->parameters[i];
        SdView view = kernel->parameters[i].kind == SD_VALUE ? (SdView){0} : arguments[i].view;
        is_narrowed[i] = view.size && is_worth_narrowing(kernel, i, view.size, threads);
        any |= is_narrowed[i];
        footprints[i].reads = parameter->read && !is_narrowed[i] ? view : (SdView){0};
        footprints[i].writes = parameter->written && !is_narrowed[i] ? view : (SdView){0};
    }
    if (!any)
        return;
    pthread_mutex_lock(&bounds->lock);
    work_out_uniforms(bounds, groups, arguments);
    const Interval *extremes = extremes_of_offsets(bounds);
    FOR_EACH (reach, bounds->indices.reaches) {
        uint32_t i = reach.parameter;
        Interval base = bounds->of_terms[reach.base], offset = extremes[reach.offset];
        if (!is_narrowed[i] || offset.low > offset.high)
            continue;
        Interval index = wrapped((Interval){base.low + offset.low, base.high + offset.high});
        if (reach.reads)
            widen(&footprints[i].reads, arguments[i].view, kernel->parameters[i].size, index);
        if (reach.writes)
            widen(&footprints[i].writes, arguments[i].view, kernel->parameters[i].size, index);
    }
    pthread_mutex_unlock(&bounds->lock);
}
