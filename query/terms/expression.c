#include "query/terms/expression.h"
#include "indexer/analysis/unicode.h"
#include <stdlib.h>

enum { RECURSION_MAX = 2 * EXPRESSION_LENGTH_MAX };

typedef enum node_kind { NODE_ATOM, NODE_RANGE, NODE_THEN, NODE_OR, NODE_AND, NODE_NOT, NODE_REPEAT } node_kind;

enum { AT_KIND, AT_TAKES_EMPTY, AT_OPERANDS };

static uint32_t word_of(const expressions *all, expression e, size_t at)
{
    return load_u32le(all->nodes.strings[e].data + at * sizeof(uint32_t));
}

static node_kind kind_of(const expressions *all, expression e)
{
    return all->failed ? NODE_ATOM : (node_kind)word_of(all, e, AT_KIND);
}

static uint32_t operand(const expressions *all, expression e, size_t position)
{
    return word_of(all, e, AT_OPERANDS + position);
}

static size_t operand_count(const expressions *all, expression e)
{
    return all->nodes.strings[e].size / sizeof(uint32_t) - AT_OPERANDS;
}

bool expression_takes_empty(const expressions *all, expression e)
{
    return !all->failed && word_of(all, e, AT_TAKES_EMPTY) != 0;
}

static bool spend(expressions *all, size_t steps)
{
    all->cost += steps;
    all->failed = all->failed || all->cost > EXPRESSION_COST_MAX || all->depth > RECURSION_MAX;
    return !all->failed;
}

void expressions_push(expressions *all, number_stack *stack, uint32_t number)
{
    if (!spend(all, 1))
        return;
    if (array_reserve(stack->items, stack->capacity, stack->count + 1))
        stack->items[stack->count++] = number;
    else
        all->failed = all->out_of_memory = true;
}

static expression intern(expressions *all, const uint32_t *words, size_t count)
{
    const uint32_t number = spend(all, count) ? intern_add(&all->nodes, slice_of(words, count * sizeof *words)) : 0;
    if (number != INTERN_NONE)
        return number;
    all->failed = all->out_of_memory = true;
    return EXPRESSION_NOTHING;
}

#define make_node(all, ...) intern(all, (const uint32_t[]){__VA_ARGS__}, COUNT_OF(((const uint32_t[]){__VA_ARGS__})))

void expressions_open(expressions *all)
{
    *all = (expressions){0};
    make_node(all, NODE_ATOM, false);
    make_node(all, NODE_REPEAT, true, EXPRESSION_ANY_CHARACTER, 0, REPEAT_UNBOUNDED);
    make_node(all, NODE_ATOM, true);
    expression_range(all, 0, UNICODE_LAST);
}

void expressions_close(expressions *all)
{
    intern_free(&all->nodes);
    free(all->pending.items);
    free(all->borders.items);
}

expression expression_range(expressions *all, uint32_t first, uint32_t last)
{
    expressions_push(all, &all->borders, first);
    if (last < UNICODE_LAST)
        expressions_push(all, &all->borders, last + 1);
    return make_node(all, NODE_RANGE, false, first, last);
}

/* Sequences lean to the right, so that they share their tails. */
expression expression_then(expressions *all, expression first, expression second)
{
    if (first == EXPRESSION_NOTHING || second == EXPRESSION_NOTHING)
        return EXPRESSION_NOTHING;
    if (first == EXPRESSION_EMPTY_STRING || second == EXPRESSION_EMPTY_STRING)
        return first == EXPRESSION_EMPTY_STRING ? second : first;
    const size_t base = all->pending.count;
    for (; kind_of(all, first) == NODE_THEN; first = operand(all, first, 1))
        expressions_push(all, &all->pending, operand(all, first, 0));
    for (;; first = all->pending.items[--all->pending.count]) {
        const bool takes_empty = expression_takes_empty(all, first) && expression_takes_empty(all, second);
        if (first != EXPRESSION_ANY_STRING || second != EXPRESSION_ANY_STRING)
            second = make_node(all, NODE_THEN, takes_empty, first, second);
        if (all->pending.count == base)
            return second;
    }
}

