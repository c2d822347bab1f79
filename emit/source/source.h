// The source emitter: turns legalised IR into text in a C-like language that a Dialect describes.
//
// Every value has a text: a variable's name, or an expression if it is used once. A pointer's text is its address,
// such as `&a.b[i]`, also in a language without addresses; place_of() gives what it points to.
#ifndef SD_EMIT_SOURCE_SOURCE_H
#define SD_EMIT_SOURCE_SOURCE_H

#include "emit/emit.h"
#include "emit/support.h"
#include "ir/analysis/uniformity.h"

typedef struct Emitter Emitter;

// ---- Dialects ----

// Which operand types a rule is for, and how it is written.
enum {
    BOOLS = 1 << TYPE_BOOL,
    I32 = 1 << TYPE_I32,
    U32 = 1 << TYPE_U32,
    I64 = 1 << TYPE_I64,
    U64 = 1 << TYPE_U64,
    F16 = 1 << TYPE_F16,
    F32 = 1 << TYPE_F32,
    F64 = 1 << TYPE_F64,
    POINTERS = 1 << TYPE_POINTER,
    INT32S = I32 | U32,
    INT64S = I64 | U64,
    SMALL_INTS = 1 << TYPE_I8 | 1 << TYPE_U8 | 1 << TYPE_I16 | 1 << TYPE_U16,
    SIGNED = 1 << TYPE_I8 | 1 << TYPE_I16 | I32 | I64,
    INTS = SMALL_INTS | INT32S | INT64S,
    UNSIGNED = INTS & ~SIGNED,
    REALS = F32 | F64,
    FLOATS = F16 | REALS,
    NUMBERS = INTS | FLOATS,
    SCALARS = BOOLS | NUMBERS,
    ALL = (1 << 20) - 1,

    VECTORS = 1 << 20,   // takes vectors as they are; otherwise a helper function goes lane by lane
    PREFIX = 1 << 21,    // for the wave op with the flag `prefix`
    BODY = 1 << 22,      // the code is the body of a helper function, whose parameters are the operands
    STATEMENT = 1 << 23, // the code is statements, which assign any result to $R
    CONTEXT = 1 << 24,   // the code uses the thread's `context`
    PRECISE = 1 << 25,   // only for an instruction with that flag, which then needs nothing more
};

#define TO(kinds) ((uint64_t)(kinds) << 32) // limits the result of a cast

// The first rule that fits is taken. Where none fits `f16`, the op is done in `f32`.
//
// In `code`: $0 is an operand, $*0 what it points to, $T0 its type, $S0 its scalar type and $N0 its lanes; $T or $TR
// is the result's type. Of the type that `kinds` matched, $U is the unsigned type of its width, $W that but of at
// least 32 bits, $B its bits, and $F "f" for `f32`. ${name} is the name of a snippet, and $(add x y) is that op on
// two variables. $A is the space of an atomic's pointer, and $I what a wave op starts from. Parentheses are added as
// needed.
typedef struct {
    Op op;
    uint64_t kinds; // of the first operand: of what an atomic points to, the values of `select`, or else the result
    const char *code;
} Rule;

static inline bool rule_fits(const Rule *rule, Type *operand, Type *result) {
    bool limits_result = rule->kinds & TO(ALL);
    return rule->kinds >> type_lane(operand)->kind & 1 &&
           (!limits_result || rule->kinds & TO(1 << type_lane(result)->kind));
}

// Text that goes before the program if it is needed. It may name other snippets as a rule does. One with
// a name in angle brackets is a directive: it goes first, and its name expands to nothing.
typedef struct {
    const char *name, *code;
} Snippet;

