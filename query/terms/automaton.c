#include "query/terms/automaton.h"
#include "indexer/analysis/unicode.h"
#include <stdlib.h>

/* Nothing leads out of these two, so a match can stop at either. */
enum { STATE_REFUSED = EXPRESSION_NOTHING, STATE_ACCEPTED = EXPRESSION_ANY_STRING };

/* Code points that no range tells apart form a class, and share a column of `steps`. */
struct automaton {
    uint16_t *steps; /* By state, then class. */
    bool *accepting;
    uint32_t *class_starts;
    size_t class_count, state_count;
    uint16_t ascii_classes[0x80];
    uint16_t start;
    slice prefix;
    sketch required;
    size_t cost;
};

static size_t class_of(const automaton *m, uint32_t code)
{
    size_t low = 0;
    for (size_t high = m->class_count; high - low > 1;) {
        const size_t middle = (low + high) / 2;
        *(m->class_starts[middle] <= code ? &low : &high) = middle;
    }
    return low;
}

static uint32_t state_of(expressions *all, intern_table *states, expression e)
{
    const uint32_t state = intern_add(states, slice_of(&e, sizeof e));
    all->out_of_memory = all->out_of_memory || state == INTERN_NONE;
    all->failed = all->failed || state >= AUTOMATON_STATES_MAX;
    return state;
}

/* The one code point that leads on from a state, and where to; false if there are several or none. */
static bool only_step(const automaton *m, size_t *state, uint32_t *code)
{
    const uint16_t *steps = m->steps + *state * m->class_count;
    size_t ways = 0;
    for (size_t c = 0; c < m->class_count; c++) {
        if (steps[c] == STATE_REFUSED)
            continue;
        *code = m->class_starts[c];
        *state = steps[c];
        ways += (c + 1 < m->class_count ? m->class_starts[c + 1] : UNICODE_LAST + 1) - *code;
    }
    return ways == 1;
}

static automaton *assemble(arena *a, const expressions *all, const intern_table *states, const number_stack *steps,
                           uint32_t start, sketch required)
{
    automaton *m = arena_new(a, automaton);
    uint8_t *const prefix = arena_array(a, uint8_t, (size_t)states->count *UTF8_BYTES_MAX);
    if (m == NULL || prefix == NULL)
        return NULL;
    *m = (automaton){.steps = arena_array(a, uint16_t, steps->count),
                     .accepting = arena_array(a, bool, states->count),
                     .class_starts = arena_array(a, uint32_t, all->borders.count),
                     .class_count = all->borders.count,
                     .state_count = states->count,
                     .start = (uint16_t)start,
                     .required = required,
                     .cost = all->cost};
    if (m->steps == NULL || m->accepting == NULL || m->class_starts == NULL)
        return NULL;
    memcpy(m->class_starts, all->borders.items, m->class_count * sizeof *m->class_starts);
    for (size_t i = 0; i < steps->count; i++)
        m->steps[i] = (uint16_t)steps->items[i];
    for (size_t i = 0; i < m->state_count; i++)
        m->accepting[i] = expression_takes_empty(all, load_u32le(states->strings[i].data));
    for (uint32_t code = 0; code < COUNT_OF(m->ascii_classes); code++)
        m->ascii_classes[code] = (uint16_t)class_of(m, code);
    uint8_t *to = prefix;
    uint32_t code = 0;
    for (size_t n = 0, state = start; n < m->state_count && !m->accepting[state] && only_step(m, &state, &code); n++)
        to = utf8_put(to, code);
    m->prefix = slice_of(prefix, (size_t)(to - prefix));
    return m;
}

status automaton_compile(const automaton **out, arena *a, expressions *all, expression root, slice pattern,
                         error_info *err)
{
    intern_table states = {0};
    number_stack steps = {0};
    number_stack_distinct(&all->borders, 0);
    state_of(all, &states, EXPRESSION_NOTHING);
    state_of(all, &states, EXPRESSION_ANY_STRING);
    const uint32_t start = state_of(all, &states, root);
    for (uint32_t state = 0; state < states.count && !all->failed; state++) {
        const expression from = load_u32le(states.strings[state].data);
        for (size_t c = 0; c < all->borders.count; c++)
            expressions_push(all, &steps, state_of(all, &states, expression_after(all, from, all->borders.items[c])));
    }
    const sketch required = expression_sketch(all, root);
    *out = all->failed ? NULL : assemble(a, all, &states, &steps, start, required);
    intern_free(&states);
    free(steps.items);
    if (all->failed && !all->out_of_memory)
        return error_set(err, STATUS_INVALID, "the pattern [%.*s] is too complex", SLICE_ARGS(pattern));
    return *out != NULL ? STATUS_OK : error_no_memory(err);
}

status automaton_from_wildcard(const automaton **out, arena *a, slice pattern, unsigned options, error_info *err)
{
    expressions all;
    expressions_open(&all);
    for (size_t at = 0; at < pattern.size && !all.failed;) {
        uint32_t code = utf8_next(pattern, &at);
        if (code == '*' || code == '?') {
            expressions_push(&all, &all.pending, code == '*' ? EXPRESSION_ANY_STRING : EXPRESSION_ANY_CHARACTER);
            continue;
        }
        const bool escaped = code == '\\' && at < pattern.size;
        code = escaped ? utf8_next(pattern, &at) : code;
        const uint32_t other =
            (options & AUTOMATON_IGNORE_CASE) && !escaped && (code | 0x20) - 'a' < 26 ? code ^ 0x20 : code;
        const expression same = expression_range(&all, code, code);
        expressions_push(&all, &all.pending, expression_or(&all, same, expression_range(&all, other, other)));
    }
    const status rc = automaton_compile(out, a, &all, expression_sequence(&all, 0), pattern, err);
    expressions_close(&all);
    return rc;
}

size_t automaton_cost(const automaton *machine)
{
    return machine->cost;
}

slice automaton_prefix(const automaton *machine)
{
    return machine->prefix;
}

sketch automaton_sketch(const automaton *machine)
{
    return machine->required;
}

bool automaton_accepts(const automaton *machine, slice term, size_t *doomed)
{
    size_t state = machine->start, at = 0;
    while (state > STATE_ACCEPTED && at < term.size) {
        const uint32_t code = utf8_next(term, &at);
        const size_t class = code < 0x80 ? machine->ascii_classes[code] : class_of(machine, code);
        state = machine->steps[state * machine->class_count + class];
    }
    *doomed = state == STATE_REFUSED ? at : 0;
    return machine->accepting[state];
}
