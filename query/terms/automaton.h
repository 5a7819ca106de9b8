/* query/terms/automaton.h: a wildcard or a regular expression as a deterministic automaton.
 *
 * All the work is done, and bounded, when it is compiled: matching then costs one step a character.
 * A pattern always has to match the whole term.
 *
 * Ownership: it lives in the arena.
 * Threads:   immutable once compiled.
 */
#pragma once
#include "query/terms/expression.h"
#include "store/base/arena.h"
#include "store/base/status.h"

enum { AUTOMATON_STATES_MAX = 10000 };

/* The optional operators of Lucene's syntax, and a way to match. */
typedef enum automaton_option {
    AUTOMATON_INTERSECTION = 1 << 0, /* a&b */
    AUTOMATON_COMPLEMENT = 1 << 1,   /* ~a */
    AUTOMATON_EMPTY = 1 << 2,        /* # */
    AUTOMATON_ANYSTRING = 1 << 3,    /* @ */
    AUTOMATON_INTERVAL = 1 << 4,     /* <1-100> */
    /* OpenSearch's ALL, which leaves the complement out. */
    AUTOMATON_ALL_OPERATORS = AUTOMATON_INTERSECTION | AUTOMATON_EMPTY | AUTOMATON_ANYSTRING | AUTOMATON_INTERVAL,
    AUTOMATON_IGNORE_CASE = 1 << 5, /* In a wildcard, of ASCII letters only; in a regexp, not of ranges. */
} automaton_option;

typedef struct automaton automaton;

/* `*` is any characters, `?` is one, and `\` escapes. Bad or too complex is STATUS_INVALID. */
status automaton_from_wildcard(const automaton **out, arena *a, slice pattern, unsigned options, error_info *err);
status automaton_from_regexp(const automaton **out, arena *a, slice pattern, unsigned options, error_info *err);

/* Makes the automaton, or reports why `all` failed. `pattern` is for messages. */
status automaton_compile(const automaton **out, arena *a, expressions *all, expression root, slice pattern,
                         error_info *err);

size_t automaton_cost(const automaton *machine); /* Of compiling it. */

/* What every accepted term starts with. */
slice automaton_prefix(const automaton *machine);
sketch automaton_sketch(const automaton *machine); /* Bits that the sketch of each has. */

/* If the term is refused, *doomed is the size of its shortest prefix that no accepted term has,
 * or 0 if there is none; a sorted dictionary can skip all terms with that prefix. */
bool automaton_accepts(const automaton *machine, slice term, size_t *doomed);
