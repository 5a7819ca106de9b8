/* A run: the shape of a request's aggregations, and the walks over it. */
#include "query/aggs/aggs.h"
#include "query/aggs/absorb.h"
#include "query/aggs/keys.h"
#include "query/aggs/kinds.h"

struct aggs_run {
    agg_work work;
    agg_list top;
    agg *nodes[AGGS_COUNT_MAX]; /* Of all depths. */
    size_t node_count;
};

static const struct {
    const char *name;
    const agg_ops *ops;
} kinds[] = {
    [AGG_TERMS] = {"terms", &agg_terms_ops},
    [AGG_HISTOGRAM] = {"histogram", &agg_histogram_ops},
    [AGG_DATE_HISTOGRAM] = {"date_histogram", &agg_date_histogram_ops},
    [AGG_RANGE] = {"range", &agg_ranges_ops},
    [AGG_DATE_RANGE] = {"date_range", &agg_ranges_ops},
    [AGG_FILTERS] = {"filters", &agg_filters_ops},
    [AGG_FILTER] = {"filter", &agg_filters_ops},
    [AGG_MISSING] = {"missing", &agg_missing_ops},
    [AGG_MIN] = {"min", &agg_stats_ops},
    [AGG_MAX] = {"max", &agg_stats_ops},
    [AGG_SUM] = {"sum", &agg_stats_ops},
    [AGG_AVG] = {"avg", &agg_stats_ops},
    [AGG_STATS] = {"stats", &agg_stats_ops},
    [AGG_EXTENDED_STATS] = {"extended_stats", &agg_stats_ops},
    [AGG_VALUE_COUNT] = {"value_count", &agg_stats_ops},
    [AGG_CARDINALITY] = {"cardinality", &agg_cardinality_ops},
    [AGG_PERCENTILES] = {"percentiles", &agg_percentiles_ops},
    [AGG_TOP_HITS] = {"top_hits", &agg_top_hits_ops},
};

#define refuse_shape(err, ...) error_typed(err, STATUS_INVALID, "parsing_exception", __VA_ARGS__)

/* The members of one aggregation's object, other than "meta". */
typedef struct definition {
    json_object *body, *children;
} definition;

static status take_kind(agg *a, const char *type_name, error_info *err)
{
    if (a->type_name != NULL)
        return refuse_shape(err, "Found two aggregation type definitions in [%.200s]: [%s] and [%.200s]", a->name,
                            a->type_name, type_name);
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        if (strcmp(kinds[kind].name, type_name) == 0) {
            a->kind = (agg_kind)kind;
            a->type_name = kinds[kind].name;
            a->ops = kinds[kind].ops;
            return STATUS_OK;
        }
    }
    return refuse_shape(err, "Unknown or unsupported aggregation type [%.200s]", type_name);
}

static status split_definition(definition *out, agg *a, json_object *json, error_info *err)
{
    if (!json_object_is_type(json, json_type_object))
        return refuse_shape(err, "Aggregation definition for [%.200s] must be an object", a->name);
    for (const struct lh_entry *member = lh_table_head(json_object_get_object(json)); member;
         member = lh_entry_next(member)) {
        const char *key = lh_entry_k(member);
        json_object *value = lh_entry_v(member);
        if (!json_object_is_type(value, json_type_object))
            return refuse_shape(err, "Expected an object under [%.200s] in [%.200s]", key, a->name);
        if (strcmp(key, "meta") == 0) {
            a->meta = value;
        } else if (strcmp(key, "aggs") == 0 || strcmp(key, "aggregations") == 0) {
            if (out->children != NULL)
                return refuse_shape(err, "Found two sub aggregation definitions under [%.200s]", a->name);
            out->children = value;
        } else {
            const status rc = take_kind(a, key, err);
            if (rc != STATUS_OK)
                return rc;
            out->body = value;
        }
    }
    return a->ops ? STATUS_OK : refuse_shape(err, "Missing definition for aggregation [%.200s]", a->name);
}

