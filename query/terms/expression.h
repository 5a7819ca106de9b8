/* query/terms/expression.h: regular expressions as numbered, shared nodes.
 *
 * Equal expressions get one number, and unions and intersections are kept sorted and distinct. So an
 * expression has finitely many derivatives (Brzozowski, 1964), and they are the states of its automaton.
 * Unlike the way through a nondeterministic automaton, that takes complement and intersection as they come.
 *
 * Errors stick: once `failed` is set every call gives EXPRESSION_NOTHING.
 */
#pragma once
#include "indexer/segment/sketch.h"
#include "store/base/buffer.h"
#include "store/base/intern.h"

enum {
    EXPRESSION_LENGTH_MAX = 1000,  /* Of a regular expression, in characters. */
    EXPRESSION_COST_MAX = 2 << 20, /* Steps of compiling, each of which may also take a few bytes. */
};

typedef uint32_t expression;

enum { EXPRESSION_NOTHING, EXPRESSION_ANY_STRING, EXPRESSION_EMPTY_STRING, EXPRESSION_ANY_CHARACTER };

#define REPEAT_UNBOUNDED UINT32_MAX

typedef struct number_stack {
    uint32_t *items;
    size_t count, capacity;
} number_stack;

typedef struct expressions {
    intern_table nodes;   /* Each is its kind, whether it takes the empty string, and its operands, as u32. */
    number_stack pending; /* The operands of the unions and intersections under way. */
    number_stack borders; /* The code points at which some range starts or stops. */
    size_t cost;
    unsigned depth;
    bool failed, out_of_memory;
} expressions;

void expressions_open(expressions *all);
void expressions_close(expressions *all);

void expressions_push(expressions *all, number_stack *stack, uint32_t number);

/* Sorts the numbers from `base` on, and drops repeats. */
void number_stack_distinct(number_stack *stack, size_t base);

expression expression_range(expressions *all, uint32_t first, uint32_t last);
expression expression_then(expressions *all, expression first, expression second);
expression expression_or(expressions *all, expression a, expression b);
expression expression_and(expressions *all, expression a, expression b);
expression expression_not(expressions *all, expression e);
expression expression_repeat(expressions *all, expression e, uint32_t least, uint32_t most);

/* Takes the expressions in `pending` from `base` on, one after another. */
expression expression_sequence(expressions *all, size_t base);

bool expression_takes_empty(const expressions *all, expression e);

/* What must follow `code` in a string that `e` matches. */
expression expression_after(expressions *all, expression e, uint32_t code);

/* Bits that the sketch of every string that `e` matches has. */
sketch expression_sketch(expressions *all, expression e);
