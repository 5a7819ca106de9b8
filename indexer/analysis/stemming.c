/* indexer/analysis/stemming.c: stemmers, from Snowball's library.
 *
 * Lucene's English stemmer follows Porter's own program, which departs from his paper, and so from
 * Snowball's "porter", in four ways. Each is made up for before the word is handed over.
 */
#include "indexer/analysis/stemming.h"
#include "indexer/analysis/unicode.h"
#include "store/base/text.h"
#include <libstemmer.h>
#include <stdlib.h>

enum {
    MEMO_WORD_BYTES = 15,
    MEMO_BITS = 14,
    STEMS_BEFORE_MEMO = 1000, /* The few words of a query do not repay its memory. */
};

typedef struct memo_word {
    uint8_t bytes[MEMO_WORD_BYTES];
    uint8_t size;
} memo_word;

typedef struct memo_entry {
    memo_word word, stem;
} memo_entry;

/* A chain has one for each language that it has met. Most words of a text are repeats, and looking one
 * up in the memo is ten times as fast as stemming it. */
struct stemmer {
    const char *language;
    struct sb_stemmer *snowball;
    memo_entry *memo;
    size_t uses;
    struct stemmer *next;
};

void stemmers_free(stemmer *first)
{
    while (first != NULL) {
        stemmer *next = first->next;
        sb_stemmer_delete(first->snowball);
        free(first->memo);
        free(first);
        first = next;
    }
}

const char *stemmer_language(const char *name)
{
    for (const char **language = sb_stemmer_list(); *language != NULL; language++) {
        if (strcmp(*language, name) == 0)
            return *language;
    }
    return NULL;
}

static bool cut_suffix(slice *word, const char *suffix)
{
    const slice ending = slice_of_string(suffix);
    if (word->size < ending.size || !slice_equal(slice_drop(*word, word->size - ending.size), ending))
        return false;
    word->size -= ending.size;
    return true;
}

/* Whether the stem has a vowel, and if `then_consonant`, a consonant after it: Porter's m > 0. */
static bool has_vowel(slice stem, bool then_consonant)
{
    bool seen = false, vowel = true;
    for (size_t i = 0; i < stem.size; i++) {
        const uint8_t c = stem.data[i];
        vowel = c == 'a' || c == 'e' || c == 'i' || c == 'o' || c == 'u' || (c == 'y' && !vowel);
        if (then_consonant ? seen && !vowel : vowel)
            return true;
        seen = seen || vowel;
    }
    return false;
}

/* The size of the stem's last character, if that is a doubled consonant which Snowball would leave so. */
static size_t doubled_size(slice stem)
{
    for (size_t size = 1; size < UTF8_BYTES_MAX && 2 * size < stem.size; size++) {
        const slice last = slice_drop(stem, stem.size - size);
        if (memcmp(last.data - size, last.data, size) == 0 && utf8_length(last) == 1 && text_is_utf8(last))
            return strchr("aeiouylszbdfgmnprt", last.data[0]) == NULL ? size : 0;
    }
    return 0;
}

/* Porter's program undoubles any consonant but l, s and z, and has "logi" to "log" and "bli" to "ble". */
static bool apply_departures(slice *word, arena *memory)
{
    slice stem = *word;
    cut_suffix(&stem, "s");
    if (stem.size < word->size && cut_suffix(&stem, "ie"))
        stem.size++;
    if ((cut_suffix(&stem, "ed") || cut_suffix(&stem, "ing")) && doubled_size(stem) > 0 && has_vowel(stem, false)) {
        *word = slice_take(stem, stem.size - doubled_size(stem));
        return true;
    }
    if (!cut_suffix(&stem, "y") && !cut_suffix(&stem, "i"))
        return true;
    const slice root = stem;
    if (cut_suffix(&stem, "log") && has_vowel(stem, true)) {
        *word = root;
    } else if (stem.size == root.size && cut_suffix(&stem, "bl") && has_vowel(stem, true)) {
        uint8_t *copy = arena_alloc(memory, root.size + 1);
        if (copy == NULL)
            return false;
        *slice_copy_to(copy, root) = 'e';
        *word = slice_of(copy, root.size + 1);
    }
    return true;
}

static stemmer *find_stemmer(stemmer **chain, const char *language)
{
    stemmer *s = *chain;
    while (s != NULL && s->language != language)
        s = s->next;
    if (s == NULL && (s = calloc(1, sizeof *s)) != NULL) {
        *s = (stemmer){.language = language, .snowball = sb_stemmer_new(language, NULL), .next = *chain};
        *chain = s;
    }
    if (s != NULL && ++s->uses == STEMS_BEFORE_MEMO)
        s->memo = calloc((size_t)1 << MEMO_BITS, sizeof *s->memo);
    return s != NULL && s->snowball != NULL ? s : NULL;
}

static memo_word memo_word_of(slice text)
{
    memo_word word = {.size = (uint8_t)text.size};
    slice_copy_to(word.bytes, text);
    return word;
}

static memo_entry *memo_entry_of(const stemmer *s, slice word)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < word.size; i++)
        hash = (hash + word.data[i]) * 0x9E3779B97F4A7C15U;
    return &s->memo[hash >> (64 - MEMO_BITS)];
}

/* *word expires at the stemmer's next use. */
static bool run_snowball(slice *word, const stemmer *s, bool is_porter, arena *memory)
{
    if (is_porter && !apply_departures(word, memory))
        return false;
    const sb_symbol *stem = sb_stemmer_stem(s->snowball, word->data, (int)word->size);
    *word = slice_of(stem, (size_t)sb_stemmer_length(s->snowball));
    return stem != NULL;
}

/* The fourth departure: words of one or two UTF-16 units stay as they are. */
static bool is_too_short(slice word)
{
    return word.size <= 2 || ((word.data[0] | word.data[1]) >= 0x80 && text_utf16_length(word) <= 2);
}

bool term_stem(slice *term, stemmer **chain, const char *language, bool is_porter, arena *memory)
{
    if (term->size == 0 || (is_porter && is_too_short(*term)))
        return true;
    const stemmer *s = find_stemmer(chain, language);
    if (s == NULL)
        return false;
    memo_entry *entry = s->memo != NULL && term->size <= MEMO_WORD_BYTES ? memo_entry_of(s, *term) : NULL;
    slice stem = *term;
    if (entry != NULL && slice_equal(*term, slice_of(entry->word.bytes, entry->word.size)))
        stem = slice_of(entry->stem.bytes, entry->stem.size);
    else if (!run_snowball(&stem, s, is_porter, memory))
        return false;
    else if (entry != NULL && stem.size <= MEMO_WORD_BYTES)
        *entry = (memo_entry){memo_word_of(*term), memo_word_of(stem)};
    if (!slice_starts_with(*term, stem))
        return arena_copy(term, memory, stem);
    term->size = stem.size;
    return true;
}