// The strings are patterns for fill().
typedef struct {
    const char *preamble;
    const char *reserved;               // words that are no names, beside those in the rules; spaces between
    const char *scalars[TYPE_F64 + 1];  // type names
    const char *spaces[SPACE_COUNT];    // qualifiers
    const char *literals[TYPE_F64 + 1]; // from the digits or, for `f16`, from the bits as $1
    const Rule *rules[6];               // each ends with a row of zeros
    const Snippet *snippets[3];         // likewise

    const char *declaration;           // of a field or a parameter, from type and name
    const char *variable, *immutable;  // likewise
    const char *precise;               // optional: likewise, for the result of a precise instruction
    const char *structure, *field;     // from name and fields; from a declaration
    const char *forward;               // declares a struct before it is defined
    const char *signature, *procedure; // from result type, name and parameters; the second has no result
    const char *helper_prefix, *function_prefix, *export_prefix;
    const char *table;             // a constant for the whole program, from type, name and initialiser
    const char *zero;              // from an aggregate type
    const char *zero_array;        // optional: a function that gives one, from its type, its size and a zero element
    const char *vector;            // from type and lanes
    const char *braces;            // a struct or an array from type and initialiser; NULL if that is no expression
    const char *array_initializer; // from the elements; NULL if aggregates are built as vectors are
    const char *subscript;         // from an array and an index
    const char *lane_subscript;    // from a vector in memory, an index and the scalar type
    const char *element;           // from a buffer and an index
    const char *loop, *keep_loop, *unroll_loop; // the last two are lines before it, or NULL
    const char *half_initializer;               // from its bits, where an `f16` is a struct
    const char *nonfinite;                      // an `f32` from its bits; NULL for C's own constants
    const char *line_comment;                   // for a language without #line, from file and line
    bool has_addresses;                         // otherwise a pointer is passed as its place
    bool has_arrow;
    bool has_headers;        // whose macros may take any name
    uint32_t context_spaces; // a bit for each Space whose globals are reached through `context`
    const char *context;     // the declaration of that parameter

    // Names a type that is neither a scalar nor a struct, and defines it if need be.
    const char *(*spell)(Emitter *e, Type *type);
    // Optional: the type of a field, the place of a global if that is not its name, and a parameter's declaration.
    const char *(*field_type)(Emitter *e, Type *structure, Field *field);
    const char *(*global_place)(Emitter *e, Global *global);
    const char *(*parameter)(Emitter *e, Type *type, const char *name, bool out);
    // Optional: the text of an instruction that no rule can describe, or NULL to go by the rules.
    const char *(*special)(Emitter *e, Value *inst, const char *const *operands);
    // Optional: the body of a function that returns its `f32` or `f64` parameter `a` in such a way that nothing is
    // fused across it. It goes round the operands and the result of a precise instruction that has no rule of its own.
    const char *(*pin_body)(Emitter *e, Type *type);
    void (*write_globals)(Emitter *e);
    // Optional: without it, an entry point is written as any function is.
    void (*write_entry)(Emitter *e, Function *entry);
} Dialect;

extern const Dialect c_dialect, cuda_dialect, hlsl_dialect, metal_dialect, wgsl_dialect;
// CUDA in which the functions that use uniforms take them as this parameter.
const Dialect *cuda_dialect_with_context(const char *parameter);
extern const Rule scalar_operators[], vector_operators[]; // the second also takes `f16`
extern const Snippet torch_snippets[];
extern const Rule c_family_rules[];    // integers without undefined behaviour
extern const Rule libm_rules[];        // C's math library
extern const Rule shader_math_rules[]; // the built-ins of the shading languages

// ---- The emitter's state ----

// The values that a dialect with no rule for them takes as parameters of an entry point, under the ops' names.
enum { BUILTIN_COUNT = 6 };
extern const Op builtin_ops[BUILTIN_COUNT];
static inline bool is_builtin_op(Op op) { return op_info[op].shape == SHAPE_ID || op_info[op].shape == SHAPE_LANE; }
// What a function must be handed beside its parameters: a bit for each of those, and one for the context.
enum { NEEDS_CONTEXT = 1 << BUILTIN_COUNT };
uint32_t builtin_bit(Op op);

