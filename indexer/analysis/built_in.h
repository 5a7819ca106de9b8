/* indexer/analysis/built_in.h: the analyzers that need no definition. Private to this folder, and immutable. */
#pragma once
#include "indexer/analysis/stages.h"

extern const analyzer *const analyzer_standard, *const analyzer_keyword;
extern const stop_words stop_words_english;

const analyzer *analyzer_built_in(const char *name);                                  /* Or NULL. */
const analyzer *analyzer_among(const analyzer *list, size_t count, const char *name); /* Or NULL. */
