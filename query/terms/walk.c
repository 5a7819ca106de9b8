/* A walk steps through the dictionary and leaps over doomed prefixes. If it has judged so many terms that
 * sifting all the rest by their sketches would cost little more, it does that from there on.
 */
#include "query/terms/walk.h"
#include "query/terms/automaton.h"
#include "query/terms/fuzzy.h"

enum {
    TERMS_PER_DEADLINE_CHECK = 8192,
    STEPS_BEFORE_SEEK = 4, /* Most doomed prefixes have few terms, and a step costs less than a seek. */
    SIFTED_PER_JUDGED = 2048,
    JUDGED_BEFORE_SIFTING_MIN = 32,
};

typedef struct walk {
    const query *leaf;
    term_visit *visit;
    void *context;
    const deadline *limit;
    size_t judged;

    dictionary_cursor cursor;
    fuzzy_matcher *fuzzy;
    slice prefix;
    size_t shared;   /* With the last term that was judged. */
    uint8_t *target; /* Room for a term to seek. */
} walk;

/* The least term that may match after those with the doomed prefix of the current one. */
static slice next_target(const walk *w, size_t doomed)
{
    const uint32_t next = w->fuzzy != NULL ? fuzzy_next_character(w->fuzzy, &doomed) : 0;
    uint8_t *end = slice_copy_to(w->target, slice_take(w->cursor.term, doomed));
    if (next != 0)
        end = utf8_put(end, next);
    else
        *end++ = UINT8_MAX; /* No UTF-8 has this byte. */
    return slice_of(w->target, (size_t)(end - w->target));
}

static bool step(walk *w, size_t doomed)
{
    const slice target = doomed > 0 ? next_target(w, doomed) : SLICE_EMPTY;
    w->shared = SIZE_MAX;
    for (unsigned steps = 0; steps < STEPS_BEFORE_SEEK; steps++) {
        if (!dictionary_next(&w->cursor))
            return false;
        w->shared = w->cursor.shared < w->shared ? w->cursor.shared : w->shared;
        if (doomed == 0 || (w->cursor.shared < doomed && slice_compare(w->cursor.term, target) >= 0))
            return true;
    }
    if (!dictionary_seek(&w->cursor, target))
        return false;
    const size_t kept = slice_shared_prefix(w->cursor.term, target);
    w->shared = kept < w->shared ? kept : w->shared;
    return true;
}

/* Visits the cursor's term if it matches. STATUS_DONE if it is past the prefix. */
static status judge(walk *w, size_t *doomed, error_info *err)
{
    const query *leaf = w->leaf;
    const slice term = w->cursor.term;
    *doomed = 0;
    if (w->shared < w->prefix.size && !slice_starts_with(term, w->prefix))
        return STATUS_DONE;
    const uint32_t edits = w->fuzzy != NULL ? fuzzy_distance(w->fuzzy, term, w->shared, doomed) : 0;
    const bool matches = w->fuzzy != NULL
                             ? edits <= leaf->fuzzy.edits
                             : leaf->kind == QUERY_PREFIX || automaton_accepts(leaf->pattern.automaton, term, doomed);
    const status rc = matches ? w->visit(w->context, term, w->cursor.ordinal, edits, err) : STATUS_OK;
    return ++w->judged % TERMS_PER_DEADLINE_CHECK == 0 && rc == STATUS_OK ? deadline_check(w->limit, err) : rc;
}

/* False if sketches would rule nothing out. */
static bool find_sieve(sketch_sieve *out, const query *leaf)
{
    if (leaf->kind == QUERY_FUZZY) {
        *out = (sketch_sieve){sketch_of(leaf->fuzzy.text), leaf->fuzzy.edits};
        return true;
    }
    *out =
        (sketch_sieve){.wanted = leaf->kind == QUERY_PATTERN ? automaton_sketch(leaf->pattern.automaton) : (sketch){0}};
    return out->wanted.classes != 0;
}

/* From the cursor's term on. */
static status sift(walk *w, const sketches *all, sketch_sieve sieve, error_info *err)
{
    const uint32_t end = w->cursor.source->count;
    status rc = STATUS_OK;
    w->shared = 0;
    for (uint32_t first = w->cursor.ordinal, count; first < end && rc == STATUS_OK; first += count) {
        uint32_t ordinals[SKETCH_BATCH];
        count = end - first < SKETCH_BATCH ? end - first : SKETCH_BATCH;
        const size_t passed = sketches_sift(ordinals, all, sieve, first, count);
        for (size_t i = 0, doomed; i < passed && rc == STATUS_OK; i++) {
            dictionary_seek_ordinal(&w->cursor, ordinals[i]);
            rc = judge(w, &doomed, err);
        }
    }
    return rc;
}

static status run(walk *w, arena *memory, error_info *err)
{
    const dictionary *terms = w->cursor.source;
    sketch_sieve sieve;
    const size_t sift_at =
        find_sieve(&sieve, w->leaf) ? JUDGED_BEFORE_SIFTING_MIN + terms->count / SIFTED_PER_JUDGED : SIZE_MAX;
    size_t doomed;
    for (bool more = dictionary_seek(&w->cursor, w->prefix); more; more = step(w, doomed)) {
        const sketches *all = w->judged == sift_at && w->prefix.size == 0 ? sketches_wish(terms, memory) : NULL;
        if (all != NULL)
            return sift(w, all, sieve, err);
        const status rc = judge(w, &doomed, err);
        if (rc != STATUS_OK)
            return rc;
    }
    return STATUS_OK;
}

status term_walk(const query *leaf, const dictionary *terms, term_visit *visit, void *context, arena *memory,
                 const deadline *limit, error_info *err)
{
    fuzzy_matcher fuzzy;
    walk w = {.leaf = leaf, .visit = visit, .context = context, .limit = limit};
    w.target = arena_alloc(memory, (size_t)terms->longest + UTF8_BYTES_MAX);
    if (w.target == NULL || !dictionary_cursor_open(&w.cursor, terms, memory))
        return error_no_memory(err);
    if (leaf->kind == QUERY_FUZZY) {
        w.prefix = fuzzy_start(&fuzzy, &leaf->fuzzy);
        w.fuzzy = &fuzzy;
    } else {
        w.prefix = leaf->kind == QUERY_PATTERN ? leaf->pattern.prefix : leaf->prefix;
    }
    const status rc = run(&w, memory, err);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}
