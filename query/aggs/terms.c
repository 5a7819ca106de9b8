/* `terms`: a bucket for each distinct value. All are counted, and the first `size` are listed. */
#include "query/aggs/absorb.h"
#include "query/aggs/keys.h"
#include "query/aggs/kinds.h"
#include "query/aggs/ranking.h"
#include "query/aggs/term_filter.h"

enum { SIZE_DEFAULT = 10 };

/* What a remote index left out of an owner's list. */
typedef struct unlisted {
    uint64_t doc_count;
    int64_t error_bound;
} unlisted;

typedef struct terms_state {
    agg_keys keys;
    agg_ranking ranking;
    unlisted *unlisted; /* By owner. */
    size_t unlisted_capacity;
} terms_state;

static bool filter_term(const agg *a, field_value *term)
{
    return agg_term_filter_accepts(a, *term);
}

static status parse_sizes(agg_terms *terms, json_object *body, error_info *err)
{
    terms->size = SIZE_DEFAULT;
    terms->min_doc_count = 1;
    status rc = json_option_int(&terms->size, json_member(body, "size"), "size", 1, INT32_MAX, err);
    terms->shard_size = terms->order.keys[0].kind == AGG_BY_KEY ? terms->size : terms->size * 3 / 2 + 10;
    if (rc == STATUS_OK)
        rc = json_option_int(&terms->shard_size, json_member(body, "shard_size"), "shard_size", 1, INT32_MAX, err);
    if (terms->shard_size < terms->size)
        terms->shard_size = terms->size;
    if (rc == STATUS_OK)
        rc = json_option_int(&terms->min_doc_count, json_member(body, "min_doc_count"), "min_doc_count", 0, INT64_MAX,
                             err);
    return rc;
}

/* Options that tune an approximation, which an exact count does not need. */
static status check_hints(json_object *body, error_info *err)
{
    int choice;
    int64_t count;
    status rc = json_option_choice(&choice, json_member(body, "collect_mode"), "collect_mode",
                                   (const char *const[]){"depth_first", "breadth_first", NULL}, err);
    if (rc == STATUS_OK)
        rc = json_option_choice(&choice, json_member(body, "execution_hint"), "execution_hint",
                                (const char *const[]){"map", "global_ordinals", NULL}, err);
    if (rc == STATUS_OK)
        rc =
            json_option_int(&count, json_member(body, "shard_min_doc_count"), "shard_min_doc_count", 0, INT64_MAX, err);
    return rc;
}

static status parse(agg *a, json_object *body, error_info *err)
{
    static const char *const known[] = {AGG_SOURCE_OPTIONS,
                                        "format",
                                        "size",
                                        "order",
                                        "min_doc_count",
                                        "include",
                                        "exclude",
                                        "shard_size",
                                        "shard_min_doc_count",
                                        "show_term_doc_count_error",
                                        "collect_mode",
                                        "execution_hint",
                                        NULL};
    agg_terms *terms = &a->terms;
    terms->order = (agg_order){.keys = {{.kind = AGG_BY_COUNT, .descending = true}}, .count = 1};
    status rc = agg_source_parse(a, body, known, AGG_WANTS_ANY, err);
    if (rc == STATUS_OK)
        rc = agg_order_parse(&terms->order, a, json_member(body, "order"), err);
    if (rc == STATUS_OK)
        rc = parse_sizes(terms, body, err);
    if (rc == STATUS_OK)
        rc = json_option_bool(&terms->shows_error, json_member(body, "show_term_doc_count_error"),
                              "show_term_doc_count_error", err);
    if (rc == STATUS_OK)
        rc = check_hints(body, err);
    if (rc == STATUS_OK)
        rc = agg_term_filter_parse(a, body, err);
    if (rc == STATUS_OK)
        rc = agg_keys_open(a, sizeof(terms_state), err);
    if (rc != STATUS_OK)
        return rc;
    ((agg_keys *)a->state)->key_of = agg_term_filter_is_set(a) ? filter_term : NULL;
    a->work->needs_all_rows |= terms->min_doc_count == 0;
    return STATUS_OK;
}

static status begin(const agg *a, error_info *err)
{
    const status rc = agg_keys_begin(a, err);
    return rc == STATUS_OK && a->terms.min_doc_count == 0 ? agg_keys_learn_all(a, err) : rc;
}

static unlisted unlisted_of(const agg *a, uint32_t owner)
{
    const terms_state *state = a->state;
    return owner < state->unlisted_capacity ? state->unlisted[owner] : (unlisted){0};
}

