#include "query/search/recheck.h"
#include "indexer/fingerprint.h"
#include "indexer/segment/builder.h"
#include "query/executor/executor.h"
#include "query/segments/match.h"
#include "query/terms/rewrite.h"

/* Each further round asks for at least this many, so that a long run of stale hits takes few. */
enum { REFILL_HITS_MIN = 256 };

static status open_builder(segment_builder **out, arena *memory, const search_spec *spec, error_info *err)
{
    const uint32_t field_count = spec->schema->field_count;
    bool *used = arena_array(memory, bool, field_count + 1);
    uint32_t *numbers = arena_array(memory, uint32_t, field_count + 1);
    if (used == NULL || numbers == NULL)
        return error_no_memory(err);
    executor_mark_fields(used, &(search_spec){.query = spec->query, .post_filter = spec->post_filter});
    size_t count = 0;
    for (uint32_t i = 0; i < field_count; i++)
        if (used[i])
            numbers[count++] = i;
    return segment_builder_open(out, spec->schema, numbers, count, err);
}

/* Marks the doubtful hits whose rows the query does not match; `rows` is the place of each among the hits. */
static status mark_misses(bool *dropped, const uint32_t *rows, const uint32_t *order, const segment_scope *scope,
                          const query *q, arena *memory, error_info *err)
{
    const uint32_t count = scope->documents.live_count;
    uint64_t *bits = arena_array(memory, uint64_t, bitmap_words(count));
    if (bits == NULL)
        return error_no_memory(err);
    /* What a remote index expanded from all its terms is expanded here from these rows'. */
    status rc = query_needs_rewrite(q) ? query_rewrite(&q, &scope->documents, 1, memory, scope->limit, err) : STATUS_OK;
    if (rc == STATUS_OK)
        rc = match_bitmap(bits, scope, q, err);
    for (uint32_t doc = 0; doc < count && rc == STATUS_OK; doc++)
        dropped[rows[order[doc]]] |= !bitmap_has(bits, doc);
    return rc;
}

static status test_rows(bool *dropped, const search_hit *hits, const uint32_t *doubtful, size_t count, arena *memory,
                        const search_spec *spec, error_info *err)
{
    segment_builder *builder = NULL;
    segment *documents = NULL;
    status rc = open_builder(&builder, memory, spec, err);
    for (size_t i = 0; i < count && rc == STATUS_OK; i++) {
        rc = segment_builder_add(builder, hits[doubtful[i]].row, err);
        rc = rc == STATUS_INVALID ? STATUS_OK : rc;
    }
    if (rc == STATUS_OK)
        rc = segment_builder_finish(&documents, builder, err);
    if (rc != STATUS_OK)
        goto cleanup;

    const segment_scope scope = {live_segment_whole(documents), spec->schema, spec->table, spec->limit};
    rc = mark_misses(dropped, doubtful, segment_builder_order(builder), &scope, spec->query, memory, err);
    if (rc == STATUS_OK && spec->post_filter != NULL)
        rc = mark_misses(dropped, doubtful, segment_builder_order(builder), &scope, spec->post_filter, memory, err);
cleanup:
    segment_release(documents);
    segment_builder_close(builder);
    return rc;
}

/* Whether the hit's document may be of another version of its row. */
static bool is_doubtful(const search_hit *hit, const table_pin *pin, const schema *s)
{
    if (pin->table.store->shared != NULL)
        return hit->seq != indexer_fingerprint(s, hit->row);
    return hit->row->seq > hit->seq || hit->seq > pin->snapshot->seq;
}

/* Appends those of `found` that hold, up to the spec's size. */
static status keep_true_hits(search_result *out, const search_result *found, const table_pin *pin,
                             const fetch_table *tables, arena *memory, const search_spec *spec, error_info *err)
{
    bool *dropped = arena_array(memory, bool, found->hit_count + 1);
    uint32_t *doubtful = arena_array(memory, uint32_t, found->hit_count + 1);
    if (dropped == NULL || doubtful == NULL)
        return error_no_memory(err);
    status rc = fetch_rows(found->hits, found->hit_count, tables, memory, err);
    size_t doubtful_count = 0;
    for (uint32_t i = 0; i < found->hit_count && rc == STATUS_OK; i++) {
        const search_hit *hit = &found->hits[i];
        dropped[i] = hit->row->seq == 0;
        if (!dropped[i] && is_doubtful(hit, pin, spec->schema))
            doubtful[doubtful_count++] = i;
    }
    if (rc == STATUS_OK && doubtful_count > 0)
        rc = test_rows(dropped, found->hits, doubtful, doubtful_count, memory, spec, err);
    for (size_t i = 0; i < found->hit_count && out->hit_count < spec->size; i++)
        if (!dropped[i])
            out->hits[out->hit_count++] = found->hits[i];
    return rc;
}

status recheck_search(search_result *out, arena *memory, const table_pin *pin, const fetch_table *tables,
                      const search_spec *spec, error_info *err)
{
    searcher *index = pin->table.searcher;
    search_result found;
    status rc = index->ops->search(index, pin->view, &found, memory, spec, err);
    if (rc != STATUS_OK)
        return rc;
    *out = found;
    out->hit_count = 0;
    out->hits = arena_array(memory, search_hit, found.hit_count + 1);
    if (out->hits == NULL)
        return error_no_memory(err);

    search_spec more = *spec;
    sort_position after;
    for (;;) {
        rc = keep_true_hits(out, &found, pin, tables, memory, spec, err);
        if (rc != STATUS_OK || out->hit_count == spec->size || found.hit_count < more.size)
            return rc;
        after = sort_position_of(&found.hits[found.hit_count - 1]);
        more.after = &after;
        more.size = spec->size - out->hit_count > REFILL_HITS_MIN ? spec->size - out->hit_count : REFILL_HITS_MIN;
        more.aggs = NULL;
        more.count_limit = 0;
        rc = index->ops->search(index, pin->view, &found, memory, &more, err);
        if (rc != STATUS_OK)
            return rc;
    }
}
