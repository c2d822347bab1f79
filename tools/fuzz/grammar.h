// The pieces that generate.c puts together. In a template:
//
//   $f any float   $t a tame float   $2 $3 tame vectors   $m a tame matrix   $a float[4]   $p a Pack   $q Pack[2]
//   $w float[24]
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
    USES_BUFFERS = 1 << 7,
    USES_SUGAR = 1 << 8,   // generics, tuples, `Optional`, `defer` and doubles
    USES_EFFECTS = 1 << 9, // memory outside the function is written, so each loop has a bound that holds
    USES_ALL = (1 << 10) - 1,
} Uses;

typedef struct {
    char kind; // a placeholder's letter, or 's' for a statement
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
