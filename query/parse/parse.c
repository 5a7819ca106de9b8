/* query/parse/parse.c: the way in, and the queries that hold other queries. */
#include "query/parse/parse.h"
#include "query/parse/dsl.h"
#include "query/simplify.h"

static query *read_query(parser *p, json_object *dsl);

static query *read_all_or_none(parser *p, json_object *body, const char *kind)
{
    if (!parser_note(p, json_check_keys(body, kind, (const char *const[]){"boost", NULL}, p->err)))
        return NULL;
    return dsl_finish(p, node_new(p, strcmp(kind, "match_all") == 0 ? QUERY_ALL : QUERY_NONE, NULL), body);
}

static void read_clauses(parser *p, query_list *out, json_object *clauses)
{
    for (size_t i = 0; i < json_list_count(clauses) && parser_ok(p); i++)
        node_add(p, out, read_query(p, json_list_at(clauses, i)));
}

static query *read_bool(parser *p, json_object *body, const char *kind)
{
    if (!option_keys(p, body, kind, "must", "filter", "should", "must_not", "minimum_should_match",
                     "adjust_pure_negative"))
        return NULL;
    query *q = node_new(p, QUERY_BOOL, NULL);
    if (q == NULL)
        return NULL;
    read_clauses(p, &q->boolean.must, json_member(body, "must"));
    read_clauses(p, &q->boolean.filter, json_member(body, "filter"));
    read_clauses(p, &q->boolean.should, json_member(body, "should"));
    read_clauses(p, &q->boolean.must_not, json_member(body, "must_not"));
    if (query_child_count(q) == 0)
        return dsl_finish(p, node_new(p, QUERY_ALL, NULL), body);
    node_require_should(p, q, json_member(body, "minimum_should_match"));
    if (option_bool(p, body, "adjust_pure_negative", true))
        node_allow_negative(p, q);
    return dsl_finish(p, q, body);
}

static query *read_constant_score(parser *p, json_object *body, const char *kind)
{
    if (!option_keys(p, body, kind, "filter"))
        return NULL;
    if (json_member(body, "filter") == NULL)
        return parser_malformed(p, "[constant_score] requires a 'filter' element");
    return dsl_finish(p, node_constant(p, read_query(p, json_member(body, "filter"))), body);
}

static query *read_dis_max(parser *p, json_object *body, const char *kind)
{
    if (!option_keys(p, body, kind, "queries", "tie_breaker"))
        return NULL;
    if (json_list_count(json_member(body, "queries")) == 0)
        return parser_malformed(p, "[dis_max] requires 'queries' field with at least one clause");
    query *q = node_new(p, QUERY_DIS_MAX, NULL);
    if (q == NULL)
        return NULL;
    read_clauses(p, &q->dis_max.clauses, json_member(body, "queries"));
    q->dis_max.tie_breaker = option_tie_breaker(p, body, 0);
    return dsl_finish(p, q, body);
}

static const struct {
    const char *name;
    dsl_reader *read;
} readers[] = {
    {"bool", read_bool},
    {"term", dsl_term},
    {"match", dsl_match},
    {"range", dsl_range},
    {"terms", dsl_terms},
    {"match_all", read_all_or_none},
    {"match_none", read_all_or_none},
    {"match_phrase", dsl_match_phrase},
    {"match_phrase_prefix", dsl_match_phrase_prefix},
    {"match_bool_prefix", dsl_match_bool_prefix},
    {"multi_match", dsl_multi_match},
    {"query_string", dsl_query_string},
    {"simple_query_string", dsl_simple_query_string},
    {"ids", dsl_ids},
    {"exists", dsl_exists},
    {"prefix", dsl_prefix},
    {"wildcard", dsl_wildcard},
    {"regexp", dsl_regexp},
    {"fuzzy", dsl_fuzzy},
    {"constant_score", read_constant_score},
    {"dis_max", read_dis_max},
};

/* JSON_DEPTH_MAX bounds the recursion. */
static query *read_query(parser *p, json_object *dsl)
{
    if (!json_object_is_type(dsl, json_type_object))
        return parser_malformed(p, "query malformed, must be an object, not [%.*s]", SLICE_ARGS(json_text(dsl)));
    const struct lh_entry *entry = lh_table_head(json_object_get_object(dsl));
    if (entry == NULL)
        return parser_illegal(p, "query malformed, empty clause found");
    const char *kind = lh_entry_k(entry);
    json_object *body = lh_entry_v(entry);
    if (lh_entry_next(entry) != NULL)
        return parser_malformed(p, "[%s] malformed query, it cannot share an object with [%s]", kind,
                                (const char *)lh_entry_k(lh_entry_next(entry)));
    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        if (strcmp(kind, readers[i].name) != 0)
            continue;
        if (!json_object_is_type(body, json_type_object))
            return parser_malformed(p, "[%s] query malformed, no start_object after query name", kind);
        return readers[i].read(p, body, kind);
    }
    return parser_malformed(p, "unknown query [%s]: it is misspelled, or not supported", kind);
}

static void release_analyzers(void *set)
{
    analyzer_set_free(set);
}

status query_context_complete(query_context *context, error_info *err)
{
    analyzer_set *made;
    if (context->analyzers != NULL || context->schema->analysis == NULL)
        return STATUS_OK;
    const status rc = analyzer_set_create(&made, context->schema, err);
    if (rc != STATUS_OK)
        return rc;
    if (!arena_own(context->memory, made, release_analyzers))
        return error_no_memory(err);
    context->analyzers = made;
    return STATUS_OK;
}

status query_parse(const query **out, const query_context *context, json_object *dsl, error_info *err)
{
    query_context whole = *context;
    const status rc = query_context_complete(&whole, err);
    parser p = {.memory = whole.memory,
                .schema = whole.schema,
                .analyzers = whole.analyzers,
                .now_ms = whole.now_ms,
                .status = rc,
                .err = err};
    const query *tree = dsl != NULL && parser_ok(&p) ? read_query(&p, dsl) : node_new(&p, QUERY_ALL, NULL);
    token_list_free(&p.tokens);
    if (parser_ok(&p))
        parser_note(&p, query_simplify(&tree, p.memory, NULL, NULL, err));
    *out = parser_ok(&p) ? tree : NULL;
    return p.status;
}
