/* query/search/job.h: one search on its way: resolved, planned, pinned and run. Only this folder
 * includes it.
 *
 * Ownership: a job lives in the request's arena, and holds its pins until search_job_end.
 * Threads:   one at a time.
 */
#pragma once
#include "query/aggs/aggs.h"
#include "query/search/options.h"
#include "query/search/pin.h"
#include "query/search/turns.h"

typedef struct search_job {
    arena *memory;
    search_options options;
    int64_t started_ms;
    deadline limit; /* Of the whole search. */
    deadline wait;  /* Of the wait on the index. */
    int64_t keep_alive_ms;

    /* One of each for every table. */
    size_t count;
    table_pin *pins;
    bool pins_are_lent; /* By a scroll or a point in time, which also releases them. */
    fetch_table *tables;
    search_spec *specs;
    query_plan *plans;

    fetch_options *fetch;
    aggs_run *aggs;
    sort_position after;

    /* What search_job_run found. */
    search_hit *hits; /* The page. */
    size_t hit_count;
    bool more; /* Further hits follow the page. */
    uint64_t total;
    float max_score;
    bool approximate;
    plan_usage usage;
    bool is_planned;
    search_report *report; /* The request's. */
    search_turn turn;
} search_job;

/* Parses the options; the caller may adjust them before the next step. Always end the job. */
status search_job_start(search_job *job, const search_request *request, search_purpose purpose, error_info *err);

/* The job searches the request's own tables, or those that are pinned already. */
status search_job_take_tables(search_job *job, const search_table *tables, size_t count, error_info *err);
void search_job_borrow_pins(search_job *job, table_pin *pins, size_t count);

status search_job_plan(search_job *job, error_info *err);
/* Plans, and then waits for and pins whatever the plans need. */
status search_job_prepare(search_job *job, error_info *err);

/* Runs one table's spec, as it now stands. */
status search_job_run_table(search_result *out, search_job *job, size_t table, arena *memory, error_info *err);
/* Prepares, and runs all. */
status search_job_run(search_job *job, error_info *err);

void search_job_end(search_job *job);

/* Once it is prepared: has the job take turns, up to search_turn_end or its own end. */
void search_job_take_turns(search_job *job);
