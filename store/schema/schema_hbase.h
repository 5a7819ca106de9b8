/* store/schema/schema_hbase.h: `settings.hbase`, which a table has if its rows are kept there. */
#pragma once
#include "store/base/json.h"

typedef struct schema_hbase {
    bool is_set;
    const char *table; /* "NAME" or "NAMESPACE:NAME". In a stored schema, NULL only if the rows are embedded. */
    bool attach;       /* The table is someone else's. */
    bool writable;
    int64_t poll_every_ms;           /* For other clients' puts. */
    int64_t verify_every_ms;         /* The rest between two rounds of the background verify... */
    uint64_t verify_rows_per_second; /* ...and its pace. */
} schema_hbase;

/* `given` may be NULL. The table's name goes in `memory`. */
status schema_read_hbase(schema_hbase *out, arena *memory, json_object *given, error_info *err);

/* Refuses a change of where the rows are, or whose. */
status schema_check_hbase_change(const schema_hbase *before, const schema_hbase *after, error_info *err);
