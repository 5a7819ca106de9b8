#include "query/highlight/highlight.h"
#include "query/highlight/passages.h"
#include "store/base/text.h"
#include "store/schema/document.h"

enum { FRAGMENT_SIZE_DEFAULT = 100, FRAGMENT_COUNT_DEFAULT = 5, TAG_BYTES_MAX = 1024 };

typedef struct field_style {
    passage_options passages;
    const char *open_tag, *close_tag;
    bool escapes_html, needs_same_field;
    const query *query; /* NULL for the search's own. */
} field_style;

typedef struct highlighted_field {
    const schema_field *field;
    const char *name;
    field_style style;
    mark_targets targets;
} highlighted_field;

struct highlighter {
    query_context context;
    highlighted_field *fields;
    size_t field_count, field_capacity;
    /* By field number. */
    size_t *first_place;           /* In `fields`, plus one. */
    const document_field **in_row; /* During highlight_add. */
    const query *query;            /* The one that the fields' targets are from. */

    document_reader *reader;
    mark_finder finder;
    arena scratch;
    buffer fragment;
};

#define STYLE_KEYS \
    "type", "pre_tags", "post_tags", "fragment_size", "number_of_fragments", "no_match_size", "order", \
        "boundary_scanner", "require_field_match", "highlight_query", "force_source"

static status read_count(uint32_t *out, json_object *options, const char *name, error_info *err)
{
    int64_t value = *out;
    const status rc = json_option_int(&value, json_member(options, name), name, 0, INT32_MAX, err);
    *out = (uint32_t)value;
    return rc;
}

/* Whether the option is the second of two choices. */
static status read_either(bool *out, json_object *options, const char *name, const char *first, const char *second,
                          error_info *err)
{
    int choice = *out;
    const status rc =
        json_option_choice(&choice, json_member(options, name), name, (const char *const[]){first, second, NULL}, err);
    *out = choice == 1;
    return rc;
}

/* Only the first of a list is used, as in OpenSearch's default highlighter. */
static status read_tag(const char **out, json_object *options, const char *name, error_info *err)
{
    json_object *tags = json_member(options, name);
    const status rc = json_list_count(tags) > 0 ? json_option_string(out, json_list_at(tags, 0), name, err) : STATUS_OK;
    if (rc == STATUS_OK && strlen(*out) > TAG_BYTES_MAX)
        return error_set(err, STATUS_INVALID, "a tag in [%s] has at most %d bytes", name, TAG_BYTES_MAX);
    return rc;
}

static status read_passage_options(passage_options *out, json_object *options, error_info *err)
{
    bool by_words = out->unit == PASSAGE_WORD;
    status rc = read_either(&by_words, options, "boundary_scanner", "sentence", "word", err);
    out->unit = by_words ? PASSAGE_WORD : PASSAGE_SENTENCES;
    if (rc == STATUS_OK)
        rc = read_either(&out->by_score, options, "order", "none", "score", err);
    if (rc == STATUS_OK)
        rc = read_count(&out->size, options, "fragment_size", err);
    if (rc == STATUS_OK)
        rc = read_count(&out->count, options, "number_of_fragments", err);
    return rc == STATUS_OK ? read_count(&out->no_match_size, options, "no_match_size", err) : rc;
}

/* Changes what `options` names, and leaves the rest. */
static status read_style(field_style *style, const highlighter *h, json_object *options, error_info *err)
{
    if (json_member(options, "pre_tags") != NULL && json_member(options, "post_tags") == NULL)
        return error_typed(err, STATUS_INVALID, "parsing_exception", "pre_tags are set but post_tags are not set");
    bool unused = false;
    status rc = read_either(&unused, options, "type", "unified", NULL, err);
    if (rc == STATUS_OK)
        rc = read_passage_options(&style->passages, options, err);
    if (rc == STATUS_OK)
        rc = read_tag(&style->open_tag, options, "pre_tags", err);
    if (rc == STATUS_OK)
        rc = read_tag(&style->close_tag, options, "post_tags", err);
    if (rc == STATUS_OK)
        rc = json_option_bool(&style->needs_same_field, json_member(options, "require_field_match"),
                              "require_field_match", err);
    if (rc == STATUS_OK && json_member(options, "highlight_query") != NULL)
        rc = query_parse(&style->query, &h->context, json_member(options, "highlight_query"), err);
    return rc;
}

