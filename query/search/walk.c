/* Every match, as pages in key order. Finding a page's keys costs a fresh start on the query, so pages
 * are long; their rows are read and visited a few at a time. */
#include "indexer/indexer.h"
#include "query/search/job.h"
#include "query/search/search.h"

enum { PAGE_HITS = 8192, VISIT_HITS = 512, WALK_KEEP_ALIVE_MS = 10 * 60 * 1000 };

typedef struct walk {
    search_job job;
    search_visit *visit;
    void *context;
    arena page, rows;
    buffer last_key;
} walk;

static status visit_page(walk *w, const search_result *page, error_info *err)
{
    status rc = STATUS_OK;
    for (size_t at = 0; at < page->hit_count && rc == STATUS_OK; at += VISIT_HITS) {
        const size_t count = page->hit_count - at < VISIT_HITS ? page->hit_count - at : VISIT_HITS;
        arena_reset(&w->rows);
        rc = deadline_check(&w->job.limit, err);
        if (rc == STATUS_OK)
            rc = fetch_rows(page->hits + at, count, w->job.tables, &w->rows, err);
        if (rc == STATUS_OK)
            rc = w->visit(w->context, page->hits + at, count, err);
    }
    return rc;
}

static status walk_table(walk *w, uint32_t table, error_info *err)
{
    search_spec *spec = &w->job.specs[table];
    /* These two bring all of a page's rows with it. */
    const bool reads_rows = w->job.plans[table].source == PLAN_STORE || w->job.pins[table].rechecks;
    spec->size = reads_rows ? VISIT_HITS : PAGE_HITS;
    w->job.tables[table].read.once = true;

    sort_value last;
    sort_position after = {.values = &last, .has_key = true, .table = table};
    status rc = STATUS_OK;
    for (search_result page = {.hit_count = spec->size}; rc == STATUS_OK && page.hit_count == spec->size;) {
        arena_reset(&w->page);
        search_job_take_turns(&w->job);
        rc = search_job_run_table(&page, &w->job, table, &w->page, err);
        search_turn_end(&w->job.turn); /* The visitor may wait for a client. */
        if (rc != STATUS_OK || page.hit_count == 0)
            break;
        buffer_set(&w->last_key, page.hits[page.hit_count - 1].unsalted);
        after.unsalted = buffer_slice(&w->last_key);
        last = (sort_value){.bytes = after.unsalted};
        spec->after = &after;
        rc = w->last_key.failed ? error_no_memory(err) : visit_page(w, &page, err);
    }
    spec->after = NULL;
    return rc;
}

/* A remote index, which has no snapshot, lacks the whole of a refused row; and a walk has no `plan` to say so. */
static status check_whole(const table_pin *pin, error_info *err)
{
    const uint64_t refused =
        pin->view != NULL && pin->view->snapshot == NULL ? indexer_failed_rows(pin->table.indexer) : 0;
    if (refused == 0)
        return STATUS_OK;
    return error_typed(err, STATUS_CONFLICT, "illegal_state_exception",
                       "the index of [%s] has refused rows (%ju), so matches could be missed; mend those that "
                       "_failures lists, or add ?plan=store",
                       pin->table.name, (uintmax_t)refused);
}

status search_walk(const search_request *request, search_visit *visit, void *context, error_info *err)
{
    static const sort_key by_key = {.kind = SORT_ROW_KEY, .name = "_doc", .type = FIELD_KEYWORD};
    walk w = {.visit = visit, .context = context};
    search_job *job = &w.job;
    status rc = search_job_start(job, request, PURPOSE_WALK, err);
    job->keep_alive_ms = WALK_KEEP_ALIVE_MS;
    /* A long walk is no slow search: `timeout` bounds only its wait on the index. */
    job->limit = request->limit != NULL ? *request->limit : (deadline){0};
    if (rc == STATUS_OK)
        rc = search_job_take_tables(job, request->tables, request->table_count, err);
    if (rc == STATUS_OK)
        rc = search_job_prepare(job, err);
    for (uint32_t i = 0; i < job->count && rc == STATUS_OK; i++)
        rc = job->plans[i].source == PLAN_INDEX ? check_whole(&job->pins[i], err) : STATUS_OK;
    for (uint32_t i = 0; i < job->count && rc == STATUS_OK; i++) {
        job->specs[i].sort = (sort_order){.keys = &by_key, .count = 1};
        job->specs[i].scores = false;
        rc = walk_table(&w, i, err);
    }
    search_job_end(job);
    arena_free(&w.page);
    arena_free(&w.rows);
    buffer_free(&w.last_key);
    return rc == STATUS_DONE ? STATUS_OK : rc;
}