static status parse_list(agg_list *out, aggs_run *run, const agg *parent, json_object *json, unsigned depth,
                         error_info *err);

static status parse_one(agg *a, aggs_run *run, json_object *json, unsigned depth, error_info *err)
{
    if (a->name[0] == 0 || strpbrk(a->name, "[]>") != NULL)
        return refuse_shape(err,
                            "Invalid aggregation name [%.200s]. Aggregation names can contain any character except "
                            "'[', ']', and '>'",
                            a->name);
    definition parts = {0};
    status rc = split_definition(&parts, a, json, err);
    if (rc == STATUS_OK && parts.children != NULL)
        rc = parse_list(&a->children, run, a, parts.children, depth + 1, err);
    if (rc != STATUS_OK)
        return rc;
    if (a->children.count > 0 && !agg_has_buckets(a))
        return agg_refuse(err, "Aggregator [%.200s] of type [%s] cannot accept sub-aggregations", a->name,
                          a->type_name);
    return a->ops->parse(a, parts.body, err);
}

static status parse_list(agg_list *out, aggs_run *run, const agg *parent, json_object *json, unsigned depth,
                         error_info *err)
{
    const size_t count = (size_t)json_object_object_length(json);
    if (count == 0)
        return STATUS_OK;
    if (depth > AGGS_DEPTH_MAX)
        return agg_refuse(err, "aggregations can be nested at most %d deep", AGGS_DEPTH_MAX);
    out->items = arena_array(&run->work.memory, agg, count);
    if (out->items == NULL)
        return error_no_memory(err);

    status rc = STATUS_OK;
    for (const struct lh_entry *member = lh_table_head(json_object_get_object(json)); member && rc == STATUS_OK;
         member = lh_entry_next(member)) {
        if (run->node_count == AGGS_COUNT_MAX)
            return agg_refuse(err, "a request can have at most %d aggregations", AGGS_COUNT_MAX);
        agg *a = run->nodes[run->node_count++] = &out->items[out->count++];
        a->name = lh_entry_k(member);
        a->parent = parent;
        a->work = &run->work;
        a->has_one_owner = parent == NULL || (parent->has_one_owner && agg_is_single_bucket(parent));
        rc = parse_one(a, run, lh_entry_v(member), depth, err);
    }
    return rc;
}

static void close_work(void *object)
{
    agg_work *work = object;
    arena_free(&work->segment_memory);
    arena_free(&work->memory);
    buffer_free(&work->text);
}

status aggs_open(aggs_run **out, arena *memory, const fetch_table *tables, size_t table_count, json_object *definitions,
                 error_info *err)
{
    *out = NULL;
    if (definitions == NULL)
        return STATUS_OK;
    if (!json_object_is_type(definitions, json_type_object))
        return refuse_shape(err, "[aggs] must be an object");
    aggs_run *run = arena_new(memory, aggs_run);
    if (run == NULL || !arena_own(memory, &run->work, close_work))
        return error_no_memory(err);
    run->work.bytes_max = AGGS_MEMORY_BYTES_MAX;
    run->work.tables = tables;
    run->work.table_count = table_count;
    const status rc = parse_list(&run->top, run, NULL, definitions, 1, err);
    if (rc == STATUS_OK && run->top.count > 0)
        *out = run;
    return rc;
}

void aggs_limit_memory(aggs_run *run, size_t bytes)
{
    if (bytes < run->work.bytes_max)
        run->work.bytes_max = bytes;
}

bool aggs_need_scores(const aggs_run *run)
{
    return run != NULL && run->work.needs_scores;
}

bool aggs_need_all_rows(const aggs_run *run)
{
    return run != NULL && run->work.needs_all_rows;
}

size_t aggs_query_count(const aggs_run *run)
{
    return run != NULL ? run->work.query_count : 0;
}

const query **aggs_query(aggs_run *run, uint32_t table, size_t position)
{
    return &run->work.queries[position][table];
}

