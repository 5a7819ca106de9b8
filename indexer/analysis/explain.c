/* indexer/analysis/explain.c: the body and the reply of `_analyze`. */
#include "indexer/analysis/analyzer.h"
#include "indexer/analysis/definitions.h"
#include "store/base/text.h"

enum { EXPLAIN_TOKENS_MAX = 10000 };

typedef struct explanation {
    arena memory;
    analyzer_set *set;
    analyzer inline_analyzer;
    const analyzer *chosen;
    uint32_t gap; /* Positions between texts. */
    token_list tokens;
    size_t token_count;
    uint64_t position, offset; /* Where the next text starts; offsets are in UTF-16 units. */
} explanation;

static status define_inline(explanation *e, const schema *table, json_object *body, error_info *err)
{
    static const char *const parts[] = {"tokenizer", "filter", "char_filter"};
    buffer text = {0};
    buffer_add_u8(&text, '{');
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        json_object *given = json_member(body, parts[i]);
        json_add_key(&text, parts[i]);
        if (given != NULL)
            json_add_value(&text, given);
        else
            buffer_add_string(&text, i == 0 ? "\"keyword\"" : "[]");
    }
    buffer_add_u8(&text, '}');
    json_object *definition = NULL, *analysis = NULL;
    status rc = buffer_status(&text, err);
    if (rc == STATUS_OK)
        rc = json_read_in(&definition, &e->memory, buffer_slice(&text), err);
    buffer_free(&text);
    if (rc == STATUS_OK && table != NULL && table->analysis != NULL)
        rc = json_read_in(&analysis, &e->memory, slice_of_string(table->analysis), err);
    e->chosen = &e->inline_analyzer;
    e->gap = ANALYZER_POSITION_GAP;
    return rc == STATUS_OK ? analyzer_define(&e->inline_analyzer, &e->memory, definition, analysis, err) : rc;
}

static status choose_for_field(explanation *e, const schema *table, const char *name, error_info *err)
{
    if (table == NULL)
        return error_set(err, STATUS_INVALID, "analysis based on a specific field requires an index");
    const schema_field *field = schema_find(table, slice_of_string(name));
    if (field == NULL || field->type == FIELD_OBJECT)
        return STATUS_OK;
    if (field->type != FIELD_TEXT && field->type != FIELD_KEYWORD)
        return error_set(err, STATUS_INVALID, "field [%s] is of type [%s], which is not analysed", name,
                         field_type_name(field->type));
    e->chosen = analyzer_for_index(e->set, field);
    e->gap = field->type == FIELD_TEXT ? ANALYZER_POSITION_GAP : 0;
    return STATUS_OK;
}

static status choose_analyzer(explanation *e, const schema *table, json_object *body, error_info *err)
{
    const char *name = NULL, *field = NULL;
    status rc = json_option_string(&name, json_member(body, "analyzer"), "analyzer", err);
    if (rc == STATUS_OK)
        rc = json_option_string(&field, json_member(body, "field"), "field", err);
    if (rc == STATUS_OK && table != NULL)
        rc = analyzer_set_create(&e->set, table, err);
    if (rc != STATUS_OK)
        return rc;
    if (json_member(body, "tokenizer") || json_list_count(json_member(body, "filter")) ||
        json_list_count(json_member(body, "char_filter"))) {
        if (name != NULL || field != NULL)
            return error_set(err, STATUS_INVALID, "a tokenizer or filters cannot be added to an analyzer or a field");
        return define_inline(e, table, body, err);
    }
    e->chosen = analyzer_find(e->set, name != NULL ? name : "default");
    if (e->chosen == NULL)
        return error_set(err, STATUS_INVALID, "failed to find analyzer [%s]", name);
    e->gap = table != NULL ? ANALYZER_POSITION_GAP : 0;
    return name == NULL && field != NULL ? choose_for_field(e, table, field, err) : STATUS_OK;
}

static status add_text(buffer *reply, explanation *e, slice text, error_info *err)
{
    static const char *const type_names[] = {"<ALPHANUM>", "<NUM>",      "<SOUTHEAST_ASIAN>", "<IDEOGRAPHIC>",
                                             "<HIRAGANA>", "<KATAKANA>", "<HANGUL>",          "<EMOJI>",
                                             "word",       "<SINGLE>",   "<DOUBLE>"};
    const status rc = analyzer_run(&e->tokens, e->chosen, text, err);
    if (rc != STATUS_OK)
        return rc;
    e->token_count += e->tokens.count;
    if (e->token_count > EXPLAIN_TOKENS_MAX)
        return error_set(err, STATUS_INVALID, "_analyze returns at most %d tokens", EXPLAIN_TOKENS_MAX);
    size_t counted = 0;
    uint64_t start = e->offset;
    for (size_t i = 0; i < e->tokens.count; i++) {
        const token *t = &e->tokens.items[i];
        if (t->start >= counted)
            start += text_utf16_length(slice_drop(slice_take(text, t->start), counted));
        else
            start -= text_utf16_length(slice_drop(slice_take(text, counted), t->start));
        counted = t->start;
        json_add_comma(reply);
        buffer_add_u8(reply, '{');
        json_put_slice(reply, "token", t->term);
        json_put_uint(reply, "start_offset", start);
        json_put_uint(reply, "end_offset", start + text_utf16_length(slice_drop(slice_take(text, t->end), t->start)));
        json_put_string(reply, "type", type_names[t->type]);
        json_put_uint(reply, "position", e->position + t->position);
        if (t->width > 1)
            json_put_uint(reply, "positionLength", t->width);
        buffer_add_u8(reply, '}');
    }
    e->position += e->tokens.positions + e->gap;
    e->offset += text_utf16_length(text) + 1;
    return STATUS_OK;
}

status analyzer_explain(buffer *reply, const schema *table, json_object *body, error_info *err)
{
    static const char *const known[] = {"text", "analyzer", "field", "tokenizer", "filter", "char_filter", NULL};
    json_object *texts = json_member(body, "text");
    if (json_list_count(texts) == 0)
        return error_typed(err, STATUS_INVALID, "action_request_validation_exception",
                           "Validation Failed: 1: text is missing;");
    explanation e = {0};
    status rc = json_check_keys(body, "_analyze", known, err);
    if (rc == STATUS_OK)
        rc = choose_analyzer(&e, table, body, err);
    buffer_add_string(reply, "{\"tokens\":[");
    for (size_t i = 0; rc == STATUS_OK && i < json_list_count(texts); i++) {
        json_object *text = json_list_at(texts, i);
        rc = json_object_is_type(text, json_type_string) ? add_text(reply, &e, json_text(text), err)
                                                         : error_set(err, STATUS_INVALID, "[text] must hold strings");
    }
    buffer_add_string(reply, "]}");
    token_list_free(&e.tokens);
    analyzer_set_free(e.set);
    arena_free(&e.memory);
    return rc == STATUS_OK ? buffer_status(reply, err) : rc;
}
