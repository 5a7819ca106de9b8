/* query/parse/parser.h: what the parsers of the DSL and of query strings share. Private to this folder.
 *
 * Errors stick: after the first, `status` keeps it and every call here does nothing, so options can be
 * read and nodes combined with one check at the end.
 *
 * A builder returns NULL after an error, and also for "no clause", such as text with no words, which
 * its parent leaves out. That differs from QUERY_NONE, which makes an AND fail. Nodes have the shape
 * that Lucene gives them, on which minimum_should_match depends, until query_simplify tidies up.
 */
#pragma once
#include "indexer/analysis/analyzer.h"
#include "query/tree.h"
#include "store/schema/value.h"

typedef struct parser {
    arena *memory;
    const schema *schema;
    const analyzer_set *analyzers;
    int64_t now_ms;
    token_list tokens;

    status status;
    error_info *err;
    bool past_limit; /* The error is one that `lenient` does not excuse. */
    size_t nodes, leaves, pattern_cost;
    query_pattern last_pattern; /* Saves compiling it again for each field. */
    unsigned last_pattern_options;
} parser;

static inline bool parser_ok(const parser *p)
{
    return p->status == STATUS_OK;
}

/* Each records STATUS_INVALID, with a printf message, and gives NULL. Elasticsearch tells a request
 * that is malformed from one that does not suit the table. */
#define parser_refuse(p, type, ...) \
    (parser_ok(p) ? parser_fail(p, error_typed((p)->err, STATUS_INVALID, type, __VA_ARGS__)) : NULL)
#define parser_malformed(p, ...) parser_refuse(p, "parsing_exception", __VA_ARGS__)
#define parser_illegal(p, ...) parser_refuse(p, "illegal_argument_exception", __VA_ARGS__)
#define parser_unsuited(p, ...) parser_refuse(p, "query_shard_exception", __VA_ARGS__)

static inline query *parser_fail(parser *p, status code)
{
    p->status = code;
    return NULL;
}

/* Records the outcome of a call that was given p->err, and says whether all is well. */
bool parser_note(parser *p, status outcome);

/* Zeroed memory, or NULL after an error. */
void *parser_alloc(parser *p, size_t count, size_t item_size);

/* `built`; or if `lenient`, and building it failed for a value that does not suit its field, QUERY_NONE.
 * There must have been no error before it was built. */
query *parser_excuse(parser *p, query *built, bool lenient);

/* Options. Each gives `otherwise` for one that is absent. */

/* Refuses anything but an object with some of these keys, and `boost`. */
#define option_keys(p, object, name, ...) \
    (parser_ok(p) && \
     parser_note(p, json_check_keys(object, name, (const char *const[]){__VA_ARGS__, "boost", NULL}, (p)->err)))

bool option_bool(parser *p, json_object *options, const char *name, bool otherwise);
uint32_t option_count(parser *p, json_object *options, const char *name, uint32_t least, uint32_t otherwise);
float option_float(parser *p, json_object *options, const char *name, float otherwise);
const char *option_string(parser *p, json_object *options, const char *name);                     /* Or NULL. */
int option_choice(parser *p, json_object *options, const char *name, const char *const *choices); /* Or 0. */
bool option_is_and(parser *p, json_object *options, const char *name);
const analyzer *option_analyzer(parser *p, json_object *options, const char *name); /* Or NULL. */
float option_tie_breaker(parser *p, json_object *options, float otherwise);
value_dates option_dates(parser *p, json_object *options); /* `format` and `time_zone`. */

/* Whether there is a rewrite method. Only those that score the boost are supported. */
bool option_rewrite(parser *p, json_object *options, const char *name);

bool option_is_word(slice text, const char *word); /* In any letter case. */

typedef struct flag_name {
    const char *name;
    unsigned bits;
} flag_name;

/* "A|B", from a list that ends with a NULL name. Empty text gives the first one's bits. */
unsigned option_flags(parser *p, slice text, const flag_name *names);

/* Takes {"FIELD": VALUE} or {"FIELD": {OPTIONS}} apart; one of *value and *options is NULL. */
const char *option_field(parser *p, json_object **value, json_object **options, json_object *body, const char *kind);

/* Nodes. */

query *node_new(parser *p, query_kind kind, const schema_field *field);
void node_add(parser *p, query_list *list, const query *item); /* Leaves out NULL. */
query *node_boost(query *q, float boost);                      /* Accepts NULL. */
query *node_constant(parser *p, const query *inner);
query *node_or_none(parser *p, query *q);

/* Collects a dis_max; a lone clause stands for itself, and none gives NULL. A zeroed one is empty. */
typedef struct alternatives {
    query_list list;
    query *last;
} alternatives;

void alternatives_add(parser *p, alternatives *all, query *item);
query *alternatives_finish(parser *p, const alternatives *all, float tie_breaker);

static inline bool node_is_bare_bool(const query *q)
{
    return q != NULL && q->kind == QUERY_BOOL && q->boost == 1;
}

/* Gives a bool that only excludes something to exclude from. */
void node_allow_negative(parser *p, query *boolean);

/* Applies a `minimum_should_match`, which may be NULL, to a bool. */
void node_require_should(parser *p, query *boolean, json_object *minimum);

/* Fields. */

extern const schema_field id_field; /* Stands for `_id` until a leaf is made. */

/* NULL if the field is not mapped, or is an object. */
const schema_field *field_find(parser *p, slice name);

typedef struct weighted_field {
    const schema_field *field;
    float boost;
} weighted_field;

typedef struct field_list {
    weighted_field *items;
    size_t count, capacity;
    bool has_all; /* One of the patterns was `*`. */
} field_list;

/* Adds the fields that a name or a pattern stands for. */
void field_list_add(parser *p, field_list *list, slice pattern, float boost);
/* From a `fields` option such as ["title^2", "user.*"]; with none, every field. */
field_list field_list_read(parser *p, json_object *patterns, const char *kind);
/* With each field replaced by the one that has `suffix` after its name, where there is one. */
field_list field_list_suffixed(parser *p, const field_list *list, const char *suffix);