struct Emitter {
    const Dialect *dialect;
    const EmitOptions *options;
    Module *module;
    Target target;
    // The parts of the output, in order.
    Text before_headers, directives, prelude, after_headers, types, globals, helpers, code;
    int depth; // of indentation in `code`
    Loc line;  // where the target's compiler takes the next line of `code` to be from
    Loc place; // of what is being written, for errors

    Function **call_order;
    Type **structs;          // members before what holds them
    uint32_t *needs;         // by function id
    const char **type_texts; // by type id
    TypeLayouts layouts;     // in C
    Function *function;      // the one being written
    const char **parameters; // their names
    Uniformity uniformity;   // of that function, once a dialect has needed it
    const char *result;      // the variable of the instruction being written, if it has a STATEMENT rule
    bool result_unused;      // of the instruction being written
    const Rule **rules[OP_COUNT];
    struct NameUse *names;
    struct Spelling *spellings; // of functions, globals, fields and tables
    struct Definition *defined;
    uint32_t scope, temporaries, tables;
    uint32_t wide_preludes; // how many are there
    Value *last_wave_op;    // in CUDA: the last that used `active_lanes`
    const char *active_lanes;
    bool has_sum_table; // the function being written
};

// ---- The whole program (source.c) ----

// Names everything in the module, and writes its structs and globals.
Emitter *source_begin(Module *module, const Dialect *dialect, const EmitOptions *options);
void write_functions(Emitter *e); // all, callees first
void source_finish(Emitter *e, Text *out);

// ---- Text (text.c) ----

const char *join_all(const char *const *parts); // ends with NULL
#define JOIN(...) join_all((const char *const[]){__VA_ARGS__, NULL})
const char *comma_list(const char *const *items, uint32_t count);
// Expands $0 to $9 and ${snippet}.
const char *fill_all(Emitter *e, const char *pattern, const char *const *arguments, uint32_t count);
#define FILL(e, pattern, ...) \
    fill_all(e, pattern, (const char *const[]){__VA_ARGS__}, COUNT_OF(((const char *const[]){__VA_ARGS__})))
// Appends an expression that stands between `out` and `after`, in parentheses if their operators bind tighter.
void append_operand(Text *out, const char *operand, const char *after);
const char *keep_text(Text text); // frees it
const char *decimal(uint64_t number);
const char *place_of(const char *pointer);
const char *string_literal(const char *text);
// Puts a snippet in the prelude, once, and returns its name.
const char *use_snippet(Emitter *e, const char *name);
// True the first time that it is called with this name: the caller then writes the definition.
bool first_definition(Emitter *e, const char *name);

// Each of these writes lines to `code`.
void write_line(Emitter *e, const char *text); // may hold several
void write_formatted(Emitter *e, const char *pattern, ...) PRINTF_LIKE(2, 3);
void write_location(Emitter *e, Loc loc); // says that the next line is from there
void open_scope(Emitter *e, const char *header);
void close_scope(Emitter *e);

// ---- Names and types (names.c, types.c) ----

// A legal name like `wanted` that nothing else in the program has.
const char *claim_global_name(Emitter *e, const char *wanted);
// Forgets the local names of the last function.
void begin_local_names(Emitter *e);
const char *claim_local_name(Emitter *e, const char *wanted); // `wanted` may be NULL
void name_module(Emitter *e);
const char **spelling(Emitter *e, const void *owner, uint32_t index); // a slot, NULL at first, until the next call
const char *function_text(Emitter *e, Function *function);
// What a host calls an entry point or an export.
const char *public_name(Emitter *e, Function *function);
const char *global_text(Emitter *e, Global *global);
const char *field_text(Emitter *e, Type *structure, uint32_t field);
const char *struct_text(Emitter *e, Type *structure);

