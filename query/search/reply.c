#include "query/search/reply.h"
#include "indexer/indexer.h"

/* Each table answers as one shard. */
static void put_shards(buffer *out, const search_job *job)
{
    json_put_raw(out, "_shards", "{");
    json_put_uint(out, "total", job->count);
    json_put_uint(out, "successful", job->count);
    buffer_add_string(out, ",\"skipped\":0,\"failed\":0}");
}

/* Of the shared stores whose indexes answered, by the one that is furthest behind. */
static void put_freshness(buffer *out, const search_job *job)
{
    bool is_eventual = false, is_shared = false;
    int64_t verified_ms = INT64_MAX;
    for (size_t i = 0; i < job->count; i++) {
        is_eventual |= job->plans[i].source == PLAN_INDEX && job->options.eventual;
        if (job->plans[i].source != PLAN_INDEX || job->pins[i].table.store->shared == NULL)
            continue;
        indexer_status index;
        indexer_get_status(&index, job->pins[i].table.indexer);
        is_shared = true;
        is_eventual |= index.only_reads;
        verified_ms = index.verified_ms < verified_ms ? index.verified_ms : verified_ms;
    }
    if (is_eventual)
        json_put_string(out, "consistency", "eventual");
    if (!is_shared)
        return;
    json_put_raw(out, "verified_as_of", verified_ms != 0 ? "\"" : "null");
    if (verified_ms != 0) {
        date_add_text(out, verified_ms, NULL, NULL);
        buffer_add_u8(out, '"');
    }
}

/* Over several tables it is the plan of the first that needs its index, with the counts of all. */
static void put_plan(buffer *out, const search_job *job)
{
    static const query_plan nothing = {.source = PLAN_STORE, .reason = "no table fits the name"};
    const query_plan *shown = job->count > 0 ? job->plans : &nothing;
    uint64_t failed_rows = 0;
    for (size_t i = job->count; i-- > 0;) {
        if (job->plans[i].source == PLAN_INDEX) {
            shown = &job->plans[i];
            failed_rows += indexer_failed_rows(job->pins[i].table.indexer);
        }
    }
    json_put_raw(out, "plan", "{");
    plan_put_summary(out, shown, &job->usage);
    put_freshness(out, job);
    if (job->approximate)
        json_put_bool(out, "approximate", true);
    if (failed_rows > 0)
        json_put_uint(out, "failed_rows", failed_rows);
    buffer_add_u8(out, '}');
}

static void put_total(buffer *out, const search_job *job)
{
    const search_options *o = &job->options;
    if (o->total_as_int) {
        json_put_int(out, "total", o->track_total == TOTAL_NONE ? TOTAL_NONE : (int64_t)job->total);
    } else if (o->track_total != TOTAL_NONE) {
        const bool exact = job->total <= (uint64_t)o->track_total;
        json_put_raw(out, "total", "{");
        json_put_uint(out, "value", exact ? job->total : (uint64_t)o->track_total);
        json_put_raw(out, "relation", exact ? "\"eq\"}" : "\"gte\"}");
    }
}

static status put_hits(buffer *out, search_job *job, error_info *err)
{
    status rc = STATUS_OK;
    json_put_raw(out, "hits", "{");
    put_total(out, job);
    fetch_put_score(out, "max_score", job->max_score);
    json_add_key(out, "hits");
    if (job->count > 0)
        rc = fetch_add_hits(out, job->fetch, &job->specs->sort, job->hits, job->hit_count, job->specs->scores, err);
    else
        buffer_add_string(out, "[]");
    buffer_add_u8(out, '}');
    return rc;
}

void reply_add_cursor(buffer *out, const search_job *job)
{
    const sort_position last = sort_position_of(&job->hits[job->hit_count - 1]);
    sort_add_cursor(out, &job->specs->sort, &last);
}

status reply_add_search(buffer *out, search_job *job, const char *id_name, const char *id, error_info *err)
{
    buffer_add_u8(out, '{');
    if (id != NULL)
        json_put_string(out, id_name, id);
    json_put_int(out, "took", clock_elapsed_ms() - job->started_ms);
    json_put_bool(out, "timed_out", false);
    put_shards(out, job);
    status rc = put_hits(out, job, err);
    if (rc == STATUS_OK && job->aggs != NULL) {
        json_add_key(out, "aggregations");
        rc = aggs_write(out, job->aggs, job->options.typed_keys, &job->limit, err);
    }
    put_plan(out, job);
    if (job->more && job->options.scroll_ms == 0) {
        json_put_raw(out, "cursor", "\"");
        reply_add_cursor(out, job);
        buffer_add_u8(out, '"');
    }
    buffer_add_u8(out, '}');
    return rc == STATUS_OK ? buffer_status(out, err) : rc;
}

void reply_add_count(buffer *out, const search_job *job)
{
    buffer_add_u8(out, '{');
    json_put_uint(out, "count", job->total);
    put_shards(out, job);
    put_plan(out, job);
    buffer_add_u8(out, '}');
}
