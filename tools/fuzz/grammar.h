// The pieces that the generator puts together. In a template:
//
//   $f any float   $t a tame float   $2 $3 tame vectors   $m a tame matrix   $a float[4]   $p a Pack   $q Pack[2]
//   $w float[24]   $l a tame float that may have lost its derivative   $n a Note, which keeps none
//   $i a small int, never negative   $b a bool   $c a constant   $k a constant from 1 to 4
//   $x some float in a variable      $y the same again       $u a new name   $v the same again
//   @f, @2 and so on: a place of that type that may be written
//
// A tame value is no larger than about 1 or than the variables that it reads. Only those are stored, so that
// nothing overflows in a loop.
#ifndef SD_TOOLS_FUZZ_GRAMMAR_H
#define SD_TOOLS_FUZZ_GRAMMAR_H

// Each program uses a random subset of these, which finds more than using all of them always.
typedef enum {
    USES_CUSTOM_RULES = 1 << 0,
    USES_INTERFACES = 1 << 1,
    USES_UNTAKEN_PATHS = 1 << 2,
    USES_KINKS = 1 << 3,
    USES_DETACH = 1 << 4,
    USES_VECTORS = 1 << 5,
    USES_AGGREGATES = 1 << 6,
    USES_SUGAR = 1 << 7, // generics, tuples, `Optional`, `defer` and doubles
    USES_BUFFERS = 1 << 8,
    USES_LANGUAGE = (1 << 9) - 1,
    USES_DROPS = 1 << 9,    // plain helpers, structs and constructors, generics and casts of bits
    USES_OVERLAP = 1 << 10, // two writable buffers share their memory
    USES_TIES = 1 << 11,    // decisions that the last bit of a float settles

    USES_SUBJECT = 1 << 12,      // the program differentiates a function, and may use the rest of this group
    USES_EFFECTS = 1 << 13,      // memory outside the function is written, so each loop has a bound that holds
    USES_RULED_MEMORY = 1 << 14, // loads and stores with rules
    USES_LOSS = 1 << 15,         // a value that has lost its derivative may yet reach an output

    USES_KERNEL = 1 << 16, // the program is a kernel for sd-grad, and may use the rest
    USES_UNIFORMS = 1 << 17,
    USES_UPDATES = 1 << 18,
    USES_RECORDS = 1 << 19, // structs in buffers
    USES_SUMS = 1 << 20,
    USES_STATICS = 1 << 21,
    USES_WAVES = 1 << 22,
    USES_SHARED = 1 << 23,
    USES_RELAY = 1 << 24, // a group's threads pass values through a buffer too
    USES_KERNEL_PARTS = (1 << 25) - (1 << 17),
    // From one barrier to the next, threads use shared memory in only one of these ways, so that none races.
    WHILE_OWNING = 1 << 25,
    WHILE_READING = 1 << 26,
    WHILE_SUMMING = 1 << 27,
    PHASES = WHILE_OWNING | WHILE_READING | WHILE_SUMMING,
} Uses;

// Stands in a program wherever an output may come to depend on a value that has lost its derivative.
#define LOSS_MARK "/* lost */"

typedef struct {
    char kind; // a placeholder's letter, 's' for a statement, or 'g' for one that a whole group must reach
    const char *text;
    Uses needs;
} Template;

// How to reach a value of one kind in a variable of another.
typedef struct {
    char from, to;
    const char *text;
} Path;

extern const Template templates[]; // ends with kind 0
extern const Path paths[];         // likewise
// Declarations, of which each is in the program if it has what they need. $r is a random tame expression.
extern const Template declarations[];
extern const char *const second_order_bodies[2];
extern const char kernel_text[];

#endif
