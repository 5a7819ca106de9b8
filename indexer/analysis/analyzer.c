#include "indexer/analysis/analyzer.h"
#include "indexer/analysis/built_in.h"
#include "indexer/analysis/definitions.h"
#include <stdlib.h>

struct analyzer_set {
    arena memory;
    analyzer *defined;
    size_t count;
    const analyzer *for_index, *for_search; /* The defaults. */
};

const analyzer *analyzer_find(const analyzer_set *set, const char *name)
{
    const analyzer *defined = set != NULL ? analyzer_among(set->defined, set->count, name) : NULL;
    return defined != NULL ? defined : analyzer_built_in(name);
}

static status define_all(analyzer_set *set, const char *settings, error_info *err)
{
    static const char *const sections[] = {"analyzer", "tokenizer", "filter", NULL};
    json_object *analysis;
    status rc = json_read_in(&analysis, &set->memory, slice_of_string(settings), err);
    if (rc == STATUS_OK)
        rc = json_check_keys(analysis, "analysis", sections, err);
    if (rc == STATUS_OK)
        rc = analysis_check_parts(&set->memory, analysis, err);
    json_object *definitions = json_member(analysis, "analyzer");
    if (rc != STATUS_OK || definitions == NULL)
        return rc;
    if (!json_object_is_type(definitions, json_type_object))
        return error_set(err, STATUS_INVALID, "[analysis.analyzer] must be an object");
    set->defined = arena_array(&set->memory, analyzer, (size_t)json_object_object_length(definitions) + 1);
    if (set->defined == NULL)
        return error_no_memory(err);
    json_object_object_foreach (definitions, name, definition) {
        if (analyzer_define(&set->defined[set->count], &set->memory, definition, analysis, err) != STATUS_OK)
            return error_prefix(err, "analyzer [%s]", name);
        set->defined[set->count++].name = name;
    }
    return STATUS_OK;
}

static status check_fields(const analyzer_set *set, const schema *table, error_info *err)
{
    for (uint32_t i = 0; i < table->field_count; i++) {
        const schema_field *field = table->fields[i];
        const char *const names[] = {field->analyzer, field->search_analyzer};
        for (size_t n = 0; n < COUNT_OF(names); n++) {
            if (names[n] != NULL && analyzer_find(set, names[n]) == NULL)
                return error_typed(err, STATUS_INVALID, "mapper_parsing_exception",
                                   "analyzer [%s] of field [%s] is not built in, and has not been configured in "
                                   "[settings.analysis]",
                                   names[n], field->name);
        }
    }
    return STATUS_OK;
}

status analyzer_set_create(analyzer_set **out, const schema *table, error_info *err)
{
    *out = NULL;
    analyzer_set *set = calloc(1, sizeof *set);
    if (set == NULL)
        return error_no_memory(err);
    status rc = table->analysis != NULL ? define_all(set, table->analysis, err) : STATUS_OK;
    if (rc == STATUS_OK)
        rc = check_fields(set, table, err);
    if (rc != STATUS_OK) {
        analyzer_set_free(set);
        return rc;
    }
    set->for_index = analyzer_find(set, "default");
    set->for_search = analyzer_find(set, "default_search");
    if (set->for_search == NULL)
        set->for_search = set->for_index;
    *out = set;
    return STATUS_OK;
}

void analyzer_set_free(analyzer_set *set)
{
    if (set == NULL)
        return;
    arena_free(&set->memory);
    free(set);
}

static const analyzer *choose(const analyzer_set *set, const schema_field *field, const char *name,
                              const analyzer *otherwise)
{
    if (field->type != FIELD_TEXT)
        return analyzer_keyword;
    const analyzer *named = name != NULL ? analyzer_find(set, name) : NULL;
    return named != NULL ? named : otherwise;
}

const analyzer *analyzer_for_index(const analyzer_set *set, const schema_field *field)
{
    return choose(set, field, field->analyzer, set != NULL ? set->for_index : analyzer_standard);
}

const analyzer *analyzer_for_search(const analyzer_set *set, const schema_field *field)
{
    const char *name = field->search_analyzer != NULL ? field->search_analyzer : field->analyzer;
    return choose(set, field, name, set != NULL ? set->for_search : analyzer_standard);
}

const char *analyzer_name(const analyzer *a)
{
    return a->name;
}

bool analyzer_uses_snowball(const analyzer *a)
{
    bool uses = false;
    for (size_t i = 0; i < a->filter_count; i++)
        uses |= a->filters[i].kind == FILTER_SNOWBALL;
    return uses;
}

static status start_list(token_list *list, slice text, error_info *err)
{
    list->count = 0;
    arena_reset(&list->terms);
    /* Offsets are 32 bits, and filters can double a term. */
    if (text.size > INT32_MAX / 2)
        return error_set(err, STATUS_TOO_LARGE, "a text of %zu bytes is too long to analyse", text.size);
    return STATUS_OK;
}

status analyzer_run(token_list *out, const analyzer *a, slice text, error_info *err)
{
    const status rc = start_list(out, text, err);
    if (rc != STATUS_OK)
        return rc;
    if (!tokenize(out, &a->tokenizer, text))
        return error_no_memory(err);
    out->length = out->positions = (uint32_t)out->count;
    if (a->filter_count == 0)
        return STATUS_OK;
    for (size_t i = 0; i < a->filter_count; i++) {
        if (!filter_tokens(out, &a->filters[i], text))
            return error_no_memory(err);
    }
    out->length = 0;
    for (size_t i = 0; i < out->count; i++)
        out->length += i == 0 || out->items[i].position != out->items[i - 1].position;
    return STATUS_OK;
}

status analyzer_normalize(slice *out, token_list *scratch, const analyzer *a, slice text, error_info *err)
{
    const status rc = start_list(scratch, text, err);
    if (rc != STATUS_OK)
        return rc;
    bool ok = !a->tokenizer.lowercase || term_lowercase(&text, &scratch->terms);
    for (size_t i = 0; ok && i < a->filter_count; i++) {
        if (a->filters[i].kind == FILTER_LOWERCASE)
            ok = term_lowercase(&text, &scratch->terms);
        else if (a->filters[i].kind == FILTER_ASCII_FOLDING)
            ok = term_fold_to_ascii(&text, &scratch->terms);
        else if (a->filters[i].kind == FILTER_CJK_WIDTH)
            ok = term_fold_width(&text, &scratch->terms);
    }
    *out = text;
    return ok ? STATUS_OK : error_no_memory(err);
}