const char *type_text(Emitter *e, Type *type);
const char *type_word(Emitter *e, Type *type); // can be part of a name
const char *declaration(Emitter *e, Type *type, const char *name);
const char *parameter_declaration(Emitter *e, Type *type, const char *name, bool out);
const char *signature_text(Emitter *e, Type *result, const char *name, const char *parameters);
void define_structs(Emitter *e);
// Defines a struct of the globals in a space and gives its name, or NULL if there are none.
const char *define_global_struct(Emitter *e, Space space, const char *name);

// ---- Expressions (expressions.c, rules.c, constants.c, print.c) ----

extern const char *const lane_names[4];
const char *constant_text(Emitter *e, Value *constant);
const char *initializer_text(Emitter *e, Type *type, const char *const *members);
const char *table_text(Emitter *e, Value *constant); // the name of an array that can be indexed at run time
const char *global_address(Emitter *e, Global *global);
// For an instruction that is no control op, terminator or `var`. One without a result
// gives a statement without its semicolon.
const char *instruction_text(Emitter *e, Value *inst, const char *const *operands);
// The same for an elementwise op or a cast that need not be in the module.
const char *op_text(Emitter *e, Op op, Type *result, Type *operand, const char *const *operands);
const char *construct_text(Emitter *e, Type *type, const char *const *members);
// `index` is NULL if it is the constant `constant_index`.
const char *member_text(Emitter *e, Type *type, const char *aggregate, const char *index, uint32_t constant_index);
// Expands all that a rule's code may hold.
const char *expand_code(Emitter *e, const char *code, Value *inst, const char *const *operands);
const char *convert_text(Emitter *e, Type *to, Type *from, const char *operand);
// A string literal and the arguments, as C's printf needs them.
const char *print_arguments(Emitter *e, Value *print, const char *const *operands);
const char *rule_text(Emitter *e, Value *inst, const char *const *operands);
// The same for one lane of an elementwise op on wide vectors.
const char *one_lane_text(Emitter *e, Value *inst, const char *const *operands);
const Rule *find_rule(Emitter *e, Value *inst); // NULL if there is none
// Writes a helper function whose parameters are a, b, c and so on.
void define_helper(Emitter *e, const char *name, Type *result, Type *const *parameters, uint32_t count,
                   const char *body);
_Noreturn void unsupported(Emitter *e, Loc loc, const char *feature);

// ---- Precise instructions (precise.c) ----

extern const Snippet c_precise_snippets[];
extern const Rule cuda_precise_rules[];
const char *c_pin_body(Emitter *e, Type *type);
const char *cuda_pin_body(Emitter *e, Type *type);

// ---- Waves in CUDA (cuda/waves.c) ----

extern const Snippet cuda_wave_snippets[];
extern const Rule cuda_wave_rules[];
// NULL for what the rules cover.
const char *cuda_wave_text(Emitter *e, Value *inst, const char *const *operands);
const char *pinned_text(Emitter *e, Type *type, const char *value);

// ---- Functions (functions.c) ----

static inline bool runs_on_host(Function *function) { return has_attribute(function->attributes, ATTR_TORCH_ENTRY); }
void find_needs(Emitter *e);
void write_definition(Emitter *e, Function *function, const char *prefix, const char *prologue); // or NULL
void write_function(Emitter *e, Function *function);
// For write_entry: the first names the parameters and gives their declarations; the second writes the statements.
const char **begin_function(Emitter *e, Function *function);
void write_body(Emitter *e, Function *function);

// ---- Shared by several dialects (dialects.c) ----

#define C_LIKE_SYNTAX                                                                                                  \
    .declaration = "$0 $1", .variable = "$0 $1", .immutable = "$0 $1", .field = "    $0;\n", .signature = "$0 $1($2)", \
    .procedure = "void $1($2)", .loop = "for (;;)"
