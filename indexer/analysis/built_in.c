#include "indexer/analysis/built_in.h"

static const short_word english_words[] = {"a",    "an",   "and",  "are",  "as",   "at",    "be",   "but",   "by",
                                           "for",  "if",   "in",   "into", "is",   "it",    "no",   "not",   "of",
                                           "on",   "or",   "such", "that", "the",  "their", "then", "there", "these",
                                           "they", "this", "to",   "was",  "will", "with"};
static const short_word cjk_words[] = {"a",     "and",  "are",  "as", "at",   "be",   "but",   "by",   "for",
                                       "if",    "in",   "into", "is", "it",   "no",   "not",   "of",   "on",
                                       "or",    "s",    "such", "t",  "that", "the",  "their", "then", "there",
                                       "these", "they", "this", "to", "was",  "will", "with",  "www"};

#define STOP_WORDS(list) {.listed = (list), .listed_count = COUNT_OF(list)}

const stop_words stop_words_english = STOP_WORDS(english_words);

static const analyzer built_in[] = {
    {.name = "standard", .tokenizer = {TOKENIZER_STANDARD, TOKEN_UNITS_DEFAULT, true}},
    {.name = "keyword", .tokenizer = {TOKENIZER_KEYWORD, 0, false}},
    {.name = "simple", .tokenizer = {TOKENIZER_LETTER, TOKEN_UNITS_DEFAULT, true}},
    {.name = "whitespace", .tokenizer = {TOKENIZER_WHITESPACE, TOKEN_UNITS_DEFAULT, false}},
    {.name = "stop",
     .tokenizer = {TOKENIZER_LETTER, TOKEN_UNITS_DEFAULT, true},
     .filters = {{.kind = FILTER_STOP, .stop = STOP_WORDS(english_words)}},
     .filter_count = 1},
    {.name = "english",
     .tokenizer = {TOKENIZER_STANDARD, TOKEN_UNITS_DEFAULT, true},
     .filters = {{.kind = FILTER_POSSESSIVE},
                 {.kind = FILTER_STOP, .stop = STOP_WORDS(english_words)},
                 {.kind = FILTER_PORTER, .language = "porter"}},
     .filter_count = 3},
    {.name = "cjk",
     .tokenizer = {TOKENIZER_STANDARD, TOKEN_UNITS_DEFAULT, true},
     .filters = {{.kind = FILTER_CJK_WIDTH},
                 {.kind = FILTER_CJK_BIGRAM},
                 {.kind = FILTER_STOP, .stop = STOP_WORDS(cjk_words)}},
     .filter_count = 3},
};

const analyzer *const analyzer_standard = &built_in[0], *const analyzer_keyword = &built_in[1];

const analyzer *analyzer_among(const analyzer *list, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(list[i].name, name) == 0)
            return &list[i];
    }
    return NULL;
}

const analyzer *analyzer_built_in(const char *name)
{
    return strcmp(name, "default") == 0 ? analyzer_standard : analyzer_among(built_in, COUNT_OF(built_in), name);
}
