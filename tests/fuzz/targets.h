/* tests/fuzz/targets.h: functions that take any bytes, and fail only if the product is at fault.
 *
 * libFuzzer drives them through fuzzer.c, and fuzz_test replays their seeds in every test run. The seeds
 * of NAME are the lines of seeds/NAME.txt, with \xNN escapes; an input that once found a fault is kept there.
 */
#pragma once
#include "store/base/json.h"
#include "tests/support/check.h"

typedef void fuzz_function(slice input);

typedef struct fuzz_target {
    const char *name;
    fuzz_function *run;
    bool takes_json; /* So it is mutated as a tree. */
} fuzz_target;

extern const fuzz_target fuzz_targets[]; /* Ends with a NULL name. */

fuzz_function fuzz_json, fuzz_dates, fuzz_keys, fuzz_schema, fuzz_analysis, fuzz_import;
fuzz_function fuzz_search, fuzz_query_string, fuzz_filter, fuzz_routes, fuzz_restore;
fuzz_function fuzz_log, fuzz_sorted, fuzz_segment, fuzz_hbase;

void fuzz_each_seed(const fuzz_target *target, fuzz_function *visit);

/* Runs one input, and then frees what it put in fuzz_memory. */
void fuzz_run(const fuzz_target *target, slice input);
extern arena fuzz_memory;

buffer *fuzz_buffer(void);                /* Empty, and freed with fuzz_memory. */
json_object *fuzz_sound_json(slice text); /* The product wrote it, so it must parse. */

/* Whether a call that may refuse its input took it. Any other failure is a fault. */
#define accepted(call) fuzz_accepted(call, &fuzz_error)
bool fuzz_accepted(status outcome, const error_info *err);
extern error_info fuzz_error;

/* Ends what targets keep between inputs; a cmocka teardown. */
int fuzz_teardown(void **state);
void fuzz_requests_teardown(void);
