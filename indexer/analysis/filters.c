/* indexer/analysis/filters.c: runs a filter over a list; and the filters for case, stop words and possessives. */
#include "indexer/analysis/stages.h"
#include "indexer/analysis/stemming.h"
#include "indexer/analysis/unicode.h"
#include <unicode/uchar.h>

bool term_lowercase(slice *term, arena *memory)
{
    /* At worst two bytes become three. */
    uint8_t *const lower = arena_alloc(memory, term->size + term->size / 2 + 1);
    if (lower == NULL)
        return false;
    uint8_t *to = lower;
    for (size_t at = 0; at < term->size;) {
        const size_t start = at;
        const uint32_t code = utf8_next(*term, &at);
        if (code < 0x80)
            *to++ = (uint8_t)(code - 'A' < 26 ? code | 0x20 : code);
        else if (unicode_class(code) & CLASS_HAS_LOWER)
            to = utf8_put(to, (uint32_t)u_tolower((UChar32)code));
        else
            to = slice_copy_to(to, slice_of(term->data + start, at - start));
    }
    *term = slice_of(lower, (size_t)(to - lower));
    return true;
}

static slice without_possessive(slice term)
{
    static const char *const apostrophes[] = {"'", "’", "＇"};
    if (term.size < 2 || (term.data[term.size - 1] | 0x20) != 's')
        return term;
    for (size_t i = 0; i < COUNT_OF(apostrophes); i++) {
        const slice mark = slice_of_string(apostrophes[i]);
        if (term.size > mark.size && slice_starts_with(slice_drop(term, term.size - mark.size - 1), mark))
            return slice_take(term, term.size - mark.size - 1);
    }
    return term;
}

static bool is_stop_word(const stop_words *stop, slice term)
{
    if (stop->listed == NULL)
        return stop->table != NULL && intern_find(stop->table, term) != INTERN_NONE;
    if (term.size == 0 || term.size >= sizeof(short_word) || term.data[term.size - 1] == 0 || term.data[0] >= 0x80)
        return false;
    uint64_t word = 0;
    for (size_t i = 0; i < term.size; i++)
        word |= (uint64_t)term.data[i] << (56 - 8 * i);
    const short_word *nearest = stop->listed;
    for (size_t left = stop->listed_count; left > 1; left -= left / 2)
        nearest += load_u64be((const uint8_t *)nearest[left / 2]) <= word ? left / 2 : 0;
    return load_u64be((const uint8_t *)*nearest) == word;
}

static bool drop_stop_words(token_list *list, const stop_words *stop)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        slice term = list->items[i].term;
        if (stop->ignore_case && !term_lowercase(&term, &list->terms))
            return false;
        if (!is_stop_word(stop, term))
            list->items[kept++] = list->items[i];
    }
    list->count = kept;
    return true;
}

static bool fold_keeping_originals(token_list *list)
{
    if (!array_reserve(list->spare, list->spare_capacity, 2 * list->count))
        return false;
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        token folded = list->items[i];
        if (!term_fold_to_ascii(&folded.term, &list->terms))
            return false;
        list->spare[count++] = folded;
        if (!slice_equal(folded.term, list->items[i].term))
            list->spare[count++] = list->items[i];
    }
    token_list_swap(list, count);
    return true;
}

static bool change_term(slice *term, token_list *list, const token_filter *filter)
{
    switch (filter->kind) {
    case FILTER_LOWERCASE:
        return term_lowercase(term, &list->terms);
    case FILTER_ASCII_FOLDING:
        return term_fold_to_ascii(term, &list->terms);
    case FILTER_CJK_WIDTH:
        return term_fold_width(term, &list->terms);
    case FILTER_POSSESSIVE:
        *term = without_possessive(*term);
        return true;
    default:
        return term_stem(term, &list->stemmers, filter->language, filter->kind == FILTER_PORTER, &list->terms);
    }
}

bool filter_tokens(token_list *list, const token_filter *filter, slice text)
{
    if (filter->kind == FILTER_STOP)
        return drop_stop_words(list, &filter->stop);
    if (filter->kind == FILTER_CJK_BIGRAM)
        return filter_bigrams(list, filter, text);
    if (filter->kind == FILTER_ASCII_FOLDING && filter->keep_input)
        return fold_keeping_originals(list);
    for (size_t i = 0; i < list->count; i++) {
        if (!change_term(&list->items[i].term, list, filter))
            return false;
    }
    return true;
}