void aggs_mark_fields(bool *used, const aggs_run *run, uint32_t table)
{
    for (size_t i = 0; i < run->node_count; i++) {
        const agg *a = run->nodes[i];
        if (a->source.fields != NULL && a->source.fields[table] != NULL)
            used[a->source.fields[table]->number] = true;
        if (a->kind != AGG_TOP_HITS)
            continue;
        const sort_order *order = &a->top_hits.orders[table];
        for (size_t k = 0; k < order->count; k++)
            if (order->keys[k].field != NULL && order->keys[k].field->number != FIELD_NUMBER_NONE)
                used[order->keys[k].field->number] = true;
    }
}

status aggs_begin(aggs_run *run, const segment_scope *scope, error_info *err)
{
    run->work.scope = scope;
    run->work.limit = scope->limit;
    status rc = STATUS_OK;
    for (size_t i = 0; i < run->node_count && rc == STATUS_OK; i++)
        rc = run->nodes[i]->ops->begin(run->nodes[i], err);
    return rc;
}

status aggs_collect(aggs_run *run, const uint32_t *docs, const float *scores, size_t count, error_info *err)
{
    status rc = STATUS_OK;
    for (size_t done = 0; done < count && rc == STATUS_OK; done += AGG_BATCH) {
        const agg_batch batch = {
            .docs = docs + done,
            .scores = run->work.needs_scores ? scores + done : NULL,
            .count = count - done < AGG_BATCH ? count - done : AGG_BATCH,
            .owner_count = 1,
        };
        rc = agg_list_collect(&run->top, &batch, err);
    }
    return rc;
}

status aggs_count(aggs_run *run, const column_range *range, error_info *err)
{
    for (const agg *a = run->top.items; a < run->top.items + run->top.count; a++)
        if (a->children.count > 0 || a->ops->can_count == NULL || !a->ops->can_count(a, range))
            return STATUS_DONE;
    status rc = STATUS_OK;
    for (const agg *a = run->top.items; a < run->top.items + run->top.count && rc == STATUS_OK; a++)
        rc = a->ops->count(a, err);
    return rc;
}

status aggs_end(aggs_run *run, error_info *err)
{
    status rc = STATUS_OK;
    for (size_t i = 0; i < run->node_count && rc == STATUS_OK; i++)
        if (run->nodes[i]->ops->end != NULL)
            rc = run->nodes[i]->ops->end(run->nodes[i], err);
    arena_reset(&run->work.segment_memory);
    run->work.scope = NULL;
    run->work.limit = NULL;
    return rc;
}

status aggs_write(buffer *out, aggs_run *run, bool typed_keys, const deadline *limit, error_info *err)
{
    run->work.typed_keys = typed_keys;
    run->work.limit = limit;
    status rc = STATUS_OK;
    for (size_t i = 0; i < run->node_count && rc == STATUS_OK; i++)
        if (run->nodes[i]->ops->finish != NULL)
            rc = run->nodes[i]->ops->finish(run->nodes[i], err);
    buffer_add_u8(out, '{');
    if (rc == STATUS_OK)
        rc = agg_list_write(out, &run->top, 0, err);
    buffer_add_u8(out, '}');
    if (rc == STATUS_OK)
        rc = buffer_status(&run->work.text, err);
    return rc == STATUS_OK ? buffer_status(out, err) : rc;
}

const agg_list *aggs_tree(const aggs_run *run)
{
    return &run->top;
}

size_t aggs_table_count(const aggs_run *run)
{
    return run->work.table_count;
}

const schema *aggs_schema(const aggs_run *run, uint32_t table)
{
    return run->work.tables[table].context.schema;
}

status agg_absorb_bucket(uint32_t *bucket, const agg *a, uint32_t owner, field_value key, uint64_t doc_count,
                         error_info *err)
{
    uint32_t id = (uint32_t)key.number;
    const status rc = a->kind <= AGG_DATE_HISTOGRAM ? agg_keys_add(&id, a, key, err) : STATUS_OK;
    return rc == STATUS_OK ? agg_buckets_add(bucket, a, owner, id, doc_count, err) : rc;
}
