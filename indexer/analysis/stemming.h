/* indexer/analysis/stemming.h: words to their stems. Private to this folder.
 *
 * Ownership: stemmers are made as they are needed, in a chain that starts as NULL.
 * Threads:   a chain belongs to one at a time.
 */
#pragma once
#include "store/base/arena.h"

typedef struct stemmer stemmer;

/* Snowball's own copy of the name, or NULL if it has no such stemmer. */
const char *stemmer_language(const char *name);

/* Replaces *term, with a copy in `memory` if need be. `language` is from stemmer_language, and `is_porter` asks
 * for Lucene's variety of "porter". False if memory ran out. */
bool term_stem(slice *term, stemmer **chain, const char *language, bool is_porter, arena *memory);

void stemmers_free(stemmer *first); /* Accepts NULL. */
