// The interpreter's inner loop.
#include <math.h>

#include "ir/interp/machine.h"

typedef union {
    uint32_t bits;
    float number;
} Float32;
typedef union {
    uint64_t bits;
    double number;
} Float64;

static inline void copy_slots(Slot *to, const Slot *from, uint32_t size) {
    if (size == 1)
        *to = *from;
    else
        memmove(to, from, size * sizeof(Slot));
}

// The culprit is most likely a loop of the user's, so calls and the core library's loops get some time to return to it.
static void stop_if_to_blame(const Interpreter *interp, const Code *code, int64_t overrun) {
    enum { GRACE_STEPS = 1 << 20 };
    if (overrun < GRACE_STEPS && overrun < (int64_t)interp->options.max_steps &&
        (code->opcode == DO_CALL || !code->inst->loc.line))
        return;
    report_error(code->inst->loc, "the interpreter stopped after %llu steps; does this %s end?",
                 (unsigned long long)interp->options.max_steps, code->opcode == DO_CALL ? "call" : "loop");
    report_note(NO_LOC, "raise the limit with --max-steps");
    stop_if_errors();
}

static void thread_position(const Interpreter *interp, const Thread *thread, uint32_t position[3]) {
    for (int axis = 0; axis < 3; axis++)
        position[axis] = interp->group[axis] * interp->group_size[axis] + thread->id[axis];
}

static void give_thread_info(const Interpreter *interp, const Thread *thread, Op op, Slot *to) {
    if (op_info[op].shape == SHAPE_LANE) {
        *to = op == OP_LANE_COUNT ? INTERP_WAVE_SIZE : thread->index % INTERP_WAVE_SIZE;
        return;
    }
    const uint32_t *info = interp->group_count;
    if (op == OP_THREAD_ID)
        info = thread->id;
    else if (op == OP_GROUP_ID)
        info = interp->group;
    else if (op == OP_GROUP_SIZE)
        info = interp->group_size;
    for (int axis = 0; axis < 3; axis++)
        to[axis] = info[axis];
}

static void report_value(Interpreter *interp, const Thread *thread, const Code *code) {
    Value *value = code->inst;
    Observation observation = {.value = value, .slots = thread->registers + code->a};
    observation.type = value->op == OP_STORE ? value->operands[1]->type : value->type;
    thread_position(interp, thread, observation.thread);
    interp->options.observe(&observation, interp->options.observer_data);
}

static uint64_t compare(double x, double y) { return (x > y) + 2 * (x < y); }

// Which smooth piece of a piecewise op its operands are in.
static uint64_t decision(const Code *code, const Slot *registers) {
    double a = scalar_to_double(code->kind, registers[code->a]), b = scalar_to_double(code->kind, registers[code->b]);
    switch (code->op) {
    case OP_ABS: return compare(a, 0);
    case OP_MIN:
    case OP_MAX: return compare(a, b);
    case OP_CLAMP: return compare(a, b) * 3 + compare(a, scalar_to_double(code->kind, registers[code->c]));
    case OP_COPYSIGN: // where it jumps, its slope is 0 along the jump too
        return b == 0 ? registers[code->a] : compare(a, 0) * 3 + compare(b, 0);
    case OP_REM: return (Float64){.number = trunc(a / b) + 0.0}.bits;
    case OP_ATAN2: return b > 0 ? 3 : compare(a, 0);
    default: return registers[code->to];
    }
}

static void add_row(Interpreter *interp, Thread *thread, const Code *code) {
    uint64_t row = arrlenu(thread->history), capacity = arrcap(thread->history);
    if (row + code->size > capacity) {
        uint64_t growth = MAX(capacity, code->size);
        reserve_slots(interp, growth, code->inst->loc);
        arrsetcap(thread->history, capacity + growth);
    }
    arrsetlen(thread->history, row + code->size);
    thread->history[row] = thread->registers[code->a];
    thread->registers[code->a] = row;
}

// fmod() divides a bit at a time.
static int64_t remainder_cost(const Code *code, const Slot *registers) {
    double bits =
        logb(scalar_to_double(code->kind, registers[code->a])) - logb(scalar_to_double(code->kind, registers[code->b]));
    return MEMORY_OP_COST + (isfinite(bits) && bits > 0 ? 2 * (int64_t)bits : 0);
}