#define C_FAMILY_WORDS                                                                                                 \
    "main alignas alignof and and_eq bitand bitor compl concept consteval constexpr constinit decltype noexcept not "  \
    "not_eq nullptr or or_eq requires static_assert thread_local typeid wchar_t xor xor_eq size_t co_await co_return " \
    "co_yield assert errno linux unix stdin stdout stderr printf math_errhandling"
#define C_INTEGER_LITERALS \
    [TYPE_I8] = "(int8_t)$0", "(int16_t)$0", "$0", "(int64_t)$0", "(uint8_t)$0", "(uint16_t)$0", "$0u", "(uint64_t)$0u"

// For C and CUDA, where resources are values: the type of a pointer, a buffer or an array that the host sizes.
const char *c_reference_type(Emitter *e, Type *type);
const char *lane_fields(Emitter *e, Type *vector);         // such as "float x, y"
const char *aligned_vector_type(Emitter *e, Type *vector); // a struct with CUDA's layout
const char *group_size_list(Function *entry);              // such as "64, 1, 1"
const char *default_value_text(Emitter *e, Global *specialization_constant);
// Declarations of the built-in values that an entry point needs, by a pattern for each of builtin_ops.
const char **builtin_parameters(Emitter *e, Function *entry, const char *const patterns[BUILTIN_COUNT]);
const char *binding_text(Global *global, AttributeKey attribute); // its number, or "0"

// ---- Textures (textures.c): for Dialect.spell and Dialect.special ----

const char *cuda_handle_type(Emitter *e, Type *handle);
const char *hlsl_handle_type(Emitter *e, Type *handle);
const char *metal_handle_type(Emitter *e, Type *handle);
const char *wgsl_handle_type(Emitter *e, Type *handle, const char *texel_format);
static inline bool is_texture_op(Op op) { return op_has(op, TRAIT_TEXTURE); }
const char *cuda_texture_text(Emitter *e, Value *inst, const char *const *operands);
const char *hlsl_texture_text(Emitter *e, Value *inst, const char *const *operands);
const char *metal_texture_text(Emitter *e, Value *inst, const char *const *operands);
const char *wgsl_texture_text(Emitter *e, Value *inst, const char *const *operands);

// ---- C: c.c spells it, c_wide.c its wide vectors, and c_host.c what a host calls ----
//
// An entry point is a static function of one thread, named function_text(): `void f(SdContext *context, parameters)`.
// SdContext has `thread_id`, `group_id`, `group_size` and `group_count` (each with x, y, z) and `const GlobalParams
// *params` (void if there is no uniform); and, if there are shared globals, `SdShared *shared`, a struct of
// them. A buffer has `data` and `count`, an array has `at[]`. The host may define SD_PRINT and SD_TRAP(message).

// Defines a struct of the entry point's parameters and gives its name, or NULL if it has none. The fields are p0, p1...
const char *c_entry_params_struct(Emitter *e, Function *entry);
void emit_c(Text *out, Module *module, const EmitOptions *options);

static inline bool is_vectorized(const Function *function) {
    return has_attribute(function->attributes, ATTR_VECTORIZED);
}
// c_wide.inc, c_runs.inc and c_sums.inc. Each needs those before it.
typedef enum { PRELUDE_VECTORS, PRELUDE_RUNS, PRELUDE_SUMS } WidePrelude;
void use_wide_prelude(Emitter *e, WidePrelude last);
// Whether some of its sums wait in the table of c_sums.inc, which the context then points to.
bool uses_sum_table(Function *function);
const char *wide_type_text(Type *type);
const char *wide_constant_text(Emitter *e, Value *constant);
// Whether an operand is an index of a path that steps by a constant. wide_text() takes the text of its first lane.
bool is_stepping_index(const Value *inst, uint32_t operand);
const char *wide_access_text(Emitter *e, Value *access, const char *const *operands);
// NULL unless the instruction computes with wide vectors.
const char *wide_text(Emitter *e, Value *inst, const char *const *operands);

#endif
