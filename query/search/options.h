/* query/search/options.h: the parts of a request that mean the same for every table. Only this
 * folder includes it.
 *
 * Ownership: options borrow the request's JSON.
 */
#pragma once
#include "query/plan/plan.h"
#include "query/search/request.h"

enum { SEARCH_WAIT_MS_DEFAULT = 30 * 1000, SEARCH_SIZE_DEFAULT = 10, SEARCH_TOTAL_DEFAULT = 10000 };

#define TOTAL_NONE (-1)
#define TOTAL_EXACT INT64_MAX

typedef enum search_purpose { PURPOSE_SEARCH, PURPOSE_COUNT, PURPOSE_WALK } search_purpose;

typedef struct search_options {
    json_object *body; /* With the parameters that override it; never NULL. */
    int64_t from, size;
    int64_t track_total; /* The total is exact up to this; or TOTAL_NONE. */
    bool total_as_int, track_scores, typed_keys;
    bool has_min_score;
    double min_score;
    json_object *aggs;
    const char *cursor;

    plan_source forced;
    bool eventual;
    int64_t timeout_ms; /* 0 if the request sets none. */

    int64_t scroll_ms; /* 0 unless the request opens a scroll. */
    const char *point_in_time;
    int64_t keep_alive_ms; /* 0 leaves that of the point in time as it is. */
} search_options;

status search_options_parse(search_options *out, const search_request *request, search_purpose purpose,
                            error_info *err);

/* A member of the body if it has one, and else the parameter. */
json_object *search_option(const search_request *request, const char *name);

/* A NULL value leaves *ms alone. */
status search_parse_keep_alive(int64_t *ms, json_object *value, const char *name, error_info *err);
status search_parse_flag(bool *out, const search_request *request, const char *name, error_info *err);

/* Adds `_shard_doc` to a "sort" that is there and does not end with it. */
status search_add_tiebreak(search_options *options, error_info *err);
