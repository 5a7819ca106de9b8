/* indexer/analysis/stages.h: the parts of an analyzer, a tokenizer and then filters. Private to this folder.
 *
 * Each stage works on a whole token_list, so there is no call per token between them. Stages return
 * false when memory runs out, and never write to a term: one that changes is copied to the list's arena.
 */
#pragma once
#include "indexer/analysis/token.h"
#include "store/base/buffer.h"
#include "store/base/intern.h"

enum { TOKEN_UNITS_DEFAULT = 255, ANALYZER_FILTERS_MAX = 16 };

typedef enum tokenizer_kind {
    TOKENIZER_STANDARD,
    TOKENIZER_LETTER,
    TOKENIZER_WHITESPACE,
    TOKENIZER_KEYWORD,
} tokenizer_kind;

typedef struct tokenizer {
    tokenizer_kind kind;
    uint32_t max_units; /* Longer words are split; in UTF-16 units. */
    bool lowercase;     /* A lowercase filter right after, which is cheaper done on the way. */
} tokenizer;

typedef enum filter_kind {
    FILTER_LOWERCASE,
    FILTER_ASCII_FOLDING,
    FILTER_CJK_WIDTH,
    FILTER_CJK_BIGRAM,
    FILTER_STOP,
    FILTER_POSSESSIVE,
    FILTER_PORTER,
    FILTER_SNOWBALL,
} filter_kind;

typedef char short_word[sizeof(uint64_t)]; /* Padded with zeros, to be compared as a number. */

typedef struct stop_words {
    const short_word *listed; /* A built-in list, sorted, or NULL for `table`. */
    size_t listed_count;
    const intern_table *table;
    bool ignore_case; /* Then the words are in lower case. */
} stop_words;

typedef struct token_filter {
    filter_kind kind;
    bool keep_input;        /* preserve_original, or output_unigrams. */
    unsigned ignored_types; /* A bit for each token_type that is not made into bigrams. */
    stop_words stop;
    const char *language; /* One of Snowball's own names. */
} token_filter;

typedef struct analyzer {
    const char *name;
    tokenizer tokenizer;
    token_filter filters[ANALYZER_FILTERS_MAX];
    size_t filter_count;
} analyzer;

bool tokenize(token_list *out, const tokenizer *how, slice text);
bool tokenize_standard(token_list *out, const tokenizer *how, slice text);

bool filter_tokens(token_list *list, const token_filter *filter, slice text);
bool filter_bigrams(token_list *list, const token_filter *filter, slice text);

/* Each replaces *term. */
bool term_lowercase(slice *term, arena *memory);
bool term_fold_to_ascii(slice *term, arena *memory);
bool term_fold_width(slice *term, arena *memory);
