/* indexer/analysis/definitions.h: analyzers, tokenizers and filters from their JSON definitions.
 * Private to this folder.
 */
#pragma once
#include "indexer/analysis/stages.h"
#include "store/base/json.h"

/* Builds an analyzer from its JSON definition. Tokenizers and filters that it names are looked up in
 * `analysis`, a table's `settings.analysis` or NULL. What it needs is put in `memory`. */
status analyzer_define(analyzer *out, arena *memory, json_object *definition, json_object *analysis, error_info *err);

/* Checks every tokenizer and filter that `analysis` defines, used or not. */
status analysis_check_parts(arena *memory, json_object *analysis, error_info *err);
