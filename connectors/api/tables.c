#include "connectors/api/tables.h"
#include "store/base/text.h"
#include "store/scan/buckets.h"

enum { COUNT_PATIENCE_MS = 3000 };

typedef struct selection {
    const char **names; /* Of all tables. */
    bool *chosen;
    size_t count;
    bool ignore_unavailable;
    bool allow_none;
    bool expands;
    bool after_wildcard; /* Only then does a leading minus exclude. */
} selection;

static void release_table(void *t)
{
    table_release(t);
}

status api_open_table(table **out, api_call *call, const char *name, bool create, error_info *err)
{
    const status rc = (create ? engine_table_for_write : engine_table)(out, call->engine, name, err);
    if (rc == STATUS_OK && !arena_own(call->memory, *out, release_table))
        return error_no_memory(err);
    return rc;
}

static status no_such_table(slice name, error_info *err)
{
    return error_typed(err, STATUS_NOT_FOUND, "index_not_found_exception", "no such index [%.*s]", SLICE_ARGS(name));
}

/* Every table is open, and none is hidden. */
static status read_expansion(bool *expands, const char *states, error_info *err)
{
    *expands = states == NULL;
    for (slice rest = states != NULL ? slice_of_string(states) : SLICE_EMPTY; rest.size != 0;) {
        slice state;
        slice_cut(&state, &rest, ',');
        if (slice_is(state, "open") || slice_is(state, "all"))
            *expands = true;
        else if (!slice_is(state, "closed") && !slice_is(state, "hidden") && !slice_is(state, "none"))
            return error_set(err, STATUS_INVALID, "[expand_wildcards] has no state [%.*s]", SLICE_ARGS(state));
    }
    return STATUS_OK;
}

static status select_item(selection *s, slice item, error_info *err)
{
    if (slice_starts_with(item, SLICE_LITERAL("<")))
        return error_set(err, STATUS_INVALID, "date math in a table name is not supported: [%.*s]", SLICE_ARGS(item));
    const bool excludes = s->after_wildcard && slice_starts_with(item, SLICE_LITERAL("-"));
    const slice pattern = slice_drop(item, excludes);
    const bool is_wildcard = pattern.size != 0 && memchr(pattern.data, '*', pattern.size) != NULL;
    s->after_wildcard |= is_wildcard;

    bool found = false;
    for (size_t i = 0; i < s->count && (s->expands || !is_wildcard); i++) {
        if (text_glob(pattern, slice_of_string(s->names[i]))) {
            s->chosen[i] = !excludes;
            found = true;
        }
    }
    if (found || excludes || (is_wildcard ? s->allow_none : s->ignore_unavailable))
        return STATUS_OK;
    return no_such_table(item, err);
}

status api_name_tables(api_tables *out, api_call *call, const char *expression, error_info *err)
{
    selection s = {.allow_none = true};
    status rc = api_param_bool(&s.ignore_unavailable, call, "ignore_unavailable", err);
    if (rc == STATUS_OK)
        rc = api_param_bool(&s.allow_none, call, "allow_no_indices", err);
    if (rc == STATUS_OK)
        rc = read_expansion(&s.expands, api_param(call, "expand_wildcards"), err);
    if (rc == STATUS_OK)
        rc = engine_table_names(&s.names, &s.count, call->engine, call->memory, err);
    if (rc != STATUS_OK)
        return rc;
    s.chosen = arena_array(call->memory, bool, s.count + 1);
    if (s.chosen == NULL)
        return error_no_memory(err);

    const bool is_all = expression == NULL || *expression == '\0' || strcmp(expression, "_all") == 0;
    const slice whole = slice_of_string(is_all ? "*" : expression);
    for (slice rest = whole; rest.size != 0;) {
        slice item;
        slice_cut(&item, &rest, ',');
        rc = select_item(&s, item, err);
        if (rc != STATUS_OK)
            return rc;
    }
    *out = (api_tables){.names = s.names};
    for (size_t i = 0; i < s.count; i++) {
        if (s.chosen[i])
            out->names[out->count++] = s.names[i];
    }
    return out->count != 0 || s.allow_none ? STATUS_OK : no_such_table(whole, err);
}

/* Nearly every request names one table that exists, and need not list them all. */
static bool open_only_table(api_tables *out, api_call *call, const char *expression)
{
    error_info ignored; /* The long way meets the same failure. */
    if (expression == NULL || strpbrk(expression, "*,") != NULL || api_param(call, "expand_wildcards") != NULL)
        return false;
    *out = (api_tables){arena_new(call->memory, const char *), arena_new(call->memory, table *), 1};
    if (out->names == NULL || out->items == NULL)
        return false;
    out->names[0] = expression;
    return api_open_table(out->items, call, expression, false, &ignored) == STATUS_OK;
}

status api_open_tables(api_tables *out, api_call *call, const char *expression, error_info *err)
{
    if (open_only_table(out, call, expression))
        return STATUS_OK;
    status rc = api_name_tables(out, call, expression, err);
    if (rc != STATUS_OK)
        return rc;
    out->items = arena_array(call->memory, table *, out->count + 1);
    if (out->items == NULL)
        return error_no_memory(err);

    const size_t named = out->count;
    out->count = 0;
    for (size_t i = 0; i < named; i++) {
        rc = api_open_table(&out->items[out->count], call, out->names[i], false, err);
        if (rc == STATUS_OK)
            out->names[out->count++] = out->names[i];
        else if (!api_is_missing_table(err)) /* Else it was dropped since it was listed. */
            return rc;
    }
    return STATUS_OK;
}

status api_schema(const schema **out, api_call *call, table *t, error_info *err)
{
    *out = table_schema_in(t, call->memory);
    return *out != NULL ? STATUS_OK : error_no_memory(err);
}

status api_count_rows(api_row_counts *out, api_call *call, table *t, bool insist, error_info *err)
{
    const schema *s;
    status rc = api_schema(&s, call, t, err);
    if (rc != STATUS_OK)
        return rc;
    *out = (api_row_counts){arena_array(call->memory, uint64_t, s->key.buckets), s->key.buckets, 0};
    if (out->buckets == NULL)
        return error_no_memory(err);
    const bool may_give_up = table_in_hbase(t) && !insist;
    deadline limit = *call->limit;
    if (may_give_up)
        limit.at_ms = clock_elapsed_ms() + COUNT_PATIENCE_MS;
    rc = scan_count_buckets(out->buckets, table_store(t), &s->key, &limit, err);
    if (may_give_up && (rc == STATUS_TIMEOUT || rc == STATUS_UNAVAILABLE)) {
        *out = (api_row_counts){0};
        return STATUS_OK;
    }
    for (size_t i = 0; i < out->bucket_count; i++)
        out->rows += out->buckets[i];
    return rc;
}
