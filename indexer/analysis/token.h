/* indexer/analysis/token.h: what analysis makes of one text value.
 *
 * A zeroed list is empty. Keep one and reuse it: once it has grown, analysis allocates nothing.
 * Ownership: terms point into the list or into the analysed text, and expire with either, or when
 *            the list is filled again.
 * Threads:   one at a time.
 */
#pragma once
#include "store/base/arena.h"

typedef enum token_type {
    TOKEN_ALPHANUM,
    TOKEN_NUM,
    TOKEN_SOUTHEAST_ASIAN,
    TOKEN_IDEOGRAPHIC,
    TOKEN_HIRAGANA,
    TOKEN_KATAKANA,
    TOKEN_HANGUL,
    TOKEN_EMOJI,
    TOKEN_WORD,   /* From a tokenizer that does not classify. */
    TOKEN_SINGLE, /* One CJK character. */
    TOKEN_DOUBLE, /* A CJK bigram. */
} token_type;

typedef struct token {
    slice term;
    uint32_t position;   /* From 0, never falling. Tokens may share one; a stop word leaves a gap. */
    uint32_t start, end; /* Byte offsets in the text. */
    uint8_t type;        /* A token_type. */
    uint8_t width;       /* Positions covered: 2 for a bigram laid over its unigrams, otherwise 1. */
} token;

typedef struct token_list {
    token *items;
    size_t count;
    uint32_t length;    /* What BM25 counts: tokens, but those that share a position only once. */
    uint32_t positions; /* Positions used, trailing gaps too. The next value starts a gap after. */

    /* The rest is analysis's own. */
    size_t capacity;
    token *spare; /* Where a filter that adds tokens writes, before swapping it with `items`. */
    size_t spare_capacity;
    arena terms;
    struct stemmer *stemmers; /* They have state, so analyzers cannot hold them. */
} token_list;

void token_list_free(token_list *list); /* Leaves it empty and usable. */

/* For a filter that has written `count` tokens to the list's spare array. */
void token_list_swap(token_list *list, size_t count);