/* A field that is named twice takes its later options. */
static bool add_field(highlighter *h, const schema_field *field, const char *name, const field_style *style)
{
    if (field == NULL || (field->type != FIELD_TEXT && field->type != FIELD_KEYWORD))
        return true;
    size_t at = h->first_place[field->number] != 0 ? h->first_place[field->number] - 1 : h->field_count;
    if (at == h->field_count)
        h->first_place[field->number] = at + 1;
    while (at < h->field_count && strcmp(h->fields[at].name, name) != 0)
        at++; /* It may be there under its alias. */
    if (!arena_reserve(h->context.memory, h->fields, h->field_capacity, at + 1))
        return false;
    h->field_count += at == h->field_count;
    h->fields[at] = (highlighted_field){.field = field, .name = name, .style = *style};
    if (field->type == FIELD_KEYWORD || style->passages.count == 0)
        h->fields[at].style.passages.unit = PASSAGE_VALUE;
    return true;
}

static status read_fields(highlighter *h, json_object *fields, const field_style *shared, error_info *err)
{
    static const char *const known[] = {STYLE_KEYS, NULL};
    if (!json_object_is_type(fields, json_type_object))
        return error_typed(err, STATUS_INVALID, "parsing_exception",
                           "[highlight.fields] must be an object, or a list of them");
    const schema *table = h->context.schema;
    json_object_object_foreach (fields, pattern, options) {
        field_style style = *shared;
        status rc = json_check_keys(options, "highlight", known, err);
        if (rc == STATUS_OK)
            rc = read_style(&style, h, options, err);
        if (rc != STATUS_OK)
            return rc;
        bool ok = add_field(h, schema_find(table, slice_of_string(pattern)), pattern, &style);
        for (uint32_t i = 0; ok && strchr(pattern, '*') != NULL && i < table->field_count; i++) {
            const schema_field *field = table->fields[i];
            ok = !text_glob(slice_of_string(pattern), slice_of_string(field->name)) ||
                 add_field(h, field, field->name, &style);
        }
        if (!ok)
            return error_no_memory(err);
    }
    return STATUS_OK;
}

static status read_options(highlighter *h, json_object *options, error_info *err)
{
    static const char *const known[] = {"fields", "encoder", "tags_schema", STYLE_KEYS, NULL};
    field_style style = {.passages = {.size = FRAGMENT_SIZE_DEFAULT, .count = FRAGMENT_COUNT_DEFAULT},
                         .close_tag = "</em>",
                         .needs_same_field = true};
    bool is_styled = false;
    status rc = json_check_keys(options, "highlight", known, err);
    if (rc == STATUS_OK)
        rc = read_either(&style.escapes_html, options, "encoder", "default", "html", err);
    if (rc == STATUS_OK)
        rc = read_either(&is_styled, options, "tags_schema", "default", "styled", err);
    style.open_tag = is_styled ? "<em class=\"hlt1\">" : "<em>";
    if (rc == STATUS_OK)
        rc = read_style(&style, h, options, err);
    json_object *fields = json_member(options, "fields");
    for (size_t i = 0; rc == STATUS_OK && i < json_list_count(fields); i++)
        rc = read_fields(h, json_list_at(fields, i), &style, err);
    return rc;
}

static void release(void *object)
{
    highlighter *h = object;
    document_reader_close(h->reader);
    mark_finder_free(&h->finder);
    arena_free(&h->scratch);
    buffer_free(&h->fragment);
}

status highlight_parse(highlighter **out, const query_context *context, json_object *options, error_info *err)
{
    *out = NULL;
    highlighter *h = arena_new(context->memory, highlighter);
    if (h == NULL || !arena_own(context->memory, h, release))
        return error_no_memory(err);
    h->context = *context;
    h->first_place = arena_array(context->memory, size_t, context->schema->field_count + 1);
    h->in_row = arena_array(context->memory, const document_field *, context->schema->field_count + 1);
    if (h->first_place == NULL || h->in_row == NULL)
        return error_no_memory(err);
    status rc = query_context_complete(&h->context, err);
    if (rc == STATUS_OK)
        rc = read_options(h, options, err);
    if (rc != STATUS_OK)
        return rc;
    uint32_t *numbers = arena_array(context->memory, uint32_t, h->field_count + 1);
    if (numbers == NULL)
        return error_no_memory(err);
    for (size_t i = 0; i < h->field_count; i++)
        numbers[i] = h->fields[i].field->number;
    rc = document_reader_open(&h->reader, context->schema, numbers, h->field_count, err);
    *out = rc == STATUS_OK ? h : NULL;
    return rc;
}