expression expression_sequence(expressions *all, size_t base)
{
    expression rest = EXPRESSION_EMPTY_STRING;
    while (all->pending.count > base)
        rest = expression_then(all, all->pending.items[--all->pending.count], rest);
    return rest;
}

static int compare_numbers(const void *a, const void *b)
{
    const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    return (x > y) - (x < y);
}

void number_stack_distinct(number_stack *stack, size_t base)
{
    if (stack->count - base < 2)
        return;
    qsort(stack->items + base, stack->count - base, sizeof *stack->items, compare_numbers);
    size_t kept = base + 1;
    for (size_t i = kept; i < stack->count; i++) {
        if (stack->items[i] != stack->items[kept - 1])
            stack->items[kept++] = stack->items[i];
    }
    stack->count = kept;
}

/* A union or an intersection is begun, given its operands, and ended. */
static size_t begin_set(expressions *all, node_kind kind)
{
    const size_t base = all->pending.count;
    expressions_push(all, &all->pending, kind);
    expressions_push(all, &all->pending, false);
    return base;
}

static expression neutral_of(node_kind kind)
{
    return kind == NODE_OR ? EXPRESSION_NOTHING : EXPRESSION_ANY_STRING;
}

static void add_to_set(expressions *all, node_kind kind, expression e)
{
    if (kind_of(all, e) == kind) {
        for (size_t i = 0; i < operand_count(all, e); i++)
            expressions_push(all, &all->pending, operand(all, e, i));
    } else if (e != neutral_of(kind)) {
        expressions_push(all, &all->pending, e);
    }
}

static expression end_set(expressions *all, node_kind kind, size_t base)
{
    if (all->failed) {
        all->pending.count = base;
        return EXPRESSION_NOTHING;
    }
    number_stack_distinct(&all->pending, base + AT_OPERANDS);
    uint32_t *const words = all->pending.items + base;
    const size_t count = all->pending.count - base - AT_OPERANDS;
    all->pending.count = base;
    if (count == 0)
        return neutral_of(kind);
    /* The one that absorbs all others has the lowest number. */
    if (count == 1 || words[AT_OPERANDS] <= EXPRESSION_ANY_STRING)
        return words[AT_OPERANDS];
    size_t taking_empty = 0;
    for (size_t i = 0; i < count; i++)
        taking_empty += expression_takes_empty(all, words[AT_OPERANDS + i]);
    words[AT_TAKES_EMPTY] = kind == NODE_OR ? taking_empty > 0 : taking_empty == count;
    return intern(all, words, AT_OPERANDS + count);
}

static expression pair(expressions *all, node_kind kind, expression a, expression b)
{
    const size_t base = begin_set(all, kind);
    add_to_set(all, kind, a);
    add_to_set(all, kind, b);
    return end_set(all, kind, base);
}

expression expression_or(expressions *all, expression a, expression b)
{
    return a == EXPRESSION_NOTHING ? b : b == EXPRESSION_NOTHING ? a : pair(all, NODE_OR, a, b);
}

expression expression_and(expressions *all, expression a, expression b)
{
    return pair(all, NODE_AND, a, b);
}

expression expression_not(expressions *all, expression e)
{
    if (e <= EXPRESSION_ANY_STRING)
        return e == EXPRESSION_NOTHING ? EXPRESSION_ANY_STRING : EXPRESSION_NOTHING;
    return kind_of(all, e) == NODE_NOT ? operand(all, e, 0)
                                       : make_node(all, NODE_NOT, !expression_takes_empty(all, e), e);
}

expression expression_repeat(expressions *all, expression e, uint32_t least, uint32_t most)
{
    if (most == 0 || e == EXPRESSION_EMPTY_STRING || (e == EXPRESSION_NOTHING && least == 0))
        return EXPRESSION_EMPTY_STRING;
    if (e <= EXPRESSION_ANY_STRING || (least == 1 && most == 1))
        return e;
    least = expression_takes_empty(all, e) ? 0 : least;
    return make_node(all, NODE_REPEAT, least == 0, e, least, most);
}

