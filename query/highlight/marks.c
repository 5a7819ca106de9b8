#include "query/highlight/marks.h"
#include "query/terms/match.h"
#include "store/base/sort.h"
#include <stdlib.h>

enum { MARKS_MAX = 1 << 20 }; /* In one field of one row. */

static bool gather(mark_targets *out, arena *memory, const query *q, const schema_field *field)
{
    const size_t count = query_child_count(q) - (q->kind == QUERY_BOOL ? q->boolean.must_not.count : 0);
    for (size_t i = 0; i < count; i++) {
        if (!gather(out, memory, query_child(q, i), field))
            return false;
    }
    if (q->field == NULL || q->kind == QUERY_EXISTS || (field != NULL && field->number != q->field->number) ||
        (q->field->type != FIELD_TEXT && q->field->type != FIELD_KEYWORD))
        return true;
    if (q->kind != QUERY_TERM)
        return query_list_add(&out->others, memory, q);
    if (!arena_reserve(memory, out->words.items, out->words.capacity, out->words.count + 1))
        return false;
    out->words.items[out->words.count++] = q->term.text;
    return true;
}

bool marks_gather_targets(mark_targets *out, arena *memory, const query *q, const schema_field *field)
{
    out->words.count = out->others.count = 0;
    if (q != NULL && !gather(out, memory, q, field))
        return false;
    out->words.count = sort_distinct(out->words.items, out->words.count);
    return true;
}

static bool add_mark(mark_finder *f, uint32_t value, const token *t, slice key, const query *pattern)
{
    const uint32_t number = intern_add(&f->keys, key);
    if (number == INTERN_NONE || f->count == MARKS_MAX || !array_reserve(f->marks, f->capacity, f->count + 1))
        return false;
    f->marks[f->count++] = (mark){value, t->start, t->end, number, (uintptr_t)pattern};
    return true;
}

static bool mark_terms(mark_finder *f, uint32_t value, const query *leaf)
{
    const bool is_by_term = leaf->kind == QUERY_TERM || leaf->kind == QUERY_SYNONYM ||
                            (leaf->kind == QUERY_TERMS && leaf->terms.count == 1);
    buffer_clear(&f->label);
    for (size_t i = 0; i < f->tokens.count; i++) {
        const token *t = &f->tokens.items[i];
        if (!term_matches(leaf, t->term))
            continue;
        if (!is_by_term && f->label.size == 0)
            query_describe(&f->label, leaf);
        if (f->label.failed ||
            !add_mark(f, value, t, is_by_term ? t->term : buffer_slice(&f->label), is_by_term ? NULL : leaf))
            return false;
    }
    return true;
}

static bool fills_slot(const query_phrase *phrase, size_t slot, slice term)
{
    const query_terms *terms = &phrase->slots[slot].terms;
    if (phrase->expansions == 0 || slot + 1 < phrase->slot_count)
        return terms_hold(terms, term);
    for (size_t i = 0; i < terms->count; i++) {
        if (slice_starts_with(term, terms->items[i]))
            return true;
    }
    return false;
}

/* Moves a slot's cursor on to a token that fills it, at `position` or later. */
static bool settle(mark_finder *f, const query_phrase *phrase, size_t slot, uint32_t position)
{
    size_t *at = &f->cursors[slot];
    while (*at < f->tokens.count &&
           (f->tokens.items[*at].position < position || !fills_slot(phrase, slot, f->tokens.items[*at].term)))
        ++*at;
    return *at < f->tokens.count;
}

/* As Lucene's highlighter does, this takes a phrase for words near each other: in order if it has no
 * slop, with the gaps that stop words left as so much slop. */
static bool mark_phrase(mark_finder *f, uint32_t value, const query_phrase *phrase)
{
    const size_t count = phrase->slot_count;
    const uint64_t widest = (uint64_t)phrase->slots[count - 1].position + phrase->slop;
    if (!array_reserve(f->cursors, f->cursor_capacity, count))
        return false;
    memset(f->cursors, 0, count * sizeof *f->cursors);
    const token *tokens = f->tokens.items;
    for (;;) {
        size_t first = 0;
        uint32_t last = 0;
        for (size_t slot = 0; slot < count; slot++) {
            if (!settle(f, phrase, slot, phrase->slop == 0 && slot > 0 ? last + 1 : 0))
                return true;
            first = f->cursors[slot] < f->cursors[first] ? slot : first;
            last = tokens[f->cursors[slot]].position > last ? tokens[f->cursors[slot]].position : last;
        }
        for (size_t slot = 0; slot < count && last - tokens[f->cursors[first]].position <= widest; slot++) {
            if (!add_mark(f, value, &tokens[f->cursors[slot]], tokens[f->cursors[slot]].term, NULL))
                return false;
        }
        f->cursors[first]++;
    }
}

static int compare_marks(const void *left, const void *right)
{
    const mark *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->end != b->end)
        return a->end < b->end ? -1 : 1;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->pattern > b->pattern) - (a->pattern < b->pattern);
}

/* Sorts the marks from `first` on, and drops repeats. */
static void order_marks(mark_finder *f, size_t first)
{
    if (f->count - first < 2)
        return;
    qsort(f->marks + first, f->count - first, sizeof *f->marks, compare_marks);
    size_t kept = first + 1;
    for (size_t i = kept; i < f->count; i++) {
        if (compare_marks(&f->marks[i], &f->marks[kept - 1]) != 0)
            f->marks[kept++] = f->marks[i];
    }
    f->count = kept;
}

static bool mark_value(mark_finder *f, uint32_t value, const mark_targets *targets)
{
    for (size_t i = 0; targets->words.count > 0 && i < f->tokens.count; i++) {
        const token *t = &f->tokens.items[i];
        if (terms_hold(&(query_terms){targets->words.items, targets->words.count}, t->term) &&
            !add_mark(f, value, t, t->term, NULL))
            return false;
    }
    for (size_t i = 0; i < targets->others.count; i++) {
        const query *leaf = targets->others.items[i];
        if (!(leaf->kind == QUERY_PHRASE ? mark_phrase(f, value, &leaf->phrase) : mark_terms(f, value, leaf)))
            return false;
    }
    return true;
}

status marks_find(mark_finder *f, const mark_targets *targets, const analyzer *how, const field_value *values,
                  size_t count, error_info *err)
{
    status rc = STATUS_OK;
    f->count = 0;
    for (uint32_t value = 0; rc == STATUS_OK && value < count && targets->words.count + targets->others.count > 0;
         value++) {
        const size_t first = f->count;
        rc = analyzer_run(&f->tokens, how, values[value].bytes, err);
        if (rc == STATUS_OK && !mark_value(f, value, targets))
            rc = f->count < MARKS_MAX
                     ? error_no_memory(err)
                     : error_set(err, STATUS_INVALID, "a field has more than %d matches to highlight", MARKS_MAX);
        order_marks(f, first);
    }
    return rc;
}

void mark_finder_free(mark_finder *f)
{
    free(f->marks);
    free(f->cursors);
    buffer_free(&f->label);
    intern_free(&f->keys);
    token_list_free(&f->tokens);
}