/* Ranks the owner's terms that have at least `min_doc_count` documents. */
static status rank(const agg *a, uint32_t owner, int64_t min_doc_count, int64_t limit, error_info *err)
{
    agg_ranking *ranking = &((terms_state *)a->state)->ranking;
    agg_ranking_start(ranking, a, &a->terms.order, (size_t)limit);
    status rc = STATUS_OK;
    if (min_doc_count == 0 && owner != AGG_GAP) {
        /* A term that a remote index cut from this owner's list may have documents, and must not pass for empty. */
        const bool is_whole = unlisted_of(a, owner).doc_count == 0;
        for (uint32_t id = 0; id < agg_keys_count(a) && rc == STATUS_OK; id++)
            if (is_whole || agg_buckets_has(a, owner, id))
                rc = agg_ranking_offer(ranking, agg_keys_get(a, id), agg_buckets_find(a, owner, id), err);
        return rc;
    }
    for (uint32_t bucket = agg_buckets_first(a, owner); bucket != AGG_EMPTY && rc == STATUS_OK;
         bucket = agg_buckets_next(a, bucket))
        if (agg_bucket_doc_count(a, bucket) >= (uint64_t)min_doc_count)
            rc = agg_ranking_offer(ranking, agg_keys_get(a, agg_bucket_id(a, bucket)), bucket, err);
    return rc;
}

/* The documents that the list and "sum_other_doc_count" share between them. Elasticsearch leaves out
 * those of its `shard_size` candidates that fall short of `min_doc_count`. */
static status count_accounted(uint64_t *out, const agg *a, uint32_t owner, error_info *err)
{
    *out = 0;
    for (uint32_t bucket = agg_buckets_first(a, owner); bucket != AGG_EMPTY; bucket = agg_buckets_next(a, bucket))
        *out += agg_bucket_doc_count(a, bucket);
    if (a->terms.min_doc_count <= 1)
        return STATUS_OK;
    const status rc = rank(a, owner, 1, a->terms.shard_size, err);
    const agg_ranking *ranking = &((terms_state *)a->state)->ranking;
    for (size_t i = 0; i < ranking->count; i++)
        if (ranking->entries[i].doc_count < (uint64_t)a->terms.min_doc_count)
            *out -= ranking->entries[i].doc_count;
    return rc;
}

static void put_key(buffer *out, const agg *a, field_value key)
{
    json_add_key(out, "key");
    if (field_type_has_bytes(a->source.type)) {
        agg_source_add_string(out, a, key);
    } else if (a->source.type == FIELD_DOUBLE && !agg_keys_as_integer(&key.number, a, key)) {
        json_add_double(out, value_to_double(FIELD_DOUBLE, key.number));
        agg_put_as_string(out, a, "key", value_to_double(FIELD_DOUBLE, key.number));
    } else {
        buffer_add_int(out, key.number);
        if (a->source.format.kind != AGG_FORMAT_RAW)
            json_put_slice(out, "key_as_string", agg_integer_text(a, key.number));
    }
}

static status write_list(buffer *out, const agg *a, const agg_ranking *ranking, int64_t error_bound, error_info *err)
{
    status rc = STATUS_OK;
    agg_buckets_start_list(out, a);
    for (size_t i = 0; i < ranking->count && rc == STATUS_OK; i++) {
        agg_buckets_start_item(out, a, SLICE_EMPTY);
        put_key(out, a, ranking->entries[i].key);
        if (a->terms.shows_error)
            json_put_int(out, "doc_count_error_upper_bound", error_bound);
        rc = agg_bucket_finish_item(out, a, ranking->entries[i].bucket, err);
    }
    agg_buckets_end_list(out, a);
    return rc;
}

static status write_result(buffer *out, const agg *a, uint32_t owner, error_info *err)
{
    terms_state *state = a->state;
    /* One past the limit is enough to be refused. */
    const int64_t limit = a->terms.size <= AGGS_BUCKETS_MAX ? a->terms.size : AGGS_BUCKETS_MAX + 1;
    uint64_t other_count;
    status rc = count_accounted(&other_count, a, owner, err);
    if (rc == STATUS_OK)
        rc = rank(a, owner, a->terms.min_doc_count, limit, err);
    if (rc != STATUS_OK)
        return rc;
    agg_ranking_finish(&state->ranking);
    for (size_t i = 0; i < state->ranking.count; i++)
        other_count -= state->ranking.entries[i].doc_count;

    const unlisted remote = unlisted_of(a, owner);
    json_put_int(out, "doc_count_error_upper_bound", remote.error_bound);
    json_put_uint(out, "sum_other_doc_count", other_count + remote.doc_count);
    return write_list(out, a, &state->ranking, remote.error_bound, err);
}

status agg_absorb_other_terms(const agg *a, uint32_t owner, uint64_t doc_count, int64_t error_bound, error_info *err)
{
    terms_state *state = a->state;
    if (!arena_reserve(&a->work->memory, state->unlisted, state->unlisted_capacity, (size_t)owner + 1))
        return error_no_memory(err);
    unlisted *sum = &state->unlisted[owner];
    sum->doc_count += doc_count;
    if (sum->error_bound < 0 || error_bound < 0 ||
        __builtin_add_overflow(sum->error_bound, error_bound, &sum->error_bound))
        sum->error_bound = -1;
    return STATUS_OK;
}

const agg_ops agg_terms_ops = {
    .parse = parse,
    .begin = begin,
    .collect = agg_keys_collect,
    .can_count = agg_keys_can_count_terms,
    .count = agg_keys_count_terms,
    .end = agg_keys_end,
    .finish = agg_keys_finish,
    .write = write_result,
};