static expression derive(expressions *all, expression e, uint32_t code)
{
    const node_kind kind = kind_of(all, e);
    switch (kind) {
    case NODE_RANGE:
        return code >= operand(all, e, 0) && code <= operand(all, e, 1) ? EXPRESSION_EMPTY_STRING : EXPRESSION_NOTHING;
    case NODE_THEN: {
        const expression first = operand(all, e, 0), second = operand(all, e, 1);
        const expression within = expression_then(all, expression_after(all, first, code), second);
        return expression_takes_empty(all, first) ? expression_or(all, within, expression_after(all, second, code))
                                                  : within;
    }
    case NODE_OR:
    case NODE_AND: {
        const size_t base = begin_set(all, kind);
        for (size_t i = 0; i < operand_count(all, e); i++)
            add_to_set(all, kind, expression_after(all, operand(all, e, i), code));
        return end_set(all, kind, base);
    }
    case NODE_NOT:
        return expression_not(all, expression_after(all, operand(all, e, 0), code));
    case NODE_REPEAT: {
        const uint32_t item = operand(all, e, 0), least = operand(all, e, 1), most = operand(all, e, 2);
        const expression within = expression_after(all, item, code);
        if (within == EXPRESSION_NOTHING)
            return EXPRESSION_NOTHING;
        return expression_then(all, within,
                               expression_repeat(all, item, least - (least > 0), most - (most != REPEAT_UNBOUNDED)));
    }
    default:
        return EXPRESSION_NOTHING;
    }
}

expression expression_after(expressions *all, expression e, uint32_t code)
{
    if (e <= EXPRESSION_ANY_STRING)
        return e;
    all->depth++;
    const expression rest = spend(all, 1) ? derive(all, e, code) : EXPRESSION_NOTHING;
    all->depth--;
    return rest;
}

/* What all matches of an expression have. The classes of their ends are SKETCH_CLASSES where they vary. */
typedef struct outline {
    sketch bits;
    uint32_t first, last;
} outline;

static const outline NO_OUTLINE = {.first = SKETCH_CLASSES, .last = SKETCH_CLASSES};

static outline outline_of_sequence(outline a, outline b)
{
    const uint32_t seam = a.last < SKETCH_CLASSES && b.first < SKETCH_CLASSES ? sketch_pair(a.last, b.first) : 0;
    return (outline){{a.bits.classes | b.bits.classes, a.bits.pairs | b.bits.pairs | seam}, a.first, b.last};
}

static outline outline_of_either(outline a, outline b)
{
    return (outline){{a.bits.classes & b.bits.classes, a.bits.pairs & b.bits.pairs},
                     a.first == b.first ? a.first : SKETCH_CLASSES,
                     a.last == b.last ? a.last : SKETCH_CLASSES};
}

/* `known` has those of its operands. */
static outline outline_of(const expressions *all, expression e, const outline *known)
{
    switch (kind_of(all, e)) {
    case NODE_RANGE: {
        const uint32_t class = sketch_class(operand(all, e, 0));
        return operand(all, e, 0) == operand(all, e, 1) ? (outline){{UINT32_C(1) << class, 0}, class, class}
                                                        : NO_OUTLINE;
    }
    case NODE_THEN:
        return outline_of_sequence(known[operand(all, e, 0)], known[operand(all, e, 1)]);
    case NODE_OR: {
        outline shared = known[operand(all, e, 0)];
        for (size_t i = 1; i < operand_count(all, e); i++)
            shared = outline_of_either(shared, known[operand(all, e, i)]);
        return shared;
    }
    case NODE_AND:
        return known[operand(all, e, 0)];
    case NODE_REPEAT:
        return operand(all, e, 1) > 0 ? known[operand(all, e, 0)] : NO_OUTLINE;
    default:
        return NO_OUTLINE;
    }
}

sketch expression_sketch(expressions *all, expression e)
{
    outline *known = calloc((size_t)e + 1, sizeof *known);
    if (known == NULL) {
        all->failed = all->out_of_memory = true;
        return NO_OUTLINE.bits;
    }
    /* Operands are numbered before what is made of them. */
    for (expression each = 0; each <= e; each++)
        known[each] = outline_of(all, each, known);
    const sketch bits = known[e].bits;
    free(known);
    return bits;
}