static Slot member_outside_slots(const Interpreter *interp, const Code *code, Slot pointer, uint64_t index) {
    return pointer ? member_in_bytes(interp, pointer, code->inst->operands[0]->type->element, index) : 0;
}

// What is too rare to be worth a place in the loop below. Returns the steps that it took beyond its code's cost.
static int64_t execute_rare(Interpreter *interp, Thread *thread, const Code *code) {
    Slot *r = thread->registers;
    switch (code->opcode) {
    case DO_REM_FLOAT:
        r[code->to] = eval_op(OP_REM, code->kind, r[code->a], r[code->b], 0);
        return remainder_cost(code, r);
    case DO_UNEVENLY: r[code->to] = evaluate_unevenly(interp, code, r); break;
    case DO_BITCAST:
        r[code->to] = scalar_normalise(code->kind, slot_to_bits(interp, code->from, r[code->a]));
        r[code->to] = slot_from_bits(interp, code->kind, r[code->to]);
        break;
    case DO_EXTRACT:
    case DO_INSERT: {
        uint64_t index = r[code->b];
        if (index >= code->c) {
            warn_out_of_bounds(interp, code->inst, out_of_bounds(index, code->c));
            if (code->opcode == DO_EXTRACT)
                memset(r + code->to, 0, code->size * sizeof(Slot));
        } else if (code->opcode == DO_EXTRACT) {
            copy_slots(r + code->to, r + code->a + index * code->size, code->size);
        } else {
            copy_slots(r + code->to + index * code->size, r + code->a, code->size);
        }
        break;
    }
    case DO_VAR:
        memset(r + code->a, 0, code->size * sizeof(Slot));
        if (interp->options.poison)
            poison_slots(interp, r + code->a, code->inst->type->element);
        r[code->to] = pointer_to(r + code->a);
        break;
    case DO_LOAD:
    case DO_STORE: run_memory_op(interp, code, r); return MEMORY_OP_COST;
    case DO_MEMORY: run_memory_op(interp, code, r); break;
    case DO_NEW_ROW: add_row(interp, thread, code); break;
    case DO_MARK: r[code->to] = arrlenu(thread->history); break;
    case DO_FORGET: arrsetlen(thread->history, r[code->a]); break;
    case DO_THREAD_INFO: give_thread_info(interp, thread, code->op, r + code->to); break;
    case DO_PRINT: return run_print(interp, code, r);
    case DO_DETACH: interp->options.on_detach(code->inst->type, r + code->to, interp->options.observer_data); break;
    case DO_OBSERVE: report_value(interp, thread, code); break;
    case DO_DECIDE:
        interp->decisions = (interp->decisions + decision(code, r) + 1) * 0x9e3779b97f4a7c15ULL;
        interp->decisions ^= interp->decisions >> 29;
        break;
    default:
        if (code->op == OP_TRAP)
            fail(code->inst->loc, "%s", code->inst->text);
        if (code->op == OP_UNSUPPORTED)
            fail(code->inst->loc, "the interpreter does not support %s", code->inst->text);
        fail(code->inst->loc, "the interpreter cannot run code that is written for one target; choose a --device");
    }
    return 0;
}

#define F32(field) ((Float32){.bits = (uint32_t)r[code->field]}.number)
#define F64(field) ((Float64){.bits = r[code->field]}.number)
#define SET_F32(value) r[code->to] = (Float32){.number = (value)}.bits
#define SET_F64(value) r[code->to] = (Float64){.number = (value)}.bits
#define SET_I32(value) r[code->to] = (Slot)(int64_t)(int32_t)(value)