static void add_text(buffer *out, slice text, size_t start, size_t end, bool escapes_html)
{
    static const char *const entities[] = {
        ['"'] = "&quot;", ['&'] = "&amp;", ['\''] = "&#x27;", ['/'] = "&#x2F;", ['<'] = "&lt;", ['>'] = "&gt;"};
    for (size_t at = start; escapes_html && at < end; at++) {
        if (text.data[at] >= COUNT_OF(entities) || entities[text.data[at]] == NULL)
            continue;
        buffer_add(out, slice_of(text.data + start, at - start));
        buffer_add_string(out, entities[text.data[at]]);
        start = at + 1;
    }
    buffer_add(out, slice_of(text.data + start, end - start));
}

/* Marks that overlap share one pair of tags. */
static slice format_passage(buffer *out, const passage *p, slice text, const field_style *style)
{
    buffer_clear(out);
    size_t at = p->start;
    for (size_t i = 0; i < p->mark_count;) {
        const size_t start = p->marks[i].start;
        size_t end = p->marks[i].end;
        for (i++; i < p->mark_count && p->marks[i].start < end; i++)
            end = p->marks[i].end > end ? p->marks[i].end : end;
        end = end < p->end ? end : p->end;
        add_text(out, text, at, start, style->escapes_html);
        buffer_add_string(out, style->open_tag);
        add_text(out, text, start, end, style->escapes_html);
        buffer_add_string(out, style->close_tag);
        at = end;
    }
    add_text(out, text, at, p->end, style->escapes_html);
    slice trimmed = buffer_slice(out);
    while (trimmed.size > 0 && trimmed.data[0] <= ' ')
        trimmed = slice_drop(trimmed, 1);
    while (trimmed.size > 0 && trimmed.data[trimmed.size - 1] <= ' ')
        trimmed.size--;
    return trimmed;
}

/* Appends the field's member, if it has a passage. */
static status add_fragments(buffer *out, highlighter *h, const highlighted_field *f, const document_field *found,
                            error_info *err)
{
    passage_list passages;
    const analyzer *how = analyzer_for_index(h->context.analyzers, f->field);
    status rc = marks_find(&h->finder, &f->targets, how, found->values, found->count, err);
    arena_reset(&h->scratch);
    if (rc != STATUS_OK)
        return rc;
    if (!passages_choose(&passages, &h->scratch, &f->style.passages, &h->finder, found->values, found->count))
        return error_no_memory(err);
    size_t written = 0;
    for (size_t i = 0; rc == STATUS_OK && i < passages.count; i++) {
        const passage *p = &passages.items[i];
        const slice fragment = format_passage(&h->fragment, p, found->values[p->value].bytes, &f->style);
        rc = buffer_status(&h->fragment, err);
        if (fragment.size == 0)
            continue;
        if (written++ == 0)
            json_put_raw(out, f->name, "[");
        json_add_comma(out);
        json_add_string(out, fragment);
    }
    buffer_add_string(out, written > 0 ? "]" : "");
    return rc;
}

static bool gather_targets(highlighter *h, const query *q)
{
    for (size_t i = 0; i < h->field_count; i++) {
        highlighted_field *f = &h->fields[i];
        const query *source = f->style.query != NULL ? f->style.query : q;
        if (!marks_gather_targets(&f->targets, h->context.memory, source, f->style.needs_same_field ? f->field : NULL))
            return false;
    }
    h->query = q;
    return true;
}

status highlight_add(buffer *out, highlighter *h, const query *q, const row *r, error_info *err)
{
    if ((h->query == NULL || h->query != q) && !gather_targets(h, q))
        return error_no_memory(err);
    const document_field *found = NULL;
    size_t count = 0;
    status rc = h->field_count > 0 ? document_read(h->reader, &found, &count, r, err) : STATUS_OK;
    /* A value that a later mapping cannot hold is not indexed, so there is nothing to show of it. */
    rc = rc == STATUS_INVALID ? STATUS_OK : rc;
    const size_t before = out->size;
    json_put_raw(out, "highlight", "{");
    const size_t opened = out->size;
    for (size_t i = 0; i < count; i++)
        h->in_row[found[i].field->number] = &found[i];
    for (size_t i = 0; rc == STATUS_OK && i < h->field_count; i++) {
        const document_field *values = h->in_row[h->fields[i].field->number];
        if (values != NULL)
            rc = add_fragments(out, h, &h->fields[i], values, err);
    }
    for (size_t i = 0; i < count; i++)
        h->in_row[found[i].field->number] = NULL;
    if (out->size == opened)
        out->size = before;
    else
        buffer_add_u8(out, '}');
    return rc;
}