void execute(Interpreter *interp, Thread *thread) {
    Slot *r = thread->registers;
    const Code *program = interp->code, *next = program + thread->position;
    int64_t steps = interp->steps_left;
    for (;;) {
        const Code *code = next++;
        steps -= code->cost;
        switch (code->opcode) {
        case DO_EVAL: r[code->to] = eval_op(code->op, code->kind, r[code->a], r[code->b], r[code->c]); break;
        case DO_CONVERT: r[code->to] = eval_convert(code->kind, code->from, r[code->a]); break;
        case DO_ADD_F32: SET_F32(F32(a) + F32(b)); break;
        case DO_SUB_F32: SET_F32(F32(a) - F32(b)); break;
        case DO_MUL_F32: SET_F32(F32(a) * F32(b)); break;
        case DO_DIV_F32: SET_F32(F32(a) / F32(b)); break;
        case DO_LT_F32: r[code->to] = F32(a) < F32(b); break;
        case DO_ADD_F64: SET_F64(F64(a) + F64(b)); break;
        case DO_SUB_F64: SET_F64(F64(a) - F64(b)); break;
        case DO_MUL_F64: SET_F64(F64(a) * F64(b)); break;
        case DO_DIV_F64: SET_F64(F64(a) / F64(b)); break;
        case DO_LT_F64: r[code->to] = F64(a) < F64(b); break;
        case DO_ADD_I32: SET_I32(r[code->a] + r[code->b]); break;
        case DO_SUB_I32: SET_I32(r[code->a] - r[code->b]); break;
        case DO_MUL_I32: SET_I32(r[code->a] * r[code->b]); break;
        case DO_LT_I32: r[code->to] = (int64_t)r[code->a] < (int64_t)r[code->b]; break;
        case DO_LE_I32: r[code->to] = (int64_t)r[code->a] <= (int64_t)r[code->b]; break;
        case DO_EQ_I32: r[code->to] = r[code->a] == r[code->b]; break;
        case DO_AND: r[code->to] = r[code->a] & r[code->b]; break;
        case DO_OR: r[code->to] = r[code->a] | r[code->b]; break;

        case DO_MOVE: r[code->to] = r[code->a]; break;
        case DO_COPY: copy_slots(r + code->to, r + code->a, code->size); break;
        case DO_SELECT: copy_slots(r + code->to, r + (r[code->a] ? code->b : code->c), code->size); break;
        case DO_MEMBER:
            if (is_slot_pointer(r[code->a]))
                r[code->to] = r[code->a] + code->b * sizeof(Slot);
            else
                r[code->to] = member_outside_slots(interp, code, r[code->a], code->inst->operands[1]->bits);
            break;
        case DO_INDEX:
            if (!is_slot_pointer(r[code->a]))
                r[code->to] = member_outside_slots(interp, code, r[code->a], r[code->b]);
            else if (r[code->b] < code->c)
                r[code->to] = r[code->a] + r[code->b] * code->size * sizeof(Slot);
            else
                r[code->to] = out_of_bounds(r[code->b], code->c);
            break;
        case DO_ELEMENT: {
            const Resource *buffer = resource_of(interp, r[code->a]);
            uint64_t index = r[code->b];
            if (!buffer->slots)
                r[code->to] = element_in_bytes(interp, r[code->a], index);
            else if (index < buffer->count && (index + 1) * code->c <= buffer->slot_count)
                r[code->to] = pointer_to(buffer->slots + index * code->c);
            else
                r[code->to] = out_of_bounds(index, buffer->count);
            break;
        }
        case DO_LOAD:
            if (is_slot_pointer(r[code->a]))
                copy_slots(r + code->to, slots_at(r[code->a]), code->size);
            else
                steps -= execute_rare(interp, thread, code);
            break;
        case DO_STORE:
            if (is_slot_pointer(r[code->a]))
                copy_slots(slots_at(r[code->a]), r + code->b, code->size);
            else
                steps -= execute_rare(interp, thread, code);
            break;
        case DO_RECORD: copy_slots(thread->history + r[code->a] + code->b, r + code->c, code->size); break;
        case DO_RECALL: copy_slots(r + code->to, thread->history + r[code->a] + code->b, code->size); break;

        case DO_COUNT: interp->counts[code->a].runs++; break;

        case DO_JUMP: next = program + code->to; break;
        case DO_JUMP_UNLESS: next = r[code->a] ? next : program + code->to; break;
        case DO_CALL:
            r[code->a] = next - program;
            __attribute__((fallthrough)); // to a jump that is taken, as the position is not 0
        case DO_REPEAT_IF:
            if (steps < 0)
                stop_if_to_blame(interp, code, -steps);
            next = r[code->a] ? program + code->to : next;
            break;
        case DO_RETURN:
            next = program + r[code->a];
            if (r[code->a])
                break;
            thread->state = THREAD_DONE;
            interp->steps_left = steps;
            return;
        case DO_WAIT:
            thread->state = code->op == OP_BARRIER ? THREAD_AT_BARRIER : THREAD_AT_WAVE_OP;
            if (op_info[code->op].shape == SHAPE_ATOMIC)
                thread->state = THREAD_YIELDED;
            thread->position = next - program;
            interp->steps_left = steps;
            return;
        default: steps -= execute_rare(interp, thread, code);
        }
    }
}
